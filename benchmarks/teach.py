"""The teacher on thresholds and juntas: `python benchmarks/teach.py`."""

import mlw_jax as mlw
from mlw_jax.bench.measuring import machine, timed

LESSONS = [
    (mlw.Winnow("11/10"), mlw.Threshold.at_least(10, 20), 200),
    (mlw.Winnow("11/10"), mlw.Threshold.at_least(10, 20), 2000),
    (mlw.MultiLayeredWinnow(4, "11/10"), mlw.Threshold.at_least(10, 20), 2000),
    (mlw.BalancedWinnow("21/20", "19/20"), mlw.Threshold.random(2000, 10, max_weight=3, signed=True), 2000),
    (mlw.MultiLayeredWinnow(4), mlw.Junta.parse("x1 x5 x2000 -> 00101010"), 2000),
]


def main() -> None:
    print(
        machine(), "CPU seconds of teach, compilation included, and of one proof of equivalence\n", sep="\n"
    )
    for learner, target, n in LESSONS:
        teaching, lesson = timed(mlw.theory.teach, learner, target, n)
        proving, _ = timed(mlw.theory.equivalence, learner, lesson.state, target, n)
        times = f"{teaching:.1f} s and {proving:.3f} s"
        print(f"{learner}, {target}, n = {n}: {lesson.mistakes} mistakes, {lesson.equivalent}, {times}")


if __name__ == "__main__":
    main()
