"""`mlw learn`, `mlw predict` and `mlw compare`."""

import csv
import json
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from mlw_jax.cli.console import check_figure, check_writable, progress, save_figure, say, stderr

_NAMES = "winnow, rivest, balanced, mlw, hybrid, perceptron or logistic"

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


def learn(
    file: File,
    label: Label = None,
    positive: Positive = None,
    header: Header = None,
    format: Format = None,
    drop: Drop = None,
    shuffle: Annotated[
        int | None, typer.Option(metavar="SEED", help="Take the rows in a random order.")
    ] = None,
    learner: Annotated[
        str | None, typer.Option(metavar="NAME", help=f"{_NAMES}.", show_default="mlw")
    ] = None,
    depth: Annotated[
        int | None, typer.Option(metavar="D", show_default="4", help="The layers of a list.")
    ] = None,
    alpha: Annotated[str | None, typer.Option(metavar="RATIO", show_default="2", help="Promotion.")] = None,
    beta: Annotated[str | None, typer.Option(metavar="RATIO", show_default="1/3", help="Demotion.")] = None,
    optimiser: Annotated[
        str | None, typer.Option(metavar="NAME", show_default="adam", help="Of optax.")
    ] = None,
    learning_rate: Annotated[
        float | None, typer.Option(metavar="RATE", show_default="0.1", help="For logistic.")
    ] = None,
    words: Words = None,
    bins: Bins = None,
    negations: Negations = False,
    conjunctions: Conjunctions = None,
    rules: Annotated[
        bool, typer.Option("--rules", help="Print what was learned as an if/else list.")
    ] = False,
    max_rules: Annotated[int, typer.Option(metavar="N", help="The length of that list, at most.")] = 20,
    resume: Annotated[
        Path | None, typer.Option(metavar="MODEL", help="Go on from a saved model, with its settings.")
    ] = None,
    save: Annotated[
        Path | None, typer.Option(metavar="MODEL", dir_okay=False, help="Write an .npz file.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Make one pass over a file, predicting each row before learning from it, and count the mistakes.

    Example: mlw learn mushrooms.csv --label class --learner rivest --depth 3 --rules --save model.npz
    """
    _check_output("--save", save, file)

    from mlw_jax import data
    from mlw_jax.data import catalogue

    settings = {
        "depth": depth,
        "alpha": alpha,
        "beta": beta,
        "optimiser": optimiser,
        "learning_rate": learning_rate,
    }
    encoding = {"words": words, "bins": bins, "negations": negations or None, "conjunctions": conjunctions}
    with stderr.status("Learning"):
        if resume:
            if fixed := _given({"learner": learner, **settings, **encoding}):
                raise ValueError(
                    f"--resume keeps the model's settings, so leave out --{min(fixed).replace('_', '-')}"
                )
            model = data.Model.load(resume)
            features, labels = _read_for(model, file, format, header)
            if labels is None:
                raise ValueError(f"{file} lacks the labels, {model._layout.label!r}")
            if positive is not None and not model._classes.encode([positive], 1)[0]:
                raise ValueError(f"the model's positive label is {model.classes[1]!r}, not {positive!r}")
        else:
            chosen = catalogue.make(learner or "mlw", **settings)
            features, labels = data.read(file, label, header=header, format=format, drop=drop or ())
            encoder = data.Encoder.fit(features, **_given(encoding))
            model = data.Model.start(chosen, features, labels, positive=positive, encoder=encoder)
        model, mistakes = model.learn(features, labels, shuffle=shuffle)
        if save:
            model.save(save)
        found = model.rules(features, max_rules) if rules else None

    ys = model._classes.encode(labels, len(mistakes))
    figures = {"rows": len(ys), "n": model.encoder.n, "mistakes": int(mistakes.sum())}
    figures |= {"majority_mistakes": int(min(ys.sum(), (~ys).sum())), "positive": model.classes[1]}
    right = 0 if found is None else int(((found.predictions == model.classes[1]) == ys).sum())
    if as_json:
        if found is not None:
            listed = [rule._asdict() for rule in found.rules]
            figures |= {
                "rules": listed,
                "default": found.default,
                "agreement": found.agreement,
                "rules_right": right,
            }  # type: ignore[dict-item]
        print(
            json.dumps(
                {"learner": model.learner.name, **catalogue.settings(model.learner), **figures}, default=str
            )
        )
        return
    print(f"{len(ys):,} rows, {model.encoder.n:,} attributes, and {model.classes[1]} is the positive label")
    guess = f"always guessing {model.classes[int(2 * ys.sum() > len(ys))]}"
    title = f"{model.learner.name} ({catalogue.describe(model.learner)})"
    for who, count in [(title, figures["mistakes"]), (guess, figures["majority_mistakes"])]:
        print(f"{count:>9,} mistakes ({count / len(ys):6.2%}) by {who}")
    if found is not None:
        print(
            f"\n{found}\n\n{len(found)} rule(s), which agree with the learner on {found.agreement:.2%} of the rows"
        )
        print(f"and give the right label to {right:,} of {len(ys):,}")


def predict(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A file from mlw learn --save.")],
    file: File,
    header: Annotated[
        bool | None, typer.Option(help="Whether it has a header.", show_default="as the model's file had")
    ] = None,
    format: Format = None,
) -> None:
    """Print a label for each row of a file, which has the model's columns, with or without the label.

    Example: mlw predict model.npz new.csv > labels.txt
    """
    from mlw_jax import data

    with stderr.status("Predicting"):
        loaded = data.Model.load(model)
        features, labels = _read_for(loaded, file, format, header)
        predictions = loaded.predict(features)
    csv.writer(sys.stdout, lineterminator="\n").writerows([label] for label in predictions)
    try:
        ys = loaded._classes.encode(labels, len(predictions))
    except ValueError:  # the file has no labels, or only placeholders
        return
    say(f"{((predictions == loaded.classes[1]) == ys).sum():,} of {len(ys):,} agree with the file's labels")


def compare(
    file: File,
    label: Label = None,
    positive: Positive = None,
    header: Header = None,
    format: Format = None,
    drop: Drop = None,
    learner: Annotated[
        list[str] | None, typer.Option(metavar="NAMES", help=f"Some of {_NAMES}.", show_default="all")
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
    encoding = {"words": words, "bins": bins, "negations": negations, "conjunctions": conjunctions}
    encoder = data.Encoder.fit(features, **_given(encoding))
    options: dict[str, Any] = {
        "positive": positive,
        "encoder": encoder,
        "shuffles": shuffles,
        "tuning": tuning,
    }
    with progress("Learners", len(names)) as advance:
        found = data.compare(features, labels, names, **options, on_learner=lambda _: advance(1))
    if as_json:
        sizes = {
            "rows": len(labels),
            "n": encoder.n,
            "shuffles": shuffles,
            "majority_mistakes": found.majority,
        }
        print(json.dumps(sizes | {"learners": found.table.to_dict("records")}))
    else:
        print(f"Mistakes in one pass over {len(labels):,} rows of {encoder.n:,} attributes\n\n{found}\n")
        print(
            f"Means of {shuffles:,} shuffles with 95% intervals. The settings were chosen on {tuning:,} others."
        )
        print(f"Always guessing the commoner class makes {found.majority:,}.")
    if plot:
        save_figure(found.plot(), plot)


def _given(options: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def _read_for(model: Any, file: Path, format: str | None, header: bool | None) -> tuple[Any, Any]:
    from mlw_jax.data.readers import read_like

    return read_like(file, model._layout, model.encoder.columns, format, header)


def _check_output(option: str, path: Path | None, source: Path) -> None:
    check_writable(option, path)
    if path and path.exists() and source.exists() and path.samefile(source):
        raise ValueError(f"{option} would overwrite the data in {source}")
