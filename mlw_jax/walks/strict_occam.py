"""The strict Occam learner (Aldous and Vazirani, section 2)."""

from typing import ClassVar

import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from mlw_jax._core import checks
from mlw_jax._core.arrays import Values, Whole
from mlw_jax._core.pytrees import Frozen
from mlw_jax.graphs.base import check_vertices
from mlw_jax.walks.family import Family


class StrictOccam(Frozen):
    """The strict Occam learner, which predicts with the first concept that fits every example so far.

    Its instance `x` is a vertex, so it runs in `replay` and in no engine. With every label 1, A_v is where
    concept v is right, as in the paper, and each mistake after time 0 is a record. An example that fits no
    surviving concept is ignored.

    Args:
        concepts: A `Nested`, `Lexicographic` or `Sets`. Concept v says 1 on its set A_v.

    >>> import mlw_jax as mlw
    >>> learner = StrictOccam(mlw.walks.Nested([0, 2, 1, 3]))
    >>> state, mistakes = mlw.replay(learner, xs=[0, 1, 2, 3], ys=[1, 1, 1, 1])
    >>> mistakes.tolist(), int(learner.hypothesis(state))
    ([False, True, False, True], 3)
    """

    name: ClassVar[str] = "strict_occam"
    conservative: ClassVar[bool] = False  # an example that it gets right can still refute later concepts
    concepts: Family

    def __init__(self, concepts: Family) -> None:
        if not isinstance(concepts, Family):
            raise TypeError(f"concepts must be Nested(levels) or Sets.of(graph, lists), not {concepts!r:.60}")
        self._set(concepts=concepts)

    def init(self, n: int = 1, seed: Whole = 0) -> Array:
        """Every concept survives. The arguments are only there to match the other learners."""
        return jnp.asarray(self.concepts._blank())

    def hypothesis(self, state: Array) -> Array:
        """The index of the first survivor, the paper's Z."""
        return self.concepts._first(state)

    def predict(self, state: Array, x: Values) -> Array:
        return self.concepts._holds(state, self._checked("x", x, 0)).astype(jnp.int32)

    def step(self, state: Array, x: Values, y: ArrayLike = 1) -> tuple[Array, Array]:
        vertex = self._checked("x", x, 0)
        label = checks.binary("y", y, ())
        return self.concepts._keep(state, vertex, label), self.concepts._holds(state, vertex) != label

    def checked_instances(self, xs: Values) -> Array:
        return self._checked("xs", xs, 1)

    def _checked(self, name: str, vertices: Values, leading: int) -> Array:
        return check_vertices(name, vertices, self.concepts._graph_shape(), leading)
