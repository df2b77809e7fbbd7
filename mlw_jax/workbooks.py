"""Excel's workbooks."""

import csv
import datetime
import io
import warnings
import zipfile
import zlib
from pathlib import Path
from typing import Any

from mlw_jax import extras, files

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
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, SyntaxError, TypeError, OSError):
        raise ValueError(f"{path} is not a whole .xlsx workbook, or has a password: save it as CSV") from None
    except ValueError as error:
        raise ValueError(f"{path} cannot be read: {error}. Save the sheet as CSV") from None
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


def _check_size(book: Any) -> None:
    """pandas fills the whole rectangle up to the last cell, however few hold anything."""
    for sheet in book.worksheets:
        if sheet.max_row is None and next(sheet.rows, None) is not None:
            sheet.calculate_dimension(force=True)
        if (sheet.max_row or 0) * (sheet.max_column or 0) > MAX_CELLS:
            raise ValueError(f"the sheet {sheet.title!r} is over the limit of {MAX_CELLS:,} cells")


def _shown(value: Any) -> str:
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    return "#N/A" if value != value else str(value)  # pandas gives NaN for any error of a formula
