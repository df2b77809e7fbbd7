"""Ways to play trials. They differ only in how they find the next trial that might be a mistake.

The layers above take what they need from here.
"""

from mlw_jax.engines.batching import (
    Batching,
    batches,
    breadth_of,
    check_fit,
    default_memory,
    device_for_one_run,
    job_bytes,
    run_bytes,
)
from mlw_jax.engines.choice import BEHAVIOUR_VERSION, ENGINES, choose_engine, suits_leap
from mlw_jax.engines.driver import Tickets, drive
from mlw_jax.engines.horizon import LIMIT, PATIENCE, Horizon, last_shift, limits
from mlw_jax.engines.padding import padded, resized
from mlw_jax.engines.programs import Signature, compiler_options, start_compiling
from mlw_jax.engines.recording import LOSSES, Trace
from mlw_jax.engines.resuming import Leaves, Resuming
from mlw_jax.engines.runs import Job, Pace, Tally
from mlw_jax.engines.sampling import Importance, Plain
from mlw_jax.engines.simulation import Run, warn_if_exhausted, warn_if_undecided
from mlw_jax.engines.trials import draw_several
