"""A learner with its encoder and its classes, which can learn on, predict, explain itself and be saved."""

import dataclasses
import os
import warnings
from pathlib import Path
from typing import Any

import numpy as np

from mlw_jax import checks
from mlw_jax.data import rules, saving
from mlw_jax.data.classes import Classes
from mlw_jax.data.encoder import Encoder
from mlw_jax.data.readers import Layout, Reading, read_like
from mlw_jax.data.settings import without_constant
from mlw_jax.engines import sparse, warn_if_undecided
from mlw_jax.parts import check_part
from mlw_jax.protocols import Learner, State


def learn(
    learner: Learner,
    features: Any,
    labels: Any,
    *,
    positive: Any = None,
    encoder: Encoder | None = None,
    shuffle: int | None = None,
) -> tuple["Model", Any]:
    """One pass over the rows: predict, then update. Returns the model, and a flag a trial for a mistake.

    `features` are a DataFrame, or an array or sparse matrix of 0s and 1s. `positive` may be left out where
    there are two classes. `shuffle` is the seed of another order of the rows.

    >>> import mlw_jax as mlw, pandas as pd
    >>> days = pd.DataFrame({"sky": ["blue", "grey", "grey"] * 5, "wind": ["low", "low", "high"] * 5})
    >>> model, mistakes = learn(mlw.Rivest(depth=2), days, ["walk", "walk", "stay"] * 5)
    >>> int(mistakes.sum()), model.predict(days[:3]).tolist()
    (2, ['walk', 'walk', 'stay'])
    """
    model = Model.start(learner, features, labels, positive=positive, encoder=encoder)
    return model.learn(features, labels, shuffle=shuffle)


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Model:
    """Made by `learn`, `Model.start` or `Model.load`. `rows` and `mistakes` count all its passes.

    >>> import mlw_jax as mlw
    >>> xs, labels = [[1, 0], [0, 1], [1, 1], [0, 0]], ["yes", "no", "yes", "no"]
    >>> Model.start(mlw.Rivest(depth=2), xs, labels).learn(xs, labels)[0].save("model.npz")
    >>> model, _ = Model.load("model.npz").learn(xs, labels)
    >>> print(model.rules(xs))
    if x1 then yes
    else no
    """

    learner: Learner
    encoder: Encoder
    state: State
    rows: int
    mistakes: int
    _classes: Classes
    _layout: Layout
    _collapsed: bool

    @staticmethod
    def start(
        learner: Learner, features: Any, labels: Any, *, positive: Any = None, encoder: Encoder | None = None
    ) -> "Model":
        """A model that knows the columns and classes of these rows, and has learned nothing yet."""
        check_part("learner", learner)
        learner, classes = without_constant(learner), Classes.of(labels, positive)
        encoder = encoder or Encoder.fit(features)
        layout = Layout.of(features, labels)
        return Model(learner, encoder, learner.init(encoder.n), 0, 0, classes, layout, False)

    @staticmethod
    def load(path: str | os.PathLike[str]) -> "Model":
        """Read what `save` wrote. No code in the file is run."""
        return Model(*saving.load(path))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one `.npz` file. If that fails, an earlier file is left whole."""
        saving.save(self, path)

    @property
    def classes(self) -> tuple[Any, Any]:
        """The negative label and the positive one."""
        return self._classes.negative, self._classes.positive

    def is_positive(self, labels: Any) -> Any:
        """A flag for each label, in whatever spelling."""
        return self._classes.encode(labels, np.size(labels))

    def read(
        self,
        path: str | os.PathLike[str],
        *,
        header: bool | None = None,
        format: str | None = None,
        separator: str | None = None,
        skip: int | None = None,
        encoding: str | None = None,
    ) -> tuple[Any, Any]:
        """The features of a file that is laid out like the model's first, and its labels or None.

        The keywords are those of `read`, and by default as they were for that first file.
        """
        path = Path(path).expanduser()
        reading = Reading(separator, skip, encoding)
        features, labels = read_like(path, self._layout, self.encoder.columns, format, header, reading)
        unnamed = self.encoder.columns and all(name.startswith("column ") for name in self.encoder.columns)
        if header is None and unnamed and self.encoder._starts_with_header(features):
            raise ValueError(
                f"{path}: the first row looks like a header, and the model's file had none. "
                "Say --header or --no-header (in Python, header=True or False)"
            )
        return features, labels

    def learn(self, features: Any, labels: Any, *, shuffle: int | None = None) -> tuple["Model", Any]:
        """The model after more rows, and a flag a trial for a mistake."""
        xs = self.encoder(features)
        ys = self._classes.encode(labels, xs.shape[0])
        order = np.arange(len(ys))
        if shuffle is None:
            _warn_if_sorted(ys)
        else:
            order = shuffled(len(ys), shuffle)
            xs, ys = xs[order], ys[order]
        state, (mistakes, ruled_out) = sparse.replay(self.learner, self.state, xs, ys)
        warn_if_undecided(int(getattr(state, "undecided", 0) - getattr(self.state, "undecided", 0)))
        if ruled_out.any() and not self._collapsed:
            trial = int(ruled_out.argmax())
            where = f"row {order[trial] + 1:,}" + f" (trial {trial + 1:,})" * (shuffle is not None)
            depth = getattr(self.learner, "depth", 1)
            warnings.warn(
                f"the list has collapsed at {where}: no list of depth {depth} fits the rows so "
                "far, and an elimination is for good. If the labels are noisy, use mlw or logistic",
                stacklevel=2,
            )
        counts: Any = {"rows": self.rows + len(ys), "mistakes": self.mistakes + int(mistakes.sum())}
        collapsed = self._collapsed or bool(ruled_out.any())
        return dataclasses.replace(self, state=state, _collapsed=collapsed, **counts), mistakes

    def predict(self, features: Any) -> Any:
        """An array of the user's own labels."""
        return self._classes.decode(self._says(self.encoder(features)))

    def rules(self, features: Any, max_rules: int = 20) -> rules.Rules:
        """The state as a short if/else list, pruned to agree with the learner on these rows."""
        most, xs = checks.whole("max_rules", max_rules, 1, rules.MAX_RULES), self.encoder(features)
        return rules.extract(self.learner, self.state, xs, self._says(xs), most, self.encoder, self._classes)

    def __repr__(self) -> str:
        counts = f"{self.mistakes:,} mistakes in {self.rows:,} rows"
        return f"<Model of {self.learner!r}: {counts}, n = {self.encoder.n:,}>"

    def _says(self, xs: Any) -> Any:
        """A mistake on the label 0 is a prediction of 1."""
        _, trials = sparse.replay(self.learner, self.state, xs, np.zeros(xs.shape[0], bool), learning=False)
        return trials.mistakes


def shuffled(rows: int, seed: int) -> Any:
    """NumPy promises that this generator's stream will not change."""
    return np.random.RandomState(checks.whole("shuffle", seed, 0, checks.MAX_SEED)).permutation(rows)


def _warn_if_sorted(ys: Any) -> None:
    changes, usual = np.count_nonzero(np.diff(ys)), 2 * ys.sum() * (1 - ys.mean())
    if usual >= 10 and changes <= usual / 10:
        warnings.warn(
            f"the rows are sorted by class: the label changes {changes:,} time(s), and would about "
            f"{usual:,.0f} times in a random order. So few mistakes say little: shuffle the rows",
            stacklevel=3,
        )
