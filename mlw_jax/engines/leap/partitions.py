"""The cells of each kind of target: a list, a threshold, and any function of a few attributes."""

from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from mlw_jax._core.capabilities import offers
from mlw_jax._core.parts import stages_of
from mlw_jax._core.protocols import IsThreshold, ReadsFew, Target
from mlw_jax._core.pytrees import select
from mlw_jax._xla import platforms
from mlw_jax._xla.compiler import barrier
from mlw_jax._xla.reductions import total
from mlw_jax.engines.horizon import in_force
from mlw_jax.engines.leap.cells import Cells
from mlw_jax.engines.leap.chances import Coin
from mlw_jax.engines.screen import Screen
from mlw_jax.targets.decision_list import IsList

MAX_NODES, MAX_ATTRIBUTES, MAX_CELL_ENTRIES = 1_000, 10, 2**28


class Chain(Cells):
    """Cell z has the list's node z on and the earlier nodes off. The last cell has them all off."""

    @staticmethod
    def size(target: Any) -> int:
        return len(target.as_list().attributes)

    @classmethod
    def of(cls, target: Any, size: int, coin: Coin, n: int, rows: int) -> Cells:
        """More nodes `x1:0` say what the default does."""
        listed, more = target.as_list(), size - cls.size(target)
        nodes, labels = jnp.pad(jnp.int32(listed.attributes), (0, more)), jnp.int32(listed.outputs)
        return cls(coin, nodes, jnp.pad(labels, (0, more + 1)), n, rows)

    def fixes(self, cell: Array, place: Array) -> tuple[Array, Array]:
        return place <= cell, place == cell

    def sum_if_on(self, terms: Array) -> Array:
        return jnp.pad(terms, [(0, 1), (0, 0)])

    def sum_if_free(self, terms: Array, start: Array) -> Array:
        return _after(terms, start)


class Patterns(Cells):
    """A cell fixes all the attributes that the target reads, to the bits of its number."""

    @staticmethod
    def size(target: Any) -> int:
        return min(np.size(target.attributes_read()), MAX_ATTRIBUTES)

    @classmethod
    def of(cls, target: Any, size: int, coin: Coin, n: int, rows: int) -> Cells:
        nodes = jnp.unique(jnp.int32(target.attributes_read()), size=size)  # spare places repeat one
        tests = jnp.arange(n, dtype=jnp.int32)[:, None] == nodes[None]
        bits = jnp.where(tests, 1 << np.arange(size, dtype=np.int32)[None], 0).sum(axis=1, dtype=jnp.int32)
        cells = jnp.arange(2**size, dtype=jnp.int32)
        labels = jax.vmap(lambda cell: jnp.int32(target(bits & cell != 0)))(cells)
        return cls(coin, nodes, labels, n, rows)

    def fixes(self, cell: Array, place: Array) -> tuple[Array, Array]:
        is_node = place < len(self.nodes)
        on = is_node & (cell >> jnp.minimum(place, len(self.nodes)) & 1 == 1)
        return jnp.broadcast_to(is_node, on.shape), on

    def sum_if_on(self, terms: Array) -> Array:
        cell = jnp.arange(len(self.outcomes), dtype=jnp.int32)[:, None]
        none = jnp.zeros((len(cell), terms.shape[1]), terms.dtype)
        return sum(((cell >> place & 1) * terms[place][None] for place in range(len(terms))), none)

    def sum_if_free(self, terms: Array, start: Array) -> Array:
        return barrier(start)[None]


class Sides(Patterns):
    """The two sides of a threshold. A cell fixes nothing, and has a linear condition of its own."""

    weights: Array
    least: Array

    @staticmethod
    def size(target: Any) -> int:
        return 0

    @classmethod
    def of(cls, target: Any, size: int, coin: Coin, n: int, rows: int) -> Cells:
        attributes, weights, threshold = map(jnp.int32, target.as_threshold())
        # The tilts are meant for sums of about 2^29, as the screen's are.
        scale = 1 << jax.lax.clz(jnp.abs(weights).sum(dtype=jnp.int32) + jnp.abs(threshold) + 1) - 3
        weights = jnp.zeros(n, jnp.int32).at[attributes].add(weights * scale)
        cells = cls(coin, jnp.zeros(0, jnp.int32), jnp.arange(2, dtype=jnp.int32), n, rows)
        return cells._with(
            weights=jnp.stack([-weights, weights]), least=jnp.stack([1 - threshold, threshold]) * scale
        )

    def screen(self, screen: Screen) -> Screen:
        return screen.extended(self.weights, self.least)

    def needs(self, root: Array) -> Array:
        own = (root // self.outcomes.shape[1])[:, None] == np.arange(2, dtype=np.int32)[None]
        return jnp.hstack([super().needs(root), own])


_FORMS: dict[type, Any] = {IsList: Chain, IsThreshold: Sides, ReadsFew: Patterns}


def cells_of(target: Target, stage: Array | int | None, coin: Coin, n: int, rows: int) -> Cells:
    """Those of the target that is in force."""
    targets, place = in_force(target, stage)
    form = _form(targets)
    each = [form.of(one, max(map(form.size, targets)), coin, n, rows) for one in targets]
    cells = each[0]
    for i in range(1, len(each)):
        cells = select(jnp.equal(place, i), each[i], cells)
    return cells


def obstacle(target: Target, n: int = 1) -> str | None:
    """On the host."""
    shapes, _ = in_force(target, 0)
    form, most = _form(shapes), min(MAX_CELL_ENTRIES // n, MAX_NODES)
    if form is Chain and max(map(form.size, shapes)) > most:
        return f"a target of at most {most:,} nodes"
    if form is None or (form is Patterns and not _reads_few(target)):
        return (
            "a monotone DecisionList or a Threshold as its target, another that offers IsList or "
            f"IsThreshold, or one that reads at most {MAX_ATTRIBUTES} attributes (and if it shifts, the same "
            "one of these throughout)"
        )
    return None


def needs_joint_tilts(target: Target) -> bool:
    """Whether the cells have conditions of their own, so that one condition alone says little."""
    return _form(in_force(target, 0)[0]) is Sides


def _form(targets: Sequence[Target]) -> Any:
    return next((form for need, form in _FORMS.items() if all(offers(one, need) for one in targets)), None)


def _reads_few(target: Any) -> bool:
    """Padding may bring one more attribute."""
    target = target.padded(lambda size: size + 1) if offers(target, "padded") else target
    return all(len(np.unique(one.attributes_read())) <= MAX_ATTRIBUTES for one in stages_of(target))


def _after(terms: Array, last: Array) -> Array:
    """For each cell, `last` plus the terms of the nodes after its own. A CPU's `cumsum` is not vectorised."""
    if len(terms) > 12:
        tens = jnp.pad(terms, [(0, 10 - len(terms) % 10)] + [(0, 0)] * last.ndim).reshape(-1, 10, *last.shape)
        later = _after(total(tens.swapaxes(0, 1)), last)[:-1]
        return jax.vmap(_after)(barrier(tens), later)[:, :-1].reshape(-1, *last.shape)[: len(terms) + 1]
    cell = jnp.expand_dims(jnp.arange(len(terms) + 1, dtype=jnp.int32), range(1, terms.ndim))
    if platforms.current() != "cpu":  # where each slice would be a kernel
        is_later = cell[:, None] < cell[None, :-1]
        return last[None] + jnp.where(is_later, terms[None], 0).sum(axis=1, dtype=terms.dtype)
    masked = (jnp.where(cell < node, terms[node : node + 1], 0) for node in range(1, len(terms)))
    return barrier(sum(masked, jnp.broadcast_to(barrier(last), (len(cell), *last.shape))))
