"""Time `mlw table1` beside direct.c and a plain vmap(scan): `python benchmarks/table1.py`.

The table is run whole and cold. Each baseline is timed on a sample of trials, and its rate is multiplied by
the lengths of the table's runs. Needs a C compiler and a Unix, and takes about three minutes.
"""

import csv
import json
import shutil
import sys
import tempfile
from collections import Counter
from pathlib import Path

from measuring import HERE, Cost, machine, measure


def direct(folder: Path, trials: Counter[tuple[str, str, str]]) -> Cost:
    """The difference of two lengths of one run leaves out start-up and the early mistakes."""
    program = folder / "direct"
    measure("cc", "-O3", "-march=native", HERE / "direct.c", "-o", program, "-lm")
    seconds = peak = 0.0
    for (learner, n, p), count in trials.items():
        sample = 300_000_000 // (int(n) + 100)
        short, long = (
            measure(program, learner, n, p, 0, 1, length, length) for length in (sample, 5 * sample)
        )
        seconds += (long.seconds - short.seconds) / (4 * sample) * count
        peak = max(peak, long.megabytes)
    return Cost(seconds, peak)


def plain_scan(trials: Counter[tuple[str, str, str]]) -> Cost:
    sample = measure(sys.executable, HERE / "plain_scan.py")
    rates = json.loads(sample.output)
    return Cost(
        sum(rates[f"{learner} {n}"] * count for (learner, n, _), count in trials.items()), sample.megabytes
    )


def main() -> None:
    if not shutil.which("cc"):
        sys.exit("The benchmark needs a C compiler named cc, to build direct.c.")
    with tempfile.TemporaryDirectory() as name:
        runs = Path(name) / "runs.csv"
        ours = measure(sys.executable, "-m", "mlw_jax", "table1", "--csv", runs)
        trials: Counter[tuple[str, str, str]] = Counter()
        for run in csv.DictReader(runs.read_text().splitlines()):
            trials[run["learner"], run["n"], run["p"]] += int(run["trials"])
        costs = {
            "mlw table1, cold": ours,
            "direct.c": direct(Path(name), trials),
            "plain vmap(scan)": plain_scan(trials),
        }
    usual, long = json.loads(measure(sys.executable, HERE / "patience.py").output)

    print(machine())
    print(f"Table 1 is {trials.total():,} trials. Each ratio is to mlw table1.\n")
    print(f"{'':18}{'CPU s':>9}{'ratio':>8}{'peak MB':>10}{'ratio':>8}")
    for title, cost in costs.items():
        times, memory = cost.seconds / ours.seconds, cost.megabytes / ours.megabytes
        print(f"{title:18}{cost.seconds:9,.0f}{times:8.1f}{cost.megabytes:10,.0f}{memory:8.2f}")
    print(
        f"\nMLW's cells take {usual:.1f} s at patience 1e7 and {long:.1f} s at 1e12: ratio {long / usual:.2f}"
    )


if __name__ == "__main__":
    main()
