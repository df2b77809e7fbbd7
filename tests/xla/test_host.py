"""The default memory budget, under cgroups that are laid out in a folder."""

import jax
import pytest

from mlw_jax._xla import host
from mlw_jax.engines.runtime.batching import default_memory

V1_UNLIMITED = 9223372036854771712


@pytest.mark.parametrize(
    ("groups", "limits", "allowed"),
    [
        ("0::/", {"memory.max": 4000}, 4000),
        ("0::/job/step/task", {"job/memory.max": 4000, "job/step/task/memory.max": "max"}, 4000),
        ("0::/job/step", {"job/memory.max": 4000, "job/step/memory.high": 3000, "other/memory.max": 1}, 3000),
        (
            "5:cpu:/other\n4:memory:/job/step\n0::/",
            {
                "memory/job/memory.limit_in_bytes": 4000,
                "memory/job/step/memory.limit_in_bytes": V1_UNLIMITED,
                "memory/other/memory.limit_in_bytes": 1,
            },
            4000,
        ),
        ("4:cpu,memory:/docker/abc", {"memory/memory.limit_in_bytes": 4000}, 4000),
        ("4:memory:/", {"memory/memory.limit_in_bytes": V1_UNLIMITED}, None),
        ("0::/job", {"job/memory.max": "max"}, None),
        ("nonsense", {"memory.max": 4000}, None),
    ],
    ids=["container", "slurm", "high", "slurm v1", "container v1", "none v1", "none", "unreadable"],
)
def test_the_budget_is_half_of_the_least_limit_above_a_process(
    tmp_path, monkeypatch, groups, limits, allowed
):
    monkeypatch.setattr(host, "_OWN_GROUPS", tmp_path / "own")
    monkeypatch.setattr(host, "_CGROUPS", tmp_path)
    without_cgroups = host.memory()
    for name, text in {"own": groups, **limits}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    monkeypatch.setattr("mlw_jax._xla.platforms.devices", lambda: jax.devices("cpu"))
    assert default_memory() == (allowed or without_cgroups) / 2
