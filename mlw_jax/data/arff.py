"""ARFF as Weka reads it: https://waikato.github.io/weka-wiki/formats_and_processing/arff_stable/.

A line is cut into tokens, which keep their quotes so that `'{'` is no brace and `'?'` no missing value.
Each attribute then turns its token into the text of a cell.
"""

import functools
import operator
import re
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from mlw_jax._core import checks
from mlw_jax.data import dates, tables

MAX_CELLS = 10**8
MISSING = "?"

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
# A quoted text, a brace, or the rest of the line after a % or after a quote that never closes.
_MARKED = _QUOTED + r"""|[{}]|[%'"].*"""
# What lies between tokens is commas and white space, in any number.
_TOKEN = re.compile(_MARKED + r"""|[^\0- ,'"{}%]+""")
# Other programs write a % inside a word, and nothing between two commas for a missing value.
_LOOSE_TOKEN = re.compile(_MARKED + r"""|[^\0- ,'"{}]+|(?<![^,])[\0- ]*+(?=,|$)""")
_NOT_PLAIN = re.compile(r"""[\0- '"{}%]""")
_KEYWORD = re.compile(r"[\0- ,]*([^\0- ,'\"{}%]*)[\0- ,]*(.*)")
_NAME = re.compile(rf"""({_QUOTED}|[^\0- ,'"{{}}][^\0- ,{{}}%]*)(.*)""")
_ESCAPE = re.compile(r"\\([0-3][0-7]{2}|[0-7]{1,2}|u[0-9a-fA-F]{4}|.)")
_CONTROLS = dict(zip("abfnrtv", "\a\b\f\n\r\t\v", strict=True))


class _Attribute(NamedTuple):
    """`cell` reads a token. `zero` is the cell of a sparse row that leaves the attribute out."""

    cell: Callable[[str], str]
    zero: str
    is_string: bool = False


def parse(text: str, path: Path) -> pd.DataFrame:
    """The cells of a dense or sparse file, as text. The path serves only in messages.

    A file that breaks Weka's rules gets a second, loose reading, for what other programs write. If that
    fails too, the fault is the one met by the reading that went further.

    >>> parse("@relation r\\n@attribute n real\\n@attribute s {x, 'y z'}\\n@data\\n?, 'y z'\\n{0 2}", Path())
         n    s
    0    ?  y z
    1  2.0    x
    """
    lines, faults = text.split("\n"), []
    for loose in (False, True):
        reader = _ArffParser(lines, loose)
        try:
            return reader.read()
        except ValueError as error:
            faults.append((reader.line, str(error)))
    line, fault = max(faults, key=operator.itemgetter(0))
    raise ValueError(f"{path}, line {line}: {fault}")


class _ArffParser:
    """One reading of a file. `line` is where it stands."""

    def __init__(self, lines: list[str], loose: bool) -> None:
        self.lines, self.loose, self.line = lines, loose, 0
        self.attributes: dict[str, _Attribute] = {}
        self.question_marks: dict[str, bool] = {}  # whether a column's first one was in quotes

    def read(self) -> pd.DataFrame:
        body = enumerate([self.header(), *self.lines[self.line :]], self.line)
        filled = [(number, line) for number, line in body if line.lstrip()[:1] not in ("", "%")]
        checks.whole("the number of cells", len(self.attributes) * len(filled), 0, MAX_CELLS)
        self.cells = [attribute.cell for attribute in self.attributes.values()]
        self.zeros = [attribute.zero for attribute in self.attributes.values()]
        self.strings = [place for place, one in enumerate(self.attributes.values()) if one.is_string]
        rows = []
        for number, line in filled:
            self.line = number
            if tokens := self.tokens(line):
                tokens = self.unweighted(tokens) if tokens[-1] == "}" else tokens
                rows.append(self.sparse(tokens) if tokens[0] == "{" else self.dense(tokens))
        return pd.DataFrame(rows, columns=tables.distinct(list(self.attributes)), dtype="string[pyarrow]")

    def tokens(self, line: str) -> list[str]:
        if not _NOT_PLAIN.search(line) and all(tokens := line.split(",")):
            return tokens  # Most rows are this plain, and to split is several times as fast as to match.
        if self.loose:
            tokens = [token.strip() or MISSING for token in _LOOSE_TOKEN.findall(line.strip())]
        else:
            tokens = _TOKEN.findall(line)
        if tokens and tokens[-1][0] == "%":
            tokens.pop()
        if tokens and tokens[-1][0] in "'\"" and not re.fullmatch(_QUOTED, tokens[-1]):
            raise ValueError(f"a quote opens and does not close, at {tokens[-1]:.40}")
        return tokens

    def header(self) -> str:
        """Declares the attributes, and returns what follows `@data` on its line."""
        expected = ["@relation"]
        for number, line in enumerate(self.lines, 1):
            self.line = number
            word, rest = _KEYWORD.findall(line)[0]
            keyword = word.lower()
            if not word and rest[:1] in ("", "%"):
                continue
            if keyword not in expected:
                # The loose reading passes over notes, and over the lines that KEEL adds.
                if self.loose and (keyword[:1] != "@" or keyword.startswith(("@input", "@output"))):
                    continue
                raise ValueError(f"{' or '.join(expected)} should come here, not {line.strip()!r:.60}")
            if keyword == "@data":
                return str(rest)
            if keyword == "@attribute":
                self.declare(rest)
            expected = ["@attribute", "@data"] if self.attributes else ["@attribute"]
        self.line = 1 if self.loose else self.line  # Passing over every line is not going further.
        raise ValueError(f"the file ends with no {expected[-1]}")

    def declare(self, declaration: str) -> None:
        found = _NAME.match(declaration)
        if not found or not found[2].strip() or not (tokens := self.tokens(found[2])):
            raise ValueError("an attribute needs a name and a type, as in: @attribute 'leaf size' numeric")
        if (name := _unquoted(found[1])) in self.attributes:
            raise ValueError(f"two attributes have the name {name!r:.60}")
        if tokens[-1] == "}" and "{" in tokens[1:]:
            tokens = self.unweighted(tokens)
        # A range after a type, as in `integer [0,9]`, says nothing to Weka.
        match re.split(r"[\[(]", tokens[0])[0].lower():
            case "numeric" | "real":
                attribute = _numeric(name)
            case "integer":
                attribute = _numeric(name, integer=True)
            case "string":
                attribute = _Attribute(functools.partial(self.text, name), "0", is_string=True)
            case "date":
                attribute = _date(name, _unquoted(tokens[1]) if tokens[1:] else dates.ISO)
            case "{":
                attribute = self.nominal(name, tokens)
            case "relational":
                raise ValueError(
                    f"{name!r:.60} is relational, with a table in each cell. Only flat tables can be read"
                )
            case _:
                raise ValueError(
                    f"{name!r:.60} has the type {tokens[0]!r:.60}, which is none of numeric, real, integer, "
                    "string, date and {a, list}. A name with a space needs quotes"
                )
        self.attributes[name] = attribute

    def nominal(self, name: str, tokens: list[str]) -> _Attribute:
        if "}" not in tokens:
            raise ValueError(f"the values of {name!r:.60} must end with a }} on this line")
        values = [_unquoted(token) for token in tokens[1 : tokens.index("}")]]
        declared = set(values)

        @functools.cache
        def cell(token: str) -> str:
            if (value := self.text(name, token)) not in declared and token != MISSING:
                listed = tables.listed(values)
                raise ValueError(f"{value!r:.60} is not among the values declared for {name!r:.60}: {listed}")
            return value

        return _Attribute(cell, values[0] if values else MISSING)

    def text(self, name: str, token: str) -> str:
        if token in ("{", "}"):
            raise ValueError(f"{name!r:.60} has a {token} for its value. A text with a brace needs quotes")
        value, quoted = _unquoted(token), token != MISSING
        if value == MISSING and self.question_marks.setdefault(name, quoted) != quoted:
            raise ValueError(f"{name!r:.60} has both missing values and the value '?': rename that value")
        return value

    def unweighted(self, tokens: list[str]) -> list[str]:
        """Without the weight {1} that may end a row or a declaration."""
        if len(tokens) < 4 or tokens[-3] != "{":
            return tokens
        if _numeric("a weight").cell(tokens[-2]) != "1.0":
            raise ValueError(
                f"it has the weight {tokens[-2]:.20}, but a learner counts each row and attribute once. "
                "Delete the weights in braces, and repeat a row that should count more"
            )
        return tokens[:-3]

    def dense(self, tokens: list[str]) -> list[str]:
        if len(tokens) != len(self.cells):
            advice = ". A value with a space or a comma needs quotes" * (len(tokens) > len(self.cells))
            raise ValueError(f"it has {len(tokens):,} values for {len(self.cells):,} attributes{advice}")
        return list(map(operator.call, self.cells, tokens))

    def sparse(self, tokens: list[str]) -> list[str]:
        indices, values = tokens[1:-1:2], tokens[2:-1:2]
        if tokens[-1] != "}" or len(indices) != len(values) or not all(map(str.isdecimal, indices)):
            raise ValueError("a sparse row is pairs of an index and a value in braces, like {0 red, 3 1.5}")
        given = dict(zip(map(int, indices), values, strict=True))
        if len(given) < len(indices):
            raise ValueError("it gives the same index twice")
        row = self.zeros.copy()
        if (last := max(given, default=0)) >= len(row):
            raise ValueError(f"it has the index {last}, but the attributes go from 0 to {len(row) - 1}")
        for index, token in given.items():
            row[index] = self.cells[index](token)
        if absent := [index for index in self.strings if index not in given]:
            raise ValueError(
                f"it leaves out the string at index {absent[0]}, whose text the file does not hold. "
                "Write it in, or save the table with dense rows"
            )
        return row


def _numeric(name: str, integer: bool = False) -> _Attribute:
    """Saved models name a value by its spelling: 1 is `1` in a column of integers, and `1.0` elsewhere."""

    def cell(token: str) -> str:
        if token == MISSING:
            return token
        try:
            number = float(token)
        except ValueError:
            text = _unquoted(token).strip()
            if not tables.NUMBER.fullmatch(digits := re.sub(r"[dDfF]$", "", text)):  # Java allows 1.5f.
                raise ValueError(f"{name!r:.60} must be a number or a bare ?, not {text!r:.60}") from None
            number = float(digits)
        return repr(int(number) if integer and number.is_integer() else number)

    return _Attribute(cell, cell("0"))


def _date(name: str, pattern: str) -> _Attribute:
    """A date is a number, as in Weka, so that the encoder can cut a column of them at its quantiles."""
    directives = dates.directives(pattern)

    @functools.lru_cache
    def cell(token: str) -> str:
        try:
            return token if token == MISSING else str(dates.milliseconds(_unquoted(token), directives))
        except (ValueError, re.error):
            raise ValueError(f"{name!r:.60} must be a date like {pattern:.60}, not {token:.60}") from None

    return _Attribute(cell, "0")


def _unquoted(token: str) -> str:
    if token[0] not in "'\"":
        return token
    if "\\" not in token:
        return token[1:-1]
    # Two escapes may be the halves of one character in UTF-16.
    return _ESCAPE.sub(_unescaped, token[1:-1]).encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _unescaped(match: re.Match[str]) -> str:
    code = match[1]
    if code[0] in "01234567":
        return chr(int(code, 8))
    return chr(int(code[1:], 16)) if len(code) > 1 else _CONTROLS.get(code, code)
