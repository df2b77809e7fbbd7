"""The adversary against the golden counts, and the lemmas of section 4.1 on every update of real runs."""

import json
from fractions import Fraction

import jax.numpy as jnp
import numpy as np
import pytest
from typer.testing import CliRunner

import mlw_jax as mlw
from mlw_jax.cli import app
from mlw_jax.theory import adversary, analyse, bounds
from tests import GOLDEN, reference

CASES = json.loads((GOLDEN / "adversary.json").read_text())["cases"]
N, DEPTH, TRIALS = 24, 4, 2500
TARGETS = [mlw.DecisionList.from_layer_sizes(sizes) for sizes in ([1, 2, 3, 2], [3, 1, 2], [2, 2])]


@pytest.mark.parametrize("case", CASES, ids=lambda case: "{layer_sizes} {n} {alpha}".format(**case))
def test_the_adversary_has_the_golden_counts_and_mlw_errs_on_every_instance(case):
    attack = adversary(case["layer_sizes"], case["n"], case["alpha"])
    assert (attack.mistakes, attack.step2_mistakes, attack.complete) == (
        case["mistakes"],
        case["step2_mistakes"],
        True,
    )
    nodes, xs = list(zip(attack.target.attributes, attack.target.outputs, strict=True)), attack.xs[:1000]
    assert attack.ys[:1000].tolist() == [reference.label(nodes, x) for x in xs]
    figure = reference.MultiLayeredWinnow(case["n"], len(case["layer_sizes"]), case["alpha"])
    assert all(reference.play(figure, xs, attack.ys[:1000]))


def test_the_adversary_takes_any_list_and_says_when_it_is_cut_short():
    attack = adversary(mlw.DecisionList.parse("x9:0 x2:1 x7:1 x9:1"), 9)
    assert attack.mistakes == adversary([1, 2], 9).mistakes
    assert all(reference.play(reference.MultiLayeredWinnow(9, 2), attack.xs, attack.ys))
    assert [adversary([1, 2, 3, 4], 20, 2, most).complete for most in (919, 920)] == [False, True]
    with pytest.raises(ValueError, match=r"at least r alpha / \(alpha - 1\) = 30"):
        adversary([1, 2, 3, 4], 29, 1.5)


def test_the_adversary_command_prints_json():
    done = CliRunner().invoke(
        app, ["adversary", "--layer-sizes", "1,2,3,4", "--n", "20", "--alpha", "2", "--json"]
    )
    assert json.loads(done.stdout).items() >= {"mistakes": 920, "theorem28": 24, "complete": True}.items()


def sequences(alpha):
    """Random and adversarial ones, repeated or cut to one length so that they share a program."""
    rng = np.random.default_rng(0)
    for target in TARGETS:
        for xs in (
            rng.random((TRIALS, N)) < rng.uniform(0.05, 0.7, (TRIALS, 1)),
            adversary(target, N, alpha).xs,
        ):
            yield target, np.resize(xs, (TRIALS, N))


def broken(learner):
    """The statements of the paper that fail on some update."""
    a, found = float(learner.alpha), set()
    for target, xs in sequences(learner.alpha):
        run = analyse(learner, xs, target)
        updates, own = run.updates[1:], run.exponents[..., :-1]
        case, phi, psi = updates.case, updates.phi_change, updates.psi_change
        gaps = (
            np.arange(DEPTH)[:, None]
            - (DEPTH - target.depth)
            - np.append(0, np.cumsum(np.diff(target.outputs)))
        )
        relevant = (gaps >= 0) & (gaps % 2 == 0)
        with np.errstate(invalid="ignore"):
            falsely_demoted = (np.diff(own, axis=0)[:, relevant] < 0).any(axis=1)
        holds = {
            "Lemma 19": case[updates.fired == DEPTH + 1] == 5,
            "Lemma 20": case[updates.fired == 1] == 1,
            "Lemma 21": (updates.dominant < updates.fired)[falsely_demoted],
            "Lemma 22": case > 0,
            "Lemma 23": a ** run.exponents.astype(float) < a * N,
            "Phi rests": phi[case.isin([1, 4])] == 0,
            "Phi falls": phi[case.isin([2, 3, 5])] <= -1,
            "Psi falls": psi[case.isin([1, 2, 3, 4])] <= -1 + 1e-9,
            "Psi rises little": psi[case == 5] < (a ** (DEPTH + 1) - a) / (a - 1),
            "Theorem 34": np.isfinite(own[:, relevant]),
        }
        found |= {name for name, flags in holds.items() if not np.all(flags)}
        if not found:
            assert case.isin([2, 3, 5]).sum() < bounds.correct_promotions(N, target.r, DEPTH, a).value
            assert (case < 5).sum() < bounds.demotions(DEPTH, int((case == 5).sum()), a).value
    return found


@pytest.mark.slow
@pytest.mark.parametrize("alpha", ["2", "3/2", "5"])
@pytest.mark.parametrize("kind", [mlw.MultiLayeredWinnow, mlw.Hybrid])
def test_the_lemmas_hold_on_every_update(kind, alpha):
    assert broken(kind(DEPTH, alpha)) == set()


class Floating(mlw.Hybrid):
    """A hybrid that compiles quickly, and at alpha = 2 is exact enough to plant bugs in."""

    def first_to_fire(self, state, x, n):
        fires = (self.weights(state).round(6) * x[None]).sum(axis=1) >= n
        return jnp.append(fires, True).argmax(), False


class OffByOne(Floating):
    """Changes the rows above the right ones, so that the first wraps around."""

    def update(self, state, x, fired):
        return state._replace(exponents=state.exponents.at[fired - 1].add(-1 * x).at[fired - 2].add(x))


class Greedy(Floating):
    """Promotes every row of the right output, four times over."""

    def update(self, state, x, fired):
        row = jnp.arange(self.depth)[:, None]
        change = 4 * ((fired - row) % 2 == 1) - (row == fired)
        return state._replace(exponents=(state.exponents + change * x[None]).astype(jnp.int32))


class Careless(Floating):
    """Eliminates in the row that fired, and demotes all of it, active or not."""

    def update(self, state, x, fired):
        after, row = super().update(state, x, fired), jnp.arange(self.depth)[:, None]
        exponents = after.exponents - 9 * (row == fired)
        return after._replace(
            exponents=exponents.astype(jnp.int32), eliminated=after.eliminated | (row == fired) & x[None]
        )


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:overflow", "ignore:invalid value")
def test_each_statement_fails_on_some_planted_bug():
    assert broken(Floating(DEPTH)) == set()
    found = set().union(*(broken(kind(DEPTH)) for kind in (OffByOne, Greedy, Careless)))
    lemmas = {f"Lemma {number}" for number in range(19, 24)}
    assert found == lemmas | {"Phi rests", "Phi falls", "Psi falls", "Psi rises little", "Theorem 34"}


@pytest.mark.slow
def test_the_potentials_are_the_papers_sums_and_an_environment_gives_rollouts_run():
    learner, environment, target = mlw.Hybrid(DEPTH, "3/2"), mlw.Bernoulli(N, 0.1), TARGETS[0]
    state, flags = mlw.rollout(learner, environment, target, seed=3, trials=5000)
    run, a = analyse(learner, environment, target, seed=3, trials=5000), Fraction(3, 2)
    assert run.updates.trial[1:].tolist() == (1 + np.flatnonzero(flags)).tolist()
    w, relevance = np.asarray(learner.weights(state), float), [[0], [1, 2], [0, 3, 4, 5], [1, 2, 6, 7]]
    phi = sum(
        8 ** (4 - i) * np.log(1.5 * N / w[i - 1, relevance[i - 1]]).sum() / np.log(1.5) for i in range(1, 5)
    )
    psi = sum((a ** (i + 1) - a) / (a - 1) ** 2 * w[i - 1].sum() / N for i in range(1, 5))
    assert run.updates[["phi", "psi"]].iloc[-1].tolist() == pytest.approx([phi, psi], rel=1e-5)
    assert run.plot()[0].lines[0].get_ydata().tolist() == run.updates.phi.tolist()
