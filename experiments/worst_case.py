"""The most mistakes that a search can force, beside the bounds: `python experiments/worst_case.py`."""

from fractions import Fraction
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib import pyplot

import mlw_jax as mlw

SIZE, N, DEPTH = 2, 24, 3  # each layer has two nodes, and one of n and depth varies at a time
CASES = [(depth, N) for depth in range(1, 6)] + [(DEPTH, n) for n in (48, 96)]
SEEDS, ROUNDS, MOST = 2, 48, 20_000


def learners(target, n):
    yield from (kind(target.depth) for kind in (mlw.MultiLayeredWinnow, mlw.Hybrid, mlw.Rivest))
    if target.depth <= 2 and n == N:  # at the rates of Theorem 9, which make it slow on deeper lists
        half_margin = Fraction(1, 2 * mlw.theory.linear_form(target).inverse_margin)
        yield mlw.BalancedWinnow(1 + half_margin, 1 - half_margin)


def confirmed(learner, target, xs):
    """The length of a sequence, if `replay` errs all along it. Padding lets sequences share a program."""
    padded = np.resize(xs, (MOST, xs.shape[1]))
    assert mlw.replay(learner, padded, target(padded))[1][: len(xs)].all()
    return len(xs)


rows = []
for depth, n in CASES:
    target = mlw.DecisionList.from_layer_sizes([SIZE] * depth)
    for learner in learners(target, n):
        lessons = [
            mlw.theory.worst_case(learner, target, n, rounds=ROUNDS, seed=seed, max_mistakes=MOST)
            for seed in range(SEEDS)
        ]
        assert all(lesson.equivalent for lesson in lessons)
        counts = [confirmed(learner, target, lesson.xs) for lesson in lessons]
        row = {
            "learner": learner.name,
            "depth": depth,
            "n": n,
            "search": max(counts),
            "weaker_seed": min(counts),
        }
        taught = mlw.theory.worst_case(learner, target, n, rounds=0, max_mistakes=MOST)  # as `teach` does
        row["teach"] = confirmed(learner, target, taught.xs)
        row["bound"] = int(learner.mistake_bound(n, target).value)
        if learner.name == "mlw":
            row["figure8"] = confirmed(learner, target, mlw.theory.adversary(target, n).xs)
        rows.append(row)
        print(row, flush=True)
table = pd.DataFrame(rows).astype({"figure8": "Int64"})
table.to_csv(Path(__file__).with_suffix(".csv"), index=False)

figure, panels = pyplot.subplots(2, 2, figsize=(9, 7), sharex="col", layout="constrained")
cuts = [("depth", table[table.n == N], f"n = {N}"), ("n", table[table.depth == DEPTH], f"depth {DEPTH}")]
for (above, below), (x, cut, fixed) in zip(panels.T, cuts, strict=True):
    for name, line in cut.sort_values(x).groupby("learner"):
        colour = f"C{table.learner.unique().tolist().index(name)}"
        if len(line) > 1:
            above.plot(line[x], line.search, "o-", color=colour, label=name)
            if name != "hybrid":  # which has MLW's bound
                above.plot(line[x], line.bound, "--", color=colour)
            below.plot(line[x], line.search, "o-", color=colour)
            below.plot(line[x], line.teach, "x:", color=colour)
    mlws = cut[cut.learner == "mlw"].sort_values(x)
    below.plot(mlws[x], mlws.figure8.astype(float), "s-.", color="grey", label="Figure 8, on mlw")
    above.set(title=f"{fixed}: the search, and bounds (dashed)", yscale="log", ylabel="mistakes")
    below.set(title="the search, and teach (dotted)", yscale="log", ylabel="mistakes", xlabel=x)
    below.set(xscale="log" if x == "n" else "linear")
    below.set_xticks(mlws[x], mlws[x])
    below.tick_params(axis="x", which="minor", bottom=False, labelbottom=False)
for ax in panels[:, 0]:
    ax.legend()
figure.savefig(Path(__file__).with_suffix(".png"))
