"""The pinned random stream.

JAX does not promise its streams across versions, and its default one costs ten times this one on a CPU.
Here a key is two words, and every draw is a function of a key and a counter, so draws can be made in any
order and any batch. Changing anything in this file changes every run: raise each `behaviour_version` too.
"""

import enum
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from mlw_jax._core import checks

_WORD = np.uint32


class Purpose(enum.IntEnum):
    """One seed gives an unrelated key for each of these."""

    INSTANCES = 0
    NOISE = 1
    LEAP = 2
    TARGET = 3
    WALK = 4
    START = 5
    KILL = 6
    EXAMPLES = 7
    ERROR = 8
    LEARNER = 9
    EXPLORE = 10


class Key(NamedTuple):
    first: Any
    second: Any


def key(seed: ArrayLike, purpose: Purpose) -> Key:
    """The key of a seed. The upper half of a traced 64-bit seed counts too."""
    word = checks.seed(seed)
    upper = word >> 32 if word.dtype.itemsize == 8 else 0
    return fold(Key(_WORD(0x243F6A88), _WORD(0x85A308D3 + purpose)), upper, word)


@jax.jit
def fold(key: Key, high: ArrayLike, low: ArrayLike) -> Key:
    """A new key for each two-word counter, by four Feistel rounds. No two counters share a key."""
    left, right = jnp.asarray(high).astype(_WORD), jnp.asarray(low).astype(_WORD)
    for constant in (0x13198A2E, 0x03707344, 0xA4093822, 0x299F31D0):
        left, right = right, left ^ words(key, right ^ _WORD(constant))
    return Key(left, right)


@jax.jit
def words(key: Key, counter: ArrayLike) -> Array:
    """A random word for each counter. The shifts and multipliers are those of Wellons's `triple32`."""
    word = jnp.asarray(counter).astype(_WORD) + key.first
    word = (word ^ (word >> 17)) * _WORD(0xED5AD4BB) ^ key.second
    word = (word ^ (word >> 11)) * _WORD(0xAC4C1B51)
    word = (word ^ (word >> 15)) * _WORD(0x31848BAB)
    return word ^ (word >> 14)


def uniforms(key: Key, counter: ArrayLike) -> Array:
    """A float32 in (0, 1] for each counter.

    The key supplies 24 more bits below the word's 31, so that `uniforms(...) <= p` has chance p to
    float32's relative precision when p is tiny too. At p = 0 and p = 1 it is exact.
    """
    upper = (words(key, counter) >> 1).astype(jnp.int32).astype(jnp.float32)
    lower = ((key.second >> 8) | 1).astype(jnp.int32).astype(jnp.float32) * 2.0**-24
    return (upper + lower) * 2.0**-31


def coins(key: Key, counter: ArrayLike, chance: ArrayLike) -> Array:
    """A flag for each counter. The rarer side is the one drawn, since float32 is coarse next to 1."""
    chance = jnp.float32(chance)
    return (uniforms(key, counter) <= jnp.minimum(chance, 1 - chance)) ^ (chance > 0.5)


def below(key: Key, counter: Array | int, count: ArrayLike) -> Array:
    """An int32 from 0 to `count - 1`. It is made of the words 2 * counter and the next, so it has no bias."""
    count = jnp.asarray(count).astype(_WORD)
    upper, lower = words(key, 2 * counter), words(key, 2 * counter + 1)
    carry = (upper * count > ~_high_word(lower, count)).astype(_WORD)
    return (_high_word(upper, count) + carry).astype(jnp.int32)


def proposals(key: Key, count: int, among: int) -> tuple[Array, Array]:
    """For Floyd's algorithm: its draws, and the substitute that it takes for each that it has already."""
    substitutes = among - count + jnp.arange(count, dtype=jnp.int32)
    return below(key, jnp.arange(count, dtype=jnp.int32), substitutes + 1), substitutes


def sample(key: Key, count: int, among: int) -> Array:
    """A few distinct numbers below `among`, by Floyd's algorithm. The set is uniform; its order is not.

    A draw is taken if it repeats an earlier one, or is the substitute of an earlier one that was taken. Such
    chains are followed by doubling, so that there is no step for each draw.
    """
    drawn, substitutes = proposals(key, count, among)
    places = jnp.arange(count, dtype=jnp.int32)
    repeats = ((drawn[:, None] == drawn[None]) & (places[None] < places[:, None])).any(axis=1)
    links = jnp.where(drawn >= substitutes[0], drawn - substitutes[0], places)

    def double(_: Array, chains: tuple[Array, Array]) -> tuple[Array, Array]:
        taken, links = chains
        return taken | taken[links], links[links]

    taken, _ = jax.lax.fori_loop(0, (count - 1).bit_length(), double, (repeats, links))
    return jnp.where(taken, substitutes, drawn)


def _high_word(a: Array, b: Array) -> Array:
    """Of the 64-bit product. `lax.mulhi` fails under `shard_map`."""
    (a1, a0), (b1, b0) = (a >> 16, a & 0xFFFF), (b >> 16, b & 0xFFFF)
    middle = a1 * b0 + (a0 * b0 >> 16)
    return a1 * b1 + (middle >> 16) + ((a0 * b1 + (middle & 0xFFFF)) >> 16)
