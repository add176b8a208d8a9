"""The call that takes predictors out, beside the source's own keys."""

# inspect.signature would otherwise look for the libraries that are imported only for type checkers.
from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

from cognival.core.errors import CognivalError
from cognival.core.garbage import rare_collections
from cognival.core.options import ExtractOptions, ForExtract, SourceOptions, VectorOptions
from cognival.core.parameters import checked_options, pick
from cognival.home.directory import Home
from cognival.home.inputs import Inputs
from cognival.io.data_folder import takes_data
from cognival.models.language.hardware import Hardware

if TYPE_CHECKING:
    import pandas as pd


@rare_collections()
@takes_data
def extract(
    embeddings: Any,
    sources: Any,
    output: str | Path | None = None,
    *,
    home: Home | None = None,
    **options: ForExtract,
) -> pd.DataFrame:
    """Return a table with the key columns of one data set, and what each model gives its rows.

    It takes the models and sources that `evaluate` takes. `output` is a .csv, .parquet or .npy file.
    """
    from cognival.results.predictor_table import ENDINGS, PredictorTable

    given, inputs = checked_options(options, ForExtract), Inputs(home or Home.locate())
    inputs.hardware = Hardware.of(given)
    path = Path(output).expanduser() if output else None
    if path and path.suffix.lower() not in ENDINGS:
        raise CognivalError(f"output must end in {', '.join(ENDINGS)}, and {path} does not.")
    chosen = list(map(inputs.source, inputs.add_sources(sources, pick(given, SourceOptions))))
    if not (names := inputs.add_models(embeddings, pick(given, VectorOptions))):
        raise CognivalError("There are no embeddings to extract from.")
    table = PredictorTable.of(list(map(inputs.model, names)), chosen, pick(given, ExtractOptions))
    if path:
        table.write(path, replace=given.get("force", False))
    return table.frame
