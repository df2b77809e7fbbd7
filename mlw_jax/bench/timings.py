"""The timings that need JAX. Each result is plain data.

Compilation is left out, except in `notebook`, `long_sweep` and `patient`, which time a new process's answer.
"""

import functools
import itertools
import time
from collections.abc import Callable, Iterable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd

import mlw_jax as mlw
from mlw_jax._core.protocols import Environment, Learner, Target
from mlw_jax._core.pytrees import stack, take
from mlw_jax._xla import compiling, platforms
from mlw_jax.bench import plain_scan
from mlw_jax.bench.measuring import timed
from mlw_jax.engines.block import block_length
from mlw_jax.engines.choice import ENGINES
from mlw_jax.engines.horizon import Horizon
from mlw_jax.engines.pace import ALONE
from mlw_jax.engines.runs import Job
from mlw_jax.engines.runtime.batching import Batching
from mlw_jax.engines.runtime.driver import play
from mlw_jax.engines.runtime.tasks import Task
from mlw_jax.engines.trials import draw_block
from mlw_jax.reports import table1
from mlw_jax.sweeps.grid import Grid
from mlw_jax.sweeps.plan import Plan

_MLW = mlw.MultiLayeredWinnow()
_TARGET = mlw.DecisionList.from_layer_sizes([1, 2, 3, 4])
_WINNOW = mlw.Winnow("11/10")
_THRESHOLD = mlw.Threshold.at_least(10, 20)
_WIDTHS = (20, 200, 2000)
_DENSITIES = (0.01, 0.05, 0.5)


def device() -> dict[str, str]:
    return {"kind": jax.local_devices()[0].device_kind, "backend": jax.default_backend()}


def notebook() -> dict[str, float]:
    """The seconds of a first sweep, and what is then compiled for other values and for `simulate`."""
    learner, environment = mlw.MultiLayeredWinnow(4, 2), mlw.Bernoulli(200, 0.05)
    other = mlw.DecisionList.from_layer_sizes([4, 3, 2, 1])
    seconds, _ = timed(mlw.sweep, learner, environment, _TARGET, seeds=20)

    events: list[str] = []
    jax.monitoring.register_event_duration_secs_listener(lambda event, *_, **__: events.append(event))
    mlw.sweep([mlw.MultiLayeredWinnow(4, alpha) for alpha in (3, 1.5)], environment, _TARGET, seeds=20)
    mlw.sweep(learner, mlw.Bernoulli(200, 0.3), other, seeds=20)
    mlw.simulate(learner, environment, _TARGET)
    return {"seconds": seconds, "compiled": sum("backend_compile" in event for event in events)}


def long_sweep() -> dict[str, object]:
    """The wall seconds of 4,500 runs, and their outcomes."""
    environments = [mlw.Bernoulli(200, p) for p in (0.01, 0.05, 0.5)]
    setting = mlw.MultiLayeredWinnow(4, 2), environments, _TARGET
    sweep = mlw.sweep  # which imports it, before the clock starts
    began = time.perf_counter()
    runs = sweep(*setting, seeds=1500)
    return {"seconds": time.perf_counter() - began, "rows": runs[["mistakes", "trials"]].to_numpy().tolist()}


def patient(alpha: str, patience: str) -> float:
    """The seconds of ten runs at a rate near 1."""
    setting = mlw.MultiLayeredWinnow(4, alpha), mlw.Bernoulli(150, 0.08), _TARGET
    return timed(mlw.sweep, *setting, 10, int(patience), 5 * int(patience))[0]


def further_seeds() -> float:
    """The seconds for each of seeds 10 to 39 of Table 1."""
    arguments: Any = table1.grid().arguments
    mlw.sweep(**arguments | {"seeds": 1})
    return timed(lambda: mlw.sweep(**arguments | {"seeds": range(10, 40)}))[0] / 30


def lanes() -> dict[str, list[float]]:
    """For each width, the seconds that MLW's cells take under leap with 32 seeds, in one lane and in 16."""

    def seconds(n: int, lanes: int, patience: int) -> float:
        settings = itertools.product(range(32), _DENSITIES)
        horizon = Horizon(patience, 5 * patience)
        jobs = stack([Job.checked(_MLW, mlw.Bernoulli(n, p), _TARGET, horizon, seed) for seed, p in settings])
        tickets = [np.arange(np.size(jobs.seed))]
        task = Task(ENGINES["leap"], functools.partial(take, jobs), tickets, Batching(lanes=lanes, queue=128))
        return timed(lambda: list(play(task)))[0]

    def once_compiled(n: int, lanes: int) -> float:
        seconds(n, lanes, patience=1)
        return seconds(n, lanes, patience=10**7)

    return {str(n): [once_compiled(n, 1), once_compiled(n, 16)] for n in _WIDTHS[1:]}


def programs() -> list[int]:
    """The programs that a dry run counts for MLW at 40 widths, and for 20 lengths of its target."""

    def count(widths: Iterable[int], lengths: Iterable[int]) -> int:
        targets = [mlw.DecisionList.from_layer_sizes([1, 1, 1, r - 3]) for r in lengths]
        environments = [mlw.Bernoulli(n, 0.05) for n in widths]
        plan = Plan(Grid(_MLW, environments, targets, 1, 10**7, 5 * 10**7, "auto"))
        return len({one.batching(1, 1e10).signature(ENGINES["leap"], one.example) for one in plan.groups})

    return [
        count(np.geomspace(10, 100_000, 40).round().astype(int).tolist(), [10]),
        count([200], range(5, 101, 5)),
    ]


def block() -> dict[str, object]:
    """One whole run of each of MLW's nine cells, and the same number of instances drawn and not scored."""
    cells = []
    seconds = drawing = 0.0
    for n in _WIDTHS:
        mlw.simulate(_MLW, mlw.Bernoulli(n, 0.5), _TARGET, patience=1, engine="block")
        rate = _drawing_per_trial(n)
        for p in _DENSITIES:
            cost, run = timed(mlw.simulate, _MLW, mlw.Bernoulli(n, p), _TARGET, engine="block")
            cells.append(["mlw", n, p, run.trials])
            seconds += cost
            drawing += rate * run.trials
    return {"cells": cells, "seconds": seconds, "drawing": drawing}


def wide() -> list[float]:
    """Two runs at each of Table 1's densities, for n = 10,000 and 100,000."""

    def seconds(n: int) -> float:
        settings = itertools.product(_DENSITIES, range(2))
        return sum(timed(mlw.simulate, _MLW, mlw.Bernoulli(n, p), _TARGET, seed)[0] for p, seed in settings)

    # Only the runs themselves compile all that they need, so each is played twice.
    return [min(seconds(n), seconds(n)) for n in (10_000, 100_000)]


def long() -> dict[str, float]:
    """How many times as fast `auto` is on a list of 100 nodes. Block is timed on a million trials."""
    target = mlw.DecisionList.from_layer_sizes([10, 20, 30, 40])
    ratios = {}
    for p in (0.01, 0.5):
        environment = mlw.Bernoulli(2000, p)
        mlw.simulate(_MLW, environment, target, patience=1, engine="leap")
        seconds, run = timed(mlw.simulate, _MLW, environment, target)
        ratios[str(p)] = _block_per_trial(environment, target, 10**6) * run.trials / seconds
    return ratios


def insight() -> dict[str, float]:
    """Table 1's runs, the errors of their last states, and its first seed with and without a trace."""
    arguments: Any = table1.grid().arguments
    cells = list(itertools.product(arguments["learners"], arguments["environments"], arguments["targets"]))

    def first_seed(trace: bool) -> float:
        return sum(timed(mlw.simulate, *cell, trace=trace)[0] for cell in cells)

    def sweep(asked: dict[str, bool]) -> tuple[float, pd.DataFrame]:
        mlw.sweep(**arguments | asked)
        return timed(lambda: mlw.sweep(**arguments | asked))

    rounds = [(first_seed(trace=False), first_seed(trace=True)) for _ in range(4)]
    plain, traced = np.min(rounds, axis=0).tolist()
    runs, _ = sweep({})
    both, found = sweep({"error": True})
    loose = int((found.error_high > 1.1 * found.error).sum())
    return {"runs": runs, "errors": both - runs, "loose": loose, "plain": plain, "traced": traced}


def problems() -> dict[str, float]:
    """How many times as fast `auto` is as block beyond the paper's setting, on a whole run of each."""
    sparse = mlw.Bernoulli(2000, 0.05)
    shifting = mlw.Shifting.random(n=2000, r=10, depth=4, stages=5, every=2 * 10**6)
    return {
        "zipf": _gain("auto", _MLW, mlw.Zipf(2000), _TARGET),
        "noise": _gain("auto", _MLW, mlw.Bernoulli(2000, 0.05, 1e-6), _TARGET, trials=10**7),
        "shifts": _gain("auto", _MLW, sparse, shifting),
        "fixed shifts": _gain("auto", _MLW, sparse, shifting, trials=10**7),
        "threshold": _gain("auto", _WINNOW, mlw.Bernoulli(200, 0.5), _THRESHOLD),
    }


def frequent() -> dict[str, float]:
    """The same for leap, where mistakes never become rare."""
    gain = functools.partial(_gain, "leap", trials=10**6)
    return {
        "noise 0.001, n = 20": gain(_MLW, mlw.Bernoulli(20, 0.05, 1e-3), _TARGET),
        "a parity, n = 2000": gain(_MLW, mlw.Bernoulli(2000, 0.05), mlw.Junta.parity(3)),
        "10 of 20, noise 0.001": gain(_WINNOW, mlw.Bernoulli(200, 0.5, 1e-3), _THRESHOLD),
    }


def _gain(
    engine: str, learner: Learner, environment: Environment, target: Target, trials: int | None = None
) -> float:
    """In trials a second, since the runs of two engines differ in length. The first pass compiles."""

    def speed(engine: str, seeds: int, trials: int | None) -> float:
        setting = learner, environment, target
        runs = [timed(mlw.simulate, *setting, seed, engine=engine, trials=trials) for seed in range(seeds)]
        return sum(run.trials for _, run in runs) / sum(seconds for seconds, _ in runs)

    speed(engine, 5, trials)
    speed("block", 1, 10**6)
    return speed(engine, 5, trials) / speed("block", 1, trials)


def rollout() -> dict[str, list[list[float]]]:
    """For each learner and width, on 64 seeds: the seconds of the plain vmap(scan), of `rollout`, and of
    `rollout` with every rate traced."""
    seeds, keys = jnp.arange(64), jax.random.split(jax.random.key(0), 64)

    def each(learner: Learner, n: int) -> list[float]:
        trials = 500_000 // (n + 80)
        theirs = jax.vmap(functools.partial(plain_scan.run, learner.name, n, trials))
        fixed = jax.vmap(functools.partial(_mistakes, n, trials, learner))
        traced = jax.vmap(lambda pair: _mistakes(n, trials, *pair))
        learners = stack([learner] * len(seeds))
        return [_compiled(theirs, keys), _compiled(fixed, seeds), _compiled(traced, (learners, seeds))]

    arguments: Any = table1.grid().arguments
    return {learner.name: [each(learner, n) for n in _WIDTHS] for learner in arguments["learners"]}


def _mistakes(n: int, trials: int, learner: Learner, seed: jax.Array) -> jax.Array:
    return mlw.rollout(learner, mlw.Bernoulli(n, 0.05), _TARGET, seed, trials)[1].sum()


def _block_per_trial(environment: Environment, target: Target, trials: int) -> float:
    """The difference of two lengths of one run leaves out its start and its early mistakes."""

    def seconds(length: int) -> float:
        return timed(mlw.simulate, _MLW, environment, target, 0, length, length, "block")[0]

    seconds(1)
    short = seconds(trials)
    return (seconds(2 * trials) - short) / trials


def _drawing_per_trial(n: int, blocks: int = 10_000) -> float:
    def draw(job: Job) -> object:
        def one(turn: int, _: object) -> object:
            return draw_block(job, job.environment.init(job.seed).later(turn), block_length(n, ALONE))[1]

        return jax.lax.fori_loop(0, blocks, one, one(0, None))

    job = Job.checked(_MLW, mlw.Bernoulli(n, 0.05), _TARGET, Horizon(), 0)
    return _compiled(draw, job, compiling.options(platforms.current())) / (blocks * block_length(n, ALONE))


def _compiled(
    function: Callable[..., object], argument: object, options: dict[str, Any] | None = None
) -> float:
    program = jax.jit(function).lower(argument).compile(options)
    return min(timed(lambda: jax.block_until_ready(program(argument)))[0] for _ in range(2))
