"""This module breaks a system's errors down by categories that are given in plain words."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from cognival.core import progress
from cognival.core.errors import CognivalError
from cognival.core.files import csv_text
from cognival.core.parameters import Help
from cognival.core.scores import Scores
from cognival.evaluations.asking import InstructionModel, language_model_of, naming_the_item
from cognival.evaluations.base import Benchmark
from cognival.evaluations.forced_choice.accuracy import breakdown, score_choices
from cognival.evaluations.forced_choice.items import Item, Items, NumSamples, read_items
from cognival.evaluations.forced_choice.score_files import read_scores
from cognival.evaluations.forced_choice.task import ForcedChoice
from cognival.evaluations.outputs import write_files
from cognival.io.archives import unpacked_text
from cognival.models.base import Model
from cognival.models.language.resuming import resumable

MAX_CATEGORIES = 100
MAX_BYTES = 2**20
ITEMS_AT_ONCE = 20
TAXONOMIES = {
    "changes": [
        "object: a thing or a creature differs",
        "attribute: a colour, size, material, number or state differs",
        "relation: a position or an action between things differs",
    ],
    "formats": [
        "hallucination: it asks whether something is there, and it is not",
        "misconception: it asks about a property of something that is not there",
        "non-determinable: the image cannot tell",
        "selective: any other question",
    ],
    "topics": [
        "lighting",
        "clothing",
        "attribute",
        "emotion",
        "attention",
        "color",
        "scene",
        "count",
        "behavior",
        "proximity",
    ],
}
LABELLING = (
    "Question: {item.question}\nRight answer: {item.caption}\nWrong answer: {item.negative_caption}\n\n"
    "Which category describes what this question tests?\n{categories}\n\nAnswer with the category's name."
)


@dataclass(kw_only=True)
class ErrorTaxonomy(Benchmark):
    """This benchmark scores stored forced-choice answers by the category that a model gives each item."""

    name = "forced-choice"
    scoring_version = ForcedChoice.scoring_version
    models_parameter = None

    items: Items
    scores: Annotated[list[Path], Help("Score tables from task forced-choice.", complete="paths")]
    model: InstructionModel
    taxonomy: Annotated[
        list[str] | None,
        Help(
            "Categories; a file with a `name: meaning` on each line; or changes, formats or topics.",
            "changes",
        ),
    ] = None
    num_samples: NumSamples = None
    output: Annotated[Path | None, Help("A CSV file for each item's category.", complete="paths")] = None

    def score(self, models: Sequence[Model]) -> list[Scores]:
        categories = read_taxonomy(self.taxonomy or ["changes"])
        data = self.workspace.data(self.items, "forced-choice")
        chosen = read_items(data.path, self.num_samples)
        systems = [read_scores(path, chosen) for path in self.scores]
        labeller = language_model_of(self.workspace.open_model(self.model))
        names, listed = list(categories), "\n".join(f"- {line}" for line in categories.values())

        def label(some: list[Item]) -> list[str]:
            prompts = [LABELLING.format(item=item, categories=listed) for item in some]
            with naming_the_item([item.label for item in some]):
                sums, _ = labeller.answerer().log_likelihoods(prompts, [names] * len(some))
            return [names[best] for best in sums.argmax(1)]

        labels = resumable(labeller.answers_folder(LABELLING, listed), chosen, label, step=ITEMS_AT_ONCE)
        if len(set(labels)) == 1 and len(labels) > 1:
            progress.remark(
                f"{self.model} put every item under '{labels[0]}'. It may be too small for this.",
                warning=True,
            )
        if self.output:
            columns = {
                "partition": [item.partition for item in chosen],
                "id": [item.id for item in chosen],
                "model_labelled_category": labels,
            }
            write_files(self.output.parent, {self.output.name: csv_text(columns).encode()})
        question, scored = self.question(data.name, chosen, None), []
        for system in systems:
            rows = [
                row | {"mistake_rate": 1 - row["accuracy"]}
                for row in breakdown(chosen, system.credit, "category", labels)
            ]
            extras = {"labels": f"model-labelled by {self.model}", "categories": rows}
            scored.append(score_choices(question, system.system, chosen, system.credit, extras))
        return scored


def read_taxonomy(given: list[str]) -> dict[str, str]:
    """Read each category's line, by its name."""
    if len(given) == 1 and given[0] in TAXONOMIES:
        given = TAXONOMIES[given[0]]
    elif len(given) == 1:
        given = unpacked_text(Path(given[0]).expanduser(), given[0], MAX_BYTES).splitlines()
    categories: dict[str, str] = {}
    for line in filter(None, (line.strip().lstrip("-*• ") for line in given)):
        name = line.partition(":")[0].strip()
        if not name or name in categories:
            raise CognivalError(f"The category '{line}' needs a name of its own before the colon.")
        categories[name] = line
    if not 2 <= len(categories) <= MAX_CATEGORIES:
        raise CognivalError(f"A taxonomy needs 2 to {MAX_CATEGORIES} categories, not {len(categories)}.")
    return categories
