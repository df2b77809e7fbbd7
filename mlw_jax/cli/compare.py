"""`mlw compare`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from mlw_jax.cli.console import check_figure, save_figure
from mlw_jax.cli.data_options import (
    NAMES,
    Bins,
    Conjunctions,
    Drop,
    File,
    Format,
    Header,
    Json,
    Label,
    Negations,
    Positive,
    Words,
    given,
)


def compare(
    file: File,
    label: Label = None,
    positive: Positive = None,
    header: Header = None,
    format: Format = None,
    drop: Drop = None,
    learner: Annotated[
        list[str] | None, typer.Option(metavar="NAMES", help=f"Some of {NAMES}.", show_default="all")
    ] = None,
    shuffles: Annotated[
        int, typer.Option(metavar="N", help="The orders of the rows that are reported.")
    ] = 20,
    tuning: Annotated[int, typer.Option(metavar="N", help="Further orders, which choose the settings.")] = 5,
    words: Words = None,
    bins: Bins = None,
    negations: Negations = False,
    conjunctions: Conjunctions = None,
    plot: Annotated[
        Path | None,
        typer.Option(metavar="FILE", dir_okay=False, help="Draw the mistakes so far: .png, .pdf or .svg."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Compare the list learners with the Perceptron and logistic regression, over shuffles of a file.

    Example: mlw compare mushrooms.csv --label class --shuffles 100 --plot mistakes.png
    """
    check_figure(plot)

    from mlw_jax import data
    from mlw_jax.data import catalogue

    asked = ",".join(learner or catalogue.KINDS).replace(",", " ").split()
    names = list(dict.fromkeys(catalogue.kind(name).name for name in asked))
    features, labels = data.read(file, label, header=header, format=format, drop=drop or ())
    encoding = given(words=words, bins=bins, negations=negations, conjunctions=conjunctions)
    encoder = data.Encoder.fit(features, **encoding)
    options = given(positive=positive, encoder=encoder, shuffles=shuffles, tuning=tuning)
    found = data.compare(features, labels, names, **options)
    if as_json:
        sizes = {"rows": len(labels), "n": encoder.n, "shuffles": shuffles}
        results = {"majority_mistakes": found.majority, "learners": found.table.to_dict("records")}
        print(json.dumps(sizes | results))
    else:
        print(f"Mistakes in one pass over {len(labels):,} rows of {encoder.n:,} attributes\n\n{found}\n")
        print(f"Means of {shuffles:,} shuffles with 95% intervals, after tuning on {tuning:,} others.")
        print(f"Always guessing the commoner class makes {found.majority:,}.")
    if plot:
        save_figure(found.plot(), plot)
