"""The kind of device that work goes to, and whether exact results can rest on its arithmetic."""

import functools
from typing import Any

import jax
import jax.experimental
import numpy as np
from jax import Array

from mlw_jax._core import arithmetic
from mlw_jax._core.arrays import AnyArray
from mlw_jax._xla import host

enable_x64 = vars(jax if hasattr(jax, "enable_x64") else jax.experimental)["enable_x64"]
on_one_device = vars(jax.sharding).get("make_single_device_sharding") or jax.sharding.SingleDeviceSharding
"""Both have moved, and neither place serves all the releases of JAX that we support."""


def chosen() -> Any:
    """The device or platform that `jax.default_device` has set, or None."""
    return getattr(jax.config, "jax_default_device", None)


def current() -> str:
    return getattr(chosen(), "platform", chosen()) or jax.default_backend()


def devices() -> list[jax.Device]:
    """Those of the current platform, beginning with the chosen one."""
    return sorted(jax.local_devices(backend=current()), key=lambda device: device != chosen())


def threads() -> int:
    """Those that call a program at once. They share out a CPU, unless the user has done so in devices."""
    is_whole_cpu = current() == "cpu" and len(devices()) == 1 and jax.config.values["jax_num_cpu_devices"] < 1
    return host.cores() if is_whole_cpu else 1


def check_accuracy() -> None:
    """Refuse an accelerator on which a tie could flip unnoticed. The tests vouch for a CPU."""
    platform = current()
    if platform != "cpu" and not is_accurate(platform):
        raise ValueError(
            f"float32 products and sums on this {platform.upper()} err by more than exact results allow: "
            "set JAX_PLATFORMS=cpu, or work under jax.default_device('cpu')"
        )


@functools.cache
def is_accurate(platform: str) -> bool:
    """Whether the functions of `arithmetic` keep their bounds there, on which all error bounds rest."""
    signed = np.linspace(-87, 88, 200_000, dtype=np.float32)
    wide = np.geomspace(2.0**-100, 2.0**100, len(signed), dtype=np.float32)
    points: dict[str, AnyArray] = dict.fromkeys(["log", "log1p", "reciprocal"], wide)
    points |= {"exp": signed, "expm1": signed / 64}

    def probe(points: dict[str, AnyArray]) -> dict[str, Array]:
        return {name: getattr(arithmetic, name)(x) for name, x in points.items()}

    # Compiled ahead of its call, it runs at once even while a caller is being traced.
    with jax.default_device(jax.local_devices(backend=platform)[0]):
        found = jax.device_get(jax.jit(probe).lower(points).compile()(points))
    for name, units in arithmetic.BOUNDS.items():
        exact = getattr(np, name)(points[name].astype(float))
        if not np.allclose(found[name], exact, rtol=units * arithmetic.UNIT, atol=0):
            return False
    return True
