"""Excel's workbooks."""

import csv
import datetime
import io
import re
import warnings
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from mlw_jax._core import extras
from mlw_jax.io import files

if TYPE_CHECKING:  # openpyxl is optional
    from openpyxl.worksheet.worksheet import Worksheet

MAX_CELLS = 10**7


def as_csv(path: Path) -> tuple[str, frozenset[str]]:
    """The only sheet that holds anything, with commas between its cells, and those that are fractions."""
    try:
        with warnings.catch_warnings(action="ignore"):  # of styles that the library does not know
            sheets = _filled_sheets(io.BytesIO(files.read_bytes(path)))
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, SyntaxError, TypeError):
        raise ValueError(f"{path} is not a whole .xlsx workbook, or has a password: save it as CSV") from None
    except ValueError as error:
        raise ValueError(f"{path} cannot be read: {error}") from None
    if len(sheets) > 1:
        raise ValueError(f"{path} has {len(sheets)} sheets, {list(sheets)!s:.200}: save one by itself")
    rows = next(iter(sheets.values()), [])
    used = {place for row in rows for place, value in enumerate(row) if value != ""} or {0}
    left, right = min(used), max(used) + 1
    text = io.StringIO()
    padded = (row + [""] * (right - len(row)) for row in rows)
    csv.writer(text, lineterminator="\n").writerows(row[left:right] for row in padded)
    return text.getvalue(), frozenset(str(value) for row in rows for value in row if isinstance(value, float))


def _filled_sheets(content: io.BytesIO) -> dict[str, list[list[object]]]:
    with extras.needs("data", "reading .xlsx"):
        from openpyxl import load_workbook

    archive = zipfile.ZipFile(content)
    if sum(member.file_size for member in archive.infolist()) > files.MAX_BYTES:
        raise ValueError(f"unpacked, it is over the limit of {files.MAX_BYTES:,} bytes")
    # A script leaves a formula's value out, or puts 0 and asks that all be computed anew.
    is_stale = bool(re.search(rb'fullCalcOnLoad="(1|true)"', archive.read("xl/workbook.xml")))
    values = load_workbook(content, read_only=True, data_only=True)
    formulas = load_workbook(content, read_only=True)
    sheets = {sheet.title: list(_rows(sheet, formulas[sheet.title], is_stale)) for sheet in values.worksheets}
    return {name: rows for name, rows in sheets.items() if any(value != "" for row in rows for value in row)}


def _rows(values: "Worksheet", formulas: "Worksheet", is_stale: bool) -> Iterator[list[object]]:
    height, width = values.max_row or 0, values.max_column or 0
    values.reset_dimensions()  # the size that a file states may be too small
    formulas.reset_dimensions()
    for number, (row, sources) in enumerate(zip(values.rows, formulas.rows, strict=True), 1):
        height, width = max(height, number), max(width, len(row))
        if height * width > MAX_CELLS:
            raise ValueError(f"the sheet {values.title!r} is over the limit of {MAX_CELLS:,} cells")
        for cell, source in zip(row, sources, strict=True):
            is_empty = cell.value is None and cell.data_type == "n"  # an empty text has another type
            if source.data_type == "f" and (is_stale or is_empty):
                advice = "Open the file in a spreadsheet, and save it"
                raise ValueError(f"the formula in {source.coordinate} has not been computed. {advice}")
        yield ["#N/A" if cell.data_type == "e" else _shown(cell.value) for cell in row]


def _shown(value: object) -> object:
    match value:
        case None:
            return ""
        case bool():
            return str(value).upper()
        case float() if value.is_integer():
            return int(value)
        case datetime.datetime():
            return str(value).removesuffix(" 00:00:00")
    return value
