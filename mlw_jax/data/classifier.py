"""The learners as a scikit-learn classifier."""

from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse

from mlw_jax import registry
from mlw_jax._core import checks, extras
from mlw_jax._core.capabilities import offers
from mlw_jax._core.protocols import HasProbability, Learner
from mlw_jax.data.classes import check_apart
from mlw_jax.data.encoder import Encoder
from mlw_jax.data.model import Model
from mlw_jax.data.tables import Numbered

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
        alpha: Any = 2,
        beta: Any = "1/3",
        optimiser: Any = "adam",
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
        self.learner, self.depth, self.alpha, self.beta = learner, depth, alpha, beta
        self.optimiser, self.learning_rate, self.floor, self.order = optimiser, learning_rate, floor, order
        self.bins, self.negations, self.conjunctions, self.encoder = bins, negations, conjunctions, encoder
        self.passes, self.shuffle = passes, shuffle

    def fit(self, X: Any, y: Any) -> Self:
        """Learn afresh from the rows X and their labels y."""
        passes = checks.whole("passes", self.passes, 1, 10**6)
        X, y = self._features(X, reset=True), self._labels(y)
        self._start(X, y)
        for done in range(passes):
            seed = None if self.shuffle is None else self.shuffle + done
            self.model_, _ = self.model_.learn(X, y, shuffle=seed)
        return self

    def partial_fit(self, X: Any, y: Any, classes: Any = None) -> Self:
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

    def predict(self, X: Any) -> Any:
        """One of `classes_` for each row."""
        validation.check_is_fitted(self)
        if len(self.classes_) > 2:
            return self.classes_[self.decision_function(X).argmax(axis=1)]
        return self.model_.predict(self._features(X, reset=False)).astype(self.classes_.dtype)

    def decision_function(self, X: Any) -> Any:
        """A score for each row, which is above 0 for `classes_[1]`. More classes have a column each."""
        validation.check_is_fitted(self)
        scores = self.model_.scores(self._features(X, reset=False))
        scores = self._by_class(np.column_stack([-scores, scores]) if scores.ndim == 1 else scores)
        return scores[:, 1] if len(self.classes_) == 2 else scores

    def _has_probability(self) -> bool:
        learner = self.model_.learner if hasattr(self, "model_") else self.learner
        try:
            return offers(
                registry.find("learner", learner) if isinstance(learner, str) else learner, HasProbability
            )
        except ValueError:  # `fit` will say that the name is unknown
            return False

    @available_if(_has_probability)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Any:
        """The probability of each of `classes_`, for a learner that has one, as `"logistic"` does."""
        validation.check_is_fitted(self)
        found = self._by_class(self.model_.probabilities(self._features(X, reset=False)))
        return found / found.sum(axis=1, keepdims=True)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _start(self, X: Any, labels: Any) -> None:
        check_apart(classes := np.unique(labels))
        options = {"bins": self.bins, "negations": self.negations, "conjunctions": self.conjunctions}
        encoder = self.encoder or Encoder.fit(X, **options)  # type: ignore[arg-type]
        learner = self.learner
        given = {key: getattr(self, key) for key in _SETTINGS if getattr(self, key) is not None}
        if isinstance(learner, str):
            learner = registry.build(registry.find("learner", learner), **given)
        elif unused := [key for key in given if given[key] != getattr(Classifier(), key)]:
            raise ValueError(f"{unused[0]} goes with a learner's name: {learner!r:.60} has its own settings")
        self.model_ = Model.start(learner, X, classes, encoder=encoder, one_vs_rest=True)
        self.classes_ = classes

    def _by_class(self, columns: Any) -> Any:
        """A model sorts its labels without regard to letter case, and scikit-learn with it."""
        return columns[:, self.model_._classes.encode(self.classes_, len(self.classes_))]

    def _features(self, X: Any, reset: bool) -> Any:
        """An array of 0s and 1s is attributes as they are, and another dense one is a table."""
        if isinstance(X, pd.DataFrame):
            validation.validate_data(self, X, reset=reset, skip_check_array=True)
        else:
            X = validation.validate_data(self, X, reset=reset, accept_sparse="csr")
        encoder = self.encoder if reset else self.model_.encoder
        if encoder is None:
            is_table = isinstance(X, pd.DataFrame) or not (sparse.issparse(X) or np.isin(X, (0, 1)).all())
        else:
            is_table = bool(encoder.columns)
        if not (is_table or sparse.issparse(X) or (encoder and encoder._parts[0].cuts)):
            return X  # the encoder refuses any value but 0 and 1
        if not is_table:
            return Numbered(sparse.csr_array(X))
        if encoder is None and not isinstance(X, pd.DataFrame):
            return pd.DataFrame(X).add_prefix("x")
        by_position = isinstance(X, pd.DataFrame) and not (reset or hasattr(self, "feature_names_in_"))
        return X.to_numpy() if by_position else X

    def _labels(self, y: Any) -> Any:
        if y is None:
            raise ValueError("Classifier requires y to be passed, but the target y is None")
        y = validation.column_or_1d(y, warn=True)
        validation.assert_all_finite(y, input_name="y")
        multiclass.check_classification_targets(y)
        return y
