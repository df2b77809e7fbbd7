"""The proof of section 4.1 on a real run: the case of each update, and the potentials Phi and Psi."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd
from jax import Array

from mlw_jax._core import checks, display
from mlw_jax._core.arrays import Flags, Floats, Integers
from mlw_jax._core.capabilities import offers
from mlw_jax._core.freshness import jit_method
from mlw_jax._core.parts import check_width, name_of, parameters_of
from mlw_jax._core.protocols import State
from mlw_jax._core.pytrees import take
from mlw_jax.engines.horizon import Horizon
from mlw_jax.engines.pure import MAX_ROLLOUT, replay
from mlw_jax.engines.recording import Trace
from mlw_jax.engines.runs import Job
from mlw_jax.engines.simulation import Run
from mlw_jax.engines.trials import draw_several
from mlw_jax.environments.noise import is_noiseless
from mlw_jax.learners.hybrid import Hybrid
from mlw_jax.learners.multi_layered_winnow import MultiLayeredWinnow
from mlw_jax.targets import DecisionList, check_monotone
from mlw_jax.theory.attack import minimal_layers

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MAX_KEPT = 2 * 10**8
"""The most updates times depth times r."""

_CASES = {(True, None): 1, (True, True): 2, (False, True): 3, (True, False): 4, (None, True): 5}
"""By whether the demotion and the promotion were correct, where `None` means that there was none."""


@display.state
class Analysis(NamedTuple):
    """The proof of section 4.1 along one run, from `analyse`.

    A weight `w[i, j]` is relevant if attribute j belongs to layer i of the target, or to a higher layer with
    the same output. A promotion is correct if it raises a relevant weight, and a demotion is correct if it
    lowers none. Each update falls in one case:

        case   demotion    promotion
        1      correct     none, since the top layer fired
        2      correct     correct
        3      incorrect   correct
        4      correct     incorrect
        5      none        correct

    With a for alpha and layers i = 1..D, the proof's two potentials are

        phi = sum over relevant w[i, j] of r^(D - i) log_a(a n / w[i, j])
        psi = sum over all w[i, j] of (a^(i + 1) - a) / (a - 1)^2 * w[i, j] / n

    Attributes:
        updates: A table with a row for the start, at trial 0 and of case 0, and one for each mistake. Its
            columns are `trial`, `fired` and `dominant` (the layers i* and l_dom, from 1), `case`, `phi` and
            `psi` after the update, `phi_change`, which is an exact integer, and `psi_change`.
        exponents: Of shape `(len(updates), D, r + 1)`. `exponents[u, i]` holds layer i's exponents for the
            target's attributes, in its order, and then the largest of all others. An eliminated weight's is
            -inf.
        target: The target, in its normal form.
        threshold: The exponent of a weight that fires alone, `log_a n`.
    """

    updates: pd.DataFrame
    exponents: Floats
    target: DecisionList
    threshold: float

    def plot(self) -> "list[Axes]":
        """Plot the potentials and each layer's weights against the updates.

        Returns:
            A list of matplotlib axes.
        """
        from mlw_jax.reports.plots.potentials import draw

        layers = np.repeat(range(self.target.depth), [len(layer.attributes) for layer in self.target.layers])
        spare = self.exponents.shape[1] - self.target.depth
        return draw(self.updates, self.exponents, layers + spare, self.threshold)


def analyse(
    learner: MultiLayeredWinnow | Hybrid,
    instances: Any,
    target: DecisionList,
    seed: int = 0,
    trials: int = 10_000,
) -> Analysis:
    """Follow the proof of Multi-Layered Winnow's bound along a real run (section 4.1).

    Args:
        learner: A `MultiLayeredWinnow` without a floor, or a `Hybrid`, at least as deep as the target.
        instances: 0s and 1s of shape `(trials, n)`, a run of `simulate` with `trace=True`, or an environment.
            There must be no noise.
        target: The monotone list that labels them.
        seed: For an environment. The run is that of `rollout`, scan and block with this seed.
        trials: For an environment, how many to play.

    Returns:
        The case of each update, and the potentials and weights after it.

    >>> import mlw_jax as mlw
    >>> target = DecisionList.parse("x1:0 x2:1")
    >>> run = analyse(mlw.MultiLayeredWinnow(depth=2), [[0, 1, 0], [0, 1, 0], [1, 1, 0]], target)
    >>> run.updates[["trial", "case", "phi_change"]].values.tolist()
    [[0, 0, 0], [1, 5, -1], [2, 5, -1], [3, 3, -1]]
    """
    _check_learner(learner)
    target = check_monotone(target)
    if not 0 < target.depth <= learner.depth:
        raise ValueError(f"the proof needs a target of 1 to {learner.depth} layers, the learner's depth")
    trace = _trace_of(instances)
    if offers(instances, "respond"):
        raise ValueError(f"{name_of(instances)} is adaptive: give a run of simulate in it, with trace=True")
    if hasattr(instances, "step"):
        job = Job.checked(learner, instances, target, Horizon(), seed)
        if not is_noiseless(instances):
            raise ValueError("the proof needs labels and attributes that are known to be without noise")
        n = instances.n
        chunks = _chunks(job, checks.whole("trials", trials, 0, MAX_ROLLOUT))
    else:
        xs = checks.binary("instances", trace.xs if trace else instances, ("trials", "n"))
        n = xs.shape[1]
        check_width(target, n)
        chunks = iter([xs])

    state: State = learner.init(n)
    before = 0
    proof = _Proof(learner, target.normalise(), state)
    for xs in chunks:
        ys = np.asarray(target(xs))
        mistakes = np.asarray(replay(learner, xs, ys, state)[1])
        if trace and not (mistakes.all() and np.array_equal(ys, trace.ys)):
            raise ValueError(
                "the trace must be of this learner from its start, on this target, without noise"
            )
        for t in np.flatnonzero(mistakes).tolist():
            fired = int(_fired(learner, state, xs[t]))
            state, _ = learner.step(state, xs[t], ys[t])
            proof.add(int(trace.trials[t]) if trace else before + t + 1, xs[t], fired, state)
        before += len(xs)
    return proof.analysis()


def _check_learner(learner: object) -> None:
    if not all(hasattr(learner, name) for name in ("depth", "alpha", "first_to_fire")):
        raise TypeError(f"learner must be a MultiLayeredWinnow or a Hybrid, not {learner!r:.60}")
    if {"promote", "demote"} <= parameters_of(learner).keys():
        raise TypeError("the proof needs both halves of every update, so it does not cover a randomised MLW")
    if getattr(learner, "floor", None) is not None:
        raise ValueError(
            "the proof needs a learner without a floor, so that each demotion lowers the weights"
        )


def _trace_of(given: object) -> Trace | None:
    if not isinstance(given, Run):
        return given if isinstance(given, Trace) else None
    if given.trace is None:
        raise ValueError("the run has no trace: give trace=True to simulate")
    return given.trace


@jit_method
def _fired(learner: MultiLayeredWinnow | Hybrid, state: State, x: Array) -> Array:
    return learner.first_to_fire(state, x, len(x))[0]


def _chunks(job: Job, trials: int) -> Iterator[Flags]:
    position = job.environment.init(job.seed)
    length = min(max(2**22 // job.environment.n, 1), 4096)
    for first in range(0, trials, length):
        with job.present_code():
            positions, xs, _ = draw_several(job, position, length)
        position = take(positions, -1)
        yield np.asarray(xs)[: trials - first]


class _Update(NamedTuple):
    """A row of `Analysis.updates`."""

    trial: int
    fired: int
    dominant: int
    case: int
    phi: float
    psi: float
    phi_change: int
    psi_change: float


class _Proof:
    """Cases and potentials come from the weights themselves, so a learner that breaks a lemma shows it."""

    def __init__(self, learner: MultiLayeredWinnow | Hybrid, target: DecisionList, state: State) -> None:
        depth, n = state.exponents.shape
        a = float(learner.alpha)
        r = target.r
        if depth * math.log10(max(a, r)) > 280:
            raise ValueError(f"the potentials of depth {depth} are past the range of floats")
        self.target = target
        self.log_alpha = math.log1p(a - 1)
        row = np.arange(depth)
        self.layers = minimal_layers(target, n) + depth - target.depth  # a deeper learner has spare top rows
        below = row[:, None] - self.layers
        self.relevance = (below >= 0) & (below % 2 == 0)  # Definition 16
        self.phi_factors = np.array([r**power for power in reversed(range(depth))], object)
        self.psi_factors = (a ** (row + 2) - a) / (a - 1) ** 2 / n
        self.threshold = math.log(n) / self.log_alpha
        self.exponents, self.weights = self._read(state)
        phi = float(self.phi_factors @ self.relevance.sum(axis=1).astype(object)) * (1 + self.threshold)
        psi = self._psi(self.weights)
        self.updates = [
            _Update(trial=0, fired=0, dominant=0, case=0, phi=phi, psi=psi, phi_change=0, psi_change=0.0)
        ]
        self.kept = [self._kept(state)]

    def add(self, trial: int, x: Flags, fired: int, state: State) -> None:
        checks.whole("updates times depth times r", len(self.kept) * self.kept[0].size, 0, MAX_KEPT)
        exponents, weights = self._read(state)
        change = exponents - self.exponents
        row = np.arange(len(change))[:, None]
        demoted = (row == fired) & (change < 0)
        promoted = (row == fired - 1) & (change > 0)
        demotion = not (self.relevance & demoted).any() if demoted.any() else None  # Definition 18
        promotion = (self.relevance & promoted).any() if promoted.any() else None
        phi_change = -self.phi_factors @ (self.relevance * change).sum(axis=1).astype(object)
        update = _Update(
            trial=trial,
            fired=fired + 1,
            dominant=self.layers[x].min(initial=len(change)) + 1,
            case=_CASES.get((demotion, promotion), 0),
            phi=self.updates[-1].phi + phi_change,
            psi=self._psi(weights),
            phi_change=phi_change,
            psi_change=self._psi(weights - self.weights),
        )
        self.updates.append(update)
        self.exponents, self.weights = exponents, weights
        self.kept.append(self._kept(state))

    def analysis(self) -> Analysis:
        return Analysis(pd.DataFrame(self.updates), np.array(self.kept), self.target, self.threshold)

    def _psi(self, weights: Floats) -> float:
        return self.psi_factors @ weights.sum(axis=1)

    def _read(self, state: State) -> tuple[Integers, Floats]:
        return np.asarray(state.exponents), np.exp(_live(state) * self.log_alpha)

    def _kept(self, state: State) -> Floats:
        live = _live(state)
        others = live[:, self.layers == len(live)].max(axis=1, initial=-np.inf)
        return np.column_stack([live[:, self.target.attributes], others]).astype(np.float32)


def _live(state: State) -> Floats:
    return np.where(getattr(state, "eliminated", False), -np.inf, np.asarray(state.exponents, float))
