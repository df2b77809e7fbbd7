"""The tables of a TOML file, which can say where in the file a key is. Letter case does not matter."""

import contextlib
import os
import re
import tomllib
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NoReturn

from mlw_jax._core import checks
from mlw_jax._core.declarations import plain
from mlw_jax.io import files

MAX_BYTES = 10_000_000

_DOTTED = r"""(?:(?:[\w-]++|"[^"\n]*+"|'[^'\n]*+')[ \t]*+\.[ \t]*+)"""
_DEEP_KEY = re.compile(rf"(?:^|[\[{{,])[ \t]*+{_DOTTED}{{{files.MAX_NESTING}}}", re.MULTILINE)
"""Such as a.b.c and so on, for which `tomllib` takes quadratic time and memory."""
_HEADING = re.compile(r"\s*\[+\s*([a-z_]+)\s*]+\s*(#|$)")


class TomlTable:
    def __init__(
        self,
        path: Path,
        text: str,
        values: dict[str, Any],
        section: str = "",
        number: int = 0,
        under: tuple[str, ...] = (),
    ) -> None:
        self.path, self.text = path, text
        self.section, self.number = section, number
        self.under = under  # the keys that lead to it, if it stands within its section's table
        self.values: dict[str, Any] = {}
        for key, value in values.items():
            if plain(key) in self.values:
                self.refuse(f"{key} is given twice", plain(key))
            self.values[plain(key)] = value

    @staticmethod
    def read(path: str | os.PathLike[str]) -> "TomlTable":
        path = Path(path).expanduser()
        text = files.read_text(path, MAX_BYTES)
        try:
            if _DEEP_KEY.search(text):
                raise ValueError(files.TOO_DEEP)
            values = files.parse_shallow(tomllib.loads, text)
        except tomllib.TOMLDecodeError as error:
            raise ValueError(f"{path} is not valid TOML: {error}") from None
        except ValueError as error:
            raise ValueError(f"{path} cannot be read: {error}") from None
        return TomlTable(path, text, values)

    def tables(self, key: str) -> list["TomlTable"]:
        if key not in self.values:
            self.refuse(f"there is no [[{key}]] table", "")
        entries = self.axis(key)
        if not all(isinstance(entry, dict) for entry in entries):
            self.refuse(f"{key} must be tables, each under a line [[{key}]]", key)
        return [
            TomlTable(self.path, self.text, entry, key, number) for number, entry in enumerate(entries, 1)
        ]

    def with_values(self, values: dict[str, Any]) -> "TomlTable":
        return TomlTable(self.path, self.text, values, self.section, self.number, self.under)

    def within(self, key: str, values: dict[str, Any]) -> "TomlTable":
        return TomlTable(self.path, self.text, values, self.section, self.number, (*self.under, key))

    def axis(self, key: str, default: object = None) -> list[Any]:
        value = self.values.get(key, default)
        if value == []:
            self.refuse(f"{key} is an empty list", key)
        return value if isinstance(value, list) else [value]

    def axis_of_lists(self, key: str) -> list[Any]:
        """For an argument that takes a list: a flat list is one value, and a list of lists is an axis."""
        entries = self.axis(key)
        return entries if all(isinstance(entry, list) for entry in entries) else [self.values[key]]

    def one_of(self, what: str, value: object, choices: Sequence[str]) -> str:
        if plain(str(value)) not in choices:
            self.refuse(checks.unknown(what, str(value), choices), what)
        return plain(str(value))

    def allow(self, keys: Sequence[str], owner: str = "", top_level: Sequence[str] = ()) -> None:
        keys = [*keys, "zip"]  # any table may link its lists
        for key in self.values:
            if key in top_level and key not in keys:
                self.refuse(f"{key} belongs at the top of the file, above the first table", key)
            if key not in keys:
                self.refuse(checks.unknown("key", key, keys, owner), key)

    def require(self, keys: Iterable[str]) -> None:
        for key in keys:
            if key not in self.values:
                self.refuse(f"{key} is missing", "")

    @contextlib.contextmanager
    def blamed(self, key: str | None = None) -> Iterator[None]:
        """Give a place to an error that names one of this table's keys."""
        try:
            yield
        except (ValueError, TypeError) as error:
            self.refuse(str(error), key, kind=TypeError if isinstance(error, TypeError) else ValueError)

    def refuse(self, message: str, key: str | None = None, kind: type[Exception] = ValueError) -> NoReturn:
        """By default the key is the one that the message starts by naming."""
        if key is None:
            key = next((word for word in message.split()[:4] if word in self.values), "")
        place = str(self.path)
        line = self._line(self.under[0] if self.under else key)
        if line:
            place += f", line {line}"
        if self.section:
            place += f", [[{self.section}]] table {self.number}"
        if self.under:
            place += f", in {'.'.join(self.under)}"
        raise kind(f"{place}: {message}") from None

    def _line(self, key: str) -> int | None:
        """The key's line, or else that of the table's heading. `tomllib` keeps no positions."""
        section = ""
        seen = 0  # tables of this one's section
        heading = None
        for number, line in enumerate(plain(self.text).split("\n"), 1):
            match = _HEADING.match(line)
            if match:
                section = match[1]
                seen += section == self.section
            is_within = (section, seen) == (self.section, self.number)
            is_the_key = not self.section and section == key
            if match and (is_within or is_the_key):
                heading = heading or number
            elif not match and is_within and key and _key_of(line) == key:
                return number
        return heading


def _key_of(line: str) -> str:
    return line.split("=")[0].strip(" \t\"'")
