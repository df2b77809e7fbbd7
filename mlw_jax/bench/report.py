"""The table of `mlw bench`. This process never imports JAX, so each measurement has the device to itself."""

import csv
import functools
import json
import operator
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from mlw_jax._xla import host
from mlw_jax.bench import direct
from mlw_jax.bench.measuring import Cost, lines_of, machine, measure

FAILED = "FAILED"


class Row(NamedTuple):
    """A figure beside its target, which is a least value or, with `at_most`, a greatest."""

    work: str
    figure: float | None
    unit: str
    target: float | None = None
    at_most: bool = False
    note: str = ""

    def __str__(self) -> str:
        decimals = 2 if isinstance(self.figure, float) and self.figure < 10 else 0
        figure = "-" if self.figure is None else f"{self.figure:,.{decimals}f}{self.unit}"
        target, verdict = "", ""
        if self.target is not None:
            target = f"{'<=' if self.at_most else '>='} {self.target:,g}{self.unit}"
            if self.figure is not None:
                met = self.figure <= self.target if self.at_most else self.figure >= self.target
                verdict = "met" if met else "MISSED"
        return f"{self.work:44}{figure:>9}{target:>12}  {verdict:7}{self.note}".rstrip()


def chosen(names: list[str]) -> list[str]:
    if unknown := [name for name in names if name.lower() not in PARTS]:
        raise ValueError(f"--only takes some of {', '.join(PARTS)}, not {unknown[0]!r}")
    if sys.platform == "win32":
        raise OSError("the benchmark needs a Unix, to measure its processes")
    return [part for part in PARTS if part in map(str.lower, names)]


def lines(parts: list[str]) -> Iterator[str]:
    yield f"{machine()}\nDevice: {_device()['kind']}. Times are {'CPU' if _on_cpu() else 'wall'} seconds.\n"
    if "checks" in parts:
        for line in lines_of(sys.executable, "-m", __package__, "checks", host.cores()):
            check, passed = json.loads(line)
            yield f"{'ok' if passed else FAILED:7}{check}"
    if timed := [_TIMINGS[part] for part in parts if part in _TIMINGS]:
        gap = "\n" if "checks" in parts else ""
        yield f"{gap}{'Work':44}{'Figure':>9}{'Target':>12}"
        yield from (str(row) for rows in timed for row in rows())


def _table1() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as cache:
        cold = _mlw("table1", "--csv", Path(cache, "runs.csv"), cache=cache)
        yield Row("mlw table1, cold", cold.wall_seconds, " s", note="of wall time")
        yield Row("  its peak memory", cold.megabytes, " MB", 1000 if _on_cpu() else None, at_most=True)
        trials: Counter[tuple[str, int, float]] = Counter()
        for run in csv.DictReader(Path(cache, "runs.csv").read_text().splitlines()):
            trials[run["learner"], int(run["n"]), float(run["p"])] += int(run["trials"])
    baseline = direct.seconds([(*cell, count) for cell, count in trials.items()])
    yield _against_c("  against direct.c", cold.seconds if _on_cpu() else cold.wall_seconds, baseline, 80)
    each, _ = _job("further_seeds", cores=host.cores())
    yield _against_c("Each further seed, 10 to 40", each, baseline and baseline / 10, 500)


def _reuse() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as cache:
        first, _ = _job("notebook", cores=host.cores(), cache=cache)
        yield Row("Programs for another alpha, p or list", first["compiled"], "", 0, at_most=True)
        again, _ = _job("notebook", cores=host.cores(), cache=cache)
    yield _ratio("A sweep in a new process, over the first", again["seconds"], first["seconds"], 0.5)


def _cores() -> Iterator[Row]:
    work = "A long sweep on two cores, over one"
    if not _on_cpu() or host.cores() < 2 or sys.platform != "linux":
        note = "it needs two cores under Linux, and no accelerator"
        yield Row(work, None, "x", 0.6, at_most=True, note=note)
        return
    one, _ = _job("long_sweep", cores=1)
    two, _ = _job("long_sweep", cores=2)
    note = f"{two['seconds']:.1f} s and {one['seconds']:.1f} s of wall time"
    yield Row(work, two["seconds"] / one["seconds"], "x", 0.6, at_most=True, note=note)
    yield Row("  rows that differ", sum(map(operator.ne, one["rows"], two["rows"])), "", 0, at_most=True)


def _lanes() -> Iterator[Row]:
    for n, (one, many) in _job("lanes")[0].items():
        yield _ratio(f"Leap in 16 lanes, over one, n = {n}", many, one, 3)


def _rates() -> Iterator[Row]:
    for alpha in ("9/8", "5/4"):
        usual, _ = _job("patient", alpha, 10**7)
        patient, _ = _job("patient", alpha, 10**12)
        yield _ratio(f"Patience 1e12 over 1e7, alpha = {alpha}", patient, usual, 5, digits=2)


def _programs() -> Iterator[Row]:
    (widths, lengths), _ = _job("programs")
    yield Row("Programs for 40 widths, 10 to 100,000", widths, "", 12, at_most=True)
    yield Row("Programs for 20 lengths, 5 to 100", lengths, "", 4, at_most=True)


def _block() -> Iterator[Row]:
    found, _ = _job("block")
    yield _against_c("Block on MLW's nine cells", found["seconds"], direct.seconds(found["cells"]), 1)
    yield Row("  over drawing its bits alone", found["seconds"] / found["drawing"], "x")


def _wide() -> Iterator[Row]:
    (narrow, wide), cost = _job("wide")
    note = f"{wide:.1f} s and {narrow:.2f} s"
    yield Row("Leap at n = 100,000, over n = 10,000", wide / narrow, "x", 15, at_most=True, note=note)
    yield Row("  its peak memory", cost.megabytes, " MB", 2000, at_most=True)


def _long() -> Iterator[Row]:
    for p, ratio in _job("long")[0].items():
        yield Row(f"auto against block, 100 nodes, p = {p}", ratio, "x", 10)


def _insight() -> Iterator[Row]:
    found, _ = _job("insight")
    yield _ratio("Errors of Table 1's states, over its runs", found["errors"], found["runs"], 5)
    yield Row("  those not settled to 10%", found["loose"], "", 0, at_most=True)
    tracing = found["traced"] / found["plain"]
    yield Row("A run with its trace, over one without", tracing, "x", 1.2, at_most=True)


def _problems() -> Iterator[Row]:
    gains, _ = _job("problems")
    yield Row("auto against block: MLW on Zipf(2000)", gains["zipf"], "x", 100)
    yield Row("  MLW under noise of 1e-6, n = 2000", gains["noise"], "x", 30)
    yield Row("  MLW on five lists that shift, n = 2000", gains["shifts"], "x", 30)
    yield Row("  those, at a horizon and not a patience", gains["fixed shifts"], "x", 30)
    yield Row("  Winnow at 11/10 on 10 of 20, n = 200", gains["threshold"], "x", 10)
    for setting, gain in _job("frequent")[0].items():
        yield Row(f"Leap against block: {setting}", gain, "x", note="mistakes stay frequent")


def _rollout() -> Iterator[Row]:
    for learner, widths in _job("rollout")[0].items():
        theirs, *ours = zip(*widths, strict=True)
        for rates, seconds in zip(("", ", traced rates"), ours, strict=True):
            each = ", ".join(f"{a / b:.2f}" for a, b in zip(theirs, seconds, strict=True))
            work = f"rollout against plain vmap(scan): {learner}{rates}"
            yield Row(work, sum(theirs) / sum(seconds), "x", 1, note=f"{each} at n = 20, 200, 2000")


def _help() -> Iterator[Row]:
    script = (
        "import sys; from mlw_jax import cli; cli.run(['--help']);"
        "print(len({'jax', 'pandas'} & set(sys.modules)))"
    )
    cost = measure(sys.executable, "-c", script)
    imported = int(cost.output.split()[-1])
    note = f"{cost.seconds:.2f} s"
    yield Row("mlw --help: imports of JAX or pandas", imported, "", 0, at_most=True, note=note)


def _accelerator() -> Iterator[Row]:
    seconds = None if _on_cpu() else _mlw("table1", "--seeds", 1000).wall_seconds
    note = "no accelerator here" if _on_cpu() else "the target is for one H100"
    yield Row("mlw table1 --seeds 1000, cold", seconds, " s", 60, at_most=True, note=note)


def _ratio(work: str, seconds: float, baseline: float, most: float, digits: int = 1) -> Row:
    note = f"{seconds:.{digits}f} s and {baseline:.{digits}f} s"
    return Row(work, seconds / baseline, "x", most, at_most=True, note=note)


def _against_c(work: str, ours: float, theirs: float | None, target: float) -> Row:
    note = f"{ours:,.2f} s; " + (f"direct.c {theirs:,.1f} s" if theirs else "no C compiler for direct.c")
    return Row(work, theirs and theirs / ours, "x", target, note=note)


def _mlw(*words: object, cache: str = "") -> Cost:
    return measure(sys.executable, "-m", "mlw_jax", *words, cache=cache)


def _job(name: str, *arguments: object, cores: int = 1, cache: str = "") -> tuple[Any, Cost]:
    """Single runs get one core, as their baselines do. With more, XLA's idle threads spend time spinning."""
    cost = measure(sys.executable, "-m", __package__, name, cores, *arguments, cache=cache)
    return json.loads(cost.output), cost


@functools.cache
def _device() -> dict[str, str]:
    return _job("device")[0]


def _on_cpu() -> bool:
    return _device()["backend"] == "cpu"


_TIMINGS: dict[str, Callable[[], Iterator[Row]]] = {
    "table1": _table1,
    "reuse": _reuse,
    "cores": _cores,
    "lanes": _lanes,
    "rates": _rates,
    "programs": _programs,
    "block": _block,
    "wide": _wide,
    "long": _long,
    "problems": _problems,
    "insight": _insight,
    "rollout": _rollout,
    "help": _help,
    "accelerator": _accelerator,
}
PARTS = ["checks", *_TIMINGS]
QUICK = ["checks", "table1", "reuse"]
