"""Leap has the law of the direct engines: exactly from a frozen state, and statistically over whole runs."""

import functools
import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import reference
from scipy import stats

import mlw_jax as mlw
from mlw_jax import bits
from mlw_jax.engines.leap import candidates
from mlw_jax.engines.leap.chernoff import Coin
from mlw_jax.engines.leap.proposals import Proposals
from mlw_jax.engines.screen import Screen
from mlw_jax.pytrees import take

N = 9
CUBE = np.array(list(itertools.product([False, True], repeat=N)))
NODES = [(4, 0), (0, 1), (4, 1), (7, 0), (2, 1)]  # one attribute comes twice
TARGET = mlw.DecisionList(*zip(*NODES, strict=True))
LABELS = np.array([reference.label(NODES, x) for x in CUBE])
SETTINGS = {
    "Winnow": {"alpha": "2"},
    "Rivest": {"depth": 4},
    "BalancedWinnow": {"alpha": "2", "beta": "1/3"},
    "MultiLayeredWinnow": {"depth": 4, "alpha": "3/2"},
    "Hybrid": {"depth": 4, "alpha": "2"},
}


def frozen(kind, p, trials, refinements):
    """A state part of the way to the target, its mixture, and each instance's chance of being a mistake."""
    learner, figure = getattr(mlw, kind)(**SETTINGS[kind]), getattr(reference, kind)(N, **SETTINGS[kind])
    xs = np.random.default_rng(trials).random((trials, N)) < 0.25
    state = learner.init(N)
    for x in xs:
        y = reference.label(NODES, x)
        if any(reference.play(figure, [x], [y])):
            state, _ = learner.step(state, x, y)

    screen, coin = jax.jit(Screen.of)(learner, state), Coin.of(p)
    proposals = Proposals.blank(screen, TARGET)
    for _ in range(refinements):
        proposals = proposals.refine(screen, coin, TARGET)
    wrong = np.array([figure.predict(x) for x in CUBE]) != LABELS
    p = float(np.float32(p))
    return (proposals, screen, coin), wrong, np.where(CUBE, p, 1 - p).prod(axis=1)


@jax.jit
@functools.partial(jax.vmap, in_axes=(0, None, None, None))
def inspect(word, proposals, screen, coin):
    """What `candidates.draw` does with one random word, for every instance."""
    index, void = proposals.pick(word)
    components = candidates.Components.of(proposals, screen, jnp.full(len(CUBE), index))
    hope = components.log_hope(screen, jnp.asarray(CUBE), jnp.asarray(LABELS))
    keep = jax.vmap(lambda x: take(components, 0).log_keep(proposals, screen, coin, x))(CUBE)
    return index, void, *take(components, np.s_[:1]).law(proposals, screen, coin), hope, keep


def chance_of_each_instance(proposals, screen, coin):
    """That a trial yields it, summed over all 2^32 words and so over all components."""
    ends = np.unique(np.append(proposals.ticket_ends, 0)).astype(np.int64)
    edges = np.append(ends * ((2**32 - 1) // ends[-1]), 2**32)
    firsts, lasts = (np.resize(words, 128).astype(np.uint32) for words in (edges[:-1], edges[1:] - 1))
    index, void, usual, unusual, hope, keep = jax.device_get(inspect(firsts, proposals, screen, coin))
    index_at_last, void_at_last, *_ = inspect(lasts, proposals, screen, coin)
    assert np.array_equal(index, index_at_last)
    assert np.array_equal(void, void_at_last)

    drawn = np.where(usual == CUBE, 1 - unusual.astype(float), unusual).prod(axis=-1)
    kept = np.exp(np.minimum(np.minimum(hope, keep), 0).astype(float)) * ~void[:, None]
    return float(proposals.rate) * np.diff(edges) / 2**32 @ (drawn * kept)[: len(edges) - 1]


@pytest.mark.parametrize("kind", SETTINGS)
def test_each_mistaken_instance_has_exactly_its_chance(kind):
    checked = 0
    for p, trials, refinements in itertools.product([1e-4, 0.03, 0.5, 0.9], [15, 60, 200], [1, 4, 30]):
        mixture, wrong, chance = frozen(kind, p, trials, refinements)
        if wrong.any() and not mixture[0].direct:
            np.testing.assert_allclose(chance_of_each_instance(*mixture)[wrong], chance[wrong], rtol=3e-5)
            checked += 1
    assert checked >= 15


@pytest.mark.parametrize(
    ("kind", "p", "refinements"),
    [
        ("MultiLayeredWinnow", 0.3, 0),
        ("MultiLayeredWinnow", 0.1, 1),
        ("Hybrid", 0.5, 6),
        ("BalancedWinnow", 0.2, 6),
    ],
)
def test_drawn_mistakes_come_as_often_as_enumeration_says(kind, p, refinements):
    mixture, wrong, chance = frozen(kind, p, 60, refinements)
    assert mixture[0].direct == (refinements == 0)
    key = bits.key(0, bits.Purpose.LEAP)
    leaps = jax.device_get(
        jax.lax.map(
            lambda batch: candidates.draw(bits.fold(key, 0, batch), *mixture, TARGET), jnp.arange(100_000)
        )
    )
    expected = chance[wrong] * (leaps.trials.high.astype(np.int64) * 2**25 + leaps.trials.low).sum()
    seen = np.bincount(leaps.x[leaps.kept] @ 2 ** np.arange(N)[::-1], minlength=2**N)[wrong]
    often = expected > 10
    assert often.sum() >= 5
    assert abs(seen.sum() - expected.sum()) < 3.5 * np.sqrt(expected.sum())
    assert stats.chi2.sf(((seen - expected) ** 2 / expected)[often].sum(), often.sum()) > 1e-3


@pytest.mark.parametrize(
    ("learner", "n", "p", "target"),
    [
        (mlw.MultiLayeredWinnow(3, "3/2"), 30, 0.1, mlw.DecisionList.random(30, 5, 3)),
        (mlw.BalancedWinnow("5/4", "4/5"), 15, 0.8, mlw.DecisionList.parse("x9:1 x2:0 x4:0 x15:1")),
        (mlw.Rivest(7), 30, 0.04, mlw.DecisionList.random(30, 25, 6)),
    ],
    ids=["mlw", "balanced", "rivest"],
)
def test_whole_runs_off_the_table_have_the_law_of_block(learner, n, p, target):
    runs = mlw.sweep(learner, mlw.Bernoulli(n, p), target, 300, 8_000, 24_000, engine=["leap", "block"])
    for name in ("mistakes", "last_mistake"):
        block, leap = (values for _, values in runs.groupby("engine")[name])
        assert stats.mannwhitneyu(leap, block).pvalue > 1e-3
