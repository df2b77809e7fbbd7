"""Ways to steer XLA. None changes a value, and each says which habit of the compiler it defeats."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from mlw_jax._core.pytrees import Tree
from mlw_jax._xla import platforms

_LARGE = 256
_SHORT = 64


def when(condition: Array, change: Callable[[Tree], Tree], tree: Tree) -> Tree:
    """`change(tree)` if `condition` holds, else `tree`.

    This is a loop of at most one turn. Unlike `lax.cond`, it copies nothing that `change` leaves alone,
    and under vmap it costs nothing while no lane needs it.
    """
    done = jnp.bool_(False)
    return jax.lax.while_loop(lambda c: c[0], lambda c: (done, change(c[1])), (condition, tree))[1]


def barrier(tree: Tree) -> Tree:
    """The same values, written to memory. Fusion would otherwise redo their work inside each of their uses.

    It must not stand in a loop over little data, which XLA makes one kernel of and then refuses the barrier.
    """
    return jax.tree.map(jax.lax.optimization_barrier, tree)


def barrier_on_cpu(tree: Tree) -> Tree:
    """`barrier`, for values that come out the same however they are fused.

    An accelerator weighs each fusion by its cost. On an H100 this saves leap about 5 kernels a turn.
    """
    return barrier(tree) if platforms.current() == "cpu" else tree


def barrier_if_large(values: Array) -> Array:
    """`barrier`, for code that may be in such a loop."""
    return barrier(values) if np.size(values) >= _LARGE else values


def fresh_buffer(tree: Tree) -> Tree:
    """`barrier_if_large` through another type, so that buffer assignment cannot write a value over its own
    input. LLVM does not vectorise a loop that does."""

    def one(leaf: Array) -> Array:
        is_word = np.size(leaf) >= _LARGE and leaf.dtype in (jnp.int32, jnp.float32)
        return barrier(leaf.view(jnp.uint32)).view(leaf.dtype) if is_word else barrier_if_large(leaf)

    return jax.tree.map(one, tree)


def unfused(function: Callable[[], Tree], count: Array) -> Tree:
    """`function()`, fused with nothing before or after it, for the places where a `barrier` is refused.

    Fusion stops at a loop, so this is a loop of one turn. The while-loop simplifier would remove one that it
    could count, so the turn depends on the sign of `count`, which is any traced number that is not negative.
    """
    blank = jax.tree.map(jnp.zeros_like, jax.eval_shape(function))
    return when(count >= 0, lambda _: function(), blank)


def computed_once(function: Callable[..., Array], *rows: Array) -> Array:
    """A costly elementwise function of floats, on a CPU in a kernel of its own, even in the user's `jit`.

    That drops barriers, and fusion would redo the function in each use. LLVM also leaves the end of each row
    unvectorised, which on rows of 21 costs six times as much. So short rows are joined, with all their lanes.
    """
    if platforms.current() != "cpu":
        return function(*rows)
    is_short = 1 < rows[0].size <= _SHORT

    @jax.custom_batching.custom_vmap
    def whole(*rows: Array) -> Array:
        given = [row.ravel() for row in _stored(*rows)] if is_short else rows
        return _stored(function(*given))[0].reshape(rows[0].shape)

    @whole.def_vmap
    def over_lanes(size: int, batched: list[bool], *rows: Array) -> tuple[Array, bool]:
        stacked = (row if has_lanes else row[None] for row, has_lanes in zip(rows, batched, strict=True))
        return whole(*jnp.broadcast_arrays(*stacked)), True

    return whole(*rows)


def _stored(*floats: Array) -> tuple[Array, ...]:
    """Fusion stops at a loop, so they pass through one that never turns."""
    return jax.lax.while_loop(
        lambda floats: floats[0].ravel()[0] > jnp.inf, lambda floats: tuple(-one for one in floats), floats
    )


def transposed(rows: Array) -> Array:
    """A CPU's own copy into the other layout takes four times as long for a few long rows."""
    return jnp.stack(list(rows), axis=1) if platforms.current() == "cpu" else rows.T


def entry(table: Array, *places: Array) -> Array:
    """`table[places]`, for a tight loop.

    A CPU makes a loop one kernel, and some 50 times as fast, only if its body seems to touch under 1,024
    bytes. A gather or a reshape of a table would count as all of it.
    """
    rest = table.shape[len(places) :]
    starts = [jnp.uint32(place) for place in (*places, *(0 for _ in rest))]
    return jax.lax.dynamic_slice(table, starts, (1,) * len(places) + rest).reshape(rest)


def with_entry(vector: Array, place: Array, value: Array) -> Array:
    """`vector.at[place].set(value)`, for a tight loop, which must have no scatter."""
    return jax.lax.dynamic_update_index_in_dim(vector, value, jnp.uint32(place), 0)
