"""What a command costs when it starts cold."""

import os
import platform
import subprocess
import sys
import tempfile
import time
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).resolve().parent
COLD = {"JAX_ENABLE_COMPILATION_CACHE": "false", "JAX_LOG_COMPILES": "true", "PYTHONPATH": str(HERE.parent)}


class Cost(NamedTuple):
    seconds: float  # of CPU time
    megabytes: float
    wall_seconds: float = 0
    programs: int = 0
    output: str = ""


def measure(*command: object) -> Cost:
    """The peak of memory is never below this script's own, about 15 MB."""
    words, began = list(map(str, command)), time.perf_counter()
    with (
        tempfile.TemporaryFile("w+") as log,
        subprocess.Popen(
            words, stdout=subprocess.PIPE, stderr=log, text=True, env=os.environ | COLD
        ) as child,
    ):
        output = child.stdout.read()
        _, status, usage = os.wait4(child.pid, 0)
        wall_seconds = time.perf_counter() - began
        log.seek(0)
        messages = log.read()
    if status:
        sys.exit(f"{' '.join(words)} failed:\n{messages[-2000:]}")
    megabytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
    programs = messages.count("Finished XLA compilation")
    return Cost(usage.ru_utime + usage.ru_stime, megabytes, wall_seconds, programs, output)


def machine() -> str:
    software = f"Python {platform.python_version()}, jax {version('jax')}"
    return f"{platform.machine()}, {os.cpu_count()} cores, {software}"
