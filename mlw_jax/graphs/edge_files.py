"""Edge lists as people and NetworkX save them."""

import itertools
import re
import unicodedata
import warnings
from collections.abc import Iterable, Iterator
from typing import Any

from mlw_jax.graphs.edges import MAX_WEIGHT, as_integer, bad_weight, headings, is_weight
from mlw_jax.io import delimited

_MOST_LINES_ABOVE = 10
_NUMBER = re.compile(r"[-+]?[\d.,]*\d([eE][-+]?\d+)?\.?")
_DATA = r"""(?<=[ \t,;|"])(?<!\}.)(\{(?:['"\d][^{}\n:]*:.*)?\})(?="?[ \t]*(?:#.*)?$)"""
_DATA_OR_COMMENT = re.compile(rf'(?m){_DATA}|^[ \t]*[#%].*|[ \t]#+([ \t][^"\n]*)?$')
_WEIGHT_IN_DATA = re.compile(r"""(?:^|,) ?['"]+weight['"]+:\s*(?:(?:np\.\w+|array|Decimal)\()?'?([^,)'}]+)""")
_TUPLE = r"(?<![^\s,;|])\((?:[^()\n]|\((?:[^()\n]|\([^()\n]*\))*+\))*+\)(?![^\s,;|])"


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
    names = rows[above - 1] if above else None
    columns = None
    if names:
        edges = [delimited.cells(text.lines[place], separator) for place in top[above:]]
        columns = _columns(f"{text.path}, line {top[above - 1] + 1}", names, edges[0])
        if not columns:
            _check_titles(text, dict(zip(top, rows[:above], strict=False)), edges, separator)
    for number, cells in delimited.rows(text, top[above], separator, names):
        try:
            if not columns and any("\n" in cell and separator in cell for cell in cells):
                raise ValueError("a quote opens in a vertex, and takes in lines that may be edges")
            yield _edge(cells, columns, len(names) if names and columns else 3, decimal_commas)
        except ValueError as error:
            raise ValueError(f"{text.path}, line {number}: {error!s:.400}") from None


def warn_of_twins(path: object, names: Iterable[Any]) -> None:
    seen: dict[str, Any] = {}
    for name in names:
        loosely = unicodedata.normalize("NFKC", str(name)).casefold().rstrip(".\0")
        if (twin := seen.setdefault(loosely, name)) != name:
            message = f"{path}: {twin!r} and {name!r} are taken for two vertices; spell them one way"
            return warnings.warn(message, RuntimeWarning, stacklevel=2)


def _only_weight(match: re.Match[str]) -> str:
    """All that is kept of a comment, or of the dictionary that NetworkX writes after an edge."""
    weight = match[1] and _WEIGHT_IN_DATA.search(re.sub(r"\{[^{}]*\}", "", match[1][1:]))
    return weight[1] if weight else "1" * bool(match[1])


def _lines_above_the_edges(text: delimited.Text, top: list[int], rows: list[list[str]], mark: str) -> int:
    """A title or a header starts with words that are vertices of no other line, and has no weight."""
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
        is_pair = len(words) == 2 and not any(cells[2:])
        if is_pair and text.skip is not None:  # the user has said where the edges start
            return index
    return len(rows) - 1


def _columns(where: str, names: list[str], first: list[str]) -> list[int] | None:
    """Those of the vertices and of any weight, if the names above the first edge can only be a header."""
    columns = headings(names) or _columns_by_place(names, len(first))
    if not columns or len(columns) == 3:
        return columns
    for place in range(max(columns) + 1, min(len(names), len(first))):
        if _NUMBER.fullmatch(first[place]) and names[place].lower() not in ("id", "key"):
            raise ValueError(
                f"{where}: the column {names[place]!r} may or may not be the weight. "
                "Name it weight if it is, and else delete it"
            )
    return columns


def _columns_by_place(names: list[str], width: int) -> list[int] | None:
    """For a header that has its own names for the vertices."""
    start = int(not names[0])  # pandas and R write their row numbers under no heading
    if len(names) != width or len(names) - start not in (2, 3) or not all(names[start:]):
        return None
    if len(names) - start == 3 and is_weight(names[-1]):
        return [start, start + 1, start + 2]
    return [1, 2] if start else None


def _check_titles(
    text: delimited.Text, titles: dict[int, list[str]], edges: list[list[str]], separator: str
) -> None:
    """With no header below it, a line is passed over only if it can neither be an edge nor head a weight."""
    vertices = {end for row in edges for end in row[:2]}
    are_numbers = all(map(_NUMBER.fullmatch, vertices))
    for place, cells in titles.items():
        filled = sum(map(bool, cells))
        if filled == 2:
            is_title = are_numbers and not any(map(_NUMBER.fullmatch, cells))
        else:
            is_title = filled == 1 or (separator == " " and filled != len(edges[0]))
        names_a_vertex = vertices.intersection(re.findall(r'[^\s,;|"]+', text.lines[place]))
        if names_a_vertex or not is_title:
            raise ValueError(
                f"{text.path}, line {place + 1} may be an edge, a title, or a header with unusual names. "
                f"Give --skip {place + 1} to leave it out if the lines below are two vertices and perhaps "
                f"a weight, or --skip {place} if it is an edge"
            )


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
