"""The networks of the calibrated protocol: started from zero output, stopped early and re-centred."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import Any

import numpy as np

from cognival.regression.settings import Settings
from cognival.regression.trainer import Lesson, Recipe, Stack, in_stacks

PATIENCE = 5
"""Epochs without a better validation loss, in any network of the grid, before training stops."""


@dataclass(frozen=True)
class StoppedNetwork:
    validation_loss: float
    prediction: np.ndarray | None
    """For every row of the lesson. None if the loss never went below the lesson's bar."""
    choice: dict[str, Any]


def best_networks(bars: dict[Lesson, float], settings: Settings) -> list[StoppedNetwork]:
    """For each lesson, the grid's best network on its validation rows. Only one below the bar is of use."""
    recipes = (
        Recipe(settings.layers, activation, batch, settings.device, zero_output=True)
        for activation, batch in product(settings.activations, settings.batch_size)
    )
    tried = [
        in_stacks(list(bars), recipe, partial(_train, recipe, max(settings.epochs), bars))
        for recipe in recipes
    ]
    return [
        min(networks, key=lambda network: network.validation_loss) for networks in zip(*tried, strict=True)
    ]


def _train(recipe: Recipe, epochs: int, bars: dict[Lesson, float], stack: Stack) -> Sequence[StoppedNetwork]:
    lessons = list(stack.lessons)
    best_weights = stack.weights.clone()
    best_loss = np.full(len(lessons), np.inf)
    best_epoch, best_network = np.zeros((2, len(lessons)), int)
    history: list[list[np.ndarray]] = [[] for _ in lessons]
    active = np.arange(len(lessons))
    for epoch in range(1, epochs + 1):
        losses = np.stack([np.asarray(stack.train_epoch(with_loss=True)), stack.check_loss()], axis=2)
        for place, (lesson, loss) in enumerate(zip(active, losses, strict=True)):
            history[lesson].append(loss)
            network = loss[:, 1].argmin()
            if loss[network, 1] < best_loss[lesson]:
                best_loss[lesson], best_epoch[lesson], best_network[lesson] = loss[network, 1], epoch, network
                best_weights[lesson] = stack.weights[place]
        going = np.flatnonzero(epoch - best_epoch[active] < PATIENCE)
        if not len(going):
            break
        if len(going) < len(active):
            stack.keep(going.tolist())
            active = active[going]

    stopped = []
    for place, lesson in enumerate(lessons):
        network, prediction = best_network[place], None
        if best_loss[place] < bars[lesson]:
            alone = Stack([lesson], recipe)
            alone.weights.copy_(best_weights[place])
            prediction = alone.predict([np.arange(len(lesson.x))])[0, network].astype(float)
            known = np.concatenate([lesson.train, lesson.check])
            prediction += (lesson.y[known] - prediction[known]).mean(0)
        loss, validation_loss = np.array(history[place])[:, network].T.tolist()
        choice = {
            "activation": recipe.activation,
            "batch_size": recipe.batch,
            "epochs": int(best_epoch[place]),
            "layers": recipe.shapes[network],
            "loss": loss,
            "validation_loss": validation_loss,
        }
        stopped.append(StoppedNetwork(best_loss[place], prediction, choice))
    return stopped
