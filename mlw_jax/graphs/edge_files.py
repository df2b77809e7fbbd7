"""Edge lists as people and NetworkX save them."""

import itertools
import re
import unicodedata
import warnings
from collections.abc import Hashable, Iterable, Iterator

from mlw_jax.graphs.edges import MAX_WEIGHT, as_integer, bad_weight, headings, is_weight
from mlw_jax.io import dialects, numbers
from mlw_jax.io.dialects import Row, Text
from mlw_jax.io.numbers import is_number

_MOST_LINES_ABOVE = 10
_IDENTIFIERS = re.compile(r"|(edge.?)?id|key|index|unnamed: 0", re.IGNORECASE)
_DATA = r"""(?<=[ \t,;|"])(?<!\}.)(\{(?:['"\d][^{}\n:]*:.*)?\})(?="?[ \t]*(?:#.*)?$)"""
_DATA_OR_COMMENT = re.compile(rf'(?m){_DATA}|^[ \t]*[#%].*|[ \t]#+([ \t][^"\n]*)?$')
_WEIGHT_IN_DATA = re.compile(r"""(?:^|,) ?['"]+weight['"]+:\s*(?:(?:np\.\w+|array|Decimal)\()?'?([^,)'}]+)""")
_TUPLE = r"(?<![^\s,;|])\((?:[^()\n]|\((?:[^()\n]|\([^()\n]*\))*+\))*+\)(?![^\s,;|])"

Edge = tuple[Hashable, Hashable, float]
_WrittenEdge = tuple[str, str, str]


def read_edges(text: Text) -> Iterator[Edge]:
    text = _without_remarks(text)
    separators = dialects.likely_separators(text.sample())
    if separators in ([], ["\t"]):  # tabs and spaces may be mixed
        separators.append(" ")
    text, written, lines = dialects.settle(text, separators, _written_edges)
    mark = numbers.marks(text, {"weight": lines}, {}).get("weight")
    values = {weight: float(numbers.plain(text, weight, mark)) for weight in lines}
    for weight, value in values.items():
        if not 0 <= value <= MAX_WEIGHT:
            raise text.fault(lines[weight], bad_weight("the edge", weight))
    return ((as_integer(u), as_integer(v), values[weight]) for u, v, weight in written)


def warn_of_twins(path: object, names: Iterable[Hashable]) -> None:
    seen: dict[str, Hashable] = {}
    for name in names:
        loosely = unicodedata.normalize("NFKC", str(name)).casefold().rstrip(".\0")
        twin = seen.setdefault(loosely, name)
        if twin != name:
            message = f"{path}: {twin!r} and {name!r} are taken for two vertices; spell them one way"
            return warnings.warn(message, RuntimeWarning, stacklevel=2)


def _without_remarks(text: Text) -> Text:
    """With no comments, and with NetworkX's dictionaries and tuples as plain cells."""
    longest = max(text.lines[text.skip :], key=len, default="")
    if len(longest) > 100_000:
        raise text.fault(text.lines.index(longest) + 1, "it is far too long for an edge")
    content = _DATA_OR_COMMENT.sub(_only_weight, "\n".join(text.lines))
    if '"' not in content and re.search(f"(?m)^{_TUPLE}", content):  # NetworkX does not quote its tuples
        content = re.sub(_TUPLE, r'"\g<0>"', content)
    is_from_networkx = any(line.endswith("}") for line in text.sample())
    return text._replace(lines=content.split("\n"), decimal="." if is_from_networkx else text.decimal)


def _only_weight(match: re.Match[str]) -> str:
    """All that is kept of a comment, or of the dictionary that NetworkX writes after an edge."""
    dictionary = match[1]
    if not dictionary:
        return ""
    weight = _WEIGHT_IN_DATA.search(re.sub(r"\{[^{}]*\}", "", dictionary[1:]))
    return weight[1] if weight else "1"


def _written_edges(text: Text) -> tuple[Text, list[_WrittenEdge], dict[str, int]]:
    """The text, its edges, and the first line that has each weight."""
    if text.separator == " ":  # no name holds a blank, so a # after one starts a comment
        content = re.sub(r'(?m)[^\S\n]#[^"\n]*$|[^\S\n ]', " ", "\n".join(text.lines))
        text = text._replace(lines=content.split("\n"))
    rows, header = _rows_and_header(text)
    columns = _columns(text, header) if header else [0, 1, 2]
    width = len(header[1]) if header else 3
    written: list[_WrittenEdge] = []
    lines: dict[str, int] = {}
    for line, cells in rows:
        u, v, *rest = [cells[column] if column < len(cells) else "" for column in columns]
        if any(cells[width:]) or not (u and v):
            expected = f"the header's {width} columns" if header else "two vertices and perhaps a weight"
            advice = "Give --separator or --skip, or name the columns in a header like source,target,weight"
            raise text.fault(line, f"expected {expected}, but found {cells!s:.200}. {advice}")
        if not header and "\n" in u + v and str(text.separator) in u + v:
            raise text.fault(line, "a quote opens in a vertex, and takes in lines that may be edges")
        if header and rest == [""]:
            raise text.fault(line, "the weight is missing")
        weight = "".join(rest) or "1"
        if lines.setdefault(weight, line) == line and not is_number(weight):
            raise text.fault(line, f"the weight {weight!r:.60} is not a number")
        written.append((u, v, weight))
    if not written:
        raise ValueError(f"{text.path} holds no edges")
    return text, written, lines


def _rows_and_header(text: Text) -> tuple[Iterator[Row], Row | None]:
    """Any line may stand above a header. With none, the first that is no title must surely be an edge."""
    top, above = text.top(), []
    is_lettered = all(len(cell) == 1 and cell.isalpha() for _, row in top for cell in row)  # as `u v` is
    for row in top[:_MOST_LINES_ABOVE]:
        if _is_edge(text, row):
            break
        if _named_columns(row[1]) and not is_lettered:
            return text.below(row), row
        above.append(row)
    if text.skip is not None or len(top) < 2:
        return text.rows(), None
    edges = top[len(above) :]
    for line, cells in above:
        if len(cells) == len(top[-1][1]) and any(map(is_weight, cells[1:3])):
            raise ValueError(f"{text.path}: it has one column of vertices, not two, or a title needs --skip")
        if not _is_title(cells, edges):
            raise _doubt(text, line, "a title or a header with unusual names")
    line, cells = edges[0]
    if any(headings(row[1]) and not _is_edge(text, row) for row in edges[:_MOST_LINES_ABOVE]):
        raise _doubt(text, line, "a title")
    if not above and _may_be_sizes(text, cells):
        raise _doubt(text, line, "the numbers of vertices and edges")
    return text._replace(skip=line - 1).rows(), None


def _doubt(text: Text, line: int, otherwise: str) -> ValueError:
    advice = f"Give --skip {line - 1} to keep it, or --skip {line} to leave it out"
    return ValueError(f"{text.path}, line {line} may be an edge, or {otherwise}. {advice}")


def _is_edge(text: Text, row: Row) -> bool:
    """Whether it starts with numbers, or has a weight, or has a vertex of a different line."""
    cells = [cell for cell in row[1] if cell]
    if all(map(is_number, cells[:2])) or (len(cells) == 3 and is_number(cells[2])):
        return True
    others = (end for _, other in text.rows() if other != row[1] for end in other[:2])
    return len(cells) == 2 and (cells[0] == cells[1] or any(end in cells for end in others))


def _is_title(cells: list[str], edges: list[Row]) -> bool:
    """Whether it names no vertex, and could neither be one of the edges nor head their columns."""
    cells = [cell for cell in cells if cell]
    vertices = {end for _, edge in edges for end in edge[:2]}
    if not edges or vertices.intersection(re.split(r"[\s,;|]+", " ".join(cells))):
        return False
    if len(cells) == 2:
        return all(map(is_number, vertices)) and not any(map(is_number, cells))
    return len(cells) != sum(map(bool, edges[0][1])) and not is_number(cells[-1])


def _may_be_sizes(text: Text, cells: list[str]) -> bool:
    """Whether these first cells count the vertices and the other rows, as `4 3` or a matrix's `4 4 3` do."""
    sizes = re.fullmatch(r"([1-9]\d{0,9}) (?:\1 )?([1-9]\d{0,9})", " ".join(cells).strip())
    if not sizes or int(sizes[2]) != sum(1 for _ in text.rows()) - 1:
        return False
    ends = (end for _, edge in itertools.islice(text.rows(), 1, None) for end in edge[:2])
    return all(end.isdecimal() and float(end) <= int(sizes[1]) for end in ends)


def _named_columns(names: list[str]) -> list[int] | None:
    """Those of the vertices and of any weight, if these cells can only be a header."""
    named = [place for place, name in enumerate(names) if name]
    is_weighted = len(named) == 3 and is_weight(names[named[2]])
    has_index = named[:2] == [1, 2] and len(names) <= 4  # pandas and R number the rows under no heading
    is_numbered = has_index and not (is_weight(names[2]) or is_number(names[2]))
    return headings(names) or (named if is_weighted else named[:2] if is_numbered else None)


def _columns(text: Text, header: Row) -> list[int]:
    """Unless one is called `weight`, no other column of numbers may have a claim to be the weight."""
    line, names = header
    columns = _named_columns(names) or []
    weight = names[columns[2]].lower() if columns[2:] else None
    for _, cells in itertools.islice(text.below(header), dialects.TOP):
        for place, (name, cell) in enumerate(zip(names, cells, strict=False)):
            has_claim = is_weight(name) if weight else not _IDENTIFIERS.fullmatch(name)
            if weight != "weight" and place not in columns and has_claim and is_number(cell):
                advice = "Name it weight if it is, and else delete it"
                raise text.fault(line, f"the column {name!r} may or may not be the weight. {advice}")
    return columns
