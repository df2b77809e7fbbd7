"""Replay of sparse rows, at a cost that follows their set bits.

A learner with `local_updates` reads and changes only the weights of the active attributes. So a trial gathers
those into a small state, gives it to `step`, and writes it back. Narrow rows are cheaper to play whole.
Sizes are padded to powers of two, so that one compiled program serves many tables.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from scipy import sparse

from mlw_jax._core import checks
from mlw_jax._core.arrays import AnyArray, Integers
from mlw_jax._core.capabilities import offers
from mlw_jax._core.freshness import present_code
from mlw_jax._core.protocols import State
from mlw_jax._core.pytrees import Frozen, array_module, resized, static, take
from mlw_jax._xla import compiling
from mlw_jax._xla.compiler import when

MAX_SET_BITS = 2**30
_STEPS = 4096  # between two visits of the host
_WASTE = 8  # a gathered weight costs about this many in a whole row, and padding may cost as much again


class Table(Frozen):
    """Labelled rows on the device: a dense `bits`, or else the `attributes` of each row from its start."""

    n: Array
    ys: Array
    bits: Array
    starts: Array
    attributes: Array
    windows: tuple[int, ...] = static()  # a row is gathered into the least of these that holds it

    def __init__(self, xs: sparse.csr_array, ys: AnyArray) -> None:
        (rows, n), lengths = xs.shape, np.diff(xs.indptr)
        room, windows = _padded(rows + 1, 1024), _windows(lengths)
        bits = starts = attributes = None
        if _padded(n, 128) <= _WASTE * windows[0]:
            bits, windows = np.zeros((room, _padded(n, 128)), bool), ()
            bits[:rows, :n] = xs.toarray()
        else:
            starts = np.pad(xs.indptr.astype(np.int32), (0, room - rows - 1), "edge")
            attributes = np.zeros(_padded(xs.nnz + windows[-1], 2**15), np.int32)
            attributes[: xs.nnz] = xs.indices
        ys = array_module(ys).pad(ys, (0, room - rows))
        fields = {"n": np.int32(n), "ys": ys, "bits": bits, "starts": starts, "attributes": attributes}
        self._set(windows=windows, **jax.device_put(fields))

    def window(self, row: Array, size: int) -> tuple[Array, Array]:
        """Some attributes, and which of them are the row's."""
        start, end = self.starts[row], self.starts[row + 1]
        on = jnp.arange(size, dtype=jnp.int32) < end - start
        return jax.lax.dynamic_slice_in_dim(self.attributes, start, size), on

    def whole(self, row: Array, width: int) -> Array:
        if not self.windows:
            return self.bits[row, :width]
        attributes, on = self.window(row, self.windows[-1])
        return jnp.zeros(width, jnp.int8).at[jnp.where(on, attributes, width)].set(1, mode="drop") > 0


class Trials(NamedTuple):
    """Flags for each trial. A `ruled_out` one is positive, and no later state can get it right either."""

    mistakes: Array
    ruled_out: Array
    readings: Array | None = None  # from before each update, if they were asked for


_Notes = tuple[Array, Array | None]
"""Of some trials: a code for the flags of `Trials`, and any readings."""

Reading = Callable[[Any, State, Array, dict[str, Array]], Array]
"""A number, from a learner, its state, an instance, and the keywords that its `step` needs."""


def checked(name: str, xs: sparse.csr_array) -> sparse.csr_array:
    """A SciPy matrix of 0s and 1s, as a Boolean CSR array with no entry twice."""
    if xs.ndim != 2:
        raise ValueError(f"{name} must have a row a trial, but has shape {xs.shape}")
    checks.width(xs.shape[1])
    checks.whole(f"the number of set bits of {name}", xs.nnz, 0, MAX_SET_BITS)
    xs = sparse.csr_array(xs)
    if not (xs.has_canonical_format and xs.data.all()):
        xs = xs.copy()
        xs.sum_duplicates()
        xs.eliminate_zeros()
    other = np.flatnonzero(xs.data != 1)
    if len(other):
        row = np.searchsorted(xs.indptr, other[0], side="right") - 1
        raise checks.not_binary(name, xs.data[other[0]].item(), (row, xs.indices[other[0]]))
    return sparse.csr_array((xs.data.astype(bool, copy=False), xs.indices, xs.indptr), xs.shape)


def replay(
    learner: Any, state: State, xs: sparse.csr_array, ys: AnyArray, learning: bool = True
) -> tuple[State, Trials]:
    """Play the rows of a `checked` matrix in order. Without `learning`, the state stays as it is."""
    rows, n = xs.shape
    jax.eval_shape(
        lambda *trial: learner.step(*trial), state, np.zeros(n, bool), False
    )  # refuses a state that does not fit
    learners, states = jax.tree.map(lambda leaf: array_module(leaf).asarray(leaf)[None], (learner, state))
    return take(play(learners, states, Table(xs, ys), np.arange(rows)[None], learning, n), 0)


def play(
    learners: Any,
    states: State,
    table: Table,
    orders: Integers,
    learning: bool,
    n: int,
    positives: Integers | None = None,
    reading: Reading | None = None,
) -> tuple[State, Trials]:
    """Each of the stacked learners plays the rows in its own order.

    With `positives`, the table's labels are classes, and each learner takes one of them for its 1.
    """
    width = _padded(n, 128) if offers(learners, "local_updates") else n
    states, lanes = resized(states, n, width), (learners, positives)
    pieces, static = [], {"learning": learning, "width": width, "reading": reading}
    with present_code([width], [take(learners, 0)]):
        for start in range(0, max(orders.shape[1], 1), _STEPS):
            order = orders[:, start : start + _STEPS].astype(np.int32)
            padded = np.pad(order.T, [(0, _STEPS - order.shape[1]), (0, 0)])
            states, results = _play(lanes, states, table, padded, order.shape[1], **static)
            pieces.append(jax.tree.map(array_module(results).asarray, results))
    codes, readings = jax.tree.map(
        lambda *all: array_module(all).concatenate(all)[: orders.shape[1]].T, *pieces
    )
    return resized(states, width, n), Trials(codes & 1 > 0, codes > 1, readings)


@compiling.kept("learning", "width", "reading")
def _play(
    lanes: Any,
    states: State,
    table: Table,
    orders: Array,
    steps: int,
    learning: bool,
    width: int,
    reading: Reading | None,
) -> tuple[State, _Notes]:
    local = offers(lanes[0], "local_updates")
    shapes = jax.tree.map(lambda leaf: jax.ShapeDtypeStruct(leaf.shape[1:], leaf.dtype), states)

    def trial(lane: Any, state: State, x: Array, y: Array) -> tuple[State, _Notes]:
        (learner, positive), keywords = lane, {"n": table.n} if local else {}
        y = y if positive is None else y == positive
        after, mistake = learner.step(state, x, y, **keywords)
        ruled_out = y & learner.rules_out(state, x) if offers(learner, "rules_out") else False
        value = jnp.float32(reading(learner, state, x, keywords)) if reading else None
        return after if learning else state, (jnp.int8(mistake) + 2 * jnp.int8(ruled_out), value)

    def whole(lane: Any, state: State, row: Array) -> tuple[State, _Notes]:
        return trial(lane, state, table.whole(row, width), table.ys[row])

    def gathered(size: int, lane: Any, flat: State, row: Array) -> tuple[State, _Notes]:
        attributes, x = table.window(row, size)
        places = jax.tree.map(functools.partial(_places, attributes, x, width), shapes)
        small = jax.tree.map(_gather, flat, places, shapes)
        small, result = trial(lane, small, x, table.ys[row])
        return jax.tree.map(_scatter, flat, places, small), result

    def turn(t: Array, carry: tuple[State, _Notes]) -> tuple[State, _Notes]:
        def all_lanes(one: Callable[..., Any], carry: tuple[State, _Notes]) -> tuple[State, _Notes]:
            states, results = (one if alone else jax.vmap(one))(lanes, carry[0], orders[t])
            return states, jax.tree.map(lambda all, new: all.at[t].set(new), carry[1], results)

        if not gathers:
            return all_lanes(whole, carry)
        longest = (table.starts[orders[t] + 1] - table.starts[orders[t]]).max()
        for below, size in zip((-1, *table.windows), table.windows, strict=False):
            change = functools.partial(all_lanes, functools.partial(gathered, size))
            fits = (below < longest) & (longest <= size)
            carry = when(fits, change, carry) if len(table.windows) > 1 else change(carry)
        return carry

    gathers = local and bool(table.windows)
    start = jax.tree.map(_flat, states) if gathers else states
    results = jnp.zeros(orders.shape, jnp.int8), jnp.zeros(orders.shape, jnp.float32) if reading else None
    alone = orders.shape[1] == 1
    if alone:  # the loop is then dense replay's own, and float weights round alike
        lanes, start, orders = *take((lanes, start), 0), orders[:, 0]
    end, results = jax.lax.fori_loop(0, steps, turn, (start, results))
    return jax.tree.map(lambda new, old: new.reshape(old.shape).astype(old.dtype), end, states), results


def _flat(leaf: Array) -> Array:
    """XLA scatters in place only along leading axes, and not into booleans."""
    leaf = leaf.astype(jnp.int8) if leaf.dtype == bool else leaf
    return leaf.reshape(len(leaf), -1) if leaf.ndim > 1 else leaf


def _places(attributes: Array, on: Array, width: int, leaf: jax.ShapeDtypeStruct) -> Array:
    """Where a window's weights lie in a flat leaf. Columns past `width` are the learner's own constant."""
    if not leaf.shape:
        return jnp.int32(0)
    own = jnp.arange(width, leaf.shape[-1], dtype=jnp.int32)
    columns = jnp.append(jnp.where(on, attributes, leaf.size), own)
    starts = jnp.arange(0, leaf.size, leaf.shape[-1], dtype=jnp.int32)
    return (starts[:, None] + columns[None]).reshape(*leaf.shape[:-1], -1)


def _gather(flat: Array, places: Array, leaf: jax.ShapeDtypeStruct) -> Array:
    return (flat.at[places].get(mode="clip") if leaf.shape else flat).astype(leaf.dtype)


def _scatter(flat: Array, places: Array, small: Array) -> Array:
    small = small.astype(flat.dtype)
    return flat.at[places].set(small, mode="drop") if flat.shape else small


def _windows(lengths: Integers) -> tuple[int, ...]:
    """Each window costs a compilation, so there is a smaller one only if a few long rows dwarf the rest."""
    windows = [_padded(int(lengths.max(initial=0)), 32)]
    while np.take(windows, np.searchsorted(windows, lengths)).sum() > _WASTE * (lengths + 8).sum():
        windows.insert(0, windows[0] // _WASTE)
    used = np.unique(np.searchsorted(windows, np.append(lengths, windows[-1:])))
    return tuple(np.take(windows, used).tolist())


def _padded(size: int, least: int) -> int:
    return max(1 << (size - 1).bit_length(), least)
