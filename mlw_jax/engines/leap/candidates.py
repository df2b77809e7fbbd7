"""Draw a batch of candidates from the mixture, and thin them.

Each candidate has a key of its own, so a run does not depend on how many are drawn at once.
"""

import functools
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from mlw_jax._core import arithmetic, bits
from mlw_jax._core.counts import Count
from mlw_jax._core.protocols import Target
from mlw_jax._core.pytrees import select, take
from mlw_jax._xla.compiler import barrier, barrier_on_cpu
from mlw_jax._xla.reductions import first
from mlw_jax.engines.leap.cells import Cells, Components
from mlw_jax.engines.leap.mixture import Roots, Shares
from mlw_jax.engines.leap.parts import Parts
from mlw_jax.engines.pace import Pace
from mlw_jax.engines.screen import Screen, Suspect

FLIPPED = -1


class Proposal(NamedTuple):
    """All that is needed to draw for one state. While it is `direct`, every trial is drawn as it comes.

    So is a trial whose label is flipped, which is always a candidate, with the index `FLIPPED`.
    """

    screen: Screen
    cells: Cells
    roots: Roots
    parts: Parts
    shares: Shares
    direct: Array
    noise: Array

    def rates(self) -> tuple[Array, Array]:
        """The chances that a trial is a candidate with a flipped label, and with its true one."""
        return self.noise, (1 - self.noise) * jnp.where(self.direct, 1, self.shares.rate)

    def pick(self, words: Array, uniforms: Array) -> Array:
        """The index of each candidate. The rarer kind is the one drawn, since float32 is coarse next to 1."""
        flipped, true = self.rates()
        is_rarer = uniforms * jnp.maximum(flipped + true, 2.0**-60) <= jnp.minimum(flipped, true)
        return jnp.where(is_rarer ^ (flipped > true), FLIPPED, self.shares.pick(words))

    def components(self, index: Array) -> Components:
        return self.parts.at(jnp.maximum(index, 0), self.roots, self.cells)

    def law(self, components: Components) -> tuple[Array, Array]:
        return components.law(self.screen, self.cells, self.parts.bits)

    def is_plain(self, index: Array) -> Array:
        """Which candidates are drawn from P itself, and so are never thinned."""
        return self.direct | (index == FLIPPED)

    def log_keep_bound(self, index: Array, components: Components, margins: Array, ys: Array) -> Array:
        """A cheap upper bound on `log_keep`, and minus infinity for a candidate that is not its component's.

        A suspect belongs to the first wrong outcome that it may have, so no two components share one.
        """
        wrong = self.screen.first_wrong_outcome(margins, ys)
        own = (wrong == self.cells.outcomes.ravel()[components.root]) & (index < len(self.shares.ends))
        met = jnp.take_along_axis(margins, components.conditions, axis=1, mode="promise_in_bounds")
        bound = -sum((components.tilts * met.astype(jnp.float32)).T) * (1 - 2.0**-20)
        if_plain = jnp.where(wrong <= self.screen.rows, jnp.float32(0), -jnp.inf)
        return jnp.where(self.is_plain(index), if_plain, jnp.where(own, bound, -jnp.inf))

    def log_keep(self, index: Array, components: Components, xs: Array) -> Array:
        """`log P(x) / (m Q(x))`."""
        return self.cells.coin.log_likelihood_ratio(xs, *self.law(components)) - self.shares.log_mass(index)


class Leap(NamedTuple):
    """Some candidates and the trials that they span. All are clean, unless the last is a suspect."""

    candidates: Array
    trials: Count
    suspect: Suspect


@functools.partial(jax.jit, static_argnames="pace")
def draw(keys: bits.Key, allowed: Array, proposal: Proposal, target: Target, pace: Pace) -> Leap:
    """Leap to the first candidate that may be kept, or to the last of the first `allowed` keys."""
    screen, direct, coin = proposal.screen, proposal.direct, proposal.cells.coin
    keys, length, n = barrier_on_cpu(keys), len(keys.first), screen.weights.shape[1]
    index = barrier(proposal.pick(bits.words(keys, n), bits.uniforms(keys, n + 3)))
    components = barrier_on_cpu(proposal.components(index))
    each_key, attributes = take(keys, np.s_[:, None]), jnp.arange(n, dtype=jnp.uint32)[None]

    def tilted() -> Array:
        usual, odds = select(index[:, None] == FLIPPED, coin.untilted(), proposal.law(components))
        return usual ^ (bits.uniforms(each_key, attributes) * (1 + odds) <= odds)

    xs = barrier(jax.lax.cond(direct, lambda: bits.coins(each_key, attributes, coin.p), tilted))
    labels = jax.vmap(lambda x: jnp.int32(target(x)))(xs)
    ys, margins = barrier_on_cpu((jnp.where(index == FLIPPED, 1 - labels, labels), screen.margins(xs)))

    log_uniforms = arithmetic.log(bits.uniforms(keys, n + 1))
    promising = barrier(log_uniforms <= proposal.log_keep_bound(index, components, margins, ys))
    last = barrier_on_cpu(jnp.clip(jnp.minimum(first(promising), allowed - 1), 0, length - 1))
    x, found = barrier_on_cpu(xs[last]), promising[last] & (allowed > 0)
    is_plain = proposal.is_plain(index[last])

    def thin(found: Array) -> Array:
        place, component = jax.tree.map(lambda leaf: leaf[last][None], (index, components))
        return found & (is_plain | (log_uniforms[last] <= proposal.log_keep(place, component, x[None])[0]))

    kept = pace.skip_unless(found & ~is_plain, thin, found)
    drawn = jnp.minimum(last + 1, allowed)
    waits = jnp.where(direct, 1, _geometric(bits.uniforms(keys, n + 2), jnp.add(*proposal.rates())))
    trials = Count.total(jnp.where(jnp.arange(length, dtype=jnp.int32) < drawn, barrier_on_cpu(waits), 0))
    return Leap(drawn, trials, Suspect(kept, x, ys[last], screen.outcome(margins[last])))


def _geometric(uniforms: Array, rate: Array) -> Array:
    """The number of trials up to and including the first success."""
    exponentials = -arithmetic.log1p(-jnp.minimum(uniforms, 1 - 2.0**-24))
    hazard = -arithmetic.log1p(-jnp.clip(rate, 2.0**-120, 1))
    return 1 + jnp.floor(exponentials * arithmetic.reciprocal(hazard))
