"""Sources of instances."""

from mlw_jax.protocols import Environment as Environment
