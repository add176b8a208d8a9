"""This module estimates participants' own levels, which enter a mean wherever they saw different items."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np
from scipy.special import fdtri

REAL_DIFFERENCE = 0.001
"""Lists keep their levels if their participants' offsets would differ as much with less than this chance."""


class Offsets(NamedTuple):
    """Offsets are how far each participant's values lie above the others' on the same items."""

    values: np.ndarray
    """participants x columns"""
    optimism: np.ndarray
    """For each column, the noise in the mean over what the values then show, which the fit made alike."""


def participant_offsets(values: np.ndarray) -> Offsets:
    """Estimate the offsets in participants x items x columns, NaN where missing.

    A value is its item's effect, plus its participant's random offset, plus noise. In a column where all
    have the same items, the offsets move every mean alike, and are given as zero.
    """
    found, optimism = np.zeros(values.shape[::2]), np.ones(values.shape[2])
    missing, patterns = np.isnan(values), defaultdict(list)
    for column in range(values.shape[2]):
        patterns[missing[:, :, column].tobytes()].append(column)
    for columns in patterns.values():
        seen = ~missing[:, :, columns[0]]
        people, items = np.flatnonzero(seen.any(1)), np.flatnonzero(seen.any(0))
        if not (seen := seen[np.ix_(people, items)]).all():
            own = values[np.ix_(people, items, columns)]
            found[np.ix_(people, columns)], optimism[columns] = _fitted(own, seen)
    return Offsets(found, optimism)


def _fitted(values: np.ndarray, seen: np.ndarray) -> Offsets:
    """Compare participants on the items that they share, and shrink each contrast by its reliability."""
    shares = seen / seen.sum(0)
    means = np.nanmean(values, axis=0)
    deviations = np.nan_to_num(values - means, copy=False)
    information, contrasts = np.linalg.eigh(np.diag(seen.sum(1)) - shares @ seen.T)
    linked = information > 1e-10 * len(means)
    unlinked, contrasts, information = contrasts[:, ~linked], contrasts[:, linked], information[linked, None]
    if (freedom := seen.sum() - len(means) - len(information)) < 1:
        return Offsets(np.zeros(values.shape[::2]), np.ones(values.shape[2]))
    sums = contrasts.T @ deviations.sum(1)
    explained = (sums**2 / information).sum(0)
    # These are Henderson's estimates of the two variances.
    noise = (np.einsum("pic,pic->c", deviations, deviations) - explained).clip(0) / freedom
    variance = (explained - len(information) * noise).clip(0) / information.sum()
    variance[variance <= np.square(1e-12 * np.abs(means).max(0))] = 0
    kept = information * variance / np.where(variance, information * variance + noise, 1)
    found = contrasts @ (kept * sums / information)
    if unlinked.shape[1] > 1:
        lists = np.unique((unlinked @ unlinked.T > 0.5 / len(seen)).argmax(1), return_inverse=True)[1]
        found += _of_lists(means - shares.T @ found, lists, lists[seen.argmax(0)], variance)[lists]
    # The offsets' errors add to the noise of a mean, and their degrees of freedom are lost to the residuals.
    added = (contrasts.T @ shares).var(1) @ (kept / information) / (1 / seen.sum(0)).mean()
    return Offsets(found, (1 + added) / (1 - kept.sum(0) / (seen.sum() - len(means))))


def _of_lists(means: np.ndarray, lists: np.ndarray, of_item: np.ndarray, variance: np.ndarray) -> np.ndarray:
    """Estimate the offsets of lists that share no item, taking their items for samples of one kind.

    A list's level is put down to its participants and to its items in proportion to their variances.
    """
    people, items = np.bincount(lists)[:, None], np.bincount(of_item)[:, None]
    levels = (np.arange(len(items))[:, None] == of_item) @ means / items
    by_people = variance / people
    by_items = np.square(means - levels[of_item]).sum(0) / (len(means) - len(items)) / items
    weights = 1 / np.where(variance, by_people + by_items, 1)
    levels -= np.average(levels, axis=0, weights=weights)
    limit = fdtri(len(items) - 1, len(lists) - len(items), 1 - REAL_DIFFERENCE)
    return levels * weights * by_people * ((weights * levels**2).sum(0) / (len(items) - 1) < limit)
