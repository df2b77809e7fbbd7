"""`mlw report`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from mlw_jax.cli import imports
from mlw_jax.cli.console import save_figure
from mlw_jax.cli.options import Imports, choice, figure, flag, listed, option


def report(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A results folder.")],
    format: Annotated[Literal["text", "markdown", "latex", "csv"], choice("Of the table.")] = "text",
    by: Annotated[list[str] | None, option("COLUMNS", "Group by these.", "all that vary")] = None,
    where: Annotated[list[str] | None, option("COLUMN=VALUES", "Keep these runs. May be repeated.")] = None,
    of: Annotated[
        str, option("COLUMN", "What to summarise, such as trials, mistake_rate, error or loss.")
    ] = "mistakes",
    reach: Annotated[float | None, option("ERROR", "Summarise the trials until the error is so low.")] = None,
    bound: Annotated[bool, flag("--bound", "Show the theorems' mistake bound too.")] = False,
    plot: Annotated[Path | None, figure("Also draw a figure")] = None,
    x: Annotated[str | None, option("COLUMN", "The figure's horizontal axis.")] = None,
    y: Annotated[str | None, option("COLUMN", "A second axis, for a heat map.")] = None,
    curves: Annotated[bool, flag("--curves", "Draw learning curves.")] = False,
    modules: Imports = None,
) -> None:
    """Summarise a results folder as a table, and as a figure.

    Example: mlw report results --format latex --by learner,n --plot mistakes.pdf --x n
    """
    if (x or y or curves) and not plot:
        raise ValueError("--x, --y and --curves describe a figure, so they need --plot FILE")
    if (y and not x) or (curves and (x or y)):
        raise ValueError("a heat map needs both --x and --y, and --curves takes neither")
    if reach is not None and plot and not curves:
        raise ValueError("--reach makes a table: the figure that goes with it is --curves --of error")
    keys = None if by is None else listed(map(str.lower, by))

    import mlw_jax as mlw
    from mlw_jax.reports import summaries

    imports.load(modules)
    runs = summaries.where(summaries.as_runs(folder), where or [])
    of = of if of in runs else of.lower()
    text = mlw.report(runs, format, keys, of, bound, reach)
    if plot:
        if curves:
            axes = mlw.plot_curves(runs, keys, of=of)
        elif x and y:
            axes = mlw.plot_heatmap(runs, x.lower(), y.lower(), keys, of)
        else:
            axes = mlw.plot_mistakes(runs, x and x.lower(), keys, of)
        save_figure(axes, plot)
    print(text)
