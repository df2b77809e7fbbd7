"""`mlw learn`."""

import json
from pathlib import Path
from typing import Annotated, Any

from mlw_jax.cli import imports, options
from mlw_jax.cli.console import check_writable, stderr
from mlw_jax.cli.learners import flag_of, named_learner
from mlw_jax.cli.options import Imports, flag, given, option


def learn(
    file: options.File,
    label: options.Label = None,
    positive: options.Positive = None,
    header: options.Header = None,
    format: options.Format = None,
    separator: options.Separator = None,
    skip: options.Skip = None,
    text_encoding: options.Encoding = None,
    drop: options.Drop = None,
    shuffle: Annotated[int | None, option("SEED", "Take the rows in a random order.")] = None,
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

    from mlw_jax import data
    from mlw_jax.data import saving, tables

    imports.load(modules)
    settings = given(depth=depth, alpha=alpha, beta=beta, optimiser=optimiser, learning_rate=learning_rate)
    encoding = given(words=words, bins=bins, negations=negations, conjunctions=conjunctions)
    reading = given(separator=separator, skip=skip, encoding=text_encoding)
    with stderr.status("Learning"):
        if resume:
            for name in given(learner=learner, set=others) | settings | encoding:
                raise ValueError(f"--resume keeps the model's settings, so leave out {flag_of(name)}")
            model = data.Model.load(resume)
            features, labels = model.read(file, header=header, format=format, **reading)
            if label is not None and model.encoder.columns:
                labels = features[tables.find(label, list(features.columns))]
                if labels.name in model.encoder.columns:
                    raise ValueError(f"the model learns from {labels.name!r}, so that cannot be the label")
            if labels is None:
                raise ValueError(f"{file} has no column of labels that the model knows: give it with --label")
            for column in drop or ():
                if tables.find(column, list(getattr(features, "columns", ()))) in model.encoder.columns:
                    raise ValueError(f"the model learns from {column!r}, so that cannot be dropped")
            if positive is not None and not model.is_positive([positive])[0]:
                raise ValueError(f"the model's positive label is {model.classes[1]!r}, not {positive!r}")
        else:
            chosen = named_learner(learner or "mlw", settings, others or [])
            if save:  # before the work, so that none is lost
                saving.description(chosen)
            features, labels = data.read(
                file, label, header=header, format=format, drop=drop or (), **reading
            )
            encoder = data.Encoder.fit(features, **encoding)
            model = data.Model.start(chosen, features, labels, positive=positive, encoder=encoder)
        model, mistakes = model.learn(features, labels, shuffle=shuffle)
        if save:
            model.save(save)
        found = model.rules(features, max_rules) if rules else None
    (_print_json if as_json else _print)(model, model.is_positive(labels), int(mistakes.sum()), found)


def _print(model: Any, ys: Any, mistakes: int, rules: Any) -> None:
    from mlw_jax.data.settings import describe

    print(f"{len(ys):,} rows, {model.encoder.n:,} attributes, and {model.classes[1]} is the positive label")
    guess = f"always guessing {model.classes[int(2 * ys.sum() > len(ys))]}"
    title = f"{model.learner.name} ({describe(model.learner)})".removesuffix(" ()")
    for who, count in [(title, mistakes), (guess, _majority_mistakes(ys))]:
        print(f"{count:>9,} mistakes ({count / len(ys):6.2%}) by {who}")
    if rules is not None:
        print(f"\n{rules}\n")
        print(f"{len(rules)} rule(s), which agree with the learner on {rules.agreement:.2%} of the rows")
        print(f"and give the right label to {_right(model, ys, rules):,} of {len(ys):,}")


def _print_json(model: Any, ys: Any, mistakes: int, rules: Any) -> None:
    from mlw_jax.data.settings import settings

    figures: dict[str, Any] = {"learner": model.learner.name, **settings(model.learner)}
    figures |= {"rows": len(ys), "n": model.encoder.n, "mistakes": mistakes}
    figures |= {"majority_mistakes": _majority_mistakes(ys), "positive": model.classes[1]}
    if rules is not None:
        figures |= {"rules": [rule._asdict() for rule in rules.rules], "default": rules.default}
        figures |= {"agreement": rules.agreement, "rules_right": _right(model, ys, rules)}
    print(json.dumps(figures, default=str))


def _majority_mistakes(ys: Any) -> int:
    return int(min(ys.sum(), (~ys).sum()))


def _right(model: Any, ys: Any, rules: Any) -> int:
    return int(((rules.predictions == model.classes[1]) == ys).sum())
