"""Whether this back end keeps the promises that exact results rest on."""

import itertools
from collections.abc import Iterator
from fractions import Fraction

import jax
import numpy as np
from scipy import stats

import mlw_jax as mlw
from mlw_jax._core.protocols import Learner
from mlw_jax._xla import platforms
from mlw_jax.learners.exact import thresholds
from mlw_jax.learners.ratio import promotion

_TARGET = mlw.DecisionList.parse("x3:0 x1:1 x8:1 x5:0 x2:1")
_ACCURACY = "our exp, log and reciprocal keep their error bounds"
_ON_A_CPU = 65, 3672  # the mistakes of one run, and the trial of the last


def checks() -> Iterator[tuple[str, bool]]:
    """Each promise and whether it is kept, as soon as that is known."""
    is_accurate = platforms.is_accurate(platforms.current())
    yield _ACCURACY, is_accurate
    if is_accurate:  # or the learners refuse to run
        with jax.default_device(platforms.devices()[0]):  # or lone runs would leave an accelerator
            yield "the filter's sums stay within their error bound", sums_keep_their_bound()
            yield "MLW and Balanced Winnow predict as fractions do", learners_follow_fractions()
            yield "scan and block give a CPU's run", runs_are_a_cpus()
            yield "leap has the law of block", leap_has_the_law_of_block()


def sums_keep_their_bound() -> bool:
    """On rows that sum to about n. Equal terms are the worst case, since all their errors have one sign."""
    rng = np.random.default_rng(0)
    excess_over_n = jax.jit(thresholds.excess_over_n)
    for n, alpha in itertools.product([20, 2000, 100_000], ["3", "11/10", "313/312"]):
        exponents = np.vstack([rng.integers(-40, 8, (8, n)), np.arange(1, 9)[:, None].repeat(n, axis=1)])
        terms = float(Fraction(alpha)) ** exponents.astype(float)
        active = terms.cumsum(axis=1) <= n
        excess, band, _ = excess_over_n(exponents.astype(np.int32), active, promotion(alpha), n)
        if (np.abs(np.asarray(excess) - ((terms * active).sum(axis=1) - n)) > np.asarray(band)).any():
            return False
    return True


def learners_follow_fractions() -> bool:
    """Random labels keep the sums next to their thresholds, where floats go wrong."""
    rng, n = np.random.default_rng(0), 6
    xs, ys = rng.random((1500, n)) < 0.5, rng.integers(0, 2, 1500)
    alpha, beta = Fraction(3, 2), Fraction(2, 3)
    layers, pair = np.full((2, n), Fraction(1)), np.full((2, n + 1), Fraction(1))
    expected = []
    for x, y in zip(xs, ys, strict=True):
        fired = [*(layers[:, x].sum(axis=1) >= n), True].index(True)
        layered = fired % 2 != y
        if layered:
            layers[fired : fired + 1, x] /= alpha
            layers[max(fired - 1, 0) : fired, x] *= alpha
        x = np.append(x, True)
        balanced = ((pair[1, x] - pair[0, x]).sum() >= 0) != y
        if balanced:
            pair[y, x] *= alpha
            pair[1 - y, x] *= beta
        expected.append((layered, balanced))
    learners: list[Learner] = [mlw.MultiLayeredWinnow(2, alpha), mlw.BalancedWinnow(alpha, beta)]
    return np.array_equal(np.transpose(expected), [mlw.replay(learner, xs, ys)[1] for learner in learners])


def runs_are_a_cpus() -> bool:
    setting = mlw.Hybrid(4), mlw.Bernoulli(12, 0.1), _TARGET, 7, 10_000
    runs = (mlw.simulate(*setting, engine=engine) for engine in ("scan", "block"))
    return all((run.mistakes, run.last_mistake) == _ON_A_CPU for run in runs)


def leap_has_the_law_of_block() -> bool:
    setting = mlw.MultiLayeredWinnow(4, "3/2"), mlw.Bernoulli(30, 0.1), _TARGET, 500, 8_000, 24_000
    runs = mlw.sweep(*setting, engine=["leap", "block"], progress=False).groupby("engine")
    samples = ([values for _, values in runs[name]] for name in ("mistakes", "last_mistake"))
    return all(stats.mannwhitneyu(*pair).pvalue > 1e-3 for pair in samples)
