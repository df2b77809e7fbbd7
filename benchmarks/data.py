"""Shuffles of a table against River's Perceptron, and sparse rows against their number.

Run `python benchmarks/data.py agaricus-lepiota.data` with the UCI mushroom file, after `pip install river`.
"""

import sys

from mlw_jax.bench.measuring import machine, measure, timed

SHUFFLES, WIDTH, BITS = 100, 100_000, 20


def shuffles(path):
    import numpy as np
    from river import linear_model

    import mlw_jax as mlw

    features, labels = mlw.data.read(path, 0)
    xs, ys = mlw.data.Encoder.fit(features)(features), (labels == "p").tolist()
    rows = [dict.fromkeys(row.tolist(), 1) for row in np.split(xs.indices, xs.indptr[1:-1])]

    def river(seed):
        learner, mistakes = linear_model.Perceptron(), 0
        for row in np.random.RandomState(seed).permutation(len(rows)).tolist():
            mistakes += learner.predict_one(rows[row]) != ys[row]
            learner.learn_one(rows[row], ys[row])
        return mistakes

    baseline, counts = timed(lambda: [river(seed) for seed in range(SHUFFLES)])
    print(f"River's Perceptron: {baseline:.1f} s, {np.mean(counts):.1f} mistakes")
    for learner in (mlw.Perceptron(), mlw.MultiLayeredWinnow()):
        for phase in ("compiling", "compiled"):
            seconds, found = timed(mlw.data.compare, features, labels, learner, shuffles=SHUFFLES)
            mean = found.table["mean"][0]
            print(f"{learner.name}, {phase}: {seconds:.2f} s, {baseline / seconds:.0f}x, {mean:.1f} mistakes")


def sparse_rows(count):
    import numpy as np
    from scipy import sparse

    import mlw_jax as mlw

    steps = np.random.default_rng(0).integers(1, WIDTH // BITS, (count, BITS), np.int32)
    on = steps.cumsum(axis=1, dtype=np.int32)
    xs = sparse.csr_array((np.ones(on.size, bool), on.ravel(), np.arange(count + 1) * BITS), (count, WIDTH))
    print(*(timed(lambda: mlw.data.learn(mlw.MultiLayeredWinnow(), xs, on[:, 0] < 500))[0] for _ in range(2)))


if sys.argv[1].isdigit():
    sparse_rows(int(sys.argv[1]))
else:
    print(f"{machine()}; CPU seconds")
    for count in (250_000, 500_000, 1_000_000):
        cost = measure(sys.executable, __file__, count)
        seconds = float(cost.output.split()[1])
        print(
            f"{count:,} rows: {seconds:.1f} s, {seconds / count * 1e6:.1f} us a row, {cost.megabytes:.0f} MB"
        )
    shuffles(sys.argv[1])
