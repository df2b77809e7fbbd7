"""The theorems of Nevo and El-Yaniv as things to run: bounds, potentials, the adversary and an oracle."""

import sys

from mlw_jax.learners import bounds as bounds
from mlw_jax.targets.margins import LinearForm as LinearForm
from mlw_jax.targets.margins import attribute_errors as attribute_errors
from mlw_jax.targets.margins import linear_form as linear_form
from mlw_jax.theory.analysis import Analysis as Analysis
from mlw_jax.theory.analysis import analyse as analyse
from mlw_jax.theory.attack import Attack as Attack
from mlw_jax.theory.attack import adversary as adversary
from mlw_jax.theory.costly import worst_case as worst_case
from mlw_jax.theory.oracle import Lesson as Lesson
from mlw_jax.theory.oracle import Verdict as Verdict
from mlw_jax.theory.oracle import equivalence as equivalence
from mlw_jax.theory.oracle import teach as teach
from mlw_jax.theory.second_table import table2 as table2
from mlw_jax.theory.true_error import Estimate as Estimate
from mlw_jax.theory.true_error import error as error

__all__ = ["bounds", *(name for name, value in dict(globals()).items() if callable(value))]
sys.modules[f"{__name__}.bounds"] = bounds  # importable from here, as `os.path` is from `os`
