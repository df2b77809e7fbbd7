"""`mlw predict`."""

import csv
import re
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import mlw_jax as mlw
from mlw_jax.cli import imports
from mlw_jax.cli.console import say, stderr
from mlw_jax.cli.options import File, Format, Imports, flag, given, option

if TYPE_CHECKING:
    import pandas as pd

    from mlw_jax.data.classes import Classes

_AS_BEFORE = "as the model's file had"


def predict(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A file from mlw learn --save.")],
    file: File,
    header: Annotated[bool | None, option("", "Whether it has a header.", _AS_BEFORE)] = None,
    format: Format = None,
    separator: Annotated[str | None, option("MARK", "Between cells, such as ';' or tab.", _AS_BEFORE)] = None,
    skip: Annotated[int | None, option("LINES", "Leave out this many at the top.", _AS_BEFORE)] = None,
    encoding: Annotated[str | None, option("NAME", "Of the file's text, such as cp1252.", _AS_BEFORE)] = None,
    decimal: Annotated[str | None, option("MARK", "A point or a comma.", _AS_BEFORE)] = None,
    raw: Annotated[
        bool, flag("--raw", "Put no apostrophe before a label that looks like a formula.")
    ] = False,
    modules: Imports = None,
) -> None:
    """Print a label for each row of a file, which has the model's columns, with or without the label.

    Example: mlw predict model.npz new.csv > labels.txt
    """
    imports.load(modules)
    reading = given(separator=separator, skip=skip, encoding=encoding, decimal=decimal)
    with stderr.status("Predicting"):
        loaded = mlw.data.Model.load(model)
        features, labels = loaded.read(file, header=header, format=format, **reading)
        predictions = loaded.predict(features)
    csv.writer(sys.stdout, lineterminator="\n").writerows(
        [label if raw else _inert(label)] for label in predictions
    )
    if labels is not None:
        _compare(loaded._classes, labels, predictions)


def _inert(label: object) -> object:
    """A spreadsheet would run a cell that starts like a formula. A number or a lone sign is none."""
    from mlw_jax.data.tables import NUMBER

    text = str(label)
    is_formula = re.match(r"\s*(=|[+\-@].)", text, re.DOTALL) and not NUMBER.fullmatch(text.strip())
    return f"'{label}" if is_formula else label


def _compare(classes: "Classes", labels: "pd.Series", predictions: Any) -> None:
    from mlw_jax.data.classes import are_present

    present = are_present(labels) | labels.isin(classes.labels).to_numpy()
    rows = int(present.sum())
    if not rows:
        return
    try:
        ys = classes.encode(labels.where(present, labels[present].iloc[0]), len(labels))[present]
    except ValueError as error:
        if labels.nunique() > 1:  # a single value is a placeholder
            say(f"the file's labels are not compared: {error}")
        return
    classes.warn_of_doubtful(labels[present])
    right = (classes.encode(predictions[present], rows) == ys).sum()
    unlabelled = f", and {len(labels) - rows:,} more have none" if rows < len(labels) else ""
    say(f"{right:,} of {rows:,} agree with the file's labels{unlabelled}")
