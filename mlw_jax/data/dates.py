"""Dates in the patterns of Java's SimpleDateFormat, which ARFF files use."""

import re
from datetime import UTC, datetime, timedelta

ISO = "yyyy-MM-dd'T'HH:mm:ss"

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_FIELD = re.compile(r"'(?:[^']|'')*'|([A-Za-z])\1*|%")
# A run of letters has the directive of its longest beginning that is listed here.
_DIRECTIVES = {
    **{"y": "%Y", "yy": "%y", "yyy": "%Y", "M": "%m", "MMM": "%b", "MMMM": "%B", "d": "%d", "D": "%j"},
    **{"E": "%a", "EEEE": "%A", "a": "%p", "H": "%H", "h": "%I", "m": "%M", "s": "%S", "S": "%f"},
    **{"X": "%z", "Z": "%z", "z": "%z"},
}


def directives(pattern: str) -> str:
    """The same pattern as `strptime` takes it.

    >>> directives(ISO)
    '%Y-%m-%dT%H:%M:%S'
    """

    def directive(match: re.Match[str]) -> str:
        field = match[0]
        if not match[1]:  # Quotes enclose plain text, and two of them stand for one.
            return re.sub("'('?)", r"\1", field).replace("%", "%%")
        if field[0] not in _DIRECTIVES:
            raise ValueError(
                f"the letter {field[0]} of the date format {pattern!r:.60} cannot be read: "
                "declare the attribute a string"
            )
        return next(_DIRECTIVES[field[:size]] for size in (4, 3, 2, 1) if field[:size] in _DIRECTIVES)

    return _FIELD.sub(directive, pattern)


def milliseconds(text: str, directives: str) -> int:
    """Since 1970 began. A time with no zone is in UTC, so that a file reads the same everywhere."""
    if "%y" not in directives.lower():
        text, directives = f"1970 {text}", f"%Y {directives}"
    if "%z" in directives:
        text = re.sub(r"(GMT|UTC)(?=[-+])", "", text).replace("GMT", "Z").replace("UTC", "Z")
    moment = datetime.strptime(text, directives)
    return (moment.replace(tzinfo=moment.tzinfo or UTC) - _EPOCH) // timedelta(milliseconds=1)
