"""What the texts of targets share. Attributes count from x1 there, and a run of them is `x1..x20`."""

import itertools
import re
from collections.abc import Sequence

from mlw_jax._core import checks, display

ATTRIBUTE = r"x0*([1-9][0-9]{0,17})"
_RUN = re.compile(rf"{ATTRIBUTE}(?: ?\.\.\.? ?{ATTRIBUTE})?")
_LONGEST_SHOWN = 200


def check_text(text: object, example: str) -> str:
    if not isinstance(text, str):
        raise TypeError(f"text must be a string such as {example!r}, not {text!r}")
    return text


def tidy(text: object, example: str) -> str:
    """In lower case, with single spaces."""
    return " ".join(check_text(text, example).lower().split())


def spell_attributes(attributes: Sequence[int]) -> str:
    """
    >>> spell_attributes([6, 0, 1, 2, 4, 5])
    'x7 x1..x3 x5 x6'
    """
    runs = itertools.groupby(enumerate(attributes), key=lambda placed: placed[1] - placed[0])
    names = ([f"x{attribute + 1}" for _, attribute in run] for _, run in runs)
    return " ".join(f"{run[0]}..{run[-1]}" if len(run) > 2 else " ".join(run) for run in names)


def read_attributes(text: str, most: int) -> list[int]:
    """The reverse of `spell_attributes`, for a tidy text. Commas may part them too."""
    runs = [range(int(first) - 1, int(last or first)) for first, last in _RUN.findall(text)]
    if not runs or not all(runs) or _RUN.sub("", text).strip(" ,"):
        rule = "they count from x1, and a run rises"
        raise ValueError(
            f"text has {text.strip()[:40]!r} where attributes such as 'x1..x4 x7' belong ({rule})"
        )
    checks.whole("the number of attributes", sum(map(len, runs)), 1, most)
    return [attribute for run in runs for attribute in run]


def abridged(text: str, most: int = _LONGEST_SHOWN) -> str:
    return text if len(text) <= most else f"{text[:most].rpartition(' ')[0]} ..."


def as_call(kind: str, text: str) -> str:
    """A `repr`: the call that makes the target, or the start of a long text."""
    return f"{kind}.parse({text!r})" if len(text) <= _LONGEST_SHOWN else f"<{kind}: {abridged(text)}>"


def list_as_call(kind: str, text: str, nodes: int, between: str, most: int) -> str:
    """The same for a decision list, of which a long one shows `most` nodes."""
    if nodes <= display.MOST_ROWS:
        return f"{kind}.parse({text!r})"
    return f"<{kind} of {nodes:,} nodes: {display.shortened(text.split(between), between, most)}>"
