"""The hypercube, with a walk that redraws bits."""

import itertools
import math

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.tree_util import Partial

from mlw_jax._core import checks
from mlw_jax._core.arrays import Floats, Integers, Real
from mlw_jax._core.bits import Key, coins, fold
from mlw_jax._core.pytrees import static
from mlw_jax._core.refusals import required
from mlw_jax.graphs.base import Arcs, Distances, SameArray, Walkable, namespace
from mlw_jax.graphs.subsets import subset


class Hypercube(Walkable):
    """Bit j of a vertex is variable j. A step redraws `resample` distinct bits, each on with chance `p`.

    For more than 30 bits, see the environment `HypercubeWalk`.

    Args:
        bits: The number of bits, from 1 to 30.
        p: The chance that a redrawn bit is on, above 0 and below 1.
        resample: The number of bits that a step redraws, from 1 to `bits`.

    >>> Hypercube(bits=2).transitions().toarray()[0].tolist()
    [0.5, 0.25, 0.25, 0.0]
    """

    bits: int = static()
    p: Real
    resample: int = static()

    def __init__(self, bits: int, p: float = 0.5, resample: int = 1) -> None:
        bits = checks.whole("bits", bits, 1, 30)
        p = checks.probability("p", p)
        problem = "p must be above 0 and below 1 for the walk to reach every vertex, not {}"
        p = required((p > 0) & (p < 1), problem, p, p)
        self._set(bits=bits, p=p, resample=checks.whole("resample", resample, 1, bits))

    @property
    def shape(self) -> tuple[int, ...]:
        return (2**self.bits,)

    def _move(self, vertex: Array, key: Key) -> Array:
        redrawn = _pack(subset(fold(key, 0, 0), self.resample, self.bits))
        return vertex & ~redrawn | self._draw(key) & redrawn

    def _draw(self, key: Key) -> Array:
        return _pack(coins(key, jnp.arange(self.bits), self.p))

    def _arcs(self, vertices: Integers) -> Arcs:
        chosen = 2 ** np.array(list(itertools.combinations(range(self.bits), self.resample)))
        values = np.array(list(itertools.product((0, 1), repeat=self.resample)))
        targets = vertices[:, None, None] & ~chosen.sum(axis=1)[:, None] | chosen @ values.T
        chances = np.where(values, self.p, 1 - self.p).prod(axis=1) / len(chosen)
        return Arcs.of(targets.reshape(len(vertices), -1), np.tile(chances, len(chosen)))

    def _count_arcs(self, vertices: Integers) -> int:
        return len(vertices) * math.comb(self.bits, self.resample) * 2**self.resample

    def distance_from(self, centre: int) -> Distances:
        """A pytree function from vertices to their Hamming distances, however many bits a step redraws."""
        return Partial(_hamming, np.int32(centre))

    def _stationary(self, vertices: Integers) -> Floats:
        ones = _hamming(0, vertices)
        return self.p**ones * (1 - self.p) ** (self.bits - ones)


def _pack(flags: Array) -> Array:
    return (flags.astype(jnp.int32) << jnp.arange(len(flags), dtype=jnp.int32)).sum(dtype=jnp.int32)


def _hamming(centre: SameArray | int, vertex: SameArray) -> SameArray:
    return namespace(vertex).bitwise_count(vertex ^ centre).astype(np.int32)
