"""How often each kind of 95% interval holds the truth: `python benchmarks/coverage.py [FOLDER]`.

A large real sweep stands for all targets and seeds, and its own figures are the truth. A study draws some
targets and some seeds from it, with replacement. The sweeps are kept in FOLDER, if one is given.
"""

import itertools
import sys
import warnings
from collections.abc import Callable
from typing import NamedTuple

import jax
import numpy as np
import pandas as pd

import mlw_jax as mlw
from mlw_jax._core.counts import CHECKPOINTS
from mlw_jax._core.intervals import WAITING_SKEW, interval
from mlw_jax.engines.horizon import Horizon
from mlw_jax.engines.runs import Job
from mlw_jax.engines.sampling import Importance, Plain
from mlw_jax.graphs.named import parse_graph
from mlw_jax.theory.true_error import sampled
from mlw_jax.walks.problem import Duration, Problem
from mlw_jax.walks.records import count_records

STUDIES, TARGETS, SEEDS = 2000, 20, 300
DESIGNS = [(1, 2), (1, 3), (1, 6), (1, 30), (2, 2), (20, 2), (6, 5), (3, 30), (6, 30), (20, 30)]
RANDOM = np.random.default_rng(0)


class Result(NamedTuple):
    """`width` is the median, over that of the interval which the true spread of the estimates would give."""

    coverage: float
    width: float


def judged(estimates, lows, highs, truth) -> list[Result]:
    """Among the intervals that are not blank, if a tenth are not."""
    printed = ~np.isnan(lows)
    if printed.mean() < 0.1:
        return []
    covers = (lows <= truth) & (truth <= highs)
    ideal = 2 * 1.96 * np.nanstd(estimates - truth)
    return [Result(covers[printed].mean(), np.median((highs - lows)[printed]) / ideal)]


def sweeps(folder: str | None) -> dict[str, pd.DataFrame]:
    def run(name, learners, environments, targets, **settings):
        out = folder and f"{folder}/{name}"
        return mlw.sweep(learners, environments, targets, SEEDS, out=out, **settings)

    def lists(n, r, depth):
        return [mlw.DecisionList.random(n=n, r=r, depth=depth, seed=seed) for seed in range(TARGETS)]

    sparse = [mlw.Bernoulli(n, 0.02) for n in (50, 100, 200)]
    noisy = [mlw.Bernoulli(n, 0.2, noise=0.02) for n in (16, 32, 64)]
    rates = [mlw.MultiLayeredWinnow(2, alpha) for alpha in (2, 4)]
    paper = mlw.DecisionList.from_layer_sizes([1, 2, 3, 4])
    layered = [mlw.MultiLayeredWinnow(4, alpha) for alpha in (2, 4)]
    narrow = [mlw.Bernoulli(n, 0.05) for n in (10, 14, 20)]
    return {
        "sparse": run(
            "sparse",
            [mlw.Rivest(1), mlw.Rivest(2)],
            sparse,
            lists(50, 2, 1),
            patience=2000,
            engine="block",
            curve=True,
        ),
        "noisy": run("noisy", rates, noisy, lists(16, 4, 2), trials=500, engine="block", curve=True),
        "paper": run("paper", layered, narrow, paper, patience=10**5, curve=True),
    }


def population(runs: pd.DataFrame, one_target: bool) -> pd.DataFrame:
    """With the `side` of each run, which numbers the sweep's two learners."""
    runs = runs[runs.target == runs.target.iloc[0]] if one_target else runs
    sides = runs.groupby(["depth", "alpha"], dropna=False).ngroup()
    return runs.assign(side=sides, target=pd.factorize(runs.target)[0]).drop(columns=["depth", "alpha"])


def studies(runs: pd.DataFrame, targets: int, seeds: int) -> pd.DataFrame:
    """Each has its own draw of targets and of seeds, which are numbered anew."""
    count = STUDIES if targets * seeds < 60 else STUDIES // 2
    study, target, seed = np.indices((count, targets, seeds)).reshape(3, -1)
    drawn_targets = RANDOM.integers(runs.target.nunique(), size=(count, targets))[study, target]
    drawn_seeds = RANDOM.integers(SEEDS, size=(count, seeds))[study, seed]
    draws = pd.DataFrame({"study": study, "target": target, "seed": seed})
    draws["cell"] = drawn_targets * SEEDS + drawn_seeds
    runs = runs.assign(cell=runs.target * SEEDS + runs.seed)
    outcomes = ["mistakes", "last_mistake", "trials", "censored", "mistake_rate"]
    runs = runs.filter(["cell", "side", "n", "engine", "patience", *outcomes])
    return draws.merge(runs, on="cell").drop(columns="cell").rename(columns={"side": "depth"})


def widest(runs: pd.DataFrame) -> pd.DataFrame:
    return runs[runs.n == runs.n.max()]


def one_setting(runs: pd.DataFrame) -> pd.DataFrame:
    return widest(runs[runs.side == 0])


def mean(runs, design, of="mistakes"):
    table = mlw.summarise(studies(runs, *design), "study", of)
    return judged(table["mean"], table.low, table.high, runs[of].mean())


def median(runs, design, horizon=None):
    runs = one_setting(runs)
    truth = runs.trials.median()
    if horizon:
        limit = runs.trials.quantile(horizon)
        runs = runs.assign(trials=np.minimum(runs.trials, limit), censored=runs.trials > limit)
    table = mlw.summarise(studies(runs, *design), "study", "trials")
    return judged(table.km_median, table.km_low, table.km_high, truth)


def contrast(runs, design, of="mistakes", paired=True):
    runs = widest(runs)
    baseline, ours = runs.groupby("side")[of].mean()
    drawn = studies(runs, *design)
    if not paired:
        others = studies(runs, *design).query("depth == 1")
        drawn = pd.concat([drawn.query("depth == 0"), others.assign(seed=others.seed + SEEDS)])
    table = mlw.contrast(drawn, {"depth": 0}, "study", of)
    return each(table, {"difference": ours - baseline, "ratio": ours / baseline})


def laws(runs, design):
    runs = runs[runs.side == 0]
    means = runs.groupby("n").mistakes.mean()
    slope, exponent = (np.polyfit(np.log(means.index), heights, 1)[0] for heights in (means, np.log(means)))
    return each(mlw.fit_growth(studies(runs, *design), "n", "study"), {"slope": slope, "exponent": exponent})


def each(table: pd.DataFrame, truths: dict[str, float]) -> list[Result]:
    found = []
    for name, truth in truths.items():
        found += judged(table[name], table[f"{name}_low"], table[f"{name}_high"], truth)
    return found


def best(runs, design):
    runs = widest(runs)
    if 2 in design:  # too few to split
        return []
    table = mlw.best(studies(runs, *design), "depth", "study")
    chosen = table.contenders.str[0].astype(int)
    return judged(table["mean"], table.low, table.high, chosen.map(runs.groupby("side").mistakes.mean()))


def curve(runs, design, trial):
    """A curve's band at a trial is the interval of the mistakes until then."""
    runs = one_setting(runs)
    place = np.searchsorted(CHECKPOINTS, trial)
    return mean(runs.assign(mistakes=[counts[place] for counts in runs.curve_mistakes]), design)


ALL, WAITS = ("sparse", "noisy", "paper"), ("sparse", "paper")
KINDS: dict[str, tuple[tuple[str, ...], Callable]] = {
    "Mean mistakes": (ALL, lambda runs, design: mean(one_setting(runs), design)),
    "Mean of pooled settings": (ALL, lambda runs, design: mean(runs[runs.side == 0], design)),
    "Mean mistake rate": (
        WAITS,
        lambda runs, design: mean(
            one_setting(runs).eval("mistake_rate = mistakes / trials"), design, "mistake_rate"
        ),
    ),
    "Mean trials": (WAITS, lambda runs, design: mean(one_setting(runs), design, "trials")),
    "Mean trial of the last mistake": (
        ALL,
        lambda runs, design: mean(one_setting(runs), design, "last_mistake"),
    ),
    "Median trials": (WAITS, median),
    "Median trials, 30% censored": (WAITS, lambda runs, design: median(runs, design, 0.7)),
    "Difference and ratio": (ALL, contrast),
    "The same, unpaired": (ALL, lambda runs, design: contrast(runs, design, paired=False)),
    "The same, of trials": (WAITS, lambda runs, design: contrast(runs, design, "trials")),
    "Slope and exponent": (ALL, laws),
    "Mean of the best": (ALL, best),
    "Curve at trial 10": (ALL, lambda runs, design: curve(runs, design, 10)),
    "Curve at trial 30": (ALL, lambda runs, design: curve(runs, design, 30)),
}


def resampled(values: np.ndarray, count: int, method: Callable) -> list[Result]:
    drawn = RANDOM.choice(values, (count, 5 * STUDIES))
    return judged(drawn.mean(axis=0), *method(drawn), values.mean())


def of_other_commands() -> dict[str, list[list[list[Result]]]]:
    """Shuffles and walks take the place of seeds."""
    counts = [seeds for targets, seeds in DESIGNS if targets == 1]
    xs = RANDOM.random((300, 20)) < 0.2
    learners = [mlw.Winnow(), mlw.Perceptron()]
    found = mlw.data.compare(xs, xs[:, 0] | xs[:, 1], learners, shuffles=500, progress=False)
    passes = [own.to_numpy() for _, own in found.runs.groupby("learner").mistakes]
    early = [curves[:, 20] for curves in found._curves.values()]

    graph = parse_graph("line:101")
    sets = mlw.walks.Nested(graph.distance_from(50))
    problem = Problem(graph, sets._on(graph), 50)
    durations = Duration(np.array([3, 1000]), 0.0), Duration(kill=0.01)
    walks = np.column_stack([count_records(problem, duration, 20_000) for duration in durations]).T
    methods = {
        "`compare`": (passes, interval),
        "`compare`, its curves": (early, lambda drawn: interval(drawn, WAITING_SKEW)),
        "`mlw records`": (walks, lambda drawn: interval(drawn, WAITING_SKEW)),
    }
    return {
        name: [[resampled(values, count, method) for values in populations] for count in counts]
        for name, (populations, method) in methods.items()
    }


def of_true_errors() -> dict[str, list[Result]]:
    """At n = 12 the truth can be enumerated, so the samplers are called directly."""
    n, p, learner = 12, 1 / 16, mlw.MultiLayeredWinnow()
    target = mlw.DecisionList.parse("x3:0 x1:1 x8:1 x5:0 x2:1")
    xs = RANDOM.random((200, n)) < 0.1
    state = jax.device_get(mlw.replay(learner, xs, target(xs))[0])
    cube = np.arange(2**n)[:, None] >> np.arange(n) & 1 == 1
    wrong = jax.vmap(learner.predict, (None, 0))(state, cube) != target(cube)
    truth = np.where(cube, p, 1 - p).prod(axis=1) @ np.asarray(wrong)
    job = Job.of(learner, mlw.Bernoulli(n, p), target, Horizon(), np.uint32(0), state=state)
    jobs = [job._replace(seed=np.uint32(seed)) for seed in range(STUDIES)]
    samplers = {"importance": Importance, "plain": Plain}
    return {name: judged(*sampled(one, jobs, 0.2, None, 512).T, truth) for name, one in samplers.items()}


def cell(results: list[list[Result]]) -> str:
    """The lowest coverage, and the greatest width."""
    found = [result for some in results for result in some]
    if not found:
        return ""
    return f"{100 * min(one.coverage for one in found):.1f} ({max(one.width for one in found):.1f})"


def main(folder: str | None = None) -> None:
    warnings.simplefilter("ignore", RuntimeWarning)
    runs = sweeps(folder)
    for name, of in itertools.product(ALL, ("mistakes", "last_mistake")):
        own = one_setting(population(runs[name], one_target=False))
        share = own.groupby("seed")[of].mean().var() / own[of].var()
        print(f"{name}, {of}: the seed explains {share:.0%}, and the skewness is {own[of].skew():.1f}")

    print("\n| Targets x seeds |", " | ".join(f"{targets} x {seeds}" for targets, seeds in DESIGNS), "|")
    for kind, (names, judge) in KINDS.items():
        cells = []
        for design in DESIGNS:
            populations = [population(runs[name], one_target=design[0] == 1) for name in names]
            cells.append(
                cell([judge(one, design) for one in populations if design[0] == 1 or one.target.any()])
            )
        print(f"| {kind} |", " | ".join(cells), "|", flush=True)
    for kind, results in of_other_commands().items():
        print(f"| {kind} |", " | ".join(map(cell, results)), "|", flush=True)
    for name, result in of_true_errors().items():
        print(f"True error, {name} sampling: {cell([result])}")


if __name__ == "__main__":
    main(*sys.argv[1:])
