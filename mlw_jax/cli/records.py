"""`mlw records`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from mlw_jax.cli.console import save_figure, stderr
from mlw_jax.cli.options import Decimal, Encoding, Separator, Skip, choice, figure, flag, option

_GRAPHS = (
    "A graph's file, or line:SIZE, cycle:SIZE, torus:SIDE, tree:HEIGHT, complete:SIZE or hypercube:BITS. "
    "Join several with * for their product."
)
_START = "For a product, one of each factor, with commas between."
_SETS = "Balls around the start, or vertices in order. Auto takes order on complete graphs."


def records(
    graph: Annotated[str, typer.Argument(metavar="GRAPH", help=_GRAPHS)],
    start: Annotated[str | None, option("VERTEX", _START, "the first vertex, or a line's middle")] = None,
    sets: Annotated[Literal["auto", "balls", "order"], choice(_SETS)] = "auto",
    steps: Annotated[float | None, option("T", "The walk's length.", "1000")] = None,
    kill: Annotated[float | None, option("CHANCE", "Or end it before each step with this chance.")] = None,
    lazy: Annotated[float, option("CHANCE", "The chance that a step stays put.")] = 0.0,
    seeds: Annotated[float, option("N", "The number of walks.")] = 10_000,
    plot: Annotated[Path | None, figure("Also draw a figure")] = None,
    csv: Annotated[bool, flag("--csv", "Print the table as CSV, in full precision.")] = False,
    separator: Separator = None,
    skip: Skip = None,
    encoding: Encoding = None,
    decimal: Decimal = None,
) -> None:
    """Count the records of a random walk, beside their exact mean and Aldous and Vazirani's bound.

    Example: mlw records "line:101*tree:10*complete:64" --steps 1e4 --plot records.png
    """
    from mlw_jax.graphs.named import parse_graph, with_laziness
    from mlw_jax.walks import comparison

    parsed = parse_graph(graph, separator=separator, skip=skip, encoding=encoding, decimal=decimal)
    walked = with_laziness(parsed, lazy)
    vertex = comparison.usual_start(walked) if start is None else start
    if steps is None and kill is None:
        steps = 1000
    with stderr.status("Walking"):
        table = comparison.compare(walked, sets, vertex, steps, kill, seeds)
    if plot:
        save_figure(comparison.plot(table, "mean lifetime t = 1 / kill" if kill else "steps t"), plot)
    if csv:
        print(table.to_csv(index=False), end="")
        return
    name = walked.name(walked.number(vertex))
    print(f"Records after time 0 on {graph}, from {name}, over {seeds:,.0f} walks\n")
    times, others = "{:,.10g}".format, "{:,.3f}".format
    print(table.to_string(index=False, na_rep="-", formatters={"t": times}, float_format=others))
    print("\nlow, high: the 95% interval of the mean")
    print("bound: Lemma 1, for walks killed with chance 1 / t" if kill else "bound: the main theorem")
    if table.exact.isna().any():
        print("-: too costly to compute exactly")
