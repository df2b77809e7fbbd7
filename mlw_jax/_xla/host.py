"""What can be known of this machine without importing JAX."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

_OWN_GROUPS, _CGROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
_LIMITS = {"": ("memory.max", "memory.high"), "memory": ("memory.limit_in_bytes",)}
"""The files of each controller. Version 2 has a single hierarchy, with no name."""


def cores() -> int:
    """Those that this process may use, which under a batch system are fewer than the machine has."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def memory() -> float:
    """The bytes that this process may use: the machine's, or fewer in a container or under a batch system."""
    physical = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") if os.name == "posix" else 8e9
    limits = [physical]
    for path in _limit_files():
        with contextlib.suppress(OSError, ValueError):  # a group without a limit has no file, or says "max"
            limits.append(int(path.read_text()))
    return min(limits)


def _limit_files() -> Iterator[Path]:
    """Of this process's cgroups and all above them. Slurm limits the job, and a container sees only a top."""
    with contextlib.suppress(OSError, ValueError):
        for line in _OWN_GROUPS.read_text().splitlines():
            _, controllers, own = line.split(":", 2)
            group = PurePosixPath(own.lstrip("/"))
            for controller in _LIMITS.keys() & controllers.split(","):
                for folder in (group, *group.parents):
                    yield from (_CGROUPS / controller / folder / name for name in _LIMITS[controller])
