"""Keeps vectors on disk: they are parsed once into `vectors.npy` and `words.parquet`, then memory-mapped."""

import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from cognival.core.errors import CognivalError
from cognival.core.files import NPY_DAMAGE
from cognival.io.checksums import file_crc32
from cognival.models.static.checksums import CheckedMatrix, DamagedEmbedding, Matrix, row_checksums
from cognival.models.static.columns import ALL_COLUMNS, find_dimensions
from cognival.models.static.lookup import Vocabulary
from cognival.models.static.model import StaticEmbedding
from cognival.models.static.rows import MAX_ROWS, RowFacts, VectorRows, check_dimensions, usable_words
from cognival.models.static.subwords import Subwords

WORDS = "words.parquet"


@dataclass
class Writer:
    """A writer takes a file's rows from its reader and stores them. Only the words stay in memory."""

    origin: Path
    folder: Path
    all_columns: bool = False
    words: int = 0
    dimensions: int = 0
    ngram_lengths: tuple[int, int] | None = None
    words_checksum: int | None = None

    def write_vectors(
        self, blocks: Iterable[VectorRows], names: Sequence[str] | None = None
    ) -> tuple[pa.Array, RowFacts]:
        """Store the vectors, and return what `write_words` takes.

        A table, which may have columns that are no dimensions, comes with their `names` or an empty list.
        """
        words, facts = [], []
        chosen = ALL_COLUMNS if names is None or self.all_columns else None
        with _MatrixFile(self.folder / "vectors.npy") as matrix:
            for block in filter(lambda block: len(block.values), blocks):
                chosen = chosen or find_dimensions(self.origin, names or (), block.values[:2000])
                values = np.ascontiguousarray(block.values[:, chosen.places])
                self.dimensions = values.shape[1]
                check_dimensions(self.origin, self.dimensions)
                facts.append(RowFacts.of(values, chosen.has_positions, bool(names)))
                matrix.append(values, facts[-1].checksums)
                if matrix.shape[0] > MAX_ROWS:
                    raise CognivalError(f"{self.origin} has more than the limit of {MAX_ROWS:,} vectors.")
                words.append(block.words)
        if not matrix.shape[0]:
            raise CognivalError(f"{self.origin} holds no vectors.")
        return pa.concat_arrays(words), RowFacts.joined(facts)

    def write_words(self, words: pa.Array, facts: RowFacts, has_subwords: bool = False) -> None:
        """Store the words, with null for each row that cannot be used."""
        text, self.words = usable_words(self.origin, words, facts, has_subwords)
        table = pa.Table.from_arrays([text], ["word"])
        pq.write_table(table, self.folder / WORDS, use_dictionary=False, write_statistics=False)
        self.words_checksum = file_crc32(self.folder / WORDS)

    def write(self, blocks: Iterable[VectorRows], has_subwords: bool = False) -> None:
        """Store words and vectors whose format leaves no doubt about the dimensions."""
        self.write_words(*self.write_vectors(blocks), has_subwords)

    def write_subwords(self, blocks: Iterable[np.ndarray], shortest: int, longest: int) -> None:
        """Store the vectors of fastText's character n-grams, which have these lengths."""
        with _MatrixFile(self.folder / "subwords.npy") as matrix:
            for block in blocks:
                if not np.isfinite(block).all():
                    raise CognivalError(f"{self.origin} has subword vectors with NaN or infinite values.")
                values = np.ascontiguousarray(block, "<f4")
                matrix.append(values, row_checksums(values))
        self.ngram_lengths = shortest, longest


def open_stored(
    name: str,
    folder: Path,
    ngram_lengths: tuple[int, int] | None,
    about: dict[str, Any],
    words_checksum: int | None = None,
) -> StaticEmbedding:
    """Open what a `Writer` stored. Without `words_checksum`, as in the first release, nothing is verified."""
    origin = f"The embedding '{name}' in {folder}"
    is_checked = words_checksum is not None
    try:
        data = (folder / WORDS).read_bytes()
        if is_checked and zlib.crc32(data) != words_checksum:
            raise ValueError("its words have changed since it was imported")
        words = pq.ParquetFile(pa.BufferReader(data)).read()["word"].combine_chunks()
        matrix = _open_matrix(origin, folder / "vectors.npy", is_checked)
        if len(matrix) != len(words):
            raise ValueError("its words and vectors differ in number")
        subwords = None
        if ngram_lengths:
            subwords = Subwords(_open_matrix(origin, folder / "subwords.npy", is_checked), *ngram_lengths)
    except (*NPY_DAMAGE, KeyError) as error:
        raise DamagedEmbedding(origin, str(error)) from None
    return StaticEmbedding(name, Vocabulary(words), matrix, about, subwords)


def _open_matrix(origin: str, path: Path, is_checked: bool) -> Matrix:
    """Map a stored matrix into memory, with its rows' checksums if it has them."""
    values = np.load(path, mmap_mode="r")
    if values.ndim != 2 or values.dtype != "<f4" or values.offset + values.nbytes != path.stat().st_size:
        raise ValueError(f"the header of {path.name} does not fit it")
    if not is_checked:
        return values
    checksums = np.memmap(_checksums_file(path), "<u4", "r")
    if len(checksums) != len(values):
        raise ValueError(f"{path.name} and its checksums differ in number")
    return CheckedMatrix(origin, np.asarray(values), np.asarray(checksums))


def _checksums_file(matrix: Path) -> Path:
    return matrix.with_suffix(".checksums")


class _MatrixFile:
    """This .npy file grows by rows. NumPy pads its header so that the shape can be rewritten in place."""

    def __init__(self, path: Path) -> None:
        self._file: IO[bytes] = path.open("wb")
        self._checksums: IO[bytes] = _checksums_file(path).open("wb")
        self.shape = (0, 0)
        self._write_header()

    def __enter__(self) -> _MatrixFile:
        return self

    def __exit__(self, *error: object) -> None:
        with self._file, self._checksums:
            self._file.seek(0)
            self._write_header()

    def append(self, values: np.ndarray, checksums: np.ndarray) -> None:
        self._file.write(values.data)
        self._checksums.write(checksums.astype("<u4").data)
        self.shape = (self.shape[0] + len(values), values.shape[1])

    def _write_header(self) -> None:
        header = {"descr": "<f4", "fortran_order": False, "shape": self.shape}
        np.lib.format.write_array_header_1_0(self._file, header)
