"""`mlw compare`."""

import json
from pathlib import Path
from typing import Annotated

from mlw_jax.cli import imports, options
from mlw_jax.cli.console import save_figure
from mlw_jax.cli.options import Imports, figure, given, listed, option


def compare(
    file: options.File,
    label: options.Label = None,
    positive: options.Positive = None,
    header: options.Header = None,
    format: options.Format = None,
    separator: options.Separator = None,
    skip: options.Skip = None,
    text_encoding: options.Encoding = None,
    decimal: options.Decimal = None,
    drop: options.Drop = None,
    learner: Annotated[list[str] | None, option("NAMES", f"Some of {options.NAMES}.", "those seven")] = None,
    shuffles: Annotated[int, option("N", "The orders of the rows that are reported.")] = 20,
    tuning: Annotated[int, option("N", "Further orders, which choose the settings.")] = 5,
    words: options.Words = None,
    bins: options.Bins = None,
    negations: options.Negations = False,
    conjunctions: options.Conjunctions = None,
    plot: Annotated[Path | None, figure("Draw the mistakes so far")] = None,
    as_json: options.Json = False,
    modules: Imports = None,
) -> None:
    """Compare the list learners with the Perceptron and logistic regression, over shuffles of a file.

    Example: mlw compare mushrooms.csv --label class --shuffles 100 --plot mistakes.png
    """
    from mlw_jax import data, registry
    from mlw_jax.data.comparison import USUAL

    imports.load(modules)
    asked = listed(learner or USUAL)
    names = list(dict.fromkeys(registry.name_key(registry.find("learner", name)) for name in asked))
    reading = given(separator=separator, skip=skip, encoding=text_encoding, decimal=decimal)
    features, labels = data.read(file, label, header=header, format=format, drop=drop or (), **reading)
    encoding = given(words=words, bins=bins, negations=negations, conjunctions=conjunctions)
    encoder = data.Encoder.fit(features, **encoding)
    chosen = given(positive=positive, encoder=encoder, shuffles=shuffles, tuning=tuning)
    found = data.compare(features, labels, names, **chosen)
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
