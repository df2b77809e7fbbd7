"""`mlw report`."""

import warnings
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
    against: Annotated[
        list[str] | None, option("COLUMN=VALUE", "Contrast with this baseline. May be repeated.")
    ] = None,
    fit: Annotated[str | None, option("COLUMN", "Fit a logarithm and a power along it.")] = None,
    best: Annotated[str | None, option("COLUMN", "Find its best value, and report on other seeds.")] = None,
    pivot: Annotated[str | None, option("COLUMN", "Set its values side by side, as in Table 1.")] = None,
    plot: Annotated[Path | None, figure("Also draw a figure")] = None,
    x: Annotated[str | None, option("COLUMN", "The figure's horizontal axis.")] = None,
    y: Annotated[str | None, option("COLUMN", "A second axis, for a heat map.")] = None,
    curves: Annotated[bool, flag("--curves", "Draw learning curves.")] = False,
    panels: Annotated[str | None, option("COLUMN", "Draw a panel for each of its values.")] = None,
    log_x: Annotated[bool | None, flag("--log-x/--linear-x", "By default, log for geometric values.")] = None,
    log_y: Annotated[bool | None, flag("--log-y/--linear-y", "By default, log for a wide range.")] = None,
    modules: Imports = None,
) -> None:
    """Summarise a results folder as a table, and as a figure.

    Example: mlw report results --format latex --by learner,n --plot mistakes.pdf --x n
    """
    has_scales = log_x is not None or log_y is not None
    if (x or y or curves or panels or has_scales) and not plot:
        raise ValueError(
            "--x, --y, --curves, --panels and the scales describe a figure, so they need --plot FILE"
        )
    if y and has_scales:
        raise ValueError("a heat map has a cell for each value, so its axes have no scale")
    if (y and not x) or (curves and (x or y)):
        raise ValueError("a heat map needs both --x and --y, and --curves takes neither")
    if reach is not None and plot and not curves:
        raise ValueError("--reach makes a table: the figure that goes with it is --curves --of error")
    x, y, fit, best, pivot, panels = (name and name.lower() for name in (x, y, fit, best, pivot, panels))
    baseline = None if against is None else dict(map(_condition, against))
    keys = None if by is None else listed(map(str.lower, by))

    import mlw_jax as mlw
    from mlw_jax.reports import summaries

    imports.load(modules)
    runs = summaries.where(mlw.read_results(folder), where or [])
    of = of if of in runs else of.lower()
    text = mlw.report(runs, format, keys, of, bound, reach, against=baseline, fit=fit, best=best, pivot=pivot)
    if plot:
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # the table gave them
            if curves:
                axes = mlw.plot_curves(runs, keys, of=of, panels=panels, log_x=log_x, log_y=log_y)
            elif x and y:
                axes = mlw.plot_heatmap(runs, x, y, keys, of, panels=panels)
            else:
                x = x or fit or best
                is_fitted = fit is not None and x == fit
                axes = mlw.plot_mistakes(
                    runs, x, keys, of, panels=panels, log_x=log_x, log_y=log_y, bound=bound, fit=is_fitted
                )
        save_figure(axes, plot)
    print(text)


def _condition(text: str) -> tuple[str, str]:
    column, equals, value = map(str.strip, text.partition("="))
    if not (column and equals and value):
        raise ValueError(f"--against names a column and its value, as in learner=mlw, not {text!r}")
    return column.lower(), value
