"""This module knows where LEVANTE keeps its items, people's responses and models' scores."""

import io
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from cognival.core.errors import CognivalError, unknown_name
from cognival.core.files import csv_text
from cognival.core.names import ascii_name
from cognival.core.progress import remark
from cognival.evaluations.outputs import write_files
from cognival.evaluations.responses.answering import Examinee
from cognival.evaluations.responses.choices import Answers, Proportions
from cognival.evaluations.responses.manifest import ManifestItem, in_peoples_order, read_manifest
from cognival.evaluations.responses.readers import read_keyed, read_option_key, read_proportions
from cognival.evaluations.responses.stored import read_stored
from cognival.evaluations.responses.trials import Trials, read_abilities

BY_ABILITY = "responses_by_ability/{}_proportions_by_ability.csv"
OVERALL = "responses_by_ability/{}_proportions.csv"
OPTION_KEY = "responses_by_ability/{}_option_key.csv"
ABILITIES = "irt_models/{}_ability_scores.csv"
PARAMETERS = "irt_models/{}_item_params.csv"
OWN_TRIALS = "tasks/{}_trials.csv"
USUAL_VERSION = "current"


@dataclass(frozen=True)
class Levante:
    """This is one version of the data under a project's root."""

    root: Path
    version: str
    results_dir: Path
    manifest_path: Path

    @classmethod
    def open(cls, root: Path, version: str | None, results_dir: Path, manifest: Path | None) -> Levante:
        """Find the version among people's responses, or else among the pictures."""
        if manifest and not manifest.is_file():
            raise CognivalError(f"There is no manifest at {manifest}.")
        manifest = manifest or root / "data" / "assets" / "manifest.csv"
        versions = _folders(root / "data" / "responses") or _folders(root / "data" / "assets")
        if not versions and not manifest.exists():
            raise CognivalError(f"{root} has no folder data/responses/VERSION, so it is not a LEVANTE root.")
        versions = versions or [ascii_name(version or USUAL_VERSION)]
        if version is None and len(versions) > 1:
            raise CognivalError(f"version= is needed. {root} has {', '.join(versions)}.")
        if version is not None and version not in versions:
            raise unknown_name("version", version, versions)
        return cls(root, version or versions[0], results_dir, manifest)

    @property
    def data(self) -> Path:
        return self.root / "data" / "responses" / self.version

    @property
    def results(self) -> Path:
        return self.root / self.results_dir / self.version

    @cached_property
    def manifest(self) -> dict[str, dict[str, ManifestItem]]:
        """Return each task's items, or nothing if there is no manifest."""
        return read_manifest(self.manifest_path) if self.manifest_path.exists() else {}

    @cached_property
    def all_trials(self) -> Trials | None:
        """Return the table that holds every task's trials, if there is one."""
        return Trials.read(path) if (path := self.data / "trials.csv").exists() else None

    def tasks_with(self, *patterns: str) -> list[str]:
        """List the tasks that have one of these files."""
        found = (
            path.name.removesuffix(pattern.partition("{}")[2])
            for pattern in patterns
            for path in self.data.glob(pattern.format("*"))
        )
        return sorted(set(found))

    @cached_property
    def tasks(self) -> list[str]:
        """List the tasks that have people's responses in any form, or items in the manifest."""
        # The table of all trials is large, and says nothing new where it was cut into a file for each task.
        everything = None if self.tasks_with(OWN_TRIALS) else self.all_trials
        shared = set(everything.column("task_id")) if everything else set()
        own = self.tasks_with(BY_ABILITY, OVERALL, OWN_TRIALS)
        return sorted({*own, *map(ascii_name, shared), *self.manifest})

    def scores_path(self, model: str, task: str) -> Path:
        """Return the place of a model's array for a task."""
        return self.results / ascii_name(model) / f"{ascii_name(task)}.npy"

    def models(self, task: str) -> list[str]:
        """List the models that have stored scores for a task."""
        return [model for model in _folders(self.results) if self.scores_path(model, task).exists()]


class LevanteTask:
    """This reads one task's files, each when it is first needed."""

    def __init__(self, layout: Levante, task: str) -> None:
        self.layout, self.task, self.name = layout, task, ascii_name(task)
        if not self._path(BY_ABILITY).exists() and self.name not in layout.tasks and self.trials is None:
            raise unknown_name("task", task, layout.tasks, f"There is no {self._path(BY_ABILITY)}.")

    def _path(self, pattern: str) -> Path:
        return self.layout.data / pattern.format(self.name)

    @property
    def items(self) -> dict[str, ManifestItem]:
        """Return the task's items in the manifest."""
        return self.layout.manifest.get(self.name, {})

    @cached_property
    def trials(self) -> Trials | None:
        """Return people's trials of this task, if there are any."""
        if self._path(OWN_TRIALS).exists():
            return Trials.read(self._path(OWN_TRIALS))
        shared = self.layout.all_trials
        if shared and self.name in map(ascii_name, set(shared.column("task_id"))):
            return shared.of_task(self.task)
        return None

    def needed_trials(self) -> Trials:
        """Return people's trials, or say where they were expected."""
        if self.trials is None:
            raise CognivalError(
                f"The items of {self.task} are unknown: there is no {self._path(OWN_TRIALS)}, "
                f"and they are not in {self.layout.data / 'trials.csv'}."
            )
        return self.trials

    def difficulty(self) -> dict[str, float]:
        """Read each item's IRT intercept, if there are any."""
        path = self._path(PARAMETERS)
        return read_keyed(path, "item_uid", "difficulty") if path.exists() else {}

    def human(self) -> Proportions | None:
        """Read or build people's proportions: by ability if that is known, and else in one bin."""
        if self._path(BY_ABILITY).exists():
            return read_proportions(self._path(BY_ABILITY))
        trials = self.trials if self.trials and self.trials.table.find("response") else None
        abilities = read_abilities(self._path(ABILITIES)) if trials and self._path(ABILITIES).exists() else {}
        if trials and abilities and not abilities.keys().isdisjoint(trials.runs):
            remark(f"The proportions of {self.task} were built from trials and abilities.")
            return trials.proportions(abilities)
        if not (trials or self._path(OVERALL).exists()):
            remark(
                f"There are no responses of people to {self.task}, so only accuracy is scored.", warning=True
            )
            return None
        remark(f"No abilities are known for {self.task}, so all people are in one bin, 'all'.")
        if trials and not self._path(OVERALL).exists():
            return trials.proportions()
        return read_proportions(self._path(OVERALL))

    @cached_property
    def peoples_options(self) -> dict[str, list[str]]:
        """Return the names of the options behind people's proportions, as far as they are known."""
        is_built = not (self._path(BY_ABILITY).exists() or self._path(OVERALL).exists())
        if self._path(OPTION_KEY).exists() and not is_built:
            return read_option_key(self._path(OPTION_KEY))
        return self.trials.named_options if self.trials else {}

    def stored(self, model: str, answer_first: bool) -> Answers:
        """Read a model's scores, with their columns in the order of people's options."""
        if not (path := self.layout.scores_path(model, self.task)).exists():
            raise unknown_name("model", model, self.layout.models(self.task), f"There is no {path}.")
        stored = read_stored(path, answer_first, self._option_counts)
        items, rows = stored.items or self.needed_trials().items, len(stored.scores)
        if rows != len(items):
            lacking = f" The first item without scores is '{items[rows]}'." if items[rows:] else ""
            origin = self.needed_trials().table.origin
            raise CognivalError(f"{path} has {rows:,} rows, but {origin} has {len(items):,} items.{lacking}")
        if stored.unshuffled:
            for row, uid in zip(stored.scores, items, strict=True):
                row[:] = self._for_people(uid, row)
            if not self.items and stored.scores.shape[1] > 2:
                remark("Without a manifest, the distractors are taken to be in the order of people's.")
        return stored.answers(model, items)

    def _option_counts(self) -> dict[str, int]:
        named = self.peoples_options | {uid: item.options for uid, item in self.items.items()}
        return {uid: len(names) for uid, names in named.items() if names}

    def _for_people(self, uid: str, scores: np.ndarray) -> np.ndarray:
        own = self.items[uid].options[: len(scores)] if uid in self.items else []
        return in_peoples_order(scores, own, self.peoples_options.get(uid, []))

    def answered(self, examinee: Examinee) -> Answers | None:
        """Have a model take the task, and store its scores. None if it can take no item."""
        pictures = self.layout.root / "data" / "assets" / self.layout.version / "visual" / self.name
        if not (found := examinee.answer(list(self.items.values()), pictures)):
            return None
        # The original takes row i for the i-th item of the trials, and leaves out a row of NaN.
        uids = list(
            dict.fromkeys(
                [*(self.trials.items if self.trials else []), *filter(found.__contains__, self.items)]
            )
        )
        scores = np.full((len(uids), max(map(len, found.values()))), np.nan)
        for row, uid in zip(scores, uids, strict=True):
            if uid in found:
                row[:] = -np.inf
                row[: len(found[uid])] = self._for_people(uid, found[uid])
        path = self.layout.scores_path(examinee.name, self.task)
        np.save(array := io.BytesIO(), scores)
        table = csv_text({"item_uid": uids, "correct_label": ["A"] * len(uids)}).encode()
        write_files(path.parent, {path.name: array.getvalue(), path.with_suffix(".csv").name: table})
        kept = [row for row, uid in enumerate(uids) if uid in found]
        method = examinee.model.provenance() | {"seed": examinee.seed, "form": examinee.form}
        return Answers(examinee.name, [uids[row] for row in kept], scores[kept], extras=method)


def _folders(parent: Path) -> list[str]:
    return sorted(path.name for path in parent.glob("[!.]*/") if path.is_dir())
