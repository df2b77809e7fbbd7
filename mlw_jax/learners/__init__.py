"""Online learners: pure transitions `state, x, y -> state, mistake`."""

from mlw_jax.protocols import Learner as Learner
from mlw_jax.protocols import Rows as Rows
