"""The statistics of the stream. Seeds are fixed, and chance passes each bound 999 times in 1,000."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import stats

import mlw_jax as mlw
from mlw_jax._core import bits
from mlw_jax._xla.platforms import enable_x64


def sample(environment, seeds, trials):
    """Instances and noise, indexed by seed and trial."""

    def one(seed, trial):
        state = environment.init(seed).later(trial)
        return environment.step(state)[1], environment.flips(state)

    grid = jax.jit(jax.vmap(jax.vmap(one, (None, 0)), (0, None)))
    return jax.device_get(grid(jnp.arange(seeds), jnp.arange(trials, dtype=jnp.int32)))


def ones(p, n, trials):
    environment = mlw.Bernoulli(n, p)

    def count(state, _):
        state, x = environment.step(state)
        return state, x.sum()

    return sum(jax.lax.scan(count, environment.init(0), length=trials)[1].tolist())


@pytest.mark.slow
@pytest.mark.parametrize(("p", "trials"), [(1e-8, 40_000), (0.01, 2_000), (0.5, 2_000)])
def test_attributes_are_on_with_chance_p(p, trials):
    assert stats.binomtest(ones(p, 100_000, trials), 100_000 * trials, p).pvalue > 1e-3


@pytest.mark.slow
def test_a_chance_next_to_one_is_as_fine_as_one_next_to_zero():
    draws = 100_000 * 20_000
    assert stats.binomtest(draws - ones(1 - 2**-24, 100_000, 20_000), draws, 2**-24).pvalue > 1e-3


def test_chances_of_zero_and_one_are_exact():
    assert (ones(0, 100_000, 2_000), ones(1, 100_000, 2_000)) == (0, 200_000_000)


def test_a_chance_below_one_word_in_2_to_the_31_is_not_rounded():
    """Where the counter and the key cancel the word is 0, and the key's spare bits alone decide."""
    first, second = np.uint32(0), np.random.default_rng(0).integers(0, 2**32, 20_000, np.uint32)
    word = second.astype(object) * pow(0xED5AD4BB, -1, 2**32) % 2**32
    counters = (word ^ word >> 17).astype(np.uint32)
    assert not bits.words(bits.Key(first, second), counters).any()
    lowest = np.asarray(bits.uniforms(bits.Key(first, second), counters))
    assert stats.kstest(lowest * 2.0**31, "uniform").pvalue > 1e-3


@pytest.fixture(scope="module")
def coins():
    return sample(mlw.Bernoulli(128, 0.5, noise=0.5), seeds=128, trials=128)


@pytest.mark.slow
@pytest.mark.parametrize("axis", [0, 1, 2], ids=["seeds", "trials", "attributes"])
def test_no_two_slices_are_correlated(coins, axis):
    signs = np.moveaxis(coins[0], axis, 0).reshape(128, -1) * 2.0 - 1
    z = (signs @ signs.T)[np.triu_indices(128, 1)] / 128
    assert np.abs(z).max() < stats.norm.isf(1e-3 / 4 / len(z))
    assert 2.5e-4 < stats.chi2.sf(np.sum(z**2), len(z)) < 1 - 2.5e-4


@pytest.mark.parametrize("shape", [(8, 1, 1), (1, 8, 1), (1, 1, 8), (2, 2, 2)])
def test_every_pattern_of_eight_neighbours_is_equally_likely(coins, shape):
    split = coins[0].reshape([length for size in shape for length in (128 // size, size)])
    patterns = np.packbits(split.transpose(0, 2, 4, 1, 3, 5).reshape(-1, 8))
    assert stats.chisquare(np.bincount(patterns, minlength=256)).pvalue > 1e-3


def test_no_instance_comes_twice_under_any_seed(coins):
    assert len(np.unique(np.packbits(coins[0]).reshape(-1, 16), axis=0)) == 128 * 128


def test_noise_has_its_chance_and_is_independent_of_the_instances(coins):
    xs, flips = sample(mlw.Bernoulli(128, 0.5, noise=0.1), seeds=128, trials=128)
    assert np.array_equal(xs, coins[0])
    assert stats.binomtest(int(flips.sum()), flips.size, 0.1).pvalue > 1e-3
    z = (xs[flips] * 2.0 - 1).sum(axis=0) / np.sqrt(flips.sum())
    assert np.abs(z).max() < stats.norm.isf(1e-3 / 2 / 128)


def test_the_stream_does_not_repeat_after_2_to_the_25_or_32_trials():
    environment = mlw.Bernoulli(64, 0.5)
    states = [environment.init(0)]
    for trials in [2**25, 2**30 - 2**25, 2**30, 2**30, 2**30]:
        states.append(states[-1].later(trials))
    assert int(states[-1].trials) == 2**32
    assert len({tuple(environment.step(state)[1].tolist()) for state in states}) == len(states)


@pytest.mark.slow
def test_traced_seeds_that_differ_only_above_bit_32_differ():
    environment = mlw.Bernoulli(64, 0.5)
    with enable_x64(True):
        low, high = jax.vmap(lambda seed: environment.step(environment.init(seed))[1])(
            jnp.array([1, 2**32 + 1])
        )
    assert np.array_equal(low, environment.step(environment.init(1))[1])
    assert not np.array_equal(low, high)


@pytest.mark.parametrize("x64", [False, True])
def test_the_stream_is_pinned(x64):
    """If this changes, so does every run: raise BEHAVIOUR_VERSION."""
    with enable_x64(x64):
        xs, _ = sample(mlw.Bernoulli(32, 0.5), seeds=2, trials=2)
    assert np.packbits(xs).tobytes().hex() == "e77ee72b78654ba6c7eb10b630bdd301"
