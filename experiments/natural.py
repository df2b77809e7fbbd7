"""List learners against logistic regression on public data: `python experiments/natural.py FOLDER`.

The folder holds the six files below, which the manual's page on data credits.
"""

import sys
from pathlib import Path

import pandas as pd
from matplotlib import pyplot

import mlw_jax as mlw

FILES = {
    "mushroom": ("agaricus-lepiota.data", {"label": 0}),
    "votes": ("house-votes-84.data", {"label": 0}),
    "chess": ("kr.vs.kp.arff", {}),
    "phishing": ("phishing.csv.gz", {"header": True}),
    "census": ("a1a", {"format": "libsvm"}),
    "spam": ("SMSSpamCollection", {"format": "text"}),
}
LEARNERS = ["logistic", "rivest", "mlw", "hybrid"]
LINES = [(0, 1, 2), (3, 4, 5), (6, 7, 8), (0, 3, 6), (1, 4, 7), (2, 5, 8), (0, 4, 8), (2, 4, 6)]


def wins(board: str, player: str) -> bool:
    return any(all(board[square] == player for square in line) for line in LINES)


def endgames(board: str = "-" * 9, player: str = "x", other: str = "o") -> set[str]:
    """The boards at which a game of tic-tac-toe can end."""
    if wins(board, other) or "-" not in board:
        return {board}
    moves = (board[:square] + player + board[square + 1 :] for square in range(9) if board[square] == "-")
    return set().union(*(endgames(after, other, player) for after in moves))


if len(sys.argv) != 2:
    sys.exit(__doc__)
tables = {}
for name, (file, options) in FILES.items():
    tables[name] = mlw.data.compare(*mlw.data.read(Path(sys.argv[1], file), **options), LEARNERS).table
boards = sorted(endgames())
squares, labels = pd.DataFrame(map(list, boards)), [wins(board, "x") for board in boards]
triples = mlw.data.Encoder.fit(squares, conjunctions=3)
tables["tic-tac-toe"] = mlw.data.compare(squares, labels, LEARNERS, encoder=triples).table
table = pd.concat(tables, names=["data"]).droplevel(1)
table.to_csv(Path(__file__).with_suffix(".csv"), float_format="%.1f")

means = table.pivot(columns="learner", values="mean").loc[list(tables)]
figure, ax = pyplot.subplots(figsize=(8, 3.6), layout="constrained")
means[LEARNERS[1:]].div(means.logistic, axis=0).plot.bar(ax=ax, rot=0)
ax.axhline(1, color="black", linestyle=":")
ax.set(xlabel="", ylabel="mistakes, over those of logistic regression")
figure.savefig(Path(__file__).with_suffix(".png"))
