"""The learners on your own data: readers, encoders, saved models, rules and comparisons."""

from typing import TYPE_CHECKING

from mlw_jax.data.comparison import Comparison, compare
from mlw_jax.data.encoder import Encoder
from mlw_jax.data.model import Model, learn
from mlw_jax.data.readers import read
from mlw_jax.data.rules import Rules

if TYPE_CHECKING:
    from mlw_jax.data.classifier import Classifier as Classifier

__all__ = ["Comparison", "Encoder", "Model", "Rules", "compare", "learn", "read"]


def __getattr__(name: str) -> type:
    """`Classifier` needs scikit-learn, which is optional."""
    if name != "Classifier":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from mlw_jax.data.classifier import Classifier

    return Classifier
