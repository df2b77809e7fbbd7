"""The baseline in C, which plays every trial."""

import shutil
import tempfile
from collections.abc import Iterable
from importlib import resources
from pathlib import Path

from mlw_jax.bench.measuring import measure


def seconds(cells: Iterable[tuple[str, int, float, int]]) -> float | None:
    """CPU seconds for each `(learner, n, p, trials)` in all, or None without a C compiler.

    Each cell is timed on a sample. The difference of two lengths leaves out start-up and the early mistakes.
    """
    if not shutil.which("cc"):
        return None
    total = 0.0
    source = resources.files(__package__) / "direct.c"
    with tempfile.TemporaryDirectory() as folder, resources.as_file(source) as path:
        program = Path(folder, "direct")
        measure("cc", "-O3", "-march=native", path, "-o", program, "-lm")
        for learner, n, p, trials in cells:
            sample = 200_000_000 // (n + 100)
            short = measure(program, learner, n, p, 0, 1, sample, sample)
            long = measure(program, learner, n, p, 0, 1, 5 * sample, 5 * sample)
            total += (long.seconds - short.seconds) / (4 * sample) * trials
    return total
