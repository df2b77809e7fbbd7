"""Table 1 in this checkout over release 0.2.0, in CPU time.

    python benchmarks/release.py
    JAX_PLATFORMS=cpu python benchmarks/release.py --h100   # needs what accelerator.py does

It needs Linux, and the project's git history. Each pair runs at the same time on one core, so that a busy
machine slows both alike. The cold table is also timed on all cores, by turns.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

RELEASE = "76367b3"
CHECKOUT = Path(__file__).resolve().parent.parent

TABLE = "import sys; from mlw_jax.cli import main; sys.argv[1:] = ['table1']; main()"
FURTHER_SEEDS = """
import sys, time
from mlw_jax.cli import settings
sys.argv[1:] = ["table1"]
settings.apply()
import mlw_jax as mlw
from mlw_jax.reports import table1
arguments = table1.grid().arguments
mlw.sweep(**arguments)
began = time.process_time()
mlw.sweep(**arguments | {"seeds": range(10, 37)})  # at 1,000 runs of a shape, 0.2.0 compiles anew
print("seconds", (time.process_time() - began) / 27)
"""
H100 = """
import os, sys
sys.path.insert(0, "benchmarks")
import accelerator, hlo_cost
device = hlo_cost.h100()
began = sum(os.times()[:4])
{}
print("seconds", sum(os.times()[:4]) - began)
"""
H100_OF_RELEASE = """
from accelerator import BUDGET, SEEDS, Plan, mock, platforms, start_compiling, table1
plan = Plan(table1.grid(SEEDS))
as_h100 = {"current": lambda: "gpu", "devices": lambda: [device], "check_accuracy": lambda: None}
with mock.patch.multiple(platforms, **as_h100):
    for program in plan.programs:
        start_compiling(program.signature(plan.count_missing(program), BUDGET))[0].result()
"""


def start(tree: Path, script: str, cores: list[int]) -> subprocess.Popen[str]:
    environment = os.environ | {"JAX_ENABLE_COMPILATION_CACHE": "false", "PYTHONPATH": str(tree)}
    command = ["taskset", "-c", ",".join(map(str, cores)), sys.executable, "-c", script]
    return subprocess.Popen(command, cwd=tree, env=environment, stdout=subprocess.PIPE, text=True)


def seconds(child: subprocess.Popen[str]) -> float:
    """Those that it prints, or else those of the whole process."""
    output = child.stdout.read()
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit("a timed process failed")
    return float(output.split()[1]) if output.startswith("seconds") else usage.ru_utime + usage.ru_stime


def show(work: str, ours: float, theirs: float) -> None:
    print(f"{work:44}{ours:9.2f} s{theirs:9.2f} s{ours / theirs:8.2f}x", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--h100", action="store_true", help="time compiling for an H100 instead")
    for_h100, cores = parser.parse_args().h100, sorted(os.sched_getaffinity(0))
    with tempfile.TemporaryDirectory() as folder:
        archive = subprocess.check_output(["git", "archive", RELEASE], cwd=CHECKOUT)
        subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
        trees = CHECKOUT, Path(folder)
        print(f"{'Work':44}{'Here':>11}{'0.2.0':>11}{'Ratio':>9}")
        if for_h100:
            theirs = start(trees[1], H100.format(H100_OF_RELEASE), cores[:1])
            scripts = (H100.format(f"accelerator.compile_for(device, {flag})") for flag in (False, True))
            hot, everything = (seconds(start(CHECKOUT, script, cores[:1])) for script in scripts)
            baseline = seconds(theirs)
            show("For an H100: the hot parts", hot, baseline)
            show("  with every rare part", everything, baseline)
            return
        for work, script in {"mlw table1, cold, one core": TABLE, "Each further seed": FURTHER_SEEDS}.items():
            show(work, *map(seconds, [start(tree, script, cores[:1]) for tree in trees]))
        rounds = [[seconds(start(tree, TABLE, cores)) for tree in trees] for _ in range(3)]
        show(
            f"mlw table1, cold, {len(cores)} cores, mean of 3",
            *(sum(times) / 3 for times in zip(*rounds, strict=True)),
        )


if __name__ == "__main__":
    main()
