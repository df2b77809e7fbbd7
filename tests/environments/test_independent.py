"""Each attribute has its own chance, and attribute noise is independent of all else."""

import jax
import numpy as np
import pytest
from scipy import stats

import mlw_jax as mlw
from mlw_jax.protocols import offers
from mlw_jax.sweeps.parameters import of_part

TRIALS = 20_000


@jax.jit
def sample(environment):
    clocks = environment.ahead(environment.init(0), TRIALS)
    xs = jax.vmap(environment.step)(clocks)[1]
    return xs, jax.vmap(environment.corrupted)(clocks, xs), jax.vmap(environment.flips)(clocks)


def test_attribute_j_of_zipf_is_on_with_its_chance_and_flipped_independently():
    xs, seen, flips = jax.device_get(sample(mlw.Zipf(6, 0.8, 1.5, noise=0.3, attribute_noise=0.3)))
    events = np.column_stack([xs, xs ^ seen, flips])
    for count, chance in zip(events.sum(axis=0), [*(0.8 / np.arange(1, 7) ** 1.5), *[0.3] * 7], strict=True):
        assert stats.binomtest(int(count), TRIALS, chance).pvalue > 1e-4
    assert np.abs(np.corrcoef(events.T) - np.eye(13)).max() < 4.5 / np.sqrt(TRIALS)


def test_equal_chances_give_the_instances_of_bernoulli():
    assert np.array_equal(sample(mlw.Independent([0.3] * 6))[0], sample(mlw.Bernoulli(6, 0.3))[0])


def test_zipf_takes_traced_parameters():
    chances = jax.jit(jax.vmap(lambda exponent: mlw.Zipf(3, 0.6, exponent).chance_on()))(np.array([0.0, 1.0]))
    np.testing.assert_allclose(chances, [[0.6] * 3, [0.6, 0.3, 0.2]], rtol=1e-6)


def test_without_attribute_noise_an_environment_has_the_leaves_and_columns_of_the_first_release():
    plain = mlw.Bernoulli(8, 0.1, attribute_noise=0)
    assert (jax.tree.leaves(plain), plain.attribute_noise) == ([0.1, 0], 0)
    assert of_part("environment", plain) == {"environment": "bernoulli", "n": 8, "p": 0.1, "noise": 0}
    assert of_part("environment", mlw.Bernoulli(8, 0.1, 0, 0.2))["attribute_noise"] == 0.2


def test_different_chances_have_different_columns():
    lists = [[0.1, 0.2], [0.2, 0.1], [0.1] * 99 + [0.2], [0.1] * 99 + [0.3]]
    cells = [of_part("environment", mlw.Independent(p))["chances"] for p in lists]
    assert (cells[0], len(set(cells))) == ("0.1 0.2", 4)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: mlw.Independent([0.5, 1.5]), "p must be between 0 and 1, not 1.5"),
        (lambda: mlw.Independent([0.5, float("nan")]), "p must be between 0 and 1"),
        (lambda: mlw.Independent([]), "the length of p"),
        (lambda: mlw.Independent(0.5), "p must be a list"),
        (lambda: mlw.Independent([[0.5], [0.5, 0.1]]), "p must be a list"),
        (lambda: mlw.Zipf(5, p=-0.1), "p must be between"),
        (lambda: mlw.Zipf(5, exponent=-1), "exponent must be between"),
        (lambda: mlw.Bernoulli(5, 0.5, attribute_noise=2), "attribute_noise must be between"),
    ],
)
def test_bad_arguments_are_named(make, message):
    with pytest.raises((ValueError, TypeError), match=message):
        make()


def test_a_subclass_keeps_its_own_chances():
    class Quiet(mlw.Bernoulli):
        def chance_on(self):
            return self.p / 2

    assert (offers(Quiet(8, 0.5), "padded"), offers(mlw.Zipf(8), "padded")) == (False, True)
