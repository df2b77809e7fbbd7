"""The theorems of Nevo and El-Yaniv as things to run: bounds, potentials, the adversary and an oracle."""

from mlw_jax.targets.margins import LinearForm, attribute_errors, linear_form
from mlw_jax.theory import bounds
from mlw_jax.theory.analysis import Analysis, analyse
from mlw_jax.theory.attack import Attack, adversary
from mlw_jax.theory.costly import worst_case
from mlw_jax.theory.oracle import Lesson, Verdict, equivalence, teach
from mlw_jax.theory.second_table import table2
from mlw_jax.theory.true_error import Estimate, error

__all__ = [
    "Analysis",
    "Attack",
    "Estimate",
    "Lesson",
    "LinearForm",
    "Verdict",
    "adversary",
    "analyse",
    "attribute_errors",
    "bounds",
    "equivalence",
    "error",
    "linear_form",
    "table2",
    "teach",
    "worst_case",
]
