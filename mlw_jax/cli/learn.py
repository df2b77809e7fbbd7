"""`mlw learn`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from mlw_jax.cli import imports, options
from mlw_jax.cli.console import check_writable, stderr
from mlw_jax.cli.learners import named_learner
from mlw_jax.cli.options import Imports, flag, flag_of, given, option

if TYPE_CHECKING:
    import pandas as pd

    from mlw_jax._core.arrays import Integers
    from mlw_jax.data.model import Model


def learn(
    file: options.File,
    label: options.Label = None,
    positive: options.Positive = None,
    one_vs_rest: Annotated[
        bool, flag("--one-vs-rest", "Learn each of several classes against the rest.")
    ] = False,
    header: options.Header = None,
    format: options.Format = None,
    separator: options.Separator = None,
    skip: options.Skip = None,
    text_encoding: options.Encoding = None,
    decimal: options.Decimal = None,
    drop: options.Drop = None,
    shuffle: Annotated[int | None, option("SEED", "Take the rows in a random order.")] = None,
    holdout: Annotated[
        str | None, option("SHARE", "Test on a random share of the rows, such as 0.2.")
    ] = None,
    learner: Annotated[str | None, option("NAME", f"{options.NAMES}.", "mlw")] = None,
    depth: Annotated[int | None, option("D", "The layers of a list.", "4")] = None,
    alpha: Annotated[str | None, option("RATIO", "Promotion.", "2")] = None,
    beta: Annotated[str | None, option("RATIO", "Demotion.", "1/3")] = None,
    optimiser: Annotated[str | None, option("NAME", "Of optax.", "adam")] = None,
    learning_rate: Annotated[float | None, option("RATE", "For logistic.", "0.1")] = None,
    others: Annotated[list[str] | None, option("KEY=VALUE", "Any other setting.", name="--set")] = None,
    words: options.Words = None,
    bins: options.Bins = None,
    negations: options.Negations = False,
    conjunctions: options.Conjunctions = None,
    rules: Annotated[bool, flag("--rules", "Print what was learned as an if/else list.")] = False,
    max_rules: Annotated[int, option("N", "The length of that list, at most.")] = 20,
    resume: Annotated[Path | None, option("MODEL", "Go on from a saved model, with its settings.")] = None,
    save: Annotated[Path | None, option("MODEL", "Write an .npz file.")] = None,
    as_json: options.Json = False,
    modules: Imports = None,
) -> None:
    """Make one pass over a file, predicting each row before learning from it, and count the mistakes.

    Example: mlw learn mushrooms.csv --label class --learner rivest --depth 3 --rules --save model.npz
    """
    check_writable("--save", save)
    if save and save.exists() and file.exists() and save.samefile(file):
        raise ValueError(f"--save would overwrite the data in {file}")

    share = None if holdout is None else _share(holdout)

    from mlw_jax import data
    from mlw_jax.cli import learning_report
    from mlw_jax.data import saving
    from mlw_jax.data.model import split

    imports.load(modules)
    settings = given(depth=depth, alpha=alpha, beta=beta, optimiser=optimiser, learning_rate=learning_rate)
    encoding = given(words=words, bins=bins, negations=negations, conjunctions=conjunctions)
    reading = given(separator=separator, skip=skip, encoding=text_encoding, decimal=decimal)
    with stderr.status("Learning"):
        if resume:
            settled = list(given(learner=learner, set=others) | settings | encoding)
            if settled:
                raise ValueError(f"--resume keeps the model's settings, so leave out {flag_of(settled[0])}")
            model = data.Model.load(resume)
            features, labels = model.read(file, header=header, format=format, **reading)
            if label is not None and model.encoder.columns:
                labels = _named_labels(model, features, label)
            if labels is None:
                raise ValueError(f"{file} has no column of labels that the model knows: give it with --label")
            _check_agrees(model, features, drop or [], one_vs_rest, positive)
        else:
            chosen = named_learner(learner or "mlw", settings, others or [])
            if save:  # before the work, so that none is lost
                saving.description(chosen)
            features, labels = data.read(
                file, label, header=header, format=format, drop=drop or (), **reading
            )
        rows, held = split(len(labels), share, shuffle or 0)
        seen = features if share is None else _rows_of(features, rows)
        if not resume:
            encoder = data.Encoder.fit(seen, **encoding)
            model = data.Model.start(
                chosen, seen, labels, positive=positive, encoder=encoder, one_vs_rest=one_vs_rest
            )
        model, mistakes = model._learn_rows(features, labels, rows, shuffle)
        if save:
            model.save(save)
        ys = model._classes.encode(labels, len(labels))
        outcome = learning_report.Outcome(model, ys[rows], int(mistakes.sum()))
        if rules:
            labelled = model.classes if model._classes.several else [None]
            outcome = outcome._replace(rules=[model.rules(seen, max_rules, label=one) for one in labelled])
        if share is not None:
            said = model._classes.encode(model.predict(_rows_of(features, held)), len(held))
            outcome = outcome._replace(holdout=(ys[held], said))
    print(outcome.as_json() if as_json else outcome)


def _named_labels(model: "Model", features: "pd.DataFrame", label: str) -> "pd.Series":
    from mlw_jax.data import tables

    labels = features[tables.find(label, list(features.columns))]
    if labels.name in model.encoder.columns:
        raise ValueError(f"the model learns from {labels.name!r}, so that cannot be the label")
    return labels


def _check_agrees(
    model: "Model", features: object, drop: list[str], one_vs_rest: bool, positive: str | None
) -> None:
    """Refuse options that contradict a model which is resumed."""
    from mlw_jax.data import tables

    for column in drop:
        if tables.find(column, list(getattr(features, "columns", ()))) in model.encoder.columns:
            raise ValueError(f"the model learns from {column!r}, so that cannot be dropped")
    if one_vs_rest and model._classes.rest:
        raise ValueError(f"the model learns {model.classes[1]!r} alone, so leave out --one-vs-rest")
    if positive is not None and not model.is_positive([positive])[0]:
        raise ValueError(f"the model's positive label is {model.classes[1]!r}, not {positive!r}")


def _share(text: str) -> float:
    try:
        share = float(text.removesuffix("%").replace(",", ".")) / (100 if text.endswith("%") else 1)
    except ValueError:
        share = 0
    if not 0 < share < 1:
        raise ValueError(f"--holdout must be a share between 0 and 1, such as 0.2 or 20%, not {text!r}")
    return share


def _rows_of(features: Any, rows: "Integers") -> Any:
    return getattr(features, "iloc", features)[rows]
