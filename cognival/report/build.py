"""From a run to the report's sections, in order."""

from cognival.core.names import counted
from cognival.report.answer import answer_section
from cognival.report.closer import closer_section
from cognival.report.details import details_section
from cognival.report.findings import Findings
from cognival.report.folders import without_folders
from cognival.report.history import curves_section, runs_section
from cognival.report.methods import methods_section
from cognival.report.modalities import modality_section
from cognival.report.model import Report, Section
from cognival.report.options import ReportOptions
from cognival.report.predictors import predictors_section
from cognival.report.provenance import notes_table, repeat_section
from cognival.report.recordings import recordings_section
from cognival.report.references import references_section
from cognival.report.suite import suite_report
from cognival.report.terms import terms_section
from cognival.results.verdicts import Verdicts


def build_report(verdicts: Verdicts, options: ReportOptions) -> Report:
    """Put together the sections for which the run has something to say."""
    if verdicts.run.suite:
        return suite_report(verdicts, options.precision)
    findings = Findings.of(without_folders(verdicts), options.precision)
    run, results = findings.run, findings.results
    contests = [*findings.contests, *filter(None, [findings.overall])]
    sections = [
        answer_section(findings),
        *(modality_section(findings, contest) for contest in contests),
        recordings_section(findings),
        predictors_section(findings),
        closer_section(findings),
        details_section(findings, options.average_multi_hypothesis, options.include_features),
        *([curves_section(findings)] if options.include_history_plots else []),
        runs_section(findings),
    ]
    methods = methods_section(findings)
    sections += [
        terms_section(sections),
        Section("Notes on the data", notes_table(results)),
        methods,
        references_section(findings, methods),
        repeat_section(findings),
    ]
    about = [
        f"Run {run.id}",
        run.created[:10],
        f"task {findings.task}" if findings.task else f"{findings.protocol} protocol",
        counted(len({result.embedding for result in results}), "model"),
        counted(len({result.dataset for result in results}), "data set"),
        counted(len(results), "hypothesis", "hypotheses"),
    ]
    filled = [section for section in sections if section.blocks]
    return Report(f"cognival report: {run.configuration}", " · ".join(about), filled, findings.precision)
