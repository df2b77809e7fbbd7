"""The kind of device that work goes to, and whether exact results can rest on its arithmetic."""

import functools
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from mlw_jax._xla import host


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
    if (platform := current()) != "cpu" and not is_accurate(platform):
        raise ValueError(
            f"exp, log or log1p on this {platform.upper()} errs by more than exact results allow: "
            "set JAX_PLATFORMS=cpu, or work under jax.default_device('cpu')"
        )


@functools.cache
def is_accurate(platform: str) -> bool:
    """Whether `exp`, `log` and `log1p` err by under 8 units of 2^-24, as all error bounds here assume."""
    wide = np.geomspace(2.0**-32, 2.0**31, 200_000, dtype=np.float32)
    points = {"exp": np.linspace(-87, 88, len(wide), dtype=np.float32), "log": wide, "log1p": wide}

    def probe(points: dict[str, Any]) -> dict[str, Any]:
        return {name: getattr(jnp, name)(x) for name, x in points.items()}

    # Compiled ahead of its call, it runs at once even while a caller is being traced.
    with jax.default_device(jax.local_devices(backend=platform)[0]):
        found = jax.device_get(jax.jit(probe).lower(points).compile()(points))
    exact = {name: getattr(np, name)(x.astype(float)) for name, x in points.items()}
    errors = (np.abs(found[name] - exact[name]) < 8 * 2.0**-24 * np.abs(exact[name]) for name in points)
    return all(small.all() for small in errors)
