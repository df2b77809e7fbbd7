"""A learner with its encoder and its classes, which can learn on, predict, explain itself and be saved."""

import dataclasses
import os
import warnings
from collections.abc import Hashable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from mlw_jax._core import checks
from mlw_jax._core.arrays import Flags, Floats, Integers
from mlw_jax._core.capabilities import offers
from mlw_jax._core.parts import check_part, name_of
from mlw_jax._core.protocols import HasProbability, Learner, State
from mlw_jax._core.pytrees import stack, take
from mlw_jax.data import lanes, rules, saving, tables
from mlw_jax.data.classes import Classes
from mlw_jax.data.encoder import Encoder
from mlw_jax.data.layouts import Layout
from mlw_jax.data.rules import Rules
from mlw_jax.data.settings import without_constant
from mlw_jax.data.tables import Features, Labels
from mlw_jax.engines import sparse
from mlw_jax.engines.simulation import warn_if_undecided
from mlw_jax.io.dialects import Dialect


def learn(
    learner: Learner,
    features: Features,
    labels: Labels,
    *,
    positive: Hashable = None,
    encoder: Encoder | None = None,
    shuffle: int | None = None,
    one_vs_rest: bool = False,
) -> tuple["Model", Flags]:
    """Make one pass over the rows, predicting each before learning from it.

    Args:
        learner: Any learner.
        features: A DataFrame, or an array or sparse matrix of 0s and 1s.
        labels: One for each row, in the user's own words or numbers.
        positive: The label that counts as 1, against all others. Two classes need none.
        encoder: A fitted `Encoder`. By default one is fitted to these features.
        shuffle: The seed of another order of the rows.
        one_vs_rest: Where there are more than two classes, give each a learner of its own. The class whose
            learner has the highest score is then the prediction.

    Returns:
        The model, and a flag for each trial that is true on a mistake.

    >>> import mlw_jax as mlw, pandas as pd
    >>> days = pd.DataFrame({"sky": ["blue", "grey", "grey"] * 5, "wind": ["low", "low", "high"] * 5})
    >>> model, mistakes = learn(mlw.Rivest(depth=2), days, ["walk", "walk", "stay"] * 5)
    >>> int(mistakes.sum()), model.predict(days[:3]).tolist()
    (2, ['walk', 'walk', 'stay'])
    """
    model = Model.start(
        learner, features, labels, positive=positive, encoder=encoder, one_vs_rest=one_vs_rest
    )
    return model.learn(features, labels, shuffle=shuffle)


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Model:
    """A learner with all that it needs to read your rows. `learn`, `Model.start` or `Model.load` makes one.

    Attributes:
        learner: The learner.
        encoder: What turns features into Boolean attributes.
        state: The learner's state. With more than two classes, its leaves have a first axis of classes.
        rows: The rows learned from, in all passes.
        mistakes: The mistakes made on them.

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
        learner: Learner,
        features: Features,
        labels: Labels,
        *,
        positive: Hashable = None,
        encoder: Encoder | None = None,
        one_vs_rest: bool = False,
    ) -> "Model":
        """A model that knows the columns and classes of these rows, and has learned nothing yet.

        Args:
            learner: Any learner.
            features: The rows, from which only the columns and their values are taken.
            labels: Labels among which every class occurs.
            positive: The label that counts as 1, against all others. Two classes need none.
            encoder: A fitted `Encoder`. By default one is fitted to these features.
            one_vs_rest: Where there are more than two classes, give each a learner of its own.

        Returns:
            The model in its first state.
        """
        check_part("learner", learner)
        learner = without_constant(learner)
        classes = Classes.of(labels, positive, one_vs_rest)
        encoder = encoder or Encoder.fit(features)
        layout = Layout.of(features, labels)
        state = lanes.first_state(learner, encoder.n, classes)
        return Model(
            learner, encoder, state, rows=0, mistakes=0, _classes=classes, _layout=layout, _collapsed=False
        )

    @staticmethod
    def load(path: str | os.PathLike[str]) -> "Model":
        """Read what `save` wrote. No code in the file is run."""
        return Model(*saving.load(path))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one `.npz` file. If that fails, an earlier file is left whole."""
        saving.save(self, path)

    @property
    def classes(self) -> tuple[Hashable, ...]:
        """The negative label and the positive one, or all labels where there are more."""
        return self._classes.labels

    def is_positive(self, labels: Labels) -> Flags:
        """A flag for each label, in whatever spelling."""
        if self._classes.several:
            raise ValueError("the model learns each class against the rest, so it has no one positive label")
        return self._classes.encode(labels, np.size(labels)) == 1

    def read(
        self,
        path: str | os.PathLike[str],
        *,
        header: bool | None = None,
        format: str | None = None,
        separator: str | None = None,
        skip: int | None = None,
        encoding: str | None = None,
        decimal: str | None = None,
    ) -> tuple[Any, pd.Series | None]:
        """The features of a file that is laid out like the model's first, and its labels or None.

        The keywords are those of `read`, and by default as they were for that first file.
        """
        path = Path(path).expanduser()
        given = Dialect(separator, skip, encoding, decimal)
        features, labels = self._layout.read(path, self.encoder, format, header, given)
        unnamed = self.encoder.columns and all(name.startswith("column ") for name in self.encoder.columns)
        if header is None and unnamed and self.encoder._starts_with_header(features):
            raise ValueError(
                f"{path}: the first row looks like a header, and the model's file had none. "
                "Say --header or --no-header (in Python, header=True or False)"
            )
        return features, labels

    def learn(
        self, features: Features, labels: Labels, *, shuffle: int | None = None
    ) -> tuple["Model", Flags]:
        """Learn from more rows. This model is left as it is.

        Args:
            features: With the columns of the first ones.
            labels: One for each row, among `classes`.
            shuffle: The seed of another order of the rows.

        Returns:
            The new model, and a flag for each trial that is true on a mistake.
        """
        rows = np.arange(len(labels)) if np.ndim(labels) else np.arange(0)
        return self._learn_rows(features, labels, rows, shuffle)

    def predict(self, features: Features) -> np.ndarray:
        """An array with one of `classes` for each row of `features`."""
        if self._classes.several:
            return self._classes.decode(self.scores(features).argmax(axis=1))
        return self._classes.decode(self._says(self.state, self.encoder(features)))

    def scores(self, features: Features) -> Floats:
        """The learner's `score` of each row, which is above 0 exactly where it predicts the positive label.

        With more than two classes there is a column for each. A learner without a score gives twice its
        probability less 1, or else 1 and -1.
        """
        trials = self._read(features, lanes.score)
        found = lanes.scores(trials, self._classes.positives, np.array([-1])).astype(float)
        return found if self._classes.several else found[:, 0]

    def probabilities(self, features: Features) -> Floats:
        """A row for each row, with a column for each of `classes`. The learner must have a `probability`.

        With more than two classes, their learners' probabilities are scaled to sum to 1.
        """
        if not offers(self.learner, HasProbability):
            raise TypeError(f"{name_of(self.learner)} gives no probability: take its scores, or use logistic")
        found = np.asarray(self._read(features, lanes.probability).readings, float).T
        if self._classes.several:
            found = np.maximum(found, np.finfo(float).tiny)
        else:
            found = np.hstack([1 - found, found])
        return found / found.sum(axis=1, keepdims=True)

    def rules(self, features: Features, max_rules: int = 20, *, label: Hashable = None) -> Rules:
        """The state as a short if/else list, pruned to agree with the learner on these rows.

        Args:
            features: The rows on which the list should agree with the learner.
            max_rules: The most rules that the list may have.
            label: With more than two classes, the one whose list against the rest is wanted.

        Returns:
            The most faithful list that was found, with its agreement.
        """
        most = checks.whole("max_rules", max_rules, 1, rules.MAX_RULES)
        state, classes = self.state, self._classes
        if classes.several != (label is not None):
            advice = "say which label's rules you want" if classes.several else "leave out the label"
            raise ValueError(f"the model has the classes {tables.listed(self.classes)}, so {advice}")
        if classes.several:
            (place,) = classes.encode([label], 1)
            state = take(state, place)
            classes = Classes.against_the_rest(self.classes[place])
        xs = self.encoder(features)
        return rules.extract(self.learner, state, xs, self._says(state, xs), most, self.encoder, classes)

    def __repr__(self) -> str:
        counts = f"{self.mistakes:,} mistakes in {self.rows:,} rows"
        return f"<Model of {self.learner!r}: {counts}, n = {self.encoder.n:,}>"

    def _learn_rows(
        self, features: Features, labels: Labels, rows: Integers, shuffle: int | None
    ) -> tuple["Model", Flags]:
        """From some of the rows. Messages still number them as the whole table does."""
        xs = self.encoder(features)
        ys = self._classes.encode(labels, xs.shape[0])
        self._classes.warn_of_doubtful(labels)
        order = rows if shuffle is None else rows[shuffled(len(rows), shuffle)]
        if shuffle is None:
            _warn_if_sorted(ys[order])
        state, mistakes, ruled_out = self._play(xs[order], ys[order])
        undecided = getattr(state, "undecided", 0) - getattr(self.state, "undecided", 0)
        warn_if_undecided(int(np.sum(undecided)))
        if ruled_out.any() and not self._collapsed:
            trial = int(ruled_out.argmax())
            where = f"row {order[trial] + 1:,}"
            if shuffle is not None:
                where += f" (trial {trial + 1:,})"
            depth = getattr(self.learner, "depth", 1)
            warnings.warn(
                f"the list has collapsed at {where}: no list of depth {depth} fits the rows so "
                "far, and an elimination is for good. If the labels are noisy, use mlw or logistic",
                stacklevel=3,
            )
        model = dataclasses.replace(
            self,
            state=state,
            rows=self.rows + len(order),
            mistakes=self.mistakes + int(mistakes.sum()),
            _collapsed=self._collapsed or bool(ruled_out.any()),
        )
        return model, mistakes

    def _play(self, xs: csr_array, ys: Integers) -> tuple[State, Flags, Flags]:
        """The next state, and for each trial whether it was a mistake and whether a list has ruled it out."""
        if not self._classes.several:
            state, trials = sparse.replay(self.learner, self.state, xs, ys == 1)
            return state, np.asarray(trials.mistakes), np.asarray(trials.ruled_out)
        positives = self._classes.positives
        state, trials = lanes.play(self.learner, self.state, positives, xs, ys, True, lanes.score)
        said = lanes.scores(trials, positives, ys).argmax(axis=1)
        return state, said != ys, np.asarray(trials.ruled_out.any(axis=0))

    def _read(self, features: Features, reading: sparse.Reading) -> sparse.Trials:
        """Each row is given a class that is positive for no learner."""
        xs = self.encoder(features)
        states = self.state if self._classes.several else stack([self.state])
        ys = np.full(xs.shape[0], -1)
        return lanes.play(self.learner, states, self._classes.positives, xs, ys, False, reading)[1]

    def _says(self, state: State, xs: csr_array) -> Flags:
        """A mistake on the label 0 is a prediction of 1."""
        _, trials = sparse.replay(self.learner, state, xs, np.zeros(xs.shape[0], bool), learning=False)
        return np.asarray(trials.mistakes)


def split(rows: int, share: float | None, seed: int) -> tuple[Integers, Integers]:
    """The rows to learn from and a random share to hold out, each in the table's order."""
    if share is None:
        return np.arange(rows), np.arange(0)
    held = round(rows * share)
    if not 0 < held < rows:
        purpose = "learn from" if held else "hold out"
        raise ValueError(f"a share of {share:g} of {rows:,} rows leaves none to {purpose}")
    order = shuffled(rows, seed)
    return np.sort(order[held:]), np.sort(order[:held])


def shuffled(rows: int, seed: int) -> Integers:
    """NumPy promises that this generator's stream will not change."""
    return np.random.RandomState(checks.whole("shuffle", seed, 0, checks.MAX_SEED)).permutation(rows)


def _warn_if_sorted(ys: Integers) -> None:
    changes = np.count_nonzero(np.diff(ys))
    usual = len(ys) - (np.bincount(ys) ** 2).sum() / len(ys)
    if usual >= 10 and changes <= usual / 10:
        warnings.warn(
            f"the rows are sorted by class: the label changes {changes:,} time(s), and would about "
            f"{usual:,.0f} times in a random order. So few mistakes say little: shuffle the rows",
            stacklevel=4,
        )
