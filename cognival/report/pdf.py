"""The report and its figures as PDF. Typst gets all text as data, so none of it can act as markup."""

from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

import matplotlib
import msgspec
import typst

from cognival.io.catalogue import resource
from cognival.report.cells import printable
from cognival.report.model import Block, Bullets, Figure, Listing, Paragraph, Report, ReportTable

WRAP_AT = 34
"""A longer cell may take several lines."""
MEASURED = 30
"""Typst sizes a column by this many of its longest cells."""
FIGURE_PAGE = b"#set page(width: auto, height: auto, margin: 0pt)\n#image(bytes(sys.inputs.svg))"


def render_pdf(report: Report) -> bytes:
    content = {
        "title": printable(report.title),
        "subtitle": printable(report.subtitle),
        "sections": [_block(section, report.precision) for section in report.sections],
    }
    template = resource("templates/report.typ").read_bytes()
    return _compile(template, report=msgspec.json.encode(content).decode())


def figure_pdf(figure: Figure) -> bytes:
    """Convert a figure's SVG to PDF, which is far quicker than drawing it again."""
    return _compile(FIGURE_PAGE, svg=figure.svg)


def _compile(source: bytes, **inputs: str) -> bytes:
    # Tags for screen readers would double the time and size of long tables; the HTML serves those readers.
    return typst.compile(source, font_paths=_fonts(), sys_inputs=inputs, pdf_tags=False)


@cache
def _fonts() -> typst.Fonts:
    """Load Typst's own fonts, the charts' from matplotlib, and the system's for further scripts."""
    return typst.Fonts(font_paths=[Path(matplotlib.get_data_path(), "fonts", "ttf")])


def _block(block: Block, precision: int) -> dict[str, Any]:
    if isinstance(block, Paragraph):
        return {"kind": "paragraph", "text": printable(block.text)}
    if isinstance(block, Bullets):
        return {"kind": "bullets", "items": [list(map(printable, item)) for item in block.items]}
    if isinstance(block, Listing):
        return {"kind": "listing", "text": block.text}
    if isinstance(block, Figure):
        return {"kind": "figure", "caption": printable(block.caption), "svg": block.svg}
    if isinstance(block, ReportTable):
        rows = block.cells(precision)
        columns = [
            column._asdict() | _sizing((row[place] for row in rows), column.numeric)
            for place, column in enumerate(block.columns)
        ]
        return {"kind": "table", "caption": printable(block.caption), "columns": columns, "rows": rows}
    blocks = [_block(each, precision) for each in block.blocks]
    return {"kind": "section", "title": printable(block.title), "wide": block.wide, "blocks": blocks}


def _sizing(cells: Iterable[str], numeric: bool) -> dict[str, Any]:
    longest = sorted(dict.fromkeys(cells), key=len, reverse=True)[:MEASURED]
    wraps = not numeric and len(longest[0]) > WRAP_AT
    return {"longest": [cell[:WRAP_AT] for cell in longest] if wraps else longest, "wraps": wraps}
