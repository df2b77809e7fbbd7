"""Excel's workbooks."""

import csv
import datetime
import io
import itertools
import re
import warnings
import zipfile
import zlib
from pathlib import Path
from typing import TYPE_CHECKING

from mlw_jax._core import extras
from mlw_jax.io import files

if TYPE_CHECKING:  # openpyxl is optional
    from openpyxl import Workbook

MAX_CELLS = 10**7


def as_csv(path: Path) -> str:
    """The only sheet that holds anything, as the text of its cells between commas."""
    with extras.needs("data", "reading .xlsx"):
        import openpyxl  # noqa: F401
    import pandas as pd  # only here, since graphs do without it

    content = io.BytesIO(files.read_bytes(path))
    try:
        unpacked = sum(member.file_size for member in zipfile.ZipFile(content).infolist())
        if unpacked > files.MAX_BYTES:
            raise ValueError(f"unpacked, it is over the limit of {files.MAX_BYTES:,} bytes")
        # The library warns of styles that it does not know, which are of no concern here.
        with warnings.catch_warnings(action="ignore"), pd.ExcelFile(content, engine="openpyxl") as book:
            _check_size(book.book)
            sheets = pd.read_excel(book, sheet_name=None, header=None, dtype=object, na_filter=False)
            uncomputed = _uncomputed_formula(content, book.book)
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, SyntaxError, TypeError, OSError):
        raise ValueError(f"{path} is not a whole .xlsx workbook, or has a password: save it as CSV") from None
    except ValueError as error:
        raise ValueError(f"{path} cannot be read: {error}. Save the sheet as CSV") from None
    if uncomputed:
        raise ValueError(
            f"{path}: the formula in {uncomputed} has not been computed. "
            "Open the file in a spreadsheet, and save it"
        )
    filled = {name: sheet for name, sheet in sheets.items() if not sheet.empty}
    if len(filled) > 1:
        raise ValueError(
            f"{path} has {len(filled)} sheets, {list(filled)!s:.200}: save one by itself, or as CSV"
        )
    text = io.StringIO()
    for sheet in filled.values():
        margin = (sheet != "").any().argmax()  # the empty columns to the left of the table
        rows = sheet.to_numpy()[:, margin:]
        csv.writer(text, lineterminator="\n").writerows(map(_shown, row) for row in rows)
    return text.getvalue()


def _check_size(book: "Workbook") -> None:
    """pandas fills the whole rectangle up to the last cell, however few hold anything."""
    for sheet in book.worksheets:
        if sheet.max_row is None and next(sheet.rows, None) is not None:
            sheet.calculate_dimension(force=True)
        if (sheet.max_row or 0) * (sheet.max_column or 0) > MAX_CELLS:
            raise ValueError(f"the sheet {sheet.title!r} is over the limit of {MAX_CELLS:,} cells")


def _uncomputed_formula(content: io.BytesIO, values: "Workbook") -> str | None:
    """The first such cell. A script leaves its value out, or puts 0 and asks that all be computed anew."""
    import openpyxl

    archive = zipfile.ZipFile(content)
    settings = b"".join(archive.read(name) for name in archive.namelist() if name.endswith("workbook.xml"))
    is_stale = re.search(rb'fullCalcOnLoad="(1|true)"', settings)
    for sheet in openpyxl.load_workbook(content, read_only=True).worksheets:
        sheet.reset_dimensions()  # the size that a file states may be too small
        formulas = {cell.coordinate for row in sheet.rows for cell in row if cell.data_type == "f"}
        if not formulas:
            continue
        for cell in itertools.chain.from_iterable(values[sheet.title].rows):
            is_empty = cell.value is None and cell.data_type == "n"  # an empty text has another type
            if (is_stale or is_empty) and getattr(cell, "coordinate", None) in formulas:
                return str(cell.coordinate)
    return None


def _shown(value: object) -> str:
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    return "#N/A" if value != value else str(value)  # pandas gives NaN for any error of a formula
