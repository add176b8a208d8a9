"""The methods, written from what the run stored of its own settings."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

from cognival.core.grouping import grouped
from cognival.core.names import counted
from cognival.core.options import ALL_COLUMNS
from cognival.core.scores import Result
from cognival.home.runs import TaskSettings
from cognival.regression.calibrated import CLEAR_LEAD
from cognival.regression.ridge import PENALTIES
from cognival.report.findings import Findings
from cognival.report.materials import data_sentences, model_sentences
from cognival.report.model import Paragraph, Section
from cognival.report.provenance import assignments
from cognival.report.recording_methods import (
    SCAN_FOLDS,
    SCAN_RELATED,
    output_tests,
    preparation,
    voxelwise_fit,
)
from cognival.report.references import about_data, bracketed
from cognival.report.scopes import named, scoped
from cognival.report.tasks import explanation, task_sentences
from cognival.results.wording import CORRECTIONS, joined
from cognival.stats.drift import STRETCH
from cognival.stats.paired import PERMUTATIONS
from cognival.stats.related import LONG_REACH, SHORT_REACH

Details = Mapping[str, Any]

TESTS = {
    "Wilcoxon": "Wilcoxon signed-rank test",
    "t-test": "paired t-test",
    "permutation": f"sign-flip permutation test ({PERMUTATIONS:,} permutations)",
}
GROUPINGS = {
    "word": "the rows of one word",
    "text": "the words of one sentence or text",
    "block": "contiguous blocks of a story",
}
SENTENCE_GROUPINGS = GROUPINGS | {"word": "the rows of one sentence", "text": "the sentences of one passage"}


def methods_section(findings: Findings) -> Section:
    """Describe what this run did: its data, its models, its fits and its tests."""
    if not (scored := findings.scored):
        return Section("Methods", [])
    models = list(model_sentences(findings))
    if findings.task:
        paragraphs = [[*_task(findings)], models, [*_task_testing(findings), *_ranking(findings)]]
    else:
        fitting = _paper if findings.protocol == "paper" else _calibrated
        testing = _gain_testing if findings.is_gain else _testing
        paragraphs = [
            [_opening(findings), *data_sentences(findings)],
            [*models, *scoped(scored, partial(_spillover, findings))],
            [*fitting(findings), *scoped(scored, partial(_device, findings))],
            [*testing(findings), *_ranking(findings)],
        ]
    return Section("Methods", [Paragraph(" ".join(sentences)) for sentences in paragraphs if sentences])


def _device(findings: Findings, result: Result) -> str | None:
    return "The fits ran on a GPU." if findings.fitting(result)["settings"].get("device") == "cuda" else None


def _opening(findings: Findings) -> str:
    models = list(dict.fromkeys(result.embedding for result in findings.scored))
    datasets = counted(len({result.dataset for result in findings.scored}), "set")
    relation = "is that" if findings.protocol == "paper" else "extends that"
    return (
        f"We evaluated {counted(len(models), 'model')} ({named(models)}) on {datasets} of human data with "
        f"cognival {findings.run.provenance.versions['cognival']}, whose {findings.protocol} protocol "
        f"{relation} of Hollenstein et al. (2019)."
    )


def _spillover(findings: Findings, result: Result) -> str | None:
    if not (lags := result.extras.get("spillover")):
        return None
    unit = findings.unit(result)
    rows = unit if lags == 1 else f"{lags} {unit}s"
    text = f"The predictors of the {rows} before were added to those of each {unit} (spillover)"
    if result.protocol == "paper":
        return f"{text}."
    return f"{text}, and {unit}s with too few before them were not scored."


def _calibrated(findings: Findings) -> Iterator[str]:
    """Describe the folds, the fits and the controls of the calibrated protocol."""
    scored, settings = findings.scored, findings.fittings[0]["settings"]
    yield (
        f"Measurements were predicted in {settings['folds']}-fold cross-validation "
        f"(seed {settings['seed']}), with inputs and targets standardised inside each training fold."
    )
    for describe in (preparation, _folds, _linear_fit, _networks, _controls):
        yield from scoped(scored, partial(describe, findings))
    if any(each.get("controls") for each in findings.fittings):
        yield (
            "The controls were fitted alone by least squares, and unpenalised beside the model in the linear "
            "fit; the gain is the difference in R²."
        )
    if any("frequency" in each.get("controls", []) for each in findings.fittings):
        yield "Frequency is the Zipf frequency of Speer (2022)."


def _folds(findings: Findings, result: Result) -> str:
    if result.grouping in SCAN_FOLDS:
        return SCAN_FOLDS[result.grouping]
    groups = SENTENCE_GROUPINGS if findings.unit(result) == "sentence" else GROUPINGS
    return f"A fold kept together {groups[str(result.grouping)]}."


def _linear_fit(findings: Findings, result: Result) -> str:
    if findings.fitting(result)["settings"].get("least_squares"):
        return "The fit was by least squares, without a penalty."
    if findings.fitting(result)["settings"].get("voxelwise"):
        return voxelwise_fit(findings, result)
    whose = "each output's penalty" if result.is_gain else "its penalty"
    return (
        f"The fit was a ridge regression, with {whose} chosen among {len(PENALTIES)} by leaving out groups "
        "of training rows."
    )


def _networks(findings: Findings, result: Result) -> str | None:
    if not (settings := findings.fitting(result)["settings"])["layers"]:
        return None
    role = " They enter the R² of the model alone, not the gain." if result.is_gain else ""
    if settings.get("probing"):
        role += " Where they showed no promise in the first fold, the later folds may have gone without."
    return (
        f"Networks ({_grid(settings)}) were also trained with Adam, stopped early on {_held_back(settings)} "
        "of the training groups, and re-centred. The best replaced the linear fit only in folds where its "
        f"validation error was lower by more than {CLEAR_LEAD:g} standard errors.{role}"
    )


def _controls(findings: Findings, result: Result) -> str:
    if controls := findings.fitting(result).get("controls"):
        return f"The controls were {joined(controls, len(controls))}."
    return "The only control was the training mean, so the gain is the R² of the linear fit."


def _paper(findings: Findings) -> Iterator[str]:
    """Describe the folds and the networks of the paper protocol."""
    settings = findings.fittings[0]["settings"]
    yield (
        "Static vectors were looked up by the word exactly as written, and nothing was scaled. Rows were "
        f"shuffled (seed {settings['seed']}) and cut into {settings['folds']} folds. There were no controls."
    )
    yield from scoped(findings.scored, lambda result: _paper_network(findings.fitting(result)["settings"]))
    yield "MSE is the mean over folds."


def _paper_network(settings: Details) -> str:
    return (
        f"In each fold, a network ({_grid(settings)}) was trained with Adam on the mean squared error, "
        f"without early stopping; where there were several candidates, {settings['cv_split']}-fold "
        f"cross-validation inside the training fold chose one. The last {_held_back(settings)} of the "
        "training rows served only to draw the validation curve."
    )


def _gain_testing(findings: Findings) -> Iterator[str]:
    """Describe the scores and the test of the calibrated protocol."""
    scored = findings.scored
    yield "R² is one less the ratio of the held-out squared error to that of the training mean."
    if any(result.feature == ALL_COLUMNS for result in scored):
        yield "Columns that were predicted together were weighed by the inverse of their variance."
    if any(result.grouping == "block" for result in scored):
        yield f"In story order, the mean of each {STRETCH} rows was first taken out of the errors."
    yield from scoped([result for result in scored if result.ceiling_r2 is not None], _ceiling)
    yield from scoped(scored, partial(_related, findings))
    yield (
        "The p-value is that of a one-sided test for signal beyond the controls: with the controls taken out "
        "of inputs and measurements, the product of their similarities was summed over the unrelated pairs "
        "of rows, and referred to a gamma distribution. A significant result also has a held-out gain above "
        "zero."
    )
    yield from scoped(scored, partial(output_tests, findings))
    if any(result.slopes for result in scored):
        yield (
            "The log-likelihood is Gaussian and held out, with the variance of the training residuals. "
            "Slopes were fitted on all rows, and their intervals allow for related rows."
        )
    if any(result.layer is not None and findings.experiment(result).layer == "best" for result in scored):
        yield "Where the layer was chosen, the layers' p-values were joined by Simes' rule."
    yield _level(findings, "each model's hypotheses in one modality")
    test = f"a one-sided {TESTS[findings.criteria.test]}, which decides no verdict"
    yield from scoped(
        scored,
        lambda result: (
            (baselines := _baselines(findings, result))
            and f"The errors of the model alone were also compared with those of {baselines}, by {test}."
        ),
    )


def _ceiling(result: Result) -> str:
    if result.source == result.dataset:  # It has no participants to compare.
        return "The noise ceiling is the square of the correlation that was published as the data's ceiling."
    return "The noise ceiling is the participants' split-half reliability, by the Spearman–Brown formula."


def _related(findings: Findings, result: Result) -> str:
    """Give the rule for the rows that are not independent evidence."""
    if (unit := findings.unit(result)) == "volume":
        return SCAN_RELATED
    unit = "word" if unit == "epoch" else unit
    near = f"within {SHORT_REACH} rows ({LONG_REACH} where the residuals change slowly)"
    if result.grouping == "word":
        return f"Rows count as related if they have the same {unit}."
    if unit == "sentence" and result.grouping == "text":
        return (
            f"Rows count as related if they have the same sentence or passage; in long passages, only {near}."
        )
    return f"Rows count as related if they have the same {unit}, or lie in one text {near}."


def _baselines(findings: Findings, result: Result) -> str | None:
    count = len(findings.fitting(result)["baseline_seeds"])
    return f"{counted(count, 'baseline')} of uniform random vectors" if count else None


def _testing(findings: Findings) -> Iterator[str]:
    """Describe the test against the baselines, which decides under the paper protocol and did in format 1."""
    scored = findings.scored
    yield "R² is one less the ratio of the held-out squared error to that of the training mean."
    yield from scoped([result for result in scored if result.ceiling_r2 is not None], _ceiling)
    if not any(each["baseline_seeds"] for each in findings.fittings):
        yield "No baselines were fitted, so no model was tested against chance."
        return
    yield from scoped(
        scored,
        lambda result: (
            f"Each model was compared with {baselines} of its dimension."
            if (baselines := _baselines(findings, result))
            else "There were no baselines, and so no test."
        ),
    )
    test = TESTS[findings.criteria.test]
    if findings.protocol == "paper":
        yield (
            f"Baselines were fitted on all measured words. The p-value is that of a two-sided {test} of "
            "each word's absolute error against the baselines' mean; a result worse than the baselines is "
            "never significant."
        )
    else:
        yield (
            "Baselines were fitted on the same rows and folds. The p-value is the larger of two one-sided "
            f"tests on squared errors: a {test} against the baselines' mean error, and a t-test against the "
            "training mean."
        )
        if any(result.grouping == "text" for result in scored):
            yield (
                "In running text it is the largest of three: the third is a t-test against the baselines "
                "in which each word type is one observation."
            )
        if any(result.grouping == "block" for result in scored):
            yield (
                "In story order it is the largest of three: the third is a t-test against the training mean "
                "on the errors that are left when each block's mean is taken out."
            )
    yield _level(findings, "each model's hypotheses in one modality")


def _task(findings: Findings) -> Iterator[str]:
    """Describe a task, its data and its parameters."""
    scored, settings = findings.scored, findings.run.settings
    sets = []
    for own in grouped(scored, lambda result: result.dataset):
        cited = bracketed(about_data(findings, own[0]))
        facts = [cited, counted(max(result.words for result in own), "item")]
        sets.append(f"{own[0].dataset} ({'; '.join(filter(None, facts))})")
    yield (
        f"We scored {named([result.embedding for result in scored])} on the task {findings.task}, with "
        f"cognival {findings.run.provenance.versions['cognival']}. The data were {named(sets)}."
    )
    yield from task_sentences(findings)
    if isinstance(settings, TaskSettings) and (parameters := assignments(settings.parameters)):
        yield f"The parameters were {parameters}."


def _task_testing(findings: Findings) -> Iterator[str]:
    yield explanation(str(findings.task)).interval
    if tests := [str(result.test) for result in findings.scored if result.p_value is not None]:
        names = named([test if test.endswith("test") else f"{test} test" for test in tests], "or")
        yield f"The p-value rests on a one-sided {names} against the baseline."
        yield _level(findings, "each model's hypotheses")


def _ranking(findings: Findings) -> Iterator[str]:
    if len(findings.scored) > len({result.system for result in findings.scored}):
        yield "A summary score is the mean over data sets of the mean over their features and participants."
    if findings.is_gain:
        yield (
            "A 95% interval comes from the held-out errors of related rows, widened to allow for refitting."
        )
    elif not findings.task:
        yield "A 95% interval is a t interval over groups of items, by the delta method."
    if any(contest.comparisons for contest in findings.contests):
        yield "Models were compared on the items that they all share, by two-sided paired t-tests."
        if not findings.is_gain and any(result.grouping == "text" for result in findings.results):
            yield "In running text these allow for rows of the same word type, too."
        yield _level(
            findings, "the pairs of models" if findings.task else "the pairs of models in one modality"
        )


def _level(findings: Findings, family: str) -> str:
    criteria = findings.criteria
    over = "" if criteria.correction == "none" else f" over {family}"
    return f"The significance level was {criteria.alpha:g}, with {CORRECTIONS[criteria.correction]}{over}."


def _grid(settings: Details) -> str:
    """List the networks that were tried."""
    shapes = ["–".join(map(str, shape)) for shape in settings["layers"]]
    activations, batches, epochs = (
        named(settings[name], "or") for name in ("activations", "batch_size", "epochs")
    )
    most = "at most " if settings["protocol"] == "calibrated" else ""
    return (
        f"hidden sizes {named(shapes, 'or')}; {activations} activation; batches of {batches}; "
        f"{most}{epochs} epochs"
    )


def _held_back(settings: Details) -> str:
    return f"{100 * settings['validation_split']:g}%"
