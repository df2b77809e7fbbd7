"""The options that `mlw learn`, `mlw predict` and `mlw compare` share."""

from pathlib import Path
from typing import Annotated, Any

import typer

NAMES = "winnow, rivest, balanced, mlw, hybrid, perceptron, logistic or any registered name"

File = Annotated[Path, typer.Argument(metavar="FILE", dir_okay=False, help="A table, with a row an example.")]
Label = Annotated[
    str | None,
    typer.Option(metavar="COLUMN", help="A name in the header, or an index from 0.", show_default="the last"),
]
Positive = Annotated[
    str | None, typer.Option(metavar="VALUE", help="The label that counts as 1. Two classes need none.")
]
Header = Annotated[
    bool | None,
    typer.Option(help="Whether the first row names the columns.", show_default="if --label is a name"),
]
Format = Annotated[
    str | None,
    typer.Option(
        metavar="NAME",
        help="delimited, tsv, parquet, arff, libsvm, or text for lines of a label, a tab and free text.",
        show_default="by the extension",
    ),
]
Drop = Annotated[list[str] | None, typer.Option(metavar="COLUMN", help="Leave it out. May be repeated.")]
Words = Annotated[list[str] | None, typer.Option(metavar="COLUMN", help="It is free text. May be repeated.")]
Bins = Annotated[
    int | None,
    typer.Option(metavar="N", help="Cut a column of more numbers into N ranges.", show_default="10"),
]
Negations = Annotated[bool, typer.Option("--negations", help="Add the opposite of each attribute.")]
Conjunctions = Annotated[
    int | None, typer.Option(metavar="K", help="Add conjunctions of up to K attributes.")
]
Json = Annotated[bool, typer.Option("--json", help="Print the figures as JSON.")]


def given(**options: Any) -> dict[str, Any]:
    """Those that the user gave."""
    return {name: value for name, value in options.items() if value is not None and value is not False}
