"""An ordered class of concepts, each given by a set of vertices A_0, A_1, ...

A learner's memory is a vector of words that says which sets are still in the running. The same formulas
update it on the device, for simulation, and on the host, for exact expectations.
"""

import abc

from jax.typing import ArrayLike

from mlw_jax._core.arrays import Integers
from mlw_jax._core.pytrees import Frozen
from mlw_jax.graphs.base import SameArray, Walkable


class Family(Frozen, abc.ABC):
    """Sets in order. Each method also takes a batch of vertices or memories along leading axes."""

    @abc.abstractmethod
    def _blank(self) -> Integers:
        """The memory before any vertex."""

    @abc.abstractmethod
    def _keep(self, memory: SameArray, vertex: SameArray, inside: ArrayLike = True) -> SameArray:
        """The memory of those sets that have the vertex inside, or outside. If none has, it stays."""

    @abc.abstractmethod
    def _first(self, memory: SameArray) -> SameArray:
        """The index of the first set that is left."""

    @abc.abstractmethod
    def _holds(self, memory: SameArray, vertex: SameArray) -> SameArray:
        """Whether that set holds the vertex."""

    @abc.abstractmethod
    def _on(self, graph: Walkable) -> "Family":
        """This family, checked against a connected graph and shaped for it."""

    @abc.abstractmethod
    def _graph_shape(self) -> tuple[int, ...]:
        """The shape of the graph that this is for, or nothing if it fits any."""

    def _is_stacked(self) -> bool:
        return False
