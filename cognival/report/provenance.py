"""How the data was read, and what is needed to repeat the run."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import msgspec

from cognival.core.grouping import grouped
from cognival.core.names import as_typed
from cognival.core.options import ExperimentOptions
from cognival.core.scores import Result
from cognival.report.findings import Findings
from cognival.report.model import Block, ReportTable, Row, Section


def notes_table(results: Sequence[Result]) -> list[ReportTable]:
    """List how the files were read, and what was set aside. Without notes there is no table."""
    notes = dict.fromkeys(note for result in results for note in result.notes)
    rows = [{"note": note} for note in notes]
    table = ReportTable("notes", "What was read, and what was set aside.", {"note": "Note"}, rows)
    return [table] if rows else []


def repeat_section(findings: Findings) -> Section:
    """List the settings, versions and hashes that repeating the run needs."""
    run = findings.run
    settings: dict[str, Any] = {"configuration": run.configuration, "run": run.id, "created": run.created}
    settings |= msgspec.structs.asdict(run.settings)
    settings.pop("experiments", None)
    settings |= settings.pop("parameters", {})
    settings |= msgspec.structs.asdict(findings.criteria)
    if findings.task:
        del settings["test"]  # A task has only its own.
    settings |= {f"{name} version": version for name, version in run.provenance.versions.items()}
    settings["baseline seeds"] = (
        sorted({seed for each in findings.fittings for seed in each["baseline_seeds"]}) or None
    )
    rows = [
        {"setting": _spelt(name), "value": as_typed(value)}
        for name, value in settings.items()
        if value is not None
    ]
    blocks: list[Block] = [
        ReportTable("settings", "Settings and versions.", {"setting": "Setting", "value": "Value"}, rows)
    ]
    for title, table in (("Experiments", _experiments(findings)), ("Data and models", _inputs(findings))):
        if table.rows:
            blocks.append(Section(title, [table], folded=len(table.rows) > 6))
    return Section("Repeating this run", blocks)


def _experiments(findings: Findings) -> ReportTable:
    """List the experiments. Embeddings that meet the same sources with the same settings share a row."""
    sources = defaultdict(list)
    for each in findings.experiments:
        options = {name: getattr(each, name) for name in ExperimentOptions.__struct_fields__}
        sources[each.embedding, assignments(options)].append(each.source)
    rows = [
        {"embeddings": [name for name, _ in same], "sources": sources[same[0]], "settings": same[0][1]}
        for same in grouped(sources, lambda key: (key[1], tuple(sources[key])))
    ]
    headings = {"embeddings": "Models", "sources": "Sources", "settings": "Settings"}
    return ReportTable(
        "experiments", "The experiments, as configured. What is not listed had its default.", headings, rows
    )


def _inputs(findings: Findings) -> ReportTable:
    known = findings.run.provenance
    rows = []
    for own in grouped(findings.results, lambda result: result.embedding):
        # A language model is read by each source's settings. A task's numbers are among the details.
        readings = [
            {key: value for key, value in result.extras.items() if not result.is_task or type(value) is str}
            for result in own
        ]
        about = known.embeddings.get(own[0].embedding, {})
        rows.append(_input(own[0].embedding, about, readings))
    for name in dict.fromkeys(result.source for result in findings.results):
        rows.append(_input(name, known.sources.get(name, {}), [{}]))
    headings = {"name": "Name", "origin": "Origin", "identity": "Hash, revision and reading"}
    caption = "The models and sources. Local files are named without their folder."
    return ReportTable("inputs", caption, headings, [row for row in rows if row["origin"] or row["identity"]])


def _input(name: str, about: dict[str, Any], readings: list[dict[str, Any]]) -> Row:
    hidden = dict.fromkeys(("origin", "citation", "licence"))
    identities = dict.fromkeys(assignments(about | reading | hidden) for reading in readings)
    origin = as_typed(about["origin"]) if "origin" in about else None
    return {"name": name, "origin": origin, "identity": "; ".join(filter(None, identities)) or None}


def assignments(values: Mapping[str, Any]) -> str:
    """Write the settings that have a value as they are typed."""
    return " ".join(
        f"{_spelt(name)}={as_typed(value)}" for name, value in values.items() if value is not None
    )


def _spelt(name: str) -> str:
    return name.replace("_", "-")
