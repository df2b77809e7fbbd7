"""The learners as a scikit-learn classifier."""

from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse

from mlw_jax import registry
from mlw_jax._core import checks, extras
from mlw_jax._core.arrays import Floats
from mlw_jax._core.capabilities import offers
from mlw_jax._core.protocols import HasProbability, Learner
from mlw_jax.data.classes import check_apart
from mlw_jax.data.encoder import Encoder
from mlw_jax.data.model import Model
from mlw_jax.data.tables import Features, Labels, Numbered
from mlw_jax.learners.ratio import RatioLike

with extras.needs("data", "the classifier"):
    from sklearn.base import BaseEstimator, ClassifierMixin
    from sklearn.utils import multiclass, validation
    from sklearn.utils.metaestimators import available_if

_SETTINGS = ("depth", "alpha", "beta", "optimiser", "learning_rate", "floor", "order")


class Classifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A scikit-learn classifier. More than two classes are each learned against the rest, under vmap.

    A DataFrame may hold texts and missing values. The fitted `model_` gives the rules, and can be saved.

    Args:
        learner: A learner, or a name. A name takes those of the settings below that its class has, with
            their defaults too.
        depth: The layers of a list.
        alpha: The rate of promotion.
        beta: Balanced Winnow's rate of demotion.
        optimiser: For `"logistic"`, the name of one in optax.
        learning_rate: For `"logistic"` and `"perceptron"`.
        floor: For `"winnow"` and `"mlw"`, how far an exponent may fall.
        order: For `"pnorm"`.
        bins: As in `Encoder.fit`.
        negations: As in `Encoder.fit`.
        conjunctions: As in `Encoder.fit`.
        encoder: A fitted `Encoder`. Without it, `fit` or the first `partial_fit` fixes the encoding.
        passes: The passes over the rows that `fit` makes.
        shuffle: The seed of the rows' order in those passes. By default they come as given.

    >>> xs = np.random.default_rng(0).random((500, 20)) < 0.2
    >>> Classifier("rivest", depth=1).fit(xs, xs[:, 0] | xs[:, 1]).score(xs, xs[:, 0] | xs[:, 1])
    1.0
    """

    model_: Model

    def __init__(
        self,
        learner: str | Learner = "mlw",
        *,
        depth: int = 4,
        alpha: RatioLike = 2,
        beta: RatioLike = "1/3",
        optimiser: object = "adam",
        learning_rate: float = 0.1,
        floor: int | None = None,
        order: int | None = None,
        bins: int = 10,
        negations: bool = False,
        conjunctions: int = 1,
        encoder: Encoder | None = None,
        passes: int = 1,
        shuffle: int | None = None,
    ) -> None:
        self.learner = learner
        self.depth, self.alpha, self.beta = depth, alpha, beta
        self.optimiser, self.learning_rate = optimiser, learning_rate
        self.floor, self.order = floor, order
        self.bins, self.negations, self.conjunctions, self.encoder = bins, negations, conjunctions, encoder
        self.passes, self.shuffle = passes, shuffle

    def fit(self, X: Features, y: Labels) -> Self:
        """Learn afresh from the rows X and their labels y."""
        passes = checks.whole("passes", self.passes, 1, 10**6)
        X, y = self._features(X, reset=True), self._labels(y)
        self._start(X, y)
        for done in range(passes):
            seed = None if self.shuffle is None else self.shuffle + done
            self.model_, _ = self.model_.learn(X, y, shuffle=seed)
        return self

    def partial_fit(self, X: Features, y: Labels, classes: Labels | None = None) -> Self:
        """Learn on. The first call needs `classes`, unless its rows have them all."""
        fresh = not hasattr(self, "model_")
        X, y = self._features(X, reset=fresh), self._labels(y)
        if fresh:
            if self.encoder is None and isinstance(X, pd.DataFrame) and len(X) <= self.bins:
                raise ValueError(
                    f"the first call fixes the encoding, and {len(X)} row(s) cannot show which columns need "
                    f"bins. Give more than {self.bins}, or give the classifier encoder=Encoder.fit(rows)"
                )
            self._start(X, y if classes is None else self._labels(classes))
        elif classes is not None and not np.array_equal(np.unique(classes), self.classes_):
            raise ValueError(f"classes={classes!r} is not the same as on the first call, {self.classes_!r}")
        self.model_, _ = self.model_.learn(X, y)
        return self

    def predict(self, X: Features) -> np.ndarray:
        """One of `classes_` for each row."""
        validation.check_is_fitted(self)
        if len(self.classes_) > 2:
            return self.classes_[self.decision_function(X).argmax(axis=1)]
        return self.model_.predict(self._features(X, reset=False)).astype(self.classes_.dtype)

    def decision_function(self, X: Features) -> Floats:
        """A score for each row, which is above 0 for `classes_[1]`. More classes have a column each."""
        validation.check_is_fitted(self)
        scores = self.model_.scores(self._features(X, reset=False))
        scores = self._by_class(np.column_stack([-scores, scores]) if scores.ndim == 1 else scores)
        return scores[:, 1] if len(self.classes_) == 2 else scores

    def _has_probability(self) -> bool:
        learner = self.model_.learner if hasattr(self, "model_") else self.learner
        try:
            kind = registry.find("learner", learner) if isinstance(learner, str) else learner
        except ValueError:  # `fit` will say that the name is unknown
            return False
        return offers(kind, HasProbability)

    @available_if(_has_probability)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Features) -> Floats:
        """The probability of each of `classes_`, for a learner that has one, as `"logistic"` does."""
        validation.check_is_fitted(self)
        found = self._by_class(self.model_.probabilities(self._features(X, reset=False)))
        return found / found.sum(axis=1, keepdims=True)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _start(self, X: Features, labels: Labels) -> None:
        classes = np.unique(labels)
        check_apart(classes)
        encoder = self.encoder or Encoder.fit(
            X, bins=self.bins, negations=self.negations, conjunctions=self.conjunctions
        )
        learner = self.learner
        given = {key: getattr(self, key) for key in _SETTINGS if getattr(self, key) is not None}
        if isinstance(learner, str):
            learner = registry.build(registry.find("learner", learner), **given)
        elif unused := [key for key in given if given[key] != getattr(Classifier(), key)]:
            raise ValueError(f"{unused[0]} goes with a learner's name: {learner!r:.60} has its own settings")
        self.model_ = Model.start(learner, X, classes, encoder=encoder, one_vs_rest=True)
        self.classes_ = classes

    def _by_class(self, columns: Floats) -> Floats:
        """A model sorts its labels without regard to letter case, and scikit-learn with it."""
        return columns[:, self.model_._classes.encode(self.classes_, len(self.classes_))]

    def _features(self, X: Features, reset: bool) -> Features:
        """An array of 0s and 1s is attributes as they are, and another dense one is a table."""
        encoder = self.encoder if reset else self.model_.encoder
        if isinstance(X, pd.DataFrame):
            validation.validate_data(self, X, reset=reset, skip_check_array=True)
            if encoder and encoder._cuts_a_matrix:
                return Numbered(sparse.csr_array(X))
            by_position = not reset and not hasattr(self, "feature_names_in_")
            return X.to_numpy() if encoder and encoder.columns and by_position else X

        array = validation.validate_data(self, X, reset=reset, accept_sparse="csr")
        if encoder and encoder.columns:
            return array
        if sparse.issparse(array) or (encoder and encoder._cuts_a_matrix):
            return Numbered(sparse.csr_array(array))
        if encoder or np.isin(array, (0, 1)).all():
            return array  # the encoder refuses any value but 0 and 1
        return pd.DataFrame(array).add_prefix("x")

    def _labels(self, y: Labels | None) -> np.ndarray:
        if y is None:
            raise ValueError("Classifier requires y to be passed, but the target y is None")
        labels = validation.column_or_1d(y, warn=True)
        validation.assert_all_finite(labels, input_name="y")
        multiclass.check_classification_targets(labels)
        return labels
