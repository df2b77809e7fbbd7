"""A branch that stays rare under vmap, where `lax.cond` would take it on every lane at every step."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from mlw_jax._core.pytrees import Tree, size_in_bytes
from mlw_jax._xla import platforms

_GROUP_BYTES = 2**25  # with less, an accelerator spends its time on launching kernels


def rarely(
    needed: Array, function: Callable[..., Tree], arguments: tuple[object, ...], otherwise: Tree
) -> Tree:
    """`function(*arguments)` if `needed`, else `otherwise`.

    Under any number of vmaps, `function` runs only for the lanes that need it: on a CPU for one at a time,
    and on an accelerator for a group of them side by side.
    """
    most = 1 if platforms.current() == "cpu" else max(_GROUP_BYTES // size_in_bytes(arguments), 1)

    @jax.custom_batching.custom_vmap
    def branch(needed: Array, arguments: tuple[object, ...], otherwise: Tree) -> Tree:
        return jax.lax.cond(needed, lambda: function(*arguments), lambda: otherwise)

    @branch.def_vmap
    def over_lanes(
        size: int, batched: Any, needed: Array, arguments: tuple[object, ...], otherwise: Tree
    ) -> tuple[Tree, object]:
        group, axes = min(most, size), jax.tree.map(lambda is_batched: 0 if is_batched else None, batched[1])

        def spread(leaf: Array, is_batched: bool) -> Array:
            return leaf if is_batched else jnp.broadcast_to(leaf, (size, *leaf.shape))

        def serve_all(needed: Array, arguments: tuple[object, ...], results: Tree) -> Tree:
            def serve(carry: tuple[Array, Tree]) -> tuple[Array, Tree]:
                waiting, results = carry
                lanes = jnp.argmax(waiting)
                if group > 1:  # the first lane fills any spare places, with the same result in each
                    lanes = jnp.nonzero(waiting, size=group, fill_value=lanes)[0]
                given = jax.tree.map(lambda leaf, has: leaf[lanes] if has else leaf, arguments, batched[1])
                result = (jax.vmap(function, axes, axis_size=group) if group > 1 else function)(*given)
                results = jax.tree.map(lambda all, some: all.at[lanes].set(some), results, result)
                return waiting.at[lanes].set(False), results

            return jax.lax.while_loop(lambda carry: carry[0].any(), serve, (needed, results))[1]

        needed, otherwise = spread(needed, batched[0]), jax.tree.map(spread, otherwise, batched[2])
        results = rarely(needed.any(), serve_all, (needed, arguments, otherwise), otherwise)
        return results, jax.tree.map(lambda _: True, results)

    return branch(needed, arguments, otherwise)


@jax.custom_batching.custom_vmap
def in_any_lane(flags: Array) -> Array:
    """One flag for all lanes. A loop that had one for each would copy all that it carries on every pass."""
    return flags.any()


@in_any_lane.def_vmap
def _over_all_lanes(size: int, batched: list[bool], flags: Array) -> tuple[Array, bool]:
    return in_any_lane(flags), False
