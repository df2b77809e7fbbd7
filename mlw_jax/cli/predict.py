"""`mlw predict`."""

import csv
import sys
from pathlib import Path
from typing import Annotated

import typer

import mlw_jax as mlw
from mlw_jax.cli import imports
from mlw_jax.cli.console import say, stderr
from mlw_jax.cli.options import File, Format, Imports, given, option

_AS_BEFORE = "as the model's file had"


def predict(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A file from mlw learn --save.")],
    file: File,
    header: Annotated[bool | None, option("", "Whether it has a header.", _AS_BEFORE)] = None,
    format: Format = None,
    separator: Annotated[str | None, option("MARK", "Between cells, such as ';' or tab.", _AS_BEFORE)] = None,
    skip: Annotated[int | None, option("LINES", "Leave out this many at the top.", _AS_BEFORE)] = None,
    encoding: Annotated[str | None, option("NAME", "Of the file's text, such as cp1252.", _AS_BEFORE)] = None,
    modules: Imports = None,
) -> None:
    """Print a label for each row of a file, which has the model's columns, with or without the label.

    Example: mlw predict model.npz new.csv > labels.txt
    """
    imports.load(modules)
    reading = given(separator=separator, skip=skip, encoding=encoding)
    with stderr.status("Predicting"):
        loaded = mlw.data.Model.load(model)
        features, labels = loaded.read(file, header=header, format=format, **reading)
        predictions = loaded.predict(features)
    csv.writer(sys.stdout, lineterminator="\n").writerows([label] for label in predictions)
    try:
        ys = loaded.is_positive(labels)
    except ValueError:  # the file has no labels, or only placeholders
        return
    say(f"{((predictions == loaded.classes[1]) == ys).sum():,} of {len(ys):,} agree with the file's labels")
