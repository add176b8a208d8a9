"""Reads vectors from files that a library opens: Parquet, `.npz` and gensim's pickles."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from cognival.core.errors import CognivalError
from cognival.core.files import NPY_DAMAGE
from cognival.io.archives import DAMAGE, check_unpacked_size
from cognival.models.static.objects import TableColumns, object_rows, table_columns, table_rows
from cognival.models.static.rows import BLOCK, VectorRows
from cognival.models.static.storage import Writer

PICKLE_WARNING = "Loading a pickle can run any code. If you trust its source, add trust-pickle=True."


def read_parquet(file: Path, writer: Writer) -> None:
    """Read a Parquet table of words and vectors, a few rows at a time."""
    try:
        with _as_arrow_error():
            parquet = pq.ParquetFile(file, pre_buffer=False, buffer_size=2**16)
        with parquet:
            columns = table_columns(writer.origin, parquet.schema_arrow)
            blocks = _parquet_rows(parquet, columns, writer.origin)
            writer.write_words(*writer.write_vectors(blocks, columns.names))
    except (pa.ArrowException, UnicodeDecodeError) as error:
        raise CognivalError(f"{writer.origin} is damaged or cut short: {error}") from None


def _parquet_rows(parquet: pq.ParquetFile, columns: TableColumns, origin: Path) -> Iterator[VectorRows]:
    """Yield the table's rows in blocks, which must all have the same width."""
    widths, size = set(), 0
    with _as_arrow_error():
        for batch in parquet.iter_batches(batch_size=2048):
            rows = table_rows(pa.Table.from_batches([batch]), columns, origin)
            widths.add(rows.values.shape[1])
            if len(widths) > 1:
                raise CognivalError(f"{origin} has vectors of {min(widths)} and of {max(widths)} values.")
            size += batch.nbytes
            check_unpacked_size(origin, size)
            yield rows


@contextmanager
def _as_arrow_error() -> Iterator[None]:
    """Tell a damaged page, for which Arrow raises OSError, from a failure to write the import."""
    try:
        yield
    except OSError as error:
        raise pa.ArrowInvalid(error) from None


def read_npz(file: Path, writer: Writer, trust_pickle: bool) -> None:
    """Read an array of words beside a matrix, under any names, or else one array for each word."""
    origin = writer.origin
    try:
        with np.load(file, allow_pickle=trust_pickle) as archive:
            arrays = {name: np.asarray(array) for name, array in archive.items()}
    except (*DAMAGE, *NPY_DAMAGE, MemoryError, RuntimeError) as error:
        if "allow_pickle" in str(error):
            raise CognivalError(f"{origin} holds pickled objects. {PICKLE_WARNING}") from None
        raise CognivalError(f"{origin} is damaged or cut short: {error}") from None
    texts = [array for array in arrays.values() if array.dtype.kind in "USO" and array.ndim == 1]
    matrices = [array for array in arrays.values() if array.dtype.kind in "fiu" and array.ndim == 2]
    if not texts and not matrices:
        writer.write([object_rows(origin, arrays).rows])
    elif len(texts) == len(matrices) == 1 and len(texts[0]) == len(matrices[0]):
        words = [word if isinstance(word, bytes) else str(word) for word in texts[0].tolist()]
        writer.write([VectorRows.of(words, matrices[0])])
    else:
        found = ", ".join(f"{name} {array.shape}" for name, array in list(arrays.items())[:8])
        raise CognivalError(
            f"{origin} needs one array of words and one matrix with a row for each, not {found}."
        )


def read_gensim(file: Path, writer: Writer) -> None:
    """Read gensim's pickle, which finds its large arrays in `.npy` files beside it."""
    try:
        from gensim.utils import SaveLoad, unpickle
    except ImportError:
        raise CognivalError(
            f"{writer.origin} needs gensim: see cognival[gensim] in docs/embeddings.md. Or, where gensim is "
            "installed, save the vectors with save_word2vec_format, which needs no gensim to read."
        ) from None
    try:
        model = unpickle(str(file))
        if isinstance(model, SaveLoad):
            model = type(model).load(str(file))
    except Exception as error:  # a pickle can raise anything
        raise CognivalError(f"gensim cannot load {writer.origin}: {error}") from None
    read = object_rows(writer.origin, model)
    writer.write_words(*writer.write_vectors([read.rows], read.names), read.subwords is not None)
    if subwords := read.subwords:
        buckets = np.asarray(subwords.buckets)
        blocks = np.array_split(buckets, buckets.nbytes // BLOCK + 1)
        writer.write_subwords(blocks, subwords.shortest, subwords.longest)
