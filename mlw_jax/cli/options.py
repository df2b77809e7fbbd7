"""How options are declared, and those that several commands share."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

import typer

from mlw_jax.cli.console import check_figure


def option(metavar: str, help: str, default: str | bool = True, name: str = "") -> Any:
    """One that takes a value. `default` says in words what serves without it."""
    return typer.Option(*name.split(), metavar=metavar, help=help, show_default=default, dir_okay=False)


def flag(name: str, help: str) -> Any:
    return typer.Option(name, help=help)


def choice(help: str) -> Any:
    """One of the words of a `Literal`, in any letter case."""
    return typer.Option(help=help, case_sensitive=False)


def figure(help: str) -> Any:
    """`--plot`, which is checked before any work is done."""
    help += ": .png, .pdf or .svg."
    return typer.Option(metavar="FILE", help=help, callback=check_figure, dir_okay=False)


def listed(values: Iterable[str]) -> list[str]:
    """The words of an option that may be repeated, or hold several with commas between."""
    return ",".join(values).replace(",", " ").split()


NAMES = "winnow, rivest, balanced, mlw, hybrid, perceptron, pnorm, logistic or any registered name"

File = Annotated[Path, typer.Argument(metavar="FILE", dir_okay=False, help="A table, with a row an example.")]
Label = Annotated[str | None, option("COLUMN", "A name in the header, or an index from 0.", "the last")]
Positive = Annotated[str | None, option("VALUE", "The label that counts as 1. Two classes need none.")]
Header = Annotated[bool | None, option("", "Whether the first row names columns.", "if --label is a name")]
_FORMATS = "Such as csv or arff, or text for lines of a label, a tab and free text. A wrong name lists all."
Format = Annotated[str | None, option("NAME", _FORMATS, "by the extension")]
_SEPARATOR = "Between cells, such as ';', tab or space."
Separator = Annotated[str | None, option("MARK", _SEPARATOR, "the one that the lines have")]
Skip = Annotated[int | None, option("LINES", "Leave out this many at the top of the file.")]
Encoding = Annotated[
    str | None, option("NAME", "Of the file's text, such as cp1252 or utf-16.", "utf-8", "--encoding")
]
Decimal = Annotated[str | None, option("MARK", "A point or a comma, where 1,200 could be read both ways.")]
Drop = Annotated[list[str] | None, option("COLUMN", "Leave it out. May be repeated.")]
Words = Annotated[list[str] | None, option("COLUMN", "It is free text. May be repeated.")]
Bins = Annotated[int | None, option("N", "Cut a column of more numbers into N ranges.", "10")]
Negations = Annotated[bool, flag("--negations", "Add the opposite of each attribute.")]
Conjunctions = Annotated[int | None, option("K", "Add conjunctions of up to K attributes.")]
Imports = Annotated[list[str] | None, option("MODULE", "Yours, which calls mlw.register.", name="--import")]
Json = Annotated[bool, flag("--json", "Print the figures as JSON.")]


def given(**options: object) -> dict[str, Any]:
    """Those that the user gave."""
    return {name: value for name, value in options.items() if value is not None and value is not False}


def flag_of(name: str) -> str:
    return "--" + name.replace("_", "-")
