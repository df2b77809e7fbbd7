"""The time and memory that reading takes, for ten times the rows: `python benchmarks/reading.py`."""

import random
import sys
import tempfile
import time
import tracemalloc
from pathlib import Path

import pyarrow as pa

from mlw_jax import data
from mlw_jax.bench.measuring import machine, measure
from mlw_jax.walks import Graph

ROWS = 15_000


def table(rows, rng):
    yield "Our customers\n\ntown;pay;share;churn"
    for _ in range(rows):
        pay = f"{rng.uniform(0, 1e5):,.2f}".translate(str.maketrans(",.", ".,"))
        yield f"town {rng.randrange(50)};{pay};0,{rng.randrange(1000)};{rng.choice(['yes', 'no'])}"


def edge_list(rows, rng):
    yield "source target weight"
    for _ in range(rows):
        yield f"v{rng.randrange(rows // 5)} v{rng.randrange(rows // 5)} {rng.random():.6f}"


KINDS = {"table": (table, lambda path: data.read(path, "churn")), "edges": (edge_list, Graph.from_file)}


def report(kind, rows):
    """The least CPU seconds of three readings, and the peak bytes of Python, NumPy and Arrow in another."""
    lines, read = KINDS[kind]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "file.txt")
        path.write_text("\n".join(lines(rows, random.Random(0))))
        seconds = []
        for _ in range(3):
            began = time.process_time()
            read(path)
            seconds.append(time.process_time() - began)
        tracemalloc.start()
        read(path)
    print(min(seconds), tracemalloc.get_traced_memory()[1] + pa.default_memory_pool().max_memory())


if sys.argv[1:]:
    report(sys.argv[1], int(sys.argv[2]))
else:
    print(f"{machine()}; CPU seconds")
    for kind in KINDS:
        outputs = [measure(sys.executable, __file__, kind, rows).output for rows in (ROWS, 10 * ROWS)]
        (few_seconds, few_bytes), (seconds, size) = (map(float, output.split()) for output in outputs)
        print(
            f"{kind}, {10 * ROWS:,} rows against {ROWS:,}: {seconds:.2f} s, {seconds / few_seconds:.1f}x; "
            f"{size / 1e6:.0f} MB, {size / few_bytes:.1f}x"
        )
