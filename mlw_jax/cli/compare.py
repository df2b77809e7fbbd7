"""`mlw compare`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from mlw_jax.cli import data_options as shared
from mlw_jax.cli import imports
from mlw_jax.cli.console import check_figure, save_figure
from mlw_jax.cli.data_options import given


def compare(
    file: shared.File,
    label: shared.Label = None,
    positive: shared.Positive = None,
    header: shared.Header = None,
    format: shared.Format = None,
    drop: shared.Drop = None,
    learner: Annotated[
        list[str] | None,
        typer.Option(metavar="NAMES", help=f"Some of {shared.NAMES}.", show_default="those seven"),
    ] = None,
    shuffles: Annotated[
        int, typer.Option(metavar="N", help="The orders of the rows that are reported.")
    ] = 20,
    tuning: Annotated[int, typer.Option(metavar="N", help="Further orders, which choose the settings.")] = 5,
    words: shared.Words = None,
    bins: shared.Bins = None,
    negations: shared.Negations = False,
    conjunctions: shared.Conjunctions = None,
    plot: Annotated[
        Path | None,
        typer.Option(metavar="FILE", dir_okay=False, help="Draw the mistakes so far: .png, .pdf or .svg."),
    ] = None,
    as_json: shared.Json = False,
    modules: imports.Imports = None,
) -> None:
    """Compare the list learners with the Perceptron and logistic regression, over shuffles of a file.

    Example: mlw compare mushrooms.csv --label class --shuffles 100 --plot mistakes.png
    """
    check_figure(plot)

    from mlw_jax import data, registry
    from mlw_jax.data.comparison import USUAL

    imports.load(modules)
    asked = ",".join(learner or USUAL).replace(",", " ").split()
    names = list(dict.fromkeys(registry.name_key(registry.find("learner", name)) for name in asked))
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
