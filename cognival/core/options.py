"""The options of each step, declared once for its command, for `evaluate`, for the library and for storage.

Options that are stored are a struct, with their defaults. The others are a dictionary of those given.
"""

from pathlib import Path
from typing import Annotated, Any, Literal, TypedDict, get_args

import msgspec

from cognival.core.parameters import Help

Modality = Literal["eeg", "meg", "fmri", "norms", "eye-tracking", "reading-time"]
MODALITIES = get_args(Modality)
JOINT_MODALITIES = ("eeg", "meg", "fmri", "norms")
ALL_COLUMNS = "ALL_DIM"
NONE = "none"

ProtocolName = Literal["calibrated", "paper"]
Activation = Literal[
    "relu", "leaky_relu", "tanh", "sigmoid", "elu", "selu", "gelu", "silu", "softplus", "linear"
]
ContextKind = Literal["auto", "word", "sentence", "text"]
Pooling = Literal["mean", "first", "last"]
StandardControls = Literal["full", "basic", "none"]
Transform = Literal["none", "log"]
Exclusion = Literal["first", "last", "punctuation"]
Test = Literal["Wilcoxon", "t-test", "permutation"]
Correction = Literal["bonferroni", "holm", "fdr", "none"]

MAX_SEED = 2**32 - 1
MAX_FOLDS = 100
MAX_UNITS = 65_536
MAX_EPOCHS = 100_000
MAX_BASELINES = 1_000
MAX_SPILLOVER = 10
MAX_DELAY = 30
MIN_TR, MAX_TR = 0.05, 30
DEFAULT_BASELINES = 10
DEFAULT_DELAYS = (2.0, 4.0, 6.0, 8.0)
DEFAULT_SUITE = "english"


Tokenizer = Annotated[
    str | None,
    Help("A folder or hub model whose tokenizer serves checkpoints without one.", complete="paths"),
]


class DataOptions(TypedDict, total=False):
    """This option is for a machine with no internet."""

    data: Annotated[
        Path, Help("A folder with copies of the catalogue's files, gzipped or not.", "download", "paths")
    ]


class VectorOptions(TypedDict, total=False):
    """These options say how to read a file of vectors."""

    member: Annotated[str, Help("The file to read inside an archive.", "the only one")]
    header: Annotated[bool, Help("Whether the first line is a header.", "read from the file")]
    all_columns: Annotated[bool, Help("Take every column of numbers for a dimension.", "False")]
    trust_pickle: Annotated[bool, Help("Load a gensim file, which can run code.", "False")]


class SourceOptions(TypedDict, total=False):
    """These options say how to read a table of human data."""

    modality: Annotated[Modality, Help("The kind of measurement.")]
    word_column: Annotated[str, Help("The column of words.", "found by its name")]
    features: Annotated[list[str], Help("The columns to predict.", "every measure", complete="features")]
    joint: Annotated[bool, Help("Predict all columns together.", "by modality")]
    text_column: Annotated[str, Help("The column with each word's text, or with the sentence that a row is.")]
    group_column: Annotated[list[str], Help("The columns that identify a sentence, text or passage.")]
    position_column: Annotated[str, Help("The column with each word's place in its text.")]
    participant_column: Annotated[str, Help("The participant's column; none averages over all repeats.")]
    missing: Annotated[list[str], Help("Numbers that stand for a missing value, or none.")]
    where: Annotated[list[str], Help("Keep only the rows with COLUMN:VALUE.", "all rows")]
    sheet: Annotated[list[str], Help("The sheets to read in a workbook.", "those with data")]
    language: Annotated[str, Help("The language code, for word frequencies.", "en")]
    story_order: Annotated[bool, Help("Rows follow a story, so neighbours share a fold.", "inferred")]
    window: Annotated[list[float], Help("Average epochs from the first second to the second.", "every time")]
    events: Annotated[
        list[str],
        Help(
            "The word times of a time series: BIDS tables or TextGrids.",
            "as BIDS names them",
            complete="paths",
        ),
    ]
    mask: Annotated[str, Help("An image that marks the voxels to keep.", "all that vary", complete="paths")]
    tr: Annotated[
        float, Help("Seconds from one volume to the next.", "from the image", minimum=MIN_TR, maximum=MAX_TR)
    ]


class ConfigOptions(msgspec.Struct, kw_only=True):
    """What holds for a whole configuration."""

    protocol: Annotated[ProtocolName, Help("How to fit and test.")] = "calibrated"
    folds: Annotated[int, Help("Cross-validation folds.", minimum=2, maximum=MAX_FOLDS)] = 5
    seed: Annotated[int, Help("Seed of folds and networks.", minimum=0, maximum=MAX_SEED)] = 42
    cpu_count: Annotated[
        int | None, Help("Workers to use.", "every usable core", aliases=("n_proc",), minimum=1)
    ] = None


class Grid(msgspec.Struct, kw_only=True):
    """The networks to try, and how they are trained."""

    layers: Annotated[
        list[list[int]] | None,
        Help(
            "Hidden sizes of each network; [] is ridge alone.", "by dimension", minimum=1, maximum=MAX_UNITS
        ),
    ] = None
    activations: Annotated[list[Activation], Help("Activations to try.")] = msgspec.field(
        default_factory=lambda: ["relu"]
    )
    batch_size: Annotated[list[int], Help("Batch sizes to try.", minimum=1)] = msgspec.field(
        default_factory=lambda: [128]
    )
    epochs: Annotated[list[int], Help("Numbers of epochs to try.", minimum=1, maximum=MAX_EPOCHS)] = (
        msgspec.field(default_factory=lambda: [100])
    )
    cv_split: Annotated[int, Help("Inner folds of the paper protocol.", minimum=2, maximum=MAX_FOLDS)] = 3
    validation_split: Annotated[
        float, Help("Share of training rows kept for validation.", minimum=0, maximum=0.9)
    ] = 0.2


class ExperimentOptions(Grid, kw_only=True):
    """What holds for one embedding on one source."""

    cognitive_features: Annotated[
        list[str] | None, Help("The features to score.", "all", complete="features")
    ] = None
    baselines: Annotated[bool, Help("Also fit random vectors.")] = True
    num_baselines: Annotated[
        int | None,
        Help("How many random baselines.", str(DEFAULT_BASELINES), minimum=1, maximum=MAX_BASELINES),
    ] = None
    standard_controls: Annotated[StandardControls, Help("The controls that a model must add to.")] = "full"
    controls: Annotated[
        list[str], Help("Further controls: source columns or models.", complete="features")
    ] = msgspec.field(default_factory=list)
    spillover: Annotated[
        int, Help("Add this many words before, to predictors and controls.", minimum=0, maximum=MAX_SPILLOVER)
    ] = 0
    delays: Annotated[
        list[float] | None,
        Help(
            "Seconds from a word to its responses in a time series.",
            "[2,4,6,8]",
            minimum=-MAX_DELAY,
            maximum=MAX_DELAY,
        ),
    ] = None
    transform: Annotated[Transform, Help("Predict the logarithm of the measure.")] = "none"
    exclude: Annotated[list[Exclusion], Help("Words that are read but not scored.")] = msgspec.field(
        default_factory=list
    )
    layer: Annotated[str, Help("A language model's hidden state: a number, all or best.")] = "best"
    context: Annotated[ContextKind, Help("What a language model reads around each word.")] = "auto"
    pooling: Annotated[Pooling, Help("How a word's tokens become one vector.")] = "mean"
    previous_word: Annotated[bool, Help("The same as spillover=1.", aliases=("previous",))] = False
    word_boundary: Annotated[bool, Help("Correct surprisal for the word boundary.")] = True
    tokenizer: Tokenizer = None


class DeviceOptions(TypedDict, total=False):
    """These options say where language models run, and in what precision."""

    device: Annotated[Literal["cpu", "cuda"], Help("Where language models, fits and tests run.", "cpu")]
    dtype: Annotated[
        Literal["float32", "bfloat16", "float16"], Help("The precision of language models.", "float32")
    ]


class ExtractOptions(TypedDict, total=False):
    """These options say which values `extract` takes from a model."""

    layer: Annotated[int, Help("A language model's hidden state.", "the last")]
    context: Annotated[ContextKind, Help("What a language model reads around each word.", "auto")]
    pooling: Annotated[Pooling, Help("How a word's tokens become one vector.", "mean")]
    spillover: Annotated[
        int, Help("Add columns for this many words before.", "0", minimum=0, maximum=MAX_SPILLOVER)
    ]
    word_boundary: Annotated[bool, Help("Correct surprisal for the word boundary.", "True")]
    tokenizer: Tokenizer
    force: Annotated[bool, Help("Replace the output file if it exists.", "False")]


class RunOptions(DeviceOptions, total=False):
    """Where the work is done."""

    processes: Annotated[int, Help("Workers to use.", "cpu-count", minimum=1)]
    n_gpus: Annotated[int, Help("GPUs to use; 0 is all. Implies device=cuda.", minimum=0)]
    scheduler: Annotated[str, Help("Address of a Dask scheduler, such as tcp://host:8786.")]
    force: Annotated[bool, Help("Compute again what is already stored.", "False")]


class Criteria(msgspec.Struct, kw_only=True):
    """How a p-value becomes a verdict."""

    alpha: Annotated[float, Help("Significance level.", minimum=0, maximum=1)] = 0.01
    test: Annotated[Test, Help("The paired test against the baselines.")] = "Wilcoxon"
    correction: Annotated[Correction, Help("Correction for many hypotheses.")] = "bonferroni"


class Selection(TypedDict, total=False):
    """Which of a configuration's experiments to take."""

    embeddings: Annotated[list[str], Help("Only these embeddings.", "all", complete="embeddings")]
    cognitive_sources: Annotated[list[str], Help("Only these sources.", "all", complete="sources")]
    modalities: Annotated[list[Modality], Help("Only these modalities.", "all")]


class Narrowing(TypedDict, total=False):
    """What one run leaves out of its experiments."""

    cognitive_features: Annotated[
        list[str], Help("Only these features.", "as configured", complete="features")
    ]
    baselines: Annotated[bool, Help("Fit the baselines that are configured.", "True")]


class RsaOptions(msgspec.Struct, kw_only=True):
    """How representational similarity is tested."""

    permutations: Annotated[int, Help("Rearrangements of the words.", minimum=1, maximum=10**6)] = 999


class View(TypedDict, total=False):
    """Which of a run's results to read."""

    modalities: Annotated[list[str], Help("Only these modalities or tasks.", "all", complete="modalities")]


class Filters(TypedDict, total=False):
    """Which rows a table of results has, and in what order."""

    embeddings: Annotated[list[str], Help("Only these embeddings.", "all", complete="run systems")]
    cognitive_sources: Annotated[
        list[str],
        Help("Only these sources or data sets.", "all", complete="run sources", aliases=("sources",)),
    ]
    cognitive_features: Annotated[
        list[str], Help("Only these features.", "all", complete="run features", aliases=("features",))
    ]
    significant: Annotated[bool, Help("Only the significant results, or only the others.", "both")]
    sort: Annotated[list[str], Help("Columns to sort by; -score puts the highest first.", "as run")]


class Levels(msgspec.Struct, kw_only=True):
    """How fine a table of results is."""

    level: Annotated[
        Literal["hypotheses", "words", "outputs"], Help("A row for each score, word, or electrode or voxel.")
    ] = "hypotheses"


class SuiteOptions(TypedDict, total=False):
    """Which benchmarks to take."""

    suite: Annotated[str, Help("A suite's name or file.", DEFAULT_SUITE, complete="paths")]
    only: Annotated[list[str], Help("Only these benchmarks or domains.", "all")]


class TieOptions(msgspec.Struct, kw_only=True):
    """When two ranks on a suite can be told apart."""

    alpha: Annotated[float, Help("Significance level.", minimum=0, maximum=1)] = 0.05
    correction: Annotated[Correction, Help("Correction for the many pairs of models.")] = "holm"


class BoardLevels(TypedDict, total=False):
    """How fine a table of ranks is."""

    level: Annotated[
        Literal["benchmarks", "domains"], Help("A row for each model and benchmark, or domain.", "a summary")
    ]


class TokenizerOption(TypedDict, total=False):
    """What serves checkpoints without a tokenizer."""

    tokenizer: Tokenizer


ForBenchmark = Annotated[
    Any, SuiteOptions, DataOptions, TieOptions, TokenizerOption, VectorOptions, RunOptions
]
ForLeaderboard = Annotated[Any, SuiteOptions, TieOptions]
ForEvaluate = Annotated[
    Any, VectorOptions, SourceOptions, ConfigOptions, ExperimentOptions, RunOptions, Criteria, DataOptions
]
ForExtract = Annotated[Any, VectorOptions, SourceOptions, ExtractOptions, DeviceOptions, DataOptions]
ForLoading = Annotated[Any, VectorOptions, DeviceOptions]
ForRun = Annotated[Any, Selection, Narrowing, RunOptions, DataOptions]
ForRsa = Annotated[Any, Selection, RsaOptions, DeviceOptions]
ForReading = Annotated[Any, View, Criteria]
ForTables = Annotated[Any, View, Criteria, Filters]
