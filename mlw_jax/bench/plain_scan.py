"""The baseline that one would write first: float32 weights, `jax.random.bernoulli` and vmap(scan)."""

from functools import partial

import jax
import jax.numpy as jnp

DEPTH = 4
OUTPUTS = (0, 1, 1, 0, 0, 0, 1, 1, 1, 1, 0)


def first(flags: jax.Array) -> jax.Array:
    return jnp.argmax(jnp.append(flags, True))


def layered_step(name: str, weights: jax.Array, x: jax.Array, y: jax.Array) -> tuple[jax.Array, jax.Array]:
    scores, layer = weights @ x, jnp.arange(DEPTH)[:, None]
    positive = first(scores > 0)
    fired = positive if name == "rivest" else first(scores >= len(x))
    factor: jax.Array | float = 1.0
    if name != "rivest":
        factor = jnp.where(layer == fired, 0.5, jnp.where(layer == fired - 1, 2.0, 1.0))
    if name != "mlw":
        factor = jnp.where((layer == positive) & (positive % 2 == fired % 2), 0.0, factor)
    mistake = fired % 2 != y
    return jnp.where(mistake & (x > 0), weights * factor, weights), mistake


def balanced_step(weights: jax.Array, x: jax.Array, y: jax.Array) -> tuple[jax.Array, jax.Array]:
    x = jnp.append(x, 1)
    mistake = ((weights[1] - weights[0]) @ x >= 0) != y
    factor = jnp.where(jnp.arange(2)[:, None] == y, 2, 1 / 3)
    return jnp.where(mistake & (x > 0), weights * factor, weights), mistake


def run(name: str, n: int, trials: int, key: jax.Array) -> jax.Array:
    step = balanced_step if name == "balanced" else partial(layered_step, name)

    def trial(weights: jax.Array, key: jax.Array) -> tuple[jax.Array, jax.Array]:
        x = jax.random.bernoulli(key, 0.05, (n,))
        return step(weights, x.astype(jnp.float32), jnp.array(OUTPUTS)[first(x[:10])])

    weights = jnp.ones((2, n + 1) if name == "balanced" else (DEPTH, n))
    return jax.lax.scan(trial, weights, jax.random.split(key, trials))[1].sum()
