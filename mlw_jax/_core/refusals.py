"""Refuse a bad value, also under the user's jit and vmap, where it is known only when the program runs."""

from typing import TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

Tree = TypeVar("Tree")


def required(valid: ArrayLike, message: str, shown: ArrayLike, result: Tree) -> Tree:
    """`result`, if all entries are `valid`.

    Otherwise the call fails with the `message`, whose `{}` stands for the first invalid entry of `shown`. A
    compiled program fails when it runs, with JAX's `JaxRuntimeError`. It asks one question for a whole batch,
    and calls the host only to fail. Use the result, since JAX drops a check on which nothing depends.
    """

    def refuse(culprit: ArrayLike) -> Array:
        raise ValueError(message.replace("{}", str(np.asarray(culprit)[()])))

    if not isinstance(valid, jax.core.Tracer):
        valid, shown = np.broadcast_arrays(valid, shown)
        if not valid.all():
            refuse(shown[~valid][0])
        return result
    passed, culprit = _verdict(*jnp.broadcast_arrays(valid, jax.lax.stop_gradient(shown)))
    if not isinstance(passed, jax.core.Tracer):  # under vmap alone
        return required(passed, message, culprit, result)
    passed = jax.lax.cond(passed, lambda: passed, lambda: jax.pure_callback(refuse, passed, culprit))

    def once_passed(leaf: Array) -> Array:
        is_key = jnp.issubdtype(leaf.dtype, jax.dtypes.prng_key)
        return leaf if is_key else jnp.where(passed, leaf, jnp.zeros_like(leaf))

    return jax.tree.map(once_passed, result)


@jax.custom_batching.custom_vmap
def _verdict(valid: Array, shown: Array) -> tuple[Array, Array]:
    """Whether all are valid, and the first that is not."""
    if not valid.size:
        return jnp.bool_(True), jnp.zeros((), shown.dtype)
    return valid.all(), shown.ravel()[valid.argmin()]


@_verdict.def_vmap
def _over_lanes(
    size: int, batched: list[bool], valid: Array, shown: Array
) -> tuple[tuple[Array, Array], tuple[bool, bool]]:
    """One verdict for all lanes. With one for each, `cond` would take both of its branches."""
    pairs = zip((valid, shown), batched, strict=True)
    spread = [one if has_lanes else jnp.broadcast_to(one, (size, *one.shape)) for one, has_lanes in pairs]
    return _verdict(*spread), (False, False)
