"""The timings of what a user waits for in a new process, so compilation counts. Each result is plain data."""

import time
from typing import Any

import jax

import mlw_jax as mlw
from mlw_jax.bench.timings import TARGET, timed


def notebook() -> dict[str, Any]:
    """The seconds of a first sweep, and what is then compiled for other values and for `simulate`."""
    sweep, learner, environment = mlw.sweep, mlw.MultiLayeredWinnow(4, 2), mlw.Bernoulli(200, 0.05)
    other = mlw.DecisionList.from_layer_sizes([4, 3, 2, 1])
    seconds, _ = timed(sweep, learner, environment, TARGET, seeds=20)

    events: list[str] = []
    jax.monitoring.register_event_duration_secs_listener(lambda event, *_, **__: events.append(event))
    sweep([mlw.MultiLayeredWinnow(4, alpha) for alpha in (3, 1.5)], environment, TARGET, seeds=20)
    sweep(learner, mlw.Bernoulli(200, 0.3), other, seeds=20)
    mlw.simulate(learner, environment, TARGET)
    return {"seconds": seconds, "compiled": sum("backend_compile" in event for event in events)}


def long_sweep() -> dict[str, Any]:
    """The wall seconds of 4,500 runs, and their outcomes."""
    environments = [mlw.Bernoulli(200, p) for p in (0.01, 0.05, 0.5)]
    setting, sweep = (mlw.MultiLayeredWinnow(4, 2), environments, TARGET), mlw.sweep
    began = time.perf_counter()
    runs = sweep(*setting, seeds=1500)
    return {"seconds": time.perf_counter() - began, "rows": runs[["mistakes", "trials"]].to_numpy().tolist()}


def patient(alpha: str, patience: str) -> float:
    """The seconds of ten runs at a rate near 1."""
    setting = mlw.MultiLayeredWinnow(4, alpha), mlw.Bernoulli(150, 0.08), TARGET
    return timed(mlw.sweep, *setting, 10, int(patience), 5 * int(patience))[0]
