"""The mistake bounds of Nevo and El-Yaniv: the most mistakes on any sequence that the target labels.

In the formulas, D is the depth and a is alpha. Logarithms are to base 2 unless they say otherwise.
"""

# They are defined beside the learners, which state their own bounds and cannot import from here.
from mlw_jax.learners import bounds as _defined
from mlw_jax.learners.bounds import *  # noqa: F403

__all__ = [*_defined.__all__]
