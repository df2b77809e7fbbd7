"""The bits that a step on a hypercube redraws."""

import jax.numpy as jnp
from jax import Array

from mlw_jax._core import bits
from mlw_jax._xla.reductions import least

ALWAYS_FEW = 16


def is_few(count: int, among: int) -> bool:
    """Whether so many are drawn one by one, by `bits.sample`. To change this changes the paths of walks."""
    return count <= max(ALWAYS_FEW, min(among // 8, 256))


def subset(key: bits.Key, count: int, among: int) -> Array:
    """`among` flags, of which a uniform set of `count` are on."""
    places = jnp.arange(among, dtype=jnp.int32)
    if count == among:
        return jnp.ones(among, bool)
    if count <= ALWAYS_FEW:
        return (places[:, None] == bits.sample(key, count, among)[None]).any(axis=1)
    if is_few(count, among):
        return jnp.zeros(among, bool).at[bits.sample(key, count, among)].set(True)
    return least(bits.words(key, places), count)  # no two words are equal
