"""The theorems of Nevo and El-Yaniv as things to run: bounds, potentials, the adversary and an oracle."""

import sys

from mlw_jax.concepts.margins import LinearForm, attribute_errors, linear_form
from mlw_jax.learners import bounds
from mlw_jax.theory.analysis import Analysis, analyse
from mlw_jax.theory.attack import Attack, adversary
from mlw_jax.theory.oracle import Lesson, Verdict, equivalence, teach
from mlw_jax.theory.second_table import table2

sys.modules[f"{__name__}.bounds"] = bounds  # importable from here, as `os.path` is from `os`

__all__ = [
    "Analysis",
    "Attack",
    "Lesson",
    "LinearForm",
    "Verdict",
    "adversary",
    "analyse",
    "attribute_errors",
    "bounds",
    "equivalence",
    "linear_form",
    "table2",
    "teach",
]
