"""Several learners on the same shuffles of one table, each tuned on other shuffles."""

import dataclasses
import itertools
from collections import defaultdict
from collections.abc import Hashable, Iterable
from typing import TYPE_CHECKING, Any

import jax
import numpy as np
import pandas as pd

from mlw_jax import registry
from mlw_jax._core import checks
from mlw_jax._core.arrays import Integers
from mlw_jax._core.capabilities import offers
from mlw_jax._core.intervals import WAITING_SKEW, interval
from mlw_jax._core.parts import check_part, name_of
from mlw_jax._core.progress import Activity, shown
from mlw_jax._core.protocols import Learner
from mlw_jax._core.pytrees import by_shape, size_in_bytes, stack
from mlw_jax.data.classes import Classes
from mlw_jax.data.encoder import Encoder
from mlw_jax.data.model import shuffled
from mlw_jax.data.settings import describe, without_constant
from mlw_jax.data.tables import Features, Labels
from mlw_jax.engines import sparse
from mlw_jax.engines.runtime.batching import batches
from mlw_jax.engines.simulation import warn_if_undecided

if TYPE_CHECKING:  # matplotlib is slow to import
    from matplotlib.axes import Axes

MAX_SHUFFLES = 100_000

USUAL = ("winnow", "rivest", "balanced", "mlw", "hybrid", "perceptron", "logistic")
"""Those that are compared by default."""

_LANES = 20
_POINTS = 200  # of a curve
_BYTES_A_BATCH = 2**27


@dataclasses.dataclass(frozen=True, eq=False)
class Comparison:
    """What `compare` found.

    Attributes:
        table: A row for each learner, the lowest mean first: its `settings`, and its `mean` mistakes with
            the 95% interval from `low` to `high`. That is blank if a few shuffles all gave one count.
        runs: The `mistakes` of each `learner` and `shuffle`.
        majority: The mistakes of always guessing the commoner class.
    """

    table: pd.DataFrame
    runs: pd.DataFrame
    majority: int
    _trials: Integers
    _curves: dict[str, Integers]

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Mean mistakes so far against the rows seen, with intervals. Returns the axes."""
        from mlw_jax.reports.plots import lines

        drawn = []
        for name in self.table.learner:
            curves = self._curves[name]
            mean = curves.mean(axis=0)
            bounds = interval(curves, WAITING_SKEW)
            drawn.append(lines.Curve(name, self._trials, mean, *bounds, np.zeros(len(mean), bool)))
        ax = lines.draw(drawn, "rows seen", "mistakes so far", ax, dots=False)
        ax.set_xscale("linear")
        return ax

    def __repr__(self) -> str:
        return self.table.to_string(index=False, na_rep="", float_format="{:,.1f}".format)

    def _repr_html_(self) -> str:
        return self.table.to_html(index=False, na_rep="", float_format="{:,.1f}".format)


def compare(
    features: Features,
    labels: Labels,
    learners: Iterable[Learner | str] | Learner | str | None = None,
    *,
    positive: Hashable = None,
    encoder: Encoder | None = None,
    shuffles: int = 20,
    tuning: int = 5,
    progress: bool = True,
) -> Comparison:
    """Count each learner's mistakes in one pass over each of `shuffles` orders of the rows.

    Args:
        features: A DataFrame, or an array or sparse matrix of 0s and 1s.
        labels: One for each row.
        learners: Learners or names, by default seven names. A name stands for a grid of its usual settings.
        positive: The label that counts as 1, against all others. Two classes need none.
        encoder: A fitted `Encoder`. By default one is fitted to these features.
        shuffles: The orders that are reported. Shuffle s is the order of `learn(..., shuffle=s)`.
        tuning: Where several learners have one name, the best on so many other shuffles is reported.
        progress: Whether to show a bar in a terminal or a notebook.

    Returns:
        The means with their intervals, and each run.

    >>> import mlw_jax as mlw
    >>> xs = np.random.default_rng(0).random((500, 20)) < 0.2
    >>> found = compare(xs, xs[:, 0] | xs[:, 1], [mlw.Rivest(1), "perceptron"], shuffles=10)
    >>> found.table.learner.tolist(), len(found.runs)
    (['rivest', 'perceptron'], 20)
    """
    reported = range(checks.whole("shuffles", shuffles, 2, MAX_SHUFFLES))
    tuning = checks.whole("tuning", tuning, 1, MAX_SHUFFLES)
    held_out = range(checks.MAX_SEED, checks.MAX_SEED - tuning, -1)
    candidates = _candidates(learners)
    classes = Classes.of(labels, positive)
    xs = (encoder or Encoder.fit(features))(features)
    ys = classes.encode(labels, xs.shape[0]) == 1
    classes.warn_of_doubtful(labels)
    trials = np.unique(np.linspace(1, len(ys), _POINTS).round().astype(int))
    table = sparse.Table(xs, ys)

    curves, rows = {}, []
    with shown("Learners", len(candidates), wanted=progress) as show:
        for done, (name, settings) in enumerate(candidates.items()):
            show(done, Activity())
            best = settings[0]
            if len(settings) > 1:
                tried = _curves(list(itertools.product(settings, held_out)), table, xs.shape[1], trials)
                totals = tried[:, -1].reshape(len(settings), tuning).sum(axis=1)
                best = settings[totals.argmin()]
            curves[name] = _curves([(best, seed) for seed in reported], table, xs.shape[1], trials)
            mistakes = curves[name][:, -1]
            low, high = interval(mistakes)
            rows.append((name, describe(best), mistakes.mean(), np.maximum(low, 0.0), high))

    summary = pd.DataFrame(rows, columns=["learner", "settings", "mean", "low", "high"])
    summary = summary.sort_values("mean", kind="stable", ignore_index=True)
    runs = [(name, seed, curves[name][seed, -1]) for name in curves for seed in reported]
    frame = pd.DataFrame(runs, columns=["learner", "shuffle", "mistakes"])
    majority = int(min(ys.sum(), (~ys).sum()))
    return Comparison(summary, frame, majority, trials, curves)


def _candidates(learners: Any) -> dict[str, list[Learner]]:
    """The settings of each name, from what `compare` was given."""
    if learners is None:
        learners = USUAL
    elif isinstance(learners, str) or hasattr(learners, "step"):
        learners = [learners]
    found = defaultdict(list)
    for given in learners:
        for learner in _usual_settings(given) if isinstance(given, str) else [given]:
            check_part("learner", learner)
            found[name_of(learner)].append(without_constant(learner))
    if not found:
        raise ValueError("learners is an empty list")
    return found


def _usual_settings(name: str) -> list[Learner]:
    kind = registry.find("learner", name)
    grid = kind.tuning_grid if offers(kind, "tuning_grid") else [{}]
    return [registry.build(kind, **settings) for settings in grid]


def _curves(runs: list[tuple[Learner, int]], table: sparse.Table, n: int, trials: Integers) -> Integers:
    """The mistakes by each of `trials`, for each learner and shuffle. A shape has one size of batch."""
    rows = int(trials[-1])
    curves = np.zeros((len(runs), len(trials)), np.int64)
    undecided = np.zeros(len(runs), np.int64)
    for places in by_shape([learner for learner, _ in runs]):
        example, _ = runs[places[0]]
        state = jax.eval_shape(lambda learner: learner.init(n), example)
        bytes_a_lane = size_in_bytes(state) + 8 * rows
        for some in batches(places, _LANES, _BYTES_A_BATCH // bytes_a_lane):
            batch = [runs[place] for place in some]
            learners, states = stack([(learner, learner.init(n, seed)) for learner, seed in batch])
            orders = np.stack([shuffled(rows, seed) for _, seed in batch])
            states, played = sparse.play(learners, states, table, orders, learning=True, n=n)
            undecided[some] = getattr(states, "undecided", 0)
            curves[some] = played.mistakes.cumsum(axis=1, dtype=np.int32)[:, trials - 1]
    warn_if_undecided(int(undecided.sum()))
    return curves
