"""Block's ways along a walk give the runs of a plain loop over the environment's and the learner's steps."""

import itertools
import warnings

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import mlw_jax as mlw
from mlw_jax._core import bits
from mlw_jax._core.pytrees import stack, take
from mlw_jax._xla.reductions import carried_down, least
from mlw_jax.engines import increments, labels
from mlw_jax.engines.block import Block, block_length
from mlw_jax.engines.horizon import Horizon
from mlw_jax.engines.pace import ALONE, LOCKSTEP
from mlw_jax.engines.runs import Job
from mlw_jax.engines.runtime.batching import Batching
from mlw_jax.engines.runtime.driver import play
from mlw_jax.engines.runtime.tasks import Task
from mlw_jax.engines.screen import Screen
from mlw_jax.walks import Cycle, Graph, Line, Product, Torus
from tests import slow_except

LIST = mlw.DecisionList.parse("x3:0 x1:1 x7:1 x2:0 x5:1")
LONG = mlw.DecisionList.random(60, r=40, depth=4, seed=1)
THRESHOLD, JUNTA = (
    mlw.Threshold(weights=[2, -1, 3, 1], threshold=3, attributes=[0, 3, 3, 5]),
    mlw.Junta.random(8, 3, seed=2),
)
TRIALS = 9000


@pytest.fixture(params=["here", "as_on_a_gpu"])
def _on_each_platform(request):
    if request.param != "here":
        request.getfixturevalue(request.param)


@pytest.mark.parametrize("sizes", slow_except((19, 20), [(1, 5), (19, 20), (200, 1600)]))
def test_a_sample_is_that_of_floyds_algorithm_step_by_step(sizes):
    count, among = sizes

    def both(seed):
        key = bits.key(seed, bits.Purpose.WALK)
        return bits.sample(key, count, among), bits.below(
            key, np.arange(count), among - np.arange(count)[::-1]
        )

    for sample, drawn in zip(*jax.device_get(jax.jit(jax.vmap(both))(np.arange(300))), strict=True):
        chosen = []
        for place, draw in enumerate(drawn):
            chosen.append(among - count + place if draw in chosen else draw)
        assert sample.tolist() == chosen


@pytest.mark.usefixtures("_on_each_platform")
def test_the_least_words_and_the_rows_that_they_overwrite():
    rng = np.random.default_rng(0)
    words = rng.integers(2**32, size=(50, 30), dtype=np.uint32)
    words[0], words[1] = np.arange(30), 2**32 - 1 - np.arange(30)
    top, values = rng.random(30) < 0.5, rng.random(words.shape) < 0.5
    chosen = jax.jit(jax.vmap(lambda row: least(row, 7)))(words)
    assert np.array_equal(chosen, words.argsort(axis=1).argsort(axis=1) < 7)
    rows = itertools.accumulate(
        zip(np.asarray(chosen), values, strict=True), lambda x, row: np.where(*row, x), initial=top
    )
    assert np.array_equal(jax.jit(carried_down)(top, chosen, values), list(rows)[1:])


@pytest.mark.parametrize("rows", slow_except(3, [1, 2, 3, 4]))
def test_one_instance_is_a_suspect_as_it_would_be_in_a_block(rows):
    cases = np.int32(list(itertools.product([-1, 0], repeat=2 * rows + 1)))
    screen = Screen(np.zeros((2 * rows, 1), np.int32), np.zeros(2 * rows, np.int32))
    margins, ys = cases[:, 1:], -cases[:, 0]
    both = jax.jit(lambda: (jax.vmap(screen.is_suspect)(margins, ys), screen.suspects(margins, ys)))
    assert np.array_equal(*both())


@pytest.mark.parametrize(
    "target", slow_except(LONG, [LIST, LONG, THRESHOLD, JUNTA]), ids=lambda one: type(one).__name__
)
def test_a_targets_sums_give_its_label(target):
    rng = np.random.default_rng(0)
    xs = rng.random((2000, 60)) < rng.choice([0.02, 0.5], (2000, 1))

    @jax.jit
    def both(target):
        weights, label = labels.labelling_of(target, None, 60)
        return jax.vmap(lambda x: label((weights * x[None]).sum(axis=1)))(xs), target(xs)

    assert np.array_equal(*both(target))


@jax.jit
def plainly(learner, environment, target, seed):
    """The mistakes, the trial of the last, and the last state."""

    def trial(carry, time):
        state, position = carry
        after, x = environment.step(position)
        if hasattr(target, "in_force"):
            stages, period = target.schedule()
            targets, place = target.in_force(jnp.minimum(time // period.low, stages - 1))
            y = jnp.stack([one(x) for one in targets])[place]
        else:
            y = target(x)
        state, mistake = learner.step(state, x, y ^ environment.flips(position))
        return (state, after), mistake

    start = learner.init(environment.n), environment.init(seed)
    (state, _), mistakes = jax.lax.scan(trial, start, jnp.arange(TRIALS))
    return mistakes.sum(), jnp.where(mistakes, jnp.arange(TRIALS) + 1, 0).max(), state


def by_block(learner, environments, target, lanes, trials=TRIALS):
    """With seeds 0, 1 and so on. One lane goes alone, and several in lockstep."""
    horizon = Horizon(None, trials)
    jobs = stack([Job.checked(learner, one, target, horizon, seed) for seed, one in enumerate(environments)])
    batching = Batching(lanes=lanes, queue=2, keep_state=True)
    task = Task(Block, lambda some: take(jobs, some), [np.arange(len(environments))], batching)
    tallies = {ticket: take(some, i) for ended, some in play(task) for i, ticket in enumerate(ended.tolist())}
    assert all(int(tally.trials) == trials for tally in tallies.values())
    return [(int(one.mistakes), int(one.last_mistake), one.state) for _, one in sorted(tallies.items())]


def cube(n, p, resample):
    return lambda noise: mlw.HypercubeWalk(n, p, resample, noise)


def on(graph, n=8):
    return lambda noise: mlw.GraphWalk(graph, n, 0.3, noise=noise)


SHIFTING = mlw.Shifting([LIST, THRESHOLD, JUNTA, "x2:1"], every=1500)
CASES = {
    "one bit": (mlw.MultiLayeredWinnow(4, "3/2"), cube(60, 0.05, 1), LONG),
    "nearly all": (mlw.BalancedWinnow(2, "1/2"), cube(8, 0.3, 7), THRESHOLD),
    "many of many": (mlw.Rivest(3), cube(300, 0.1, 33), SHIFTING),
    "most": (mlw.Perceptron(), cube(40, 0.3, 25), JUNTA),
    "too deep for a tight loop": (mlw.Rivest(12), cube(30, 0.1, 2), LIST),
    "a graph": (mlw.BalancedWinnow(2, "1/2"), on(Torus(9)), mlw.Shifting([THRESHOLD, "x2:1"], every=4000)),
    "a product": (mlw.Expanded(mlw.Rivest(4)), on(Product(Line(5), Cycle(7)).lazy()), LIST),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", CASES)
def test_block_gives_the_plain_run_alone_and_in_lockstep(name):
    learner, walk, target = CASES[name]
    environments = [walk(noise) for noise in (0.0, 0.0, 0.01)]
    expected = [plainly(learner, one, target, seed) for seed, one in enumerate(environments)]
    assert all(mistakes > 0 for mistakes, *_ in expected)
    for lanes in (1, 2):
        jax.tree.map(np.testing.assert_array_equal, by_block(learner, environments, target, lanes), expected)


def test_lists_thresholds_juntas_and_their_shifts_are_followed_change_by_change():
    for target in (LONG, THRESHOLD, JUNTA, SHIFTING):
        job = Job.checked(mlw.Rivest(), mlw.HypercubeWalk(2000, 0.5, 250), target, Horizon(), 0)
        screen = Screen.blank(job, job.first_state())
        assert increments.applies(job, ALONE, screen)
        assert not increments.applies(job, LOCKSTEP, screen)


def two_lines():
    """The far end of each is wrong until the learner has been there. The second is out of reach."""
    examples = np.zeros((120, 4), bool)
    examples[:, 1] = examples[59, 0] = examples[119, 2] = True
    with warnings.catch_warnings(action="ignore"):
        graph = Graph.from_edges([(u, u + 1) for u in range(119) if u != 59])
        return mlw.GraphWalk(graph, examples=examples, start=0)


@pytest.mark.slow
@pytest.mark.parametrize("lanes", [1, 2])
def test_once_every_vertex_in_reach_is_clean_the_rest_of_a_run_costs_nothing(lanes):
    """To walk 10^15 steps would take a year."""
    learner, target, environment = mlw.Perceptron(), mlw.DecisionList.parse("x1:1 x3:1"), two_lines()
    found = by_block(learner, [environment] * 6, target, lanes, trials=10**15)

    def errs(seed):
        return mlw.rollout(learner, environment, target, seed, 100_000)[1]

    flags = np.asarray(jax.vmap(errs)(np.arange(6)))
    assert [run[:2] for run in found] == [(row.sum(), np.flatnonzero(row)[-1] + 1) for row in flags]
    assert max(run[1] for run in found) > 32 * 120  # so that a survey came before some mistake


@pytest.mark.slow
def test_no_vertex_is_judged_twice_between_two_mistakes():
    """The learner is never wrong here, so a turn's every call is for a new vertex, or ends the run."""
    environment = mlw.GraphWalk(Torus(40), 2000, 0.0)
    job = Job.checked(mlw.Rivest(1), environment, mlw.DecisionList.parse("x1:1"), Horizon(None, 40_000), 0)
    turn, lane, turns = jax.jit(lambda lane: lane.advance(job, ALONE)), Block.start(job), 0
    while lane.tally.running():
        lane, turns = turn(lane), turns + 1
    visited = np.unique(mlw.walks.walk(Torus(40), None, 39_999, seed=0))
    assert np.array_equal(np.flatnonzero(lane.verdicts.clean), visited)
    assert turns <= len(visited) // block_length(2000, ALONE) + 1


@pytest.mark.slow
@pytest.mark.parametrize("kind", [mlw.GraphWalk, mlw.HypercubeWalk])
def test_no_short_cut_hides_noise_on_the_attributes(kind):
    class Noisy(kind):
        corrupts = True

        def corrupted(self, state, x):
            earlier = getattr(state, "instance", x)
            return x ^ (state.clock.coins(jnp.arange(self.n), 0.02) & earlier)

    walk = Noisy(Cycle(9), 8, 0.4) if kind is mlw.GraphWalk else Noisy(8, 0.4, 2)
    setting = mlw.Perceptron(), walk, mlw.DecisionList.parse("x1:1")
    block, scan = (mlw.simulate(*setting, trials=TRIALS, engine=engine) for engine in ("block", "scan"))
    assert (block.mistakes, block.last_mistake) == (scan.mistakes, scan.last_mistake)
    assert scan.mistakes > 20


@pytest.mark.slow
def test_an_undecided_vertex_counts_at_each_visit():
    learner, walk = mlw.Winnow(), mlw.GraphWalk(Cycle(3), examples=np.ones((3, 256), bool))
    state = learner.init(256)._replace(exponents=7 - jnp.arange(256))
    with pytest.warns(RuntimeWarning, match="300 trials were undecided"):
        mlw.simulate(learner, walk, mlw.DecisionList.parse("x1:0"), engine="block", trials=300, state=state)
