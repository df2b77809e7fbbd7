"""Numbers as people write them. Each column has one decimal mark, and any other mark groups thousands."""

import re
from collections.abc import Collection, Mapping

from mlw_jax.io.dialects import Text

_GROUPING = {".": ",' \xa0\u2019\u2009\u202f", ",": ".' \xa0\u2019\u2009\u202f"}
_NUMBER = r"[-+\u2212]?(?=[{0}]?\d)(\d*|(?!0)\d{{1,3}}([{1}]\d{{3}})+)([{0}]\d*)?(?<!,)([eE][-+]?\d+)?"
_PATTERNS = {mark: re.compile(_NUMBER.format(mark, others), re.ASCII) for mark, others in _GROUPING.items()}
_TO_PLAIN = {mark: str.maketrans(f"{mark}\u2212", ".-", others) for mark, others in _GROUPING.items()}


def is_number(cell: str) -> bool:
    return bool(_PATTERNS["."].fullmatch(cell) or _PATTERNS[","].fullmatch(cell))


def plain(text: Text, number: str, mark: str | None) -> str:
    """As Python spells it."""
    return number if number in (text.typed_numbers or ()) else number.translate(_TO_PLAIN[mark or "."])


def marks(text: Text, columns: Mapping[str, Collection[str]], earlier: Mapping[str, str]) -> dict[str, str]:
    """The decimal mark of each column that has one, from its distinct numbers.

    A column such as `1,200` and `950` does not show its mark. It takes the user's, or the `earlier` one of a
    model's first file, or the one that the other columns show.
    """
    typed = text.typed_numbers or ()
    columns = {name: [number for number in column if number not in typed] for name, column in columns.items()}
    shown = {name: _shown(text, name, column) for name, column in columns.items()}
    if any(mark and mark != earlier.get(name, mark) for name, mark in shown.items()):
        earlier = {}  # this file has another convention
    in_use = set(shown.values()) - {None}
    common = in_use.pop() if len(in_use) == 1 else None
    settled = {
        name: shown[name] or text.decimal or earlier.get(name) or common or _assumed(text, name, column)
        for name, column in columns.items()
    }
    return {name: mark for name, mark in settled.items() if mark}


def _shown(text: Text, name: str, column: Collection[str]) -> str | None:
    needs_comma = next((number for number in column if not _PATTERNS["."].fullmatch(number)), None)
    needs_point = next((number for number in column if not _PATTERNS[","].fullmatch(number)), None)
    if needs_comma and needs_point:
        found = f"a decimal comma in {needs_comma!r}, and a decimal point in {needs_point!r}"
        raise ValueError(f"{text.path}: the column {name!r} has {found}. Write its numbers in one way")
    return "," if needs_comma else "." if needs_point else None


def _assumed(text: Text, name: str, column: Collection[str]) -> str | None:
    """Points group thousands only in a spreadsheet, which then puts semicolons or tabs between cells."""
    is_spreadsheet = text.separator in (";", "\t") or text.typed_numbers is not None
    for number in column:
        if "," in number or ("." in number and is_spreadsheet):
            raise ValueError(
                f"{text.path}: in the column {name!r}, {number!r} may have three decimals or a mark of "
                "thousands. Give the decimal mark, as --decimal . or --decimal ,"
            )
    return "." if any("." in number for number in column) else None
