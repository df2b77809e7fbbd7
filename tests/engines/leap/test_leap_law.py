"""Leap has the law of the direct engines: exactly from a frozen state, and statistically over whole runs."""

import functools
import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import stats

import mlw_jax as mlw
from mlw_jax._core import bits
from mlw_jax._core.capabilities import Capabilities
from mlw_jax._core.pytrees import stack
from mlw_jax.engines.horizon import Horizon
from mlw_jax.engines.leap import candidates, chernoff, partitions
from mlw_jax.engines.leap.chances import Coin, sum_in_any_order
from mlw_jax.engines.leap.lane import Leaping
from mlw_jax.engines.leap.mixture import Roots, Shares
from mlw_jax.engines.leap.parts import Parts
from mlw_jax.engines.pace import LOCKSTEP
from mlw_jax.engines.runs import Job
from mlw_jax.engines.runtime.batching import Batching
from mlw_jax.engines.runtime.driver import play
from mlw_jax.engines.runtime.tasks import Task
from mlw_jax.engines.screen import Screen
from tests import reference

N = 9
CUBE = np.array(list(itertools.product([False, True], repeat=N)))
PLACES = 2 ** np.arange(N)[::-1]
NODES = [(4, 0), (0, 1), (4, 1), (7, 0), (2, 1)]  # one attribute comes twice
TARGET = mlw.DecisionList(*zip(*NODES, strict=True))
LABELS = np.array([reference.label(NODES, x) for x in CUBE])
SETTINGS = {
    "Winnow": {"alpha": "2"},
    "Rivest": {"depth": 4},
    "BalancedWinnow": {"alpha": "2", "beta": "1/3"},
    "MultiLayeredWinnow": {"depth": 4, "alpha": "3/2"},
    "Hybrid": {"depth": 4, "alpha": "2"},
    "MultiLayeredWinnow-deep": {"depth": 7, "alpha": "5/4"},  # more rows than a joint tilt has conditions
}


@functools.cache
def trained(kind, trials, labels=tuple(LABELS)):
    """The screen of a state part of the way to a target, and what that state says to each instance."""
    name, settings = kind.partition("-")[0], SETTINGS[kind]
    learner, figure = getattr(mlw, name)(**settings), getattr(reference, name)(N, **settings)
    state = learner.init(N)
    for x in np.random.default_rng(trials).random((trials, N)) < 0.25:
        y = labels[x @ PLACES]
        if any(reference.play(figure, [x], [y])):
            state, _ = learner.step(state, x, y)
    return Screen.of(learner, Capabilities.of(learner), state), np.array([figure.predict(x) for x in CUBE])


@jax.jit
def weighed(screen, cells, parts, current):
    roots = Roots.of(screen, cells)
    shares = Shares.of(parts.masses(roots, current))
    return candidates.Proposal(screen, cells, roots, parts, shares, shares.rate > 0.5, jnp.float32(0))


@functools.partial(jax.jit, static_argnums=(2, 3))
def cells_of(target, p, n, rows, stage=None):
    return partitions.cells_of(target, stage, Coin.of(p), n, rows)


def frozen(kind, p, trials, refinements, parts=None, target=TARGET, labels=LABELS):
    """A state's mixture, which may inherit the `parts` of another, its mistakes, and all chances."""
    screen, said = trained(kind, trials, tuple(labels))
    cells = cells_of(target, p, N, screen.rows)
    screen = cells.screen(screen)
    proposal = weighed(screen, cells, parts or Parts.none(screen, cells), False)
    for done in range(refinements):
        parts = proposal.parts.refined(done > 0, proposal.roots, screen, cells)
        proposal = weighed(screen, cells, parts, True)
    p = np.float32(p).astype(float)
    return proposal, said != labels, np.where(CUBE, p, 1 - p).prod(axis=1)


@jax.jit
@functools.partial(jax.vmap, in_axes=(0, None, None))
def inspect(word, proposal, labels):
    """What `candidates.draw` does with one random word, for every instance."""
    picked = proposal.shares.pick(word[None])
    component, margins = proposal.components(picked), proposal.screen.margins(jnp.asarray(CUBE))
    index, components = jax.tree.map(lambda leaf: leaf.repeat(len(CUBE), axis=0), (picked, component))
    bound = proposal.log_keep_bound(index, components, margins, labels)
    return picked[0], *proposal.law(component), bound, proposal.log_keep(index, components, CUBE)


pick = jax.jit(Shares.pick)


def chance_of_each_instance(proposal, labels=LABELS):
    """That a trial yields it, summed over all 2^32 words and so over all components."""
    ends = np.unique(np.append(proposal.shares.ends, 0)).astype(np.int64)
    edges = np.append(ends * ((2**32 - 1) // ends[-1]), 2**32)
    assert len(edges) <= 128
    firsts, lasts = (np.resize(words, 128).astype(np.uint32) for words in (edges[:-1], edges[1:] - 1))
    index, usual, odds, bound, keep = jax.device_get(inspect(firsts, proposal, labels))
    assert np.array_equal(index, pick(proposal.shares, lasts))

    drawn = (np.where(usual == CUBE, 1, odds) / (1 + odds.astype(float))).prod(axis=-1)
    kept = np.exp(np.minimum(np.fmin(bound, keep), 0).astype(float))
    return float(proposal.shares.rate) * np.diff(edges) / 2**32 @ (drawn * kept)[: len(edges) - 1]


@pytest.mark.slow
@pytest.mark.parametrize("kind", SETTINGS)
def test_each_mistaken_instance_has_exactly_its_chance(kind):
    """With roots alone, with parts, and with parts that an earlier state has left."""
    checked = split = 0
    for p, refinements in itertools.product([1e-4, 0.03, 0.5, 0.9], [0, 1, 4, 9]):
        parts = None
        for trials in [15, 60, 200]:
            proposal, wrong, chance = frozen(kind, p, trials, refinements, parts)
            parts = proposal.parts
            if wrong.any() and not proposal.direct:
                np.testing.assert_allclose(chance_of_each_instance(proposal)[wrong], chance[wrong], rtol=3e-5)
                checked, split = checked + 1, split + bool(parts.inherited and parts.bits.any())
    assert checked >= 15
    assert split >= 3


SKEWS = [
    0.6 / np.arange(1, N + 1) ** 2,
    np.array([0.02, 0.9, 0, 1e-4, 0.3, 1, 0.5, 0.05, 0.999]),
    np.full(N, 0.1),
]
X = CUBE.T
OTHERS = {
    "list": ("BalancedWinnow", TARGET, LABELS),
    "threshold": (
        "MultiLayeredWinnow",
        mlw.Threshold([3, 2, 2, 1, -1, 1], 3, [4, 0, 7, 1, 2, 0]),
        3 * X[4] + 3 * X[0] + 2 * X[7] + X[1] - X[2] >= 3,
    ),
    "k-list": (
        "Winnow",
        mlw.KDecisionList.parse("x1 and not x5: 1, x8 and x1: 0, x3 and x8: 1"),
        np.where(X[0] & ~X[4], True, ~(X[7] & X[0]) & X[2] & X[7]),
    ),
    "junta": ("Winnow", mlw.Junta([7, 0, 1, 2, 3, 4], [0] * 3 + [1] * 61), X[1:5].any(axis=0) | X[7] & X[0]),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", OTHERS)
def test_so_it_has_for_other_targets_and_a_chance_for_each_attribute(name):
    (kind, target, labels), checked = OTHERS[name], 0
    for p, refinements in itertools.product(SKEWS, [0, 2, 6, 9]):
        parts = None
        for trials in [15, 60, 200]:
            proposal, wrong, chance = frozen(kind, p, trials, refinements, parts, target, 1 * labels)
            parts = proposal.parts
            if chance[wrong].any() and not proposal.direct:
                found = chance_of_each_instance(proposal, 1 * labels)
                np.testing.assert_allclose(found[wrong], chance[wrong], rtol=3e-5, atol=1e-30)
                checked += 1
    assert checked >= 12


@pytest.mark.parametrize("texts", [("x2:1", "x5:0 x1:1 x3:1", "x4:1"), ("x2:1", "x1 xor x5 xor x3")])
def test_the_cells_of_each_stage_have_its_labels_and_their_chances(texts):
    target, p = mlw.Shifting(texts, every=5), SKEWS[0]
    for stage, one in enumerate(target.targets):
        cells = jax.device_get(cells_of(target, p, N, 1, stage))
        fixed, on = cells.fixes(np.arange(len(cells.outcomes))[:, None], cells.place[None])
        inside = ((CUBE[:, None] == np.asarray(on)) | ~np.asarray(fixed)).all(axis=2) & (
            cells.log_chance > -np.inf
        )
        assert (inside.sum(axis=1) == 1).all()
        assert np.array_equal(cells.outcomes[inside.argmax(axis=1), 0], one(CUBE))  # outcome 0 says 1
        chances = np.where(CUBE, p, 1 - p).prod(axis=1) @ inside
        assert (chances <= np.exp(cells.log_chance)).all()
        np.testing.assert_allclose(np.exp(cells.log_chance), chances, rtol=2e-3)


@pytest.mark.slow
def test_a_table_without_a_free_bit_starts_anew_and_keeps_the_law():
    proposal, _, _ = frozen("MultiLayeredWinnow", 0.03, 15, 4)
    assert proposal.parts.components.root[0] >= 0
    crowded = proposal.parts._replace(owners=jnp.where(proposal.parts.owners < 0, N, proposal.parts.owners))
    sizes = []
    for refinements in range(1, 7):
        proposal, wrong, chance = frozen("MultiLayeredWinnow", 0.03, 60, refinements, crowded)
        np.testing.assert_allclose(chance_of_each_instance(proposal)[wrong], chance[wrong], rtol=3e-5)
        sizes.append(int((proposal.parts.components.root >= 0).sum()))
    assert 0 in sizes[:-1]
    assert sizes[-1] > 0


@pytest.mark.slow
@pytest.mark.parametrize(("nonnegative", "skewed"), [(False, False), (True, False), (False, True)])
def test_the_bounds_of_a_long_list_on_wide_rows_lie_just_above_chernoffs(nonnegative, skewed):
    rng, n = np.random.default_rng(1), 3000
    p = np.float32(rng.random(n) ** 4 / 2).astype(float) if skewed else 0.125
    weights = np.round(np.exp(rng.normal(10, 1, (2, n)))).astype(np.int32)
    weights *= [[1], [-1]] if nonnegative else rng.choice([-1, 1], (2, n))
    least = ((p * weights).sum(axis=1) + 2 * np.linalg.norm(weights, axis=1)).astype(np.int32)
    nodes = rng.choice(n, 27, replace=False)
    cells = cells_of(mlw.DecisionList(nodes, np.arange(27) % 2), p, n, 1)
    found = jax.jit(chernoff.bounds)(Screen(weights, least, nonnegative), cells)
    for cell, k in np.ndindex(28, 2):
        tilt, free = float(found.tilt[cell, k]), np.delete(weights[k], nodes[: cell + 1])
        given = weights[k, nodes[cell : cell + 1]].sum() - least[k]
        exact = (
            tilt * given
            + np.log1p(np.delete(np.broadcast_to(p, n), nodes[: cell + 1]) * np.expm1(tilt * free)).sum()
        )
        assert exact <= float(found.log[cell, k]) < min(exact * 2 / 3 if skewed else exact + 2.5, -8)


@pytest.mark.parametrize("n", [9, 2048, 1_000_000])
def test_a_sum_in_any_order_is_accurate_at_any_width(n):
    terms = np.full(n, 1.2345e-7, np.float32)  # equal terms all round one way
    terms[:2] = 200.3, -201.7
    assert float(jax.jit(sum_in_any_order)(terms)) == pytest.approx(terms.sum(dtype=float), abs=2e-5)


@pytest.mark.slow
@pytest.mark.parametrize(("alpha", "p"), [("11/10", 0.05), ("4/3", 0.05), ("11/10", 0.999), ("11/10", 1)])
def test_the_turns_follow_the_mistakes_at_a_rate_near_1(alpha, p):
    """Where p is near 1 too, the likeliest instance ties with the threshold in every row."""
    setting = mlw.MultiLayeredWinnow(4, alpha), mlw.Bernoulli(200, p)
    target = mlw.DecisionList.from_layer_sizes([1, 2, 3, 4] if p < 0.5 else [2, 3, 2, 3])
    job = Job.checked(*setting, target, Horizon(10**12), 0)
    chunks = play(Task(Leaping, lambda _: stack([job]), [np.arange(1)], Batching(keep_state=True)), turns=160)
    *earlier, (ended, tally) = itertools.islice(chunks, 100)
    assert len(ended) == 1
    assert 160 * len(earlier) < 6 * tally.mistakes.value()[0] + 1500


@jax.jit
def many_leaps(proposal):
    def leap(batch):
        keys = bits.fold(bits.key(0, bits.Purpose.LEAP), batch, jnp.arange(16))
        return candidates.draw(keys, 16 - batch % 3, proposal, TARGET, LOCKSTEP)

    return jax.lax.map(leap, jnp.arange(100_000), batch_size=1000)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "p", "refinements", "noise"),
    [
        ("MultiLayeredWinnow", 0.3, None, 0.2),
        ("MultiLayeredWinnow", 0.1, 0, 0),
        ("Hybrid", 0.5, 6, 0),
        ("Hybrid", 0.3, 6, 0.05),
        ("BalancedWinnow", 0.2, 6, 0),
        ("BalancedWinnow", 0.2, 6, 0.6),
    ],
)
def test_drawn_mistakes_come_as_often_as_enumeration_says(kind, p, refinements, noise):
    proposal, wrong, chance = frozen(kind, p, 60, refinements or 0)
    assert refinements is None or not proposal.direct
    proposal = proposal._replace(direct=jnp.bool_(refinements is None), noise=jnp.float32(noise))
    leaps = jax.device_get(many_leaps(proposal))
    expected = chance * np.where(wrong, 1 - noise, noise) * leaps.trials.value().sum()
    places, ys = leaps.suspect.x[leaps.suspect.present] @ PLACES, leaps.suspect.y[leaps.suspect.present]
    seen = np.bincount(places[ys != (LABELS ^ wrong)[places]], minlength=2**N)
    often = expected > 10
    assert often.sum() >= 5
    assert abs(seen.sum() - expected.sum()) < 3.5 * np.sqrt(expected.sum())
    assert stats.chi2.sf(((seen - expected)[often] ** 2 / expected[often]).sum(), often.sum()) > 1e-3


@pytest.mark.slow
@pytest.mark.parametrize(
    ("learner", "n", "p", "target"),
    [
        (mlw.MultiLayeredWinnow(3, "3/2"), 30, 0.1, mlw.DecisionList.random(30, 5, 3)),
        (mlw.BalancedWinnow("5/4", "4/5"), 15, 0.8, mlw.DecisionList.parse("x9:1 x2:0 x4:0 x15:1")),
        (mlw.Rivest(7), 60, 0.02, mlw.DecisionList.random(60, 25, 6)),
    ],
    ids=["mlw", "balanced", "rivest"],
)
def test_whole_runs_off_the_table_have_the_law_of_block(learner, n, p, target):
    runs = mlw.sweep(learner, mlw.Bernoulli(n, p), target, 300, 20_000, 60_000, engine=["leap", "block"])
    for name in ("mistakes", "last_mistake"):
        block, leap = (values for _, values in runs.groupby("engine")[name])
        assert stats.mannwhitneyu(leap, block).pvalue > 1e-3
