"""This module fills orders: it loads a model once, and runs each batch once for all the jobs that need it."""

import time
from collections import defaultdict
from collections.abc import Sequence
from functools import partial

import numpy as np
import torch
from filelock import FileLock

from cognival.core import progress
from cognival.core.grouping import by_key
from cognival.models.language.jobs import ExtractionJob
from cognival.models.language.orders import Order
from cognival.models.language.probabilities import ProbabilitiesJob
from cognival.models.language.reader import Reader
from cognival.models.language.states import StatesJob
from cognival.models.language.windows import Batch, Tokens

SAVE_SECONDS = 2.0
"""How often the drafts record their progress. A kill loses this much work, and the batch at hand."""
SAVING_SHARE = 0.05
"""Where waiting for the disk would take more of the time than this, they record it less often."""

Task = tuple[ExtractionJob, int, Batch]
"""A job's batch, with its number in that job."""


def extract(orders: Sequence[Order]) -> None:
    """Compute and store what some orders ask of one language model."""
    reader = Reader(orders[0].model, "none" if all(order.pooling for order in orders) else "causal")
    for reading, some in by_key(orders, lambda order: order.reading).items():
        # Another process may be at the same drafts. What it finishes is not made again.
        with FileLock(reader.model.cache / f"{reading}.lock"):
            jobs = [
                (StatesJob if order.pooling else ProbabilitiesJob)(reader, order)
                for order in some
                if not order.is_stored()
            ]
            _run(reader, jobs)
            for job in jobs:
                receipt = job.finish()
                job.draft.publish("values", job.order.path(".npy"))
                job.order.seal(receipt)


def _run(reader: Reader, jobs: Sequence[ExtractionJob]) -> None:
    """Give the jobs the batches that their drafts lack."""
    passes: dict[tuple[Tokens, ...], list[Task]] = defaultdict(list)
    for job in jobs:
        for number, batch in enumerate(job.windows.batches()):
            tasks = passes[batch.ids]
            if number not in job.draft.done:
                tasks.append((job, number, batch))
    if any(job.draft.done for job in jobs):
        progress.note(f"Going on where an earlier reading with {reader.name} stopped.")
    saved, saving = time.monotonic(), 0.0
    with progress.bar(
        f"Reading with {reader.name}", sum(len(ids) * len(ids[0]) for ids in passes)
    ) as advance:
        for ids, tasks in passes.items():
            if tasks:
                reader.halving.run(partial(_serve_part, reader, tasks), np.arange(len(ids)))
            for job, number, _ in tasks:
                job.draft.done.add(number)
            advance(len(ids) * len(ids[0]))
            if (start := time.monotonic()) - saved >= max(SAVE_SECONDS, saving / SAVING_SHARE):
                for job in jobs:
                    job.draft.save()
                saved, saving = time.monotonic(), time.monotonic() - start


def _serve_part(reader: Reader, tasks: Sequence[Task], windows: np.ndarray) -> None:
    """Serve these windows of a batch, which are all of them unless the memory ran out."""
    parts = [(job, number, batch.part(windows)) for job, number, batch in tasks]
    _serve(reader, torch.tensor(parts[0][2].ids), parts)


def _serve(reader: Reader, ids: torch.Tensor, tasks: Sequence[Task]) -> None:
    """Run the model on one batch, only as far as its tasks need."""
    layers = sorted({layer for job, _, _ in tasks for layer in job.layers})
    if predicted := next((batch for job, _, batch in tasks if not job.layers), None):
        texts, places, _ = predicted.distinct_places()
        states, logits = reader.predict(ids, texts, places, layers)
    else:
        states, logits = reader.hidden_states(ids, layers), iter(())
    for job, _, batch in tasks:
        job.take(batch, dict(zip(layers, states, strict=True)), logits)
