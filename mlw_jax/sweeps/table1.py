"""The grid of Table 1 of Nevo and El-Yaniv."""

from importlib import resources

from mlw_jax import checks
from mlw_jax.counts import MAX_TRIALS
from mlw_jax.sweeps.grid import Grid
from mlw_jax.sweeps.spec import read_sweep

PAPER_SEEDS, PAPER_PATIENCE, PAPER_MAX_TRIALS = 10, 10**7, 5 * 10**7


def grid(
    seeds: int = PAPER_SEEDS,
    patience: float = PAPER_PATIENCE,
    max_trials: float | None = None,
    engine: str = "auto",
    *,
    reconstructed: bool = False,
) -> Grid:
    """The table's sweep file, with changes. `max_trials` is by default 5e7 or five times the patience."""
    if max_trials is None:
        max_trials = min(
            max(PAPER_MAX_TRIALS, 5 * checks.whole("patience", patience, 1, MAX_TRIALS)), MAX_TRIALS
        )
    name = "table1_reconstructed.toml" if checks.flag("reconstructed", reconstructed) else "table1.toml"
    with resources.as_file(resources.files(__package__) / name) as path:
        arguments = read_sweep(path)
    arguments.update(seeds=seeds, patience=patience, max_trials=max_trials, engine=engine)
    return Grid(**arguments)
