"""A branch that stays rare under vmap, where `lax.cond` would take it on every lane at every step."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from mlw_jax.pytrees import Tree


def rarely(needed: Array, function: Callable[..., Tree], arguments: tuple[Any, ...], otherwise: Tree) -> Tree:
    """`function(*arguments)` if `needed`, else `otherwise`.

    Under any number of vmaps, `function` runs once for each lane that needs it, one lane at a time.
    """

    @jax.custom_batching.custom_vmap
    def branch(needed: Array, arguments: tuple[Any, ...], otherwise: Tree) -> Tree:
        return jax.lax.cond(needed, lambda: function(*arguments), lambda: otherwise)

    @branch.def_vmap
    def over_lanes(
        size: int, batched: Any, needed: Array, arguments: Any, otherwise: Tree
    ) -> tuple[Tree, Any]:
        def spread(leaf: Array, is_batched: bool) -> Array:
            return leaf if is_batched else jnp.broadcast_to(leaf, (size, *leaf.shape))

        def each_in_turn(needed: Array, arguments: Any, results: Tree) -> Tree:
            def serve(carry: tuple[Array, Tree]) -> tuple[Array, Tree]:
                waiting, results = carry
                lane = jnp.argmax(waiting)
                result = function(*jax.tree.map(lambda a, b: a[lane] if b else a, arguments, batched[1]))
                return waiting.at[lane].set(False), jax.tree.map(
                    lambda a, b: a.at[lane].set(b), results, result
                )

            return jax.lax.while_loop(lambda carry: carry[0].any(), serve, (needed, results))[1]

        needed, otherwise = spread(needed, batched[0]), jax.tree.map(spread, otherwise, batched[2])
        results = rarely(needed.any(), each_in_turn, (needed, arguments, otherwise), otherwise)
        return results, jax.tree.map(lambda _: True, results)

    return branch(needed, arguments, otherwise)
