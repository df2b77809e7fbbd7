"""Edge lists as people and NetworkX save them."""

import itertools
import re
import unicodedata
import warnings
from collections.abc import Hashable, Iterable, Iterator

from mlw_jax.graphs.edges import MAX_WEIGHT, as_integer, bad_weight, headings, is_weight
from mlw_jax.io import delimited

_MOST_LINES_ABOVE = 10
_NUMBER = re.compile(r"[-+]?[\d.,]*\d([eE][-+]?\d+)?\.?")
_DATA = r"""(?<=[ \t,;|"])(?<!\}.)(\{(?:['"\d][^{}\n:]*:.*)?\})(?="?[ \t]*(?:#.*)?$)"""
_DATA_OR_COMMENT = re.compile(rf'(?m){_DATA}|^[ \t]*[#%].*|[ \t]#+([ \t][^"\n]*)?$')
_WEIGHT_IN_DATA = re.compile(r"""(?:^|,) ?['"]+weight['"]+:\s*(?:(?:np\.\w+|array|Decimal)\()?'?([^,)'}]+)""")
_TUPLE = r"(?<![^\s,;|])\((?:[^()\n]|\((?:[^()\n]|\([^()\n]*\))*+\))*+\)(?![^\s,;|])"


Edge = tuple[Hashable, Hashable, float]


def read_edges(text: delimited.Text) -> Iterator[Edge]:
    content = _without_remarks(text)
    text = text._replace(lines=content.split("\n"))
    top = list(itertools.islice(text.filled(), 1000))
    separator = text.separator or _likely_separator(text, top)
    if separator == " ":
        text = text._replace(lines=re.sub(r'(?m)[^\S\n]#[^"\n]*$|[^\S\n ]', " ", content).split("\n"))
    decimal_commas = separator == ";" and bool(re.search(r"\d,\d", content))

    rows = [delimited.cells(text.lines[place], separator) for place in top[: _MOST_LINES_ABOVE + 1]]
    above = _lines_above_the_edges(text, top, rows, separator)
    if above not in range(len(top)):
        raise ValueError(f"{text.path} holds no edges")
    names = rows[above - 1] if above else None
    columns = None
    if names:
        edges = [delimited.cells(text.lines[place], separator) for place in top[above:]]
        columns = _columns(f"{text.path}, line {top[above - 1] + 1}", names, edges[0])
        if not columns:
            _check_titles(text, dict(zip(top, rows[:above], strict=False)), edges, separator)
    width = len(names) if names and columns else 3

    for number, cells in delimited.rows(text, top[above], separator, names):
        try:
            if not columns and any("\n" in cell and separator in cell for cell in cells):
                raise ValueError("a quote opens in a vertex, and takes in lines that may be edges")
            yield _edge(cells, columns, width, decimal_commas)
        except ValueError as error:
            raise ValueError(f"{text.path}, line {number}: {error!s:.400}") from None


def warn_of_twins(path: object, names: Iterable[Hashable]) -> None:
    seen: dict[str, Hashable] = {}
    for name in names:
        loosely = unicodedata.normalize("NFKC", str(name)).casefold().rstrip(".\0")
        twin = seen.setdefault(loosely, name)
        if twin != name:
            message = f"{path}: {twin!r} and {name!r} are taken for two vertices; spell them one way"
            return warnings.warn(message, RuntimeWarning, stacklevel=2)


def _without_remarks(text: delimited.Text) -> str:
    """The text with no comments, and with what NetworkX writes turned into plain cells."""
    longest = max(text.lines[text.skip :], key=len, default="")
    if len(longest) > 100_000:
        raise ValueError(f"{text.path}, line {text.lines.index(longest) + 1}: it is far too long for an edge")
    content = _DATA_OR_COMMENT.sub(_only_weight, "\n".join(text.lines))
    if '"' not in content and re.search(f"(?m)^{_TUPLE}", content):  # NetworkX does not quote its tuples
        return re.sub(_TUPLE, r'"\g<0>"', content)
    return content


def _only_weight(match: re.Match[str]) -> str:
    """All that is kept of a comment, or of the dictionary that NetworkX writes after an edge."""
    dictionary = match[1]
    if not dictionary:
        return ""
    weight = _WEIGHT_IN_DATA.search(re.sub(r"\{[^{}]*\}", "", dictionary[1:]))
    return weight[1] if weight else "1"


def _likely_separator(text: delimited.Text, top: list[int]) -> str:
    sample = [text.lines[place] for place in top[-1:] + top]  # a title must not come first
    if all(re.fullmatch(r"\s*[^\s,;|]+\s+[^\s,;|]+(\s+[-+\d.eE]+)?\s*", line) for line in sample):
        return " "
    return delimited.separator(text, sample, " ")


def _lines_above_the_edges(text: delimited.Text, top: list[int], rows: list[list[str]], mark: str) -> int:
    """A title or a header starts with words that are vertices of no other line, and has no weight."""
    for index, (cells, below) in enumerate(itertools.pairwise([*rows, []])):
        words = set(cells[:2]) - {""}
        weighted = len(cells) > 2 and _NUMBER.fullmatch(cells[-1])
        is_loop = cells == cells[:1] * 2
        if (weighted and len(cells) == 3) or all(map(_NUMBER.fullmatch, words)) or is_loop:
            return index
        if weighted:
            words = {cell for cell in cells if cell and not _NUMBER.fullmatch(cell)}
        may_be_edge = weighted or (len(words) == 2 and len(cells) <= 3)
        if may_be_edge and _are_vertices(words, cells, text.lines[top[index] + 1 :], mark):
            return index
        if headings(cells):
            return index + 1
        if _heads_weights_too_soon(cells, below):
            raise ValueError(f"{text.path}: it has one column of vertices, not two, or a title needs --skip")
        if not cells[0] and len(cells) > 2 and all(cells[1:]):  # a header above numbered rows
            return index + 1
        is_pair = len(words) == 2 and not any(cells[2:])
        if is_pair and text.skip is not None:  # the user has said where the edges start
            return index
    return len(rows) - 1


def _are_vertices(words: set[str], cells: list[str], later: list[str], mark: str) -> bool:
    """Whether some of these words of the `cells` start a later line, other than a repeated header."""
    rows = (delimited.cells(line, mark) for line in later if any(word in line for word in words))
    return any(words.intersection(row[:2]) and not (row == cells and headings(row)) for row in rows)


def _heads_weights_too_soon(cells: list[str], below: list[str]) -> bool:
    """Whether a heading of weights stands above a number, in one of the two columns for vertices."""
    if len(cells) != len(below):
        return False
    start = 0 if cells[0] else 1
    ends = zip(cells[start : start + 2], below[start : start + 2], strict=True)
    return any(is_weight(heading) and _NUMBER.fullmatch(cell) for heading, cell in ends)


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


def _edge(cells: list[str], columns: list[int] | None, width: int, commas: bool) -> Edge:
    chosen = [cells[i] if i < len(cells) else "" for i in columns or (0, 1, 2)]
    u, v, weight = chosen if len(chosen) == 3 else (*chosen, "")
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
