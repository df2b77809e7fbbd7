"""Edge lists as people and NetworkX save them."""

import itertools
import re
import unicodedata
import warnings
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

from mlw_jax import delimited
from mlw_jax.graphs.edges import MAX_WEIGHT, as_integer, bad_weight, headings, is_weight

_MOST_LINES_ABOVE = 10
_NUMBER = re.compile(r"[-+]?[\d.,]*\d([eE][-+]?\d+)?\.?")
_DATA = r"""(?<=[ \t,;|"])(?<!\}.)(\{(?:['"\d][^{}\n:]*:.*)?\})(?="?[ \t]*(?:#.*)?$)"""
_DATA_OR_COMMENT = re.compile(rf'(?m){_DATA}|^[ \t]*[#%].*|[ \t]#+([ \t][^"\n]*)?$')
_WEIGHT_IN_DATA = re.compile(r"""(?:^|,) ?['"]+weight['"]+:\s*(?:(?:np\.\w+|array|Decimal)\()?'?([^,)'}]+)""")
_TUPLE = r"(?<![^\s,;|])\((?:[^()\n]|\((?:[^()\n]|\([^()\n]*\))*+\))*+\)(?![^\s,;|])"
_warn = partial(warnings.warn, category=RuntimeWarning, stacklevel=2)


def read_edges(text: delimited.Text) -> Iterator[tuple[Any, Any, float]]:
    if len(longest := max(text.lines[text.skip :], key=len, default="")) > 100_000:
        raise ValueError(f"{text.path}, line {text.lines.index(longest) + 1}: it is far too long for an edge")
    content = _DATA_OR_COMMENT.sub(_only_weight, "\n".join(text.lines))
    if '"' not in content and re.search(f"(?m)^{_TUPLE}", content):  # NetworkX does not quote its tuples
        content = re.sub(_TUPLE, r'"\g<0>"', content)
    text = text._replace(lines=content.split("\n"))
    top = list(itertools.islice(text.filled(), 1000))
    sample = [text.lines[place] for place in top[-1:] + top]  # a title must not come first
    spaced = all(re.fullmatch(r"\s*[^\s,;|]+\s+[^\s,;|]+(\s+[-+\d.eE]+)?\s*", line) for line in sample)
    if (separator := text.separator or (" " if spaced else delimited.separator(text, sample, " "))) == " ":
        text = text._replace(lines=re.sub(r'(?m)[^\S\n]#[^"\n]*$|[^\S\n ]', " ", content).split("\n"))
    decimal_commas = separator == ";" and bool(re.search(r"\d,\d", content))
    rows = [delimited.cells(text.lines[place], separator) for place in top[: _MOST_LINES_ABOVE + 1]]
    if (above := _lines_above_the_edges(text, top, rows, separator)) not in range(len(top)):
        raise ValueError(f"{text.path} holds no edges")
    names, where = rows[above - 1] if above else None, f"{text.path}, line {top[above - 1] + 1}"
    columns = _columns(where, names, rows[above], separator) if names else None
    for number, cells in delimited.rows(text, top[above], separator, names):
        try:
            yield _edge(cells, columns, len(names) if names and columns else 3, decimal_commas)
        except ValueError as error:
            raise ValueError(f"{text.path}, line {number}: {error!s:.400}") from None


def warn_of_twins(path: object, names: Iterable[Any]) -> None:
    seen: dict[str, Any] = {}
    for name in names:
        loosely = unicodedata.normalize("NFKC", str(name)).casefold().rstrip(".\0")
        if (twin := seen.setdefault(loosely, name)) != name:
            return _warn(f"{path}: {twin!r} and {name!r} are taken for two vertices; spell them one way")


def _only_weight(match: re.Match[str]) -> str:
    """All that is kept of a comment, or of the dictionary that NetworkX writes after an edge."""
    weight = match[1] and _WEIGHT_IN_DATA.search(re.sub(r"\{[^{}]*\}", "", match[1][1:]))
    return weight[1] if weight else "1" * bool(match[1])


def _lines_above_the_edges(text: delimited.Text, top: list[int], rows: list[list[str]], mark: str) -> int:
    """A title or a header starts with words that are vertices of no other line, and has no weight."""
    pairs = []  # the lines of two unknown words. Only one such line can be a header.
    for index, (cells, below) in enumerate(itertools.pairwise([*rows, []])):
        words, weighted = set(cells[:2]) - {""}, len(cells) > 2 and _NUMBER.fullmatch(cells[-1])
        if (weighted and len(cells) == 3) or all(map(_NUMBER.fullmatch, words)) or cells == cells[:1] * 2:
            return index
        words = {cell for cell in cells if cell and not _NUMBER.fullmatch(cell)} if weighted else words
        later = (delimited.cells(s, mark) for s in text.lines[top[index] + 1 :] if any(w in s for w in words))
        may_be_edge = weighted or (len(words) == 2 and len(cells) <= 3)
        if may_be_edge and any(words & {*row[:2]} and not (row == cells and headings(row)) for row in later):
            return index
        ends = [*zip(cells, below, strict=True)][not cells[0] :][:2] if len(cells) == len(below) else []
        if not headings(cells) and any(is_weight(a) and _NUMBER.fullmatch(b) for a, b in ends):
            raise ValueError(f"{text.path}: it has one column of vertices, not two, or a title needs --skip")
        if headings(cells) or (not cells[0] and len(cells) > 2 and all(cells[1:])):
            return index + 1
        pairs += [index] * (len(cells) == 2 == len(words) and bool(below))
        if len(pairs) == (2 if text.skip is None else 1):
            return pairs[0]
    return len(rows) - 1 if len(rows) <= _MOST_LINES_ABOVE else 0


def _columns(where: str, names: list[str], first: list[str], separator: str) -> list[int] | None:
    """Those of the vertices and of any weight, if the names above the first edge are a header."""
    index = int(not names[0])  # pandas and R write their row numbers under no heading
    if not (columns := headings(names)):
        if not (index and first[0].isdigit()):
            _warn(f"{where} is taken for a header or a title. Give --skip for the lines above the first edge")
        fits = separator != " " and len(names) == len(first) and len(names) - index in (2, 3) and names[-1]
        return list(range(index, len(names))) if fits else None
    later = range(max(columns) + 1, min(len(names), len(first)))
    if len(columns) == 2 and (spare := [i for i in later if _NUMBER.fullmatch(first[i])]):
        only = len(names) - index == 3
        _warn(f"{where}: the column {names[spare[0]]!r} is {'' if only else 'not '}taken for the weight")
        columns += [spare[0]] * only
    return columns


def _edge(cells: list[str], columns: list[int] | None, width: int, commas: bool) -> tuple[Any, Any, float]:
    u, v, weight = [*(cells[i] if i < len(cells) else "" for i in columns or (0, 1, 2)), ""][:3]
    if any(cells[width:]) or not (u and v):
        expected = f"the header's {width} columns" if columns else "two vertices and perhaps a weight"
        advice = "Give --separator or --skip, or name the columns in a header like source,target,weight,day"
        raise ValueError(f"expected {expected}, but found {cells!s:.200}. {advice}")
    if not weight and columns and len(columns) == 3:
        raise ValueError("the weight is missing")
    if commas and "." in weight:
        raise ValueError(f"the weight {weight!r} has a point, where other lines have decimal commas")
    try:
        value = float((weight.replace(",", ".") if commas else weight) or 1)
    except ValueError:
        raise ValueError(f"the weight {weight!r} is not a number") from None
    if not 0 <= value <= MAX_WEIGHT:
        raise ValueError(bad_weight("the edge", weight))
    return as_integer(u), as_integer(v), value
