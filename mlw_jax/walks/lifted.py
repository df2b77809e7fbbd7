"""The lifted chain, whose states are a vertex together with the strict Occam learner's memory."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from mlw_jax._core.arrays import Flags, Floats, Integers
from mlw_jax.walks.problem import Problem

_ARCS_A_STATE = 10
_STATES_A_LAYER = 20


class TooLarge(ValueError):
    """`steps` says how long a walk could still be afforded."""

    def __init__(self, what: str, max_states: int, steps: int = 0) -> None:
        advice = f"take at most {steps:,} steps, or raise max_states" if steps else "raise max_states"
        super().__init__(
            f"the exact computation needs more {what} than max_states = {max_states:,} allows: "
            f"use simulate_records, or {advice}"
        )
        self.what, self.steps = what, steps

    def __reduce__(self) -> tuple[type[ValueError], tuple[object, ...]]:
        return ValueError, self.args


class Lifted(NamedTuple):
    """The transition matrix, its part that makes records, and the law and mistake of the first state."""

    moves: sparse.csr_array
    records: sparse.csr_array
    first: Floats
    first_mistake: float


def lift(problem: Problem, depth: int, max_states: int) -> Lifted:
    """The states within `depth` steps of the start, breadth first. The farthest have no moves."""
    graph, sets, start = problem
    if start is None and graph.size > max_states:
        raise TooLarge("lifted states", max_states)
    vertices = np.flatnonzero(graph._reachable()) if start is None else np.array([start])
    first = graph._stationary(vertices) if start is None else np.ones(1)
    blank = np.tile(sets._blank(), (len(vertices), 1))
    first_mistake = float(first @ ~sets._holds(blank, graph.vertices(vertices)))
    memories = sets._keep(blank, graph.vertices(vertices))

    numbers: dict[bytes, int] = {}
    _number(numbers, vertices, memories)
    none = np.zeros(0, np.int32)
    found: list[tuple[Integers, Integers, Floats, Flags]] = [(none, none, np.zeros(0), np.zeros(0, bool))]
    size = 1 + blank.shape[1] * blank.itemsize // 64  # a long memory counts as several
    arcs = 0
    for layer in range(depth):
        if len(vertices) == 0:
            break
        arcs += graph._count_arcs(vertices)
        if max(arcs * size / _ARCS_A_STATE, layer * _STATES_A_LAYER) > max_states:
            raise TooLarge("moves between lifted states", max_states, layer)
        known = len(numbers)
        sources, targets, chances = graph._arcs(vertices)
        before, places = memories[sources], graph.vertices(targets)
        after = sets._keep(before, places)
        reached = _number(numbers, targets, after)
        if len(numbers) > max_states:
            raise TooLarge("lifted states", max_states, layer)
        origins = (known - len(vertices) + sources).astype(np.int32)
        found.append((origins, reached, chances, ~sets._holds(before, places)))
        distinct, examples = np.unique(reached, return_index=True)
        new = examples[distinct >= known]
        vertices, memories = targets[new], after[new]

    rows, columns, chances, is_record = map(np.concatenate, zip(*found, strict=True))
    shape = len(numbers), len(numbers)
    moves = sparse.csr_array((chances, (rows, columns)), shape)
    records = sparse.csr_array((chances[is_record], (rows[is_record], columns[is_record])), shape)
    return Lifted(moves, records, first, first_mistake)


def _number(numbers: dict[bytes, int], vertices: Integers, memories: Integers) -> Integers:
    """The number of each state. A new one gets the next."""
    parts = vertices.astype(np.int64)[:, None], np.ascontiguousarray(memories)
    rows = np.hstack([part.view(np.uint8) for part in parts])
    keys = rows.view(f"V{rows.shape[1]}").ravel().tolist()
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys], np.int32)
