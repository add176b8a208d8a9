"""Reads vectors that are text: GloVe, word2vec, fastText `.vec`, CSV and TSV.

Arrow parses each block of lines. A block that it refuses is read again line by line, which either copes
with what is unusual about it, such as a word with spaces, or names the faulty line.
"""

import codecs
import io
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from cognival.core.errors import CognivalError
from cognival.core.progress import remark
from cognival.io.text import decode
from cognival.io.threads import in_threads
from cognival.models.static.layout import SPACES, TextLayout, find_layout
from cognival.models.static.rows import BLOCK, MAX_LINE, VectorRows, utf8_or_none
from cognival.models.static.storage import Writer

MAX_THREADS = 8
UTF16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)


def read_text(stream: io.BufferedReader, writer: Writer, header: bool | None) -> None:
    """Work out a text file's layout, and hand its rows to the writer."""
    path = writer.origin
    blocks = _blocks(stream, path)
    start = next(blocks, b"") + next(blocks, b"")
    layout = find_layout(path, start, len(start) < BLOCK and not stream.peek(1), header)
    start = b"".join(start.split(b"\n", layout.skipped_lines)[layout.skipped_lines :])
    names = layout.names if layout.announced_rows is None else None
    words, facts = writer.write_vectors(_parsed(chain([start], blocks), layout, path), names)
    writer.write_words(_as_utf8(words, path), facts)


def _blocks(stream: io.BufferedReader, path: Path) -> Iterator[bytes]:
    """Yield blocks of whole lines, in an encoding that agrees with ASCII."""
    chunks = iter(lambda: stream.read(BLOCK), b"")
    if stream.peek(2).startswith(UTF16_MARKS):
        chunks = (text.encode() for text in codecs.iterdecode(chunks, "utf-16", errors="replace"))
    first = next(chunks, b"").removeprefix(codecs.BOM_UTF8)
    chunks = chain([first], chunks)
    if b"\n" not in first:  # as Excel for Mac ends its lines
        chunks = (chunk.replace(b"\r", b"\n") for chunk in chunks)
    rest = b""
    for chunk in chunks:
        if len(rest) + (chunk.find(b"\n") + 1 or len(chunk)) > MAX_LINE:
            raise CognivalError(f"{path} has a line longer than the limit of {MAX_LINE // 2**20} MiB.")
        if end := chunk.rfind(b"\n") + 1:
            yield rest + memoryview(chunk)[:end]
            rest = b""
        rest += chunk[end:]
    yield rest


def _parsed(blocks: Iterator[bytes], layout: TextLayout, path: Path) -> Iterator[VectorRows]:
    """Yield each block's rows, and check their number against the header."""

    def parse(block: bytes) -> tuple[bytes, VectorRows | None, int]:
        lines = np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n")) + (not block.endswith(b"\n"))
        return block, _parse_at_once(block, layout), int(lines)

    lines_before, count = layout.skipped_lines, 0
    for block, parsed, lines in in_threads(parse, filter(None, blocks), MAX_THREADS):
        rows = parsed or _parse_by_line(block, layout, path, lines_before)
        lines_before += lines
        count += len(rows.words)
        yield rows
    if count < (layout.announced_rows or 0):
        raise CognivalError(
            f"{path} is cut short: it ends at line {lines_before:,} after {count:,} vectors, but its header "
            f"announces {layout.announced_rows:,}. If that is intended, correct or delete the header line."
        )
    if layout.announced_rows not in (None, count):
        remark(
            f"{path} has {count:,} vectors, though its header announces {layout.announced_rows:,}.",
            warning=True,
        )


def _parse_at_once(block: bytes, layout: TextLayout) -> VectorRows | None:
    """Parse a block with Arrow, or give None wherever `_parse_by_line` might read it differently."""
    between_spaces = layout.separator == b" "
    if block.startswith(codecs.BOM_UTF8) or (between_spaces and (layout.quoted or layout.numbered)):
        return None
    if between_spaces and b"\t" in block:
        block = block.replace(b"\t", b" ")
    if b"\r" in block and block.count(b"\r") != block.count(b"\r\n"):
        return None
    values = [str(column) for column in range(layout.dimensions)]
    types = {"number": pa.binary()} if layout.numbered else {}
    types |= {"word": pa.large_binary()} | dict.fromkeys(values, pa.float32())
    if block[: block.find(b"\n")].rstrip(b"\r").endswith(layout.separator):
        types["end"] = pa.null()
    try:
        table = csv.read_csv(
            pa.py_buffer(block),
            csv.ReadOptions(column_names=list(types), use_threads=False, block_size=len(block) + 1),
            csv.ParseOptions(delimiter=layout.separator.decode(), quote_char=False),
            csv.ConvertOptions(
                column_types=types, null_values=[""], decimal_point="," if layout.decimal_comma else "."
            ),
        )
    except pa.ArrowInvalid:
        return None
    numbers = table.select(values)
    if not len(table):
        return VectorRows.of([], np.empty((0, layout.dimensions)))
    if any(column.null_count for column in numbers.columns):
        return None
    if layout.numbered and not pc.all(pc.match_substring_regex(table["number"], r'^(\d+|"\d+")$')).as_py():
        return None
    words = table["word"].combine_chunks()
    if layout.all_quoted:
        words = pc.replace_substring_regex(words, "^NA$", "")
    if layout.quoted:
        words = pc.replace_substring_regex(words, r'^"([^"]+)"$', r"\1")
    quote = '^"' if layout.quoted else '^".*""'
    if pc.any(pc.match_substring_regex(words, rf"^[\s\v]|[\s\v]$|{quote}")).as_py():
        return None
    return VectorRows(words, numbers.combine_chunks().to_batches()[0].to_tensor().to_numpy())


def _parse_by_line(block: bytes, layout: TextLayout, path: Path, lines_before: int) -> VectorRows:
    """Parse a block one line at a time, and name a faulty one."""
    words, values = [], []
    for number, line in enumerate(block.split(b"\n"), lines_before + 1):
        if not line.strip(SPACES + layout.separator):
            continue
        try:
            word, vector = layout.split(line)
        except ValueError as error:
            raise CognivalError(f"{path}, line {number}: {error}.") from None
        words.append(word)
        values.append(vector)
    return VectorRows.of(words, np.array(values).reshape(-1, layout.dimensions))


def _as_utf8(words: pa.Array, path: Path) -> pa.Array:
    """Recode the words if hardly any special character is valid UTF-8, as the encoding is then another."""
    try:
        words.cast(pa.large_string())
    except pa.ArrowInvalid:
        raw = words.to_pylist()
        special = [utf8_or_none(word) for word in raw if not word.isascii()]
        if special.count(None) > 0.9 * len(special):
            remark(f"{path} is not UTF-8; its words were read as Windows-1252.", warning=True)
            return pa.array(decode(b"\n".join(raw), path).split("\n"), pa.large_binary())
    return words
