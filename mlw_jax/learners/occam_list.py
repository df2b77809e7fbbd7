"""A strict Occam learner for decision lists, with a limited memory (Aldous and Vazirani, section 5)."""

from typing import ClassVar, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from mlw_jax._core import checks, display
from mlw_jax._core.arrays import AnyArray, Values, Whole
from mlw_jax._core.freshness import jit_method
from mlw_jax._core.protocols import Work
from mlw_jax._core.pytrees import static
from mlw_jax.learners import bounds
from mlw_jax.learners.depths import Depth, Layered, depth_or_target
from mlw_jax.learners.rivest import Eliminations, Rivest
from mlw_jax.targets import DecisionList

MAX_BUFFER = 10_000_000
MAX_BITS = 2**33
"""The most buffer times n."""


@display.state
class Memory(NamedTuple):
    """Rivest's state and a ring of examples, each its attributes and then its label, eight to a byte.

    An empty slot is all zeros, which fits any list.
    """

    rivest: Eliminations
    examples: Array
    newest: Array


class OccamList(Layered):
    """Rivest's algorithm with a memory, which keeps its list consistent with the recent examples.

    After each mistake it replays Rivest's update over the stored examples until that changes nothing.

    Write a list as the vector of its attributes' layers. The lists that fit some examples are closed under
    the pointwise minimum, and the replay finds the least of them, which is also the first in lexicographic
    order. So while the buffer holds every example, this is a strict Occam learner (Aldous and Vazirani,
    section 5): it uses the first list that fits all that it has seen.

    Args:
        depth: The number of layers, from 1 to 1,000, or `"target"` for as many as the target of each run has.
        buffer: How many past examples to keep, from 0 to 10,000,000. At 0 this is `Rivest`. An example that
            repeats the one before it takes no slot.

    >>> import mlw_jax as mlw
    >>> walk, target = mlw.HypercubeWalk(n=100, p=0.05), mlw.DecisionList.from_layer_sizes([1, 2, 3, 4])
    >>> [int(mlw.rollout(OccamList(4, buffer), walk, target)[1].sum()) for buffer in (0, 10_000)]
    [100, 84]
    """

    name: ClassVar[str] = "occam"
    conservative: ClassVar[bool] = False  # it also remembers what it gets right
    depth: int = static()
    buffer: int = static()

    def __init__(self, depth: Depth = 4, buffer: int = 1000) -> None:
        self._set(depth=depth_or_target(depth), buffer=checks.whole("buffer", buffer, 0, MAX_BUFFER))

    def init(self, n: int, seed: Whole = 0) -> Memory:
        rivest, slots = Rivest(self.depth).init(n, seed), self.buffer + 1  # one for the current example
        checks.whole("buffer times n", self.buffer * n, 0, MAX_BITS)
        return Memory(rivest, jnp.zeros((slots, int(n) // 8 + 1), jnp.uint8), newest=jnp.int32(0))

    def predict(self, state: Memory, x: Values) -> Array:
        return Rivest(self.depth).predict(state.rivest, x)

    def step(self, state: Memory, x: Values, y: Values) -> tuple[Memory, Array]:
        x, y = checks.binary("x", x, (state.rivest.eliminated.shape[-1],)), checks.binary("y", y, ())
        return self._step(state, x, y)

    def weights(self, state: Memory) -> Array:
        return Rivest(self.depth).weights(state.rivest)

    def exact_rows(self, state: Memory, work: Work) -> tuple[AnyArray, int]:
        return Rivest(self.depth).exact_rows(state.rivest, work)

    def mistake_bound(self, n: int, target: DecisionList) -> bounds.Bound | None:
        """The bound of `Rivest`, since each mistake eliminates at least as much."""
        return Rivest(self.depth).mistake_bound(n, target)

    @jit_method
    def _step(self, state: Memory, x: Array, y: Array) -> tuple[Memory, Array]:
        mistake = self.predict(state, x) != jnp.int32(y)
        state = _remember(state, jnp.packbits(jnp.append(x, y)))

        def replay(carry: tuple[Array, Array]) -> tuple[Array, Array]:
            after = self._eliminate(carry[0], state.examples)
            return after, (after != carry[0]).any()

        eliminated, _ = jax.lax.while_loop(lambda carry: carry[1], replay, (state.rivest.eliminated, mistake))
        return state._replace(rivest=state.rivest._replace(eliminated=eliminated)), mistake

    def _eliminate(self, eliminated: Array, examples: Array) -> Array:
        """Rivest's update for all stored examples at once."""
        # One more row reads the labels. XLA would lift a slice out of the loop, and take it on every trial.
        rows = jnp.packbits(jnp.pad(~eliminated, (0, 1)).at[-1, -1].set(True), axis=1)
        fires, ys = jnp.split((examples[:, None] & rows[None]).any(axis=2), [self.depth], axis=1)
        layer = jnp.arange(self.depth, dtype=jnp.int32)[None]
        fired = jnp.where(fires, layer, self.depth).min(axis=1, keepdims=True)
        erred = (Rivest(self.depth).output(fired) != jnp.int32(ys)) & (fired == layer)
        active = jnp.bitwise_or.reduce(jnp.where(erred[..., None], examples[:, None], 0), axis=0)
        return eliminated | jnp.unpackbits(active, axis=1, count=eliminated.shape[1]).astype(bool)


def _remember(state: Memory, example: Array) -> Memory:
    slot = (state.newest + jnp.int32((state.examples[state.newest] != example).any())) % len(state.examples)
    return Memory(state.rivest, state.examples.at[slot].set(example), slot)
