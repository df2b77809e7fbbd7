"""Compiled programs on disk, for later processes. Whatever goes wrong here costs only time.

JAX's own cache can only be set for a whole process, writes in place, and never replaces a damaged entry. Here
an entry is named after the program's text, so no change to anybody's code can meet a stale one.
"""

import contextlib
import functools
import getpass
import gzip
import hashlib
import os
import platform
import re
import stat
import threading
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any
from weakref import WeakSet

import jax
from jax.experimental import serialize_executable
from jax.stages import Compiled, Lowered

from mlw_jax.io import files

MAX_BYTES = 2**29

_CPU_INFO = Path("/proc/cpuinfo")
_OTHERS_WRITE = stat.S_IWGRP | stat.S_IWOTH


class Entry:
    """The place of one program, if there is a cache."""

    def __init__(self, lowered: Lowered, options: dict[str, Any], devices: Sequence[jax.Device]) -> None:
        self._lowered, self._options, self._devices = lowered, options, devices
        home = folder()
        self._path = home and home / f"{_digest(lowered, options, devices)}.program"

    def load(self) -> Compiled | None:
        """`None` unless the entry is there and whole, which gzip's checksum shows."""
        if not self._path:
            return None
        try:
            with self._path.open("rb") as file:
                if not _is_private(os.fstat(file.fileno())):
                    return None
                serialised = gzip.decompress(file.read())
            trees = self._lowered.in_tree, self._lowered.out_tree
            client = self._devices[0].client
            compiled = serialize_executable.deserialize_and_load(serialised, *trees, client, self._devices)
        except Exception:  # it is compiled instead, and replaced
            return None
        with contextlib.suppress(OSError):
            os.utime(self._path)
        return compiled

    def compile(self) -> Compiled:
        """The program, which is saved if that is possible."""
        if not self._path:
            return self._lowered.compile(self._options)
        borrowed = _threads_served_by_jax()
        compiled = self._lowered.compile(self._options)
        if threading.current_thread() not in borrowed:
            with contextlib.suppress(Exception):  # a full disk, or a program that JAX cannot serialise
                serialised, *_ = serialize_executable.serialize(compiled)
                files.write_whole(self._path, gzip.compress(serialised, compresslevel=1), mode=0o600)
                _trim(self._path.parent)
        return compiled


def folder() -> Path | None:
    """A folder that only this user can write to, since an entry is code. JAX's own settings come first."""
    if _jax_decides():
        return None
    try:
        named = os.environ.get("MLW_CACHE_DIR", _usual_folder())
        if not named:
            return None
        user = os.getuid() if os.name == "posix" else getpass.getuser()
        own = Path(named).expanduser() / f"programs-{user}"
        own.mkdir(mode=0o700, parents=True, exist_ok=True)
        return own if _is_private(own.stat()) else None
    except (OSError, RuntimeError):  # the last is for a user without a home
        return None


def _jax_decides() -> bool:
    """Whether the user has given JAX a cache of its own, or has turned caching off."""
    settings = jax.config.values
    return settings["jax_compilation_cache_dir"] is not None or not settings["jax_enable_compilation_cache"]


@functools.cache
def _threads_served_by_jax() -> WeakSet[threading.Thread]:
    """JAX's cache may stay in use after its setting is gone. What it loads is serialised without its code."""
    threads: WeakSet[threading.Thread] = WeakSet()

    def note(event: str, **_: object) -> None:
        if event == "/jax/compilation_cache/cache_hits":
            threads.add(threading.current_thread())

    jax.monitoring.register_event_listener(note)
    return threads


def _usual_folder() -> str:
    return os.path.join(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "mlw-jax")


def _is_private(status: os.stat_result) -> bool:
    return os.name != "posix" or (status.st_uid == os.getuid() and not status.st_mode & _OTHERS_WRITE)


def _trim(home: Path) -> None:
    """Keep the most recently used entries. What a killed writer left counts among them."""
    found = []
    for path in [*home.glob("*.program"), *home.glob(".*.unfinished")]:
        with contextlib.suppress(FileNotFoundError):  # another process trims too
            status = path.stat()
            found.append((status.st_mtime, status.st_size, path))
    total = 0
    for _, size, path in sorted(found, reverse=True):
        total += size
        if total > MAX_BYTES:
            path.unlink(missing_ok=True)


def _digest(lowered: Lowered, options: Mapping[str, object], devices: Sequence[jax.Device]) -> str:
    """Of all that the compiler is given, and of all that its code then needs."""
    settings = {name: value for name, value in jax.config.values.items() if "optimization" in name}
    compiler = options, settings, os.environ.get("XLA_FLAGS"), devices[0].client.platform_version
    hardware = [(device.id, device.device_kind) for device in devices]
    return hashlib.sha256(f"{_machine()} {compiler} {hardware} {lowered.as_text()}".encode()).hexdigest()[:40]


@functools.cache
def _machine() -> str:
    """The nodes of a cluster may share a home folder, and not an instruction set."""
    described = _CPU_INFO.read_text() if _CPU_INFO.exists() else ""
    features = re.search(r"^(flags|Features)\s*:.*", described, re.MULTILINE)
    processor = features[0] if features else platform.node()
    software = platform.python_version(), version("jax"), version("jaxlib")
    return f"{platform.machine()} {processor} {software}"
