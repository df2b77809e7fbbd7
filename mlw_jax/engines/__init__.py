"""Ways to play trials. They differ only in how they find the next trial that might be a mistake.

The layers above take what they need from here.
"""

from mlw_jax.engines.choice import BEHAVIOUR_VERSION, ENGINES, choose_engine, suits_leap
from mlw_jax.engines.horizon import LIMIT, PATIENCE, Horizon, last_shift, limits
from mlw_jax.engines.recording import LOSSES, Trace
from mlw_jax.engines.runs import Job, Pace, Tally
from mlw_jax.engines.runtime.batching import (
    Batching,
    batches,
    breadth_of,
    check_fit,
    default_memory,
    device_for_one_run,
    job_bytes,
    run_bytes,
)
from mlw_jax.engines.runtime.borrowing import batching_for
from mlw_jax.engines.runtime.driver import drive, play
from mlw_jax.engines.runtime.padding import resized
from mlw_jax.engines.runtime.programs import Leaves, Signature
from mlw_jax.engines.runtime.resuming import Resuming
from mlw_jax.engines.runtime.tasks import Task, Tickets
from mlw_jax.engines.runtime.teams import Team, teams_of
from mlw_jax.engines.sampling import Importance, Plain
from mlw_jax.engines.simulation import RESUMABLE, Run, warn_if_exhausted, warn_if_undecided
from mlw_jax.engines.trials import draw_several
