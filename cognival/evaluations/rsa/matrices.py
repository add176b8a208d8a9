"""This module reads matrices of similarity between conditions, or makes them from vectors."""

from pathlib import Path

import numpy as np

from cognival.core.errors import CognivalError
from cognival.core.progress import remark
from cognival.evaluations.cosines import DECIMALS
from cognival.evaluations.pair_columns import is_numeric
from cognival.evaluations.responses.readers import first_repeat, read_array
from cognival.io.contents import rows_by_key
from cognival.io.delimited import NUMBER, spelling
from cognival.io.missing_codes import is_plain_code, missing_codes
from cognival.io.tables import INDEX_STARTS, UNNAMED, read_table
from cognival.sources.columns import holds_text

MIN_CONDITIONS, MAX_CONDITIONS = 3, 3_000
APART = "stands apart from the other values, as a code for a missing one does"


def read_matrix(path: Path, square: bool) -> tuple[np.ndarray, list[str] | None, list[str] | None]:
    """Read the numbers of an .npy file or a table, with the names of its rows and of its columns."""
    if path.suffix.lower() == ".npy":
        matrix = read_array(path)
        if matrix.ndim != 2:
            raise CognivalError(f"{path} has shape {matrix.shape}, but a matrix has two axes.")
        return np.where(np.isfinite(matrix), matrix, np.nan), None, None
    table = read_table(path, header=False)
    first_row = [table.text(column, 1)[0] for column in table.columns] if table.is_text else table.columns
    numbers = list(filter(NUMBER.fullmatch, first_row))
    numbered = _counts_up(numbers)
    # The first row or column of a square may happen to be 0, 1, 2.
    is_square = square and bool(first_row[0]) and len(table) == len(numbers)
    has_header = not table.is_text or not is_numeric(first_row) or (numbered and not is_square)
    if has_header and table.is_text:
        table = read_table(path, expect=list(filter(None, first_row)))
    columns, rows = list(table.columns), None
    is_extra = all(first_row[1:-1]) and len(columns) != len(table)
    is_extra = columns[-1].startswith(UNNAMED) if has_header else is_extra
    if is_extra and len(columns) > 1 and not any(table.text(columns[-1])):
        columns.pop()  # each line ends in a separator
    # Parquet files have their index last.
    for column in dict.fromkeys([*columns[:2], columns[-1]]):
        cells = table.text(column)
        is_index = has_header and column.startswith(INDEX_STARTS) and all(cells)
        counts_rows = _counts_up(cells) and not (square and len(columns) == len(table))
        if all(cells) and not is_numeric(cells) and holds_text(table, column):
            rows = rows or cells
        elif not (is_index or (column == table.columns[0] and counts_rows)):
            continue
        columns.remove(column)
    if not columns:
        raise CognivalError(f"{path} holds no numbers.")
    matrix = np.column_stack([table.numbers(column) for column in columns])
    return matrix, rows, columns if has_header and not numbered else None


def _counts_up(cells: list[str]) -> bool:
    return len(cells) > 1 and any(cells == [str(start + n) for n in range(len(cells))] for start in (0, 1))


def _order(names: list[str], wanted: list[str]) -> list[int] | None:
    """Find the place of each wanted name, if all are there. R writes `ice cream` as `ice.cream`."""
    for spell in (str, spelling):
        places = {spell(name): place for place, name in enumerate(names)}
        order = [places.get(spell(name), -1) for name in wanted]
        if -1 not in order and len(set(order)) == len(order):
            return order
    return None


def read_square(path: Path) -> tuple[np.ndarray, list[str] | None]:
    """Read a square matrix, and mirror its lower triangle, or the upper one if only that is filled."""
    matrix, rows, columns = read_matrix(path, square=True)
    labels = columns or rows
    if matrix.shape[0] != matrix.shape[1] or not MIN_CONDITIONS <= len(matrix) <= MAX_CONDITIONS:
        raise CognivalError(
            f"{path} has {matrix.shape[0]:,} rows and {matrix.shape[1]:,} columns of numbers. "
            f"It must be square, with {MIN_CONDITIONS} to {MAX_CONDITIONS:,} conditions "
            "and NA for what is missing."
        )
    if labels and (again := first_repeat(labels)) is not None:
        raise CognivalError(f"{path} names the condition '{labels[again]}' twice.")
    if rows and columns and (order := _order(columns, rows)):
        matrix, labels = matrix[:, order], rows
    if not np.tril(np.nan_to_num(matrix), -1).any():
        matrix = matrix.T
    gaps = np.nan_to_num(np.abs(matrix - matrix.T))
    if np.triu(np.nan_to_num(matrix), 1).any() and gaps.max() > 0.01 * np.nanmax(np.abs(matrix)):
        remark(f"{path.name} is not symmetric, and only its lower triangle is read.", warning=True)
    matrix = np.where(np.tri(len(matrix), dtype=bool), matrix, matrix.T)
    _refuse_codes(path, matrix)
    for code in missing_codes(matrix[np.tril_indices(len(matrix), -1)]):
        remark(
            f"{path.name}: {code:.15g} {APART}, but is read as a value. Write NA for what is missing.",
            warning=True,
        )
    return matrix, labels


def _refuse_codes(path: Path, matrix: np.ndarray) -> None:
    """Stop at a value such as 9999 or -999. Another far one, such as -1, may well be real."""
    for code in missing_codes(matrix.ravel()):
        # On a scale up to 100, a high rating may stand apart by chance.
        if is_plain_code(code) and not (0 < code < 100 and ((matrix > 10) & (matrix < 96)).any()):
            raise CognivalError(
                f"{path}: {code:.15g} {APART}. Write NA in its place or, if it was measured, halve every "
                "number, which changes no score."
            )


def as_similarities(matrix: np.ndarray, distances: bool | None, path: Path) -> np.ndarray:
    """Turn a matrix of distances round. A diagonal that is the matrix's constant maximum rules them out.

    One that is its constant minimum is either a distance of zero or a similarity that was left out.
    """
    diagonal, others = matrix.diagonal(), matrix[np.tril_indices(len(matrix), -1)]
    others = others[~np.isnan(others)]
    if len(others) and np.ptp(diagonal) < 1e-6:
        if diagonal[0] > 0 and diagonal[0] >= others.max():
            if distances:
                remark(f"{path.name} holds similarities, since nothing in it exceeds its diagonal.")
            return matrix
        if distances is None and diagonal[0] <= others.min():
            raise CognivalError(
                f"{path} is lowest on its diagonal, as distances are. Give distances=True, or "
                "distances=False if it holds similarities."
            )
    elif distances is None and len(others) and np.median(diagonal) < np.quantile(others, 0.05):
        remark(
            f"{path.name} is read as similarities, but is lowest on its diagonal, as distances are. "
            "distances=True turns it round.",
            warning=True,
        )
    return -matrix if distances else matrix


def read_aligned(path: Path, labels: list[str] | None, count: int) -> np.ndarray:
    """Read a model's matrix, in the human one's order if both name their conditions."""
    matrix, own = read_square(path)
    if len(matrix) != count:
        raise CognivalError(f"{path} has {len(matrix):,} conditions, but the human matrix has {count:,}.")
    if not (own and labels):
        return matrix
    order = _aligned(path, own, labels)
    return matrix[np.ix_(order, order)]


def _aligned(path: Path, own: list[str], labels: list[str]) -> list[int]:
    if not (order := _order(own, labels)):
        lacking = min(labels, key=lambda label: (bool(_order(own, [label])), label in own))
        raise CognivalError(f"{path} lacks the condition '{lacking}' of the human matrix.")
    return order


def read_block_cosines(path: Path, labels: list[str] | None, count: int) -> np.ndarray:
    """Read vectors, and average their cosines within `count` equal blocks. Named rows go by their names."""
    vectors, rows, _ = read_matrix(path, square=False)
    if len(vectors) % count:
        raise CognivalError(
            f"{path} has {len(vectors):,} rows, which do not divide among {count} conditions."
        )
    if (faulty := np.isnan(vectors).any(axis=1) | ~vectors.any(axis=1)).any():
        raise CognivalError(f"{path}: vector {faulty.argmax() + 1} is all zeros, or lacks a value.")
    _refuse_codes(path, vectors)
    if rows and labels and not set(map(spelling, rows)).isdisjoint(map(spelling, labels)):
        blocks = rows_by_key(rows)
        order = _aligned(path, list(blocks), labels)
        if any(len(block) * count != len(rows) for block in blocks.values()):
            raise CognivalError(f"{path} needs the same number of rows for each condition, and no others.")
        vectors = vectors[np.array(list(blocks.values()))[order].ravel()]
    return cosine_matrix(vectors, count)


def cosine_matrix(vectors: np.ndarray, blocks: int | None = None) -> np.ndarray:
    """Compute cosines, or their means between equal blocks of rows. A vector of zeros gives NaN."""
    with np.errstate(invalid="ignore"):
        units = vectors / np.linalg.norm(vectors.astype(float), axis=1, keepdims=True)
    means = units.reshape(blocks or len(units), -1, units.shape[1]).mean(axis=1)
    return (means @ means.T).round(DECIMALS)
