"""Until 0.3.0 a traced rate stood for its float32 value, and not for the simplest fraction near that.

The rows of a built-in learner show which it was, as 1.100000023841858 or 1.1. Those of a user's class that
makes a built-in learner from a field of its own show only the field.
"""

from fractions import Fraction

import jax
import numpy as np

from mlw_jax._core.authorship import is_built_in
from mlw_jax._core.protocols import Learner
from mlw_jax._core.pytrees import by_shape
from mlw_jax.learners import simplest
from mlw_jax.sweeps.grid import Grid
from mlw_jax.sweeps.store import Store

RELEASES = ("0.1.", "0.2.")


def check(grid: Grid, store: Store) -> None:
    """Refuse stored runs of the grid whose learner would now have another rate."""
    learners, n = grid.learners.members, grid.environments.members[0].n
    if not any(version.startswith(RELEASES) for version in store.versions):
        return
    tracing = (places for places in by_shape(learners) if _traces_a_rate(learners[places[0]], n))
    changed = [place for places in tracing for place in places if _reads_otherwise(learners[place])]
    for rows in store.tables(written_by=RELEASES) if changed else ():
        tickets = grid.tickets(rows, measured=False)
        for place in np.intersect1d(grid.places(tickets[tickets >= 0])[0], changed):
            raise ValueError(
                f"an earlier release made the runs of {learners[place]!r:.60} in {store.path}, "
                "and read its rate as a float32: give the class a new name, or use a new results folder"
            )


def _traces_a_rate(learner: Learner, n: int) -> bool:
    def trial(learner: Learner) -> object:
        return learner.step(learner.init(n, 0), jax.numpy.zeros(n, bool), jax.numpy.int32(0))

    return not is_built_in(learner) and "of_float32" in str(jax.make_jaxpr(trial)(learner))


def _reads_otherwise(learner: Learner) -> bool:
    """Whether some field or its inverse, which the class may take, is no float32."""
    values = np.concatenate([np.zeros(0), *map(np.ravel, jax.tree.leaves(learner))]).astype(np.float32)
    values = values[(values >= simplest.LEAST_FLOAT32) & (values <= simplest.MOST_FLOAT32)]
    rates = np.append(values, 1 / values)
    fractions = zip(*(terms.tolist() for terms in simplest.of_float32(rates)), strict=True)
    return [Fraction(*terms) for terms in fractions] != list(map(Fraction, rates.tolist()))
