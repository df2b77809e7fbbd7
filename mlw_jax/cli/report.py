"""`mlw report`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from mlw_jax.cli import imports
from mlw_jax.cli.console import check_figure, save_figure


def report(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A results folder.")],
    format: Annotated[
        Literal["text", "markdown", "latex", "csv"], typer.Option(case_sensitive=False)
    ] = "text",
    by: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMNS", help="Group by these.", show_default="every parameter that varies"),
    ] = None,
    where: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN=VALUES", help="Keep only these runs. May be given several times."),
    ] = None,
    of: Annotated[
        Literal["mistakes", "last_mistake", "trials"],
        typer.Option(case_sensitive=False, help="What to summarise."),
    ] = "mistakes",
    bound: Annotated[bool, typer.Option("--bound", help="Show the theorems' mistake bound too.")] = False,
    plot: Annotated[
        Path | None,
        typer.Option(metavar="FILE", dir_okay=False, help="Also draw a figure: .png, .pdf or .svg."),
    ] = None,
    x: Annotated[str | None, typer.Option(metavar="COLUMN", help="The figure's horizontal axis.")] = None,
    y: Annotated[str | None, typer.Option(metavar="COLUMN", help="A second axis, for a heat map.")] = None,
    curves: Annotated[bool, typer.Option("--curves", help="Draw learning curves.")] = False,
    modules: imports.Imports = None,
) -> None:
    """Summarise a results folder as a table, and as a figure.

    Example: mlw report results --format latex --by learner,n --plot mistakes.pdf --x n
    """
    if (x or y or curves) and not plot:
        raise ValueError("--x, --y and --curves describe a figure, so they need --plot FILE")
    if (y and not x) or (curves and (x or y or of != "mistakes")):
        raise ValueError("a heat map needs both --x and --y, and --curves takes none of --x, --y and --of")
    check_figure(plot)
    keys = None if by is None else ",".join(by).replace(",", " ").lower().split()

    import mlw_jax as mlw
    from mlw_jax.reports import summaries

    imports.load(modules)
    runs = summaries.where(summaries.as_runs(folder), where or [])
    text = mlw.report(runs, format, keys, of, bound)
    if plot:
        if curves:
            axes = mlw.plot_curves(runs, keys)
        elif x and y:
            axes = mlw.plot_heatmap(runs, x.lower(), y.lower(), keys, of)
        else:
            axes = mlw.plot_mistakes(runs, x and x.lower(), keys, of)
        save_figure(axes, plot)
    print(text)
