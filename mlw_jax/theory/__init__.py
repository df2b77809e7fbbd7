"""The theorems of Nevo and El-Yaniv as things to run: bounds, potentials, the adversary and an oracle."""

from mlw_jax.theory import bounds
from mlw_jax.theory.analysis import analyse
from mlw_jax.theory.attack import adversary
from mlw_jax.theory.margins import attribute_errors, linear_form
from mlw_jax.theory.oracle import equivalence, teach
from mlw_jax.theory.second_table import table2

__all__ = [
    "adversary",
    "analyse",
    "attribute_errors",
    "bounds",
    "equivalence",
    "linear_form",
    "table2",
    "teach",
]
