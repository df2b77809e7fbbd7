"""A pytest plugin that makes the CPU's exp, log, log1p and division as rough as a TPU's.

    python -m pytest -p tests.rough_device

It changes the arithmetic alone: JAX still calls the platform "cpu". The sizes are the worst that JAX's page
on accuracy gives for a TPU, in units in the last place. An error's sign depends on the bits of the result.
"""

import jax.numpy as jnp
from jax import lax
from jax._src.interpreters import mlir

UNITS = {lax.exp_p: 116, lax.log_p: 4030, lax.log1p_p: 4030, lax.div_p: 198}


def _roughen(primitive, units):
    usual = mlir._lowerings[primitive].rule

    def shifted(result):
        bits = lax.bitcast_convert_type(result, jnp.int32)
        moved = lax.bitcast_convert_type(bits + jnp.where(bits & 4, units, -units), jnp.float32)
        return jnp.where((jnp.abs(result) > 1e-30) & (jnp.abs(result) < 1e30), moved, result)

    def rule(context, *operands, **parameters):
        results = usual(context, *operands, **parameters)
        if context.avals_out[0].dtype != jnp.float32:
            return results
        return mlir.lower_fun(shifted, multiple_results=False)(
            context.replace(avals_in=context.avals_out), *results
        )

    mlir.register_lowering(primitive, rule, platform="cpu")


for _primitive, _units in UNITS.items():
    _roughen(_primitive, _units)
