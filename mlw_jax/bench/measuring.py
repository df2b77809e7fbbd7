"""What a call costs, and a command that starts cold."""

import os
import platform
import re
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from importlib.metadata import version
from pathlib import Path
from subprocess import PIPE, Popen
from typing import NamedTuple, ParamSpec, TypeVar

from mlw_jax import __version__

_CPU_INFO = Path("/proc/cpuinfo")
_PATH = os.pathsep.join([str(Path(__file__).resolve().parents[2]), *sys.path[1:]])

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")


class Cost(NamedTuple):
    seconds: float  # of CPU time
    megabytes: float
    wall_seconds: float = 0
    programs: int = 0
    output: str = ""


def timed(
    work: Callable[_Arguments, _Result], *arguments: _Arguments.args, **options: _Arguments.kwargs
) -> tuple[float, _Result]:
    """The CPU seconds of a call, or on an accelerator its wall seconds, and its result."""
    import jax  # a process that only starts others must leave the device to them

    clock = time.process_time if jax.default_backend() == "cpu" else time.perf_counter
    began = clock()
    result = work(*arguments, **options)
    return clock() - began, result


def measure(*command: object, cache: str = "") -> Cost:
    """With no compiled programs but those in the folder `cache`. Its memory is never below this process's."""
    words = list(map(str, command))
    environment = _environment(cache) | {"JAX_LOG_COMPILES": "true"}
    began = time.perf_counter()
    with (
        tempfile.TemporaryFile("w+") as log,
        Popen(words, stdout=PIPE, stderr=log, text=True, env=environment) as child,
    ):
        output = child.stdout.read() if child.stdout else ""
        _, status, usage = os.wait4(child.pid, 0)
        wall_seconds = time.perf_counter() - began
        log.seek(0)
        messages = log.read()
    if status:
        raise OSError(f"{' '.join(words)} failed: {messages[-500:]}")
    megabytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
    programs = len(re.findall(r"Finished XLA compilation of (?!jit\(probe\))", messages))
    return Cost(usage.ru_utime + usage.ru_stime, megabytes, wall_seconds, programs, output)


def lines_of(*command: object) -> Iterator[str]:
    """What it prints, as it comes."""
    words = list(map(str, command))
    with Popen(words, stdout=PIPE, text=True, env=_environment("")) as child:
        yield from child.stdout or ()
    if child.returncode:
        raise OSError(f"{' '.join(words)} failed")


def _environment(cache: str) -> dict[str, str]:
    plain = {name: value for name, value in os.environ.items() if "COMPILATION_CACHE" not in name}
    return plain | {"MLW_CACHE_DIR": cache, "PYTHONPATH": _PATH}


def machine() -> str:
    names = re.findall(r"model name\s*: (.*)", _CPU_INFO.read_text()) if _CPU_INFO.exists() else []
    software = f"Python {platform.python_version()}, jax {version('jax')}, mlw-jax {__version__}"
    return f"{names[0] if names else platform.machine()}, {os.cpu_count()} cores; {software}"
