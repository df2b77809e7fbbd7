"""The search for an instance on which exact rows differ from a target: one for each kind of target."""

import functools
import math
from collections.abc import Callable, Iterator

import jax
import numpy as np
from jax import Array

from mlw_jax._core import checks
from mlw_jax._core.arrays import Exact, Flags, Integers
from mlw_jax._core.capabilities import member, offers
from mlw_jax._core.protocols import IsThreshold, Target, Work
from mlw_jax.targets import DecisionList
from mlw_jax.targets.decision_list import IsList
from mlw_jax.theory.attack import minimal_layers
from mlw_jax.theory.inequalities import solve
from mlw_jax.theory.knapsack import Knapsack
from mlw_jax.theory.whole_rows import WholeRows

MAX_READ = 20
"""The patterns of so many attributes can be listed."""

_BATCH_BITS = 12
_BATCH_BYTES = 2**23

Search = Callable[[WholeRows, Work], Flags | None]


def search_for(target: Target) -> Search | None:
    """The best that the target's capabilities allow."""
    if offers(target, IsList):
        return functools.partial(against_list, target.as_list())
    if offers(target, IsThreshold):
        return functools.partial(_against_threshold, target)
    attributes_read = member(target, "attributes_read")
    if attributes_read:
        read = np.unique(attributes_read())
        if len(read) <= MAX_READ:
            return functools.partial(_against_patterns, target, read.astype(int))
    return None


def against_list(target: DecisionList, rows: WholeRows, work: Work) -> Flags | None:
    """For each dominant variable: can a wrong row fire while the right rows above it do not?"""
    weights, thresholds = rows
    depth, n = weights.shape
    layers = minimal_layers(target, n)
    if rows.is_signed():
        return _extreme(weights[0], thresholds[0], layers, target.depth)

    knapsacks: dict[int, Knapsack] = {}
    for layer in reversed(range(target.depth + 1)):
        label = (target.depth - layer) % 2
        below = layers >= layer
        dominant = np.flatnonzero(layers == layer) if layer < target.depth else [None]
        for j in dominant:
            alone = np.arange(n) == j
            lacks = thresholds - weights[:, alone].sum(axis=1)
            work.spend(n + depth)
            if label and (lacks > 0).all():
                return alone
            below &= ~alone  # the instances that have j are settled here
            for row, right in rows.rivals(label):
                knapsacks[row] = knapsacks.get(row) or Knapsack(weights[row], weights[right], work)
                found = knapsacks[row].choose(below, lacks[row], lacks[right] - 1)
                if found is not None:
                    return found | alone
    return None


def _extreme(weights: Exact, threshold: int, layers: Integers, depth: int) -> Flags | None:
    """For one row of signed weights: the most misleading instance of each of the target's layers."""
    for layer in reversed(range(depth + 1)):
        label = (depth - layer) % 2
        misleading = -weights if label else weights
        x = (layers >= layer) & (misleading > 0)
        if layer < depth:
            x[np.flatnonzero(layers == layer)[misleading[layers == layer].argmax()]] = True
        if (weights[x].sum() >= threshold) != label:
            return x
    return None


def _against_threshold(target: IsThreshold, rows: WholeRows, work: Work) -> Flags | None:
    """Each label is one more inequality, beside those under which the rows deny it."""
    attributes, terms, threshold = map(np.asarray, target.as_threshold())
    net = np.zeros(rows.weights.shape[1], np.int64)
    np.add.at(net, attributes.astype(int), terms.astype(np.int64))
    unit = math.gcd(*net.tolist()) or 1  # a common factor would leave the relaxations slack
    weights = (net // unit).astype(object)
    least = -(-int(threshold) // unit)
    for label, (row, bound) in enumerate([(-weights, 1 - least), (weights, least)]):
        for system, bounds in rows.ways_to_deny(label):
            x = solve(np.vstack([system, row]), np.append(bounds, bound), work)
            if x is not None:
                return x
    return None


def _against_patterns(target: Target, read: Integers, rows: WholeRows, work: Work) -> Flags | None:
    """For each pattern of the attributes that the target reads: can the others make the rows deny it?"""
    n = rows.weights.shape[1]
    unread = ~np.isin(np.arange(n), read)
    quick = min(len(read), _BATCH_BITS, (_BATCH_BYTES // n).bit_length() - 1)  # these vary within a batch
    for xs in _batches(read, quick, n):
        work.spend(len(xs) * (1 + n // 100) + 1000)
        labels = checks.binary("the target's labels", _labels(target, xs))
        for label in (0, 1):
            for system, bounds in rows.ways_to_deny(label):
                work.spend(len(system) * (len(xs) + n))
                lacks = bounds - system[:, xs[0]].sum(axis=1) - _subset_sums(system[:, read[:quick]])
                found = _solve_any(system * unread, lacks, labels == label, work)
                if found:
                    pattern, others = found
                    return xs[pattern] | others
    return None


def _batches(read: Integers, quick: int, n: int) -> Iterator[Flags]:
    """An instance for each pattern, with no other attribute on."""
    for first in range(0, 2 ** len(read), 2**quick):
        xs = np.zeros((2**quick, n), bool)
        xs[:, read] = (first + np.arange(2**quick))[:, None] >> np.arange(len(read)) & 1
        yield xs


def _subset_sums(columns: Exact) -> Exact:
    """Row i is the sum of the columns whose bits are set in i."""
    sums = np.zeros((1, len(columns)), object)
    for column in columns.T:
        sums = np.vstack([sums, sums + column])
    return sums


def _solve_any(system: Exact, bounds: Exact, wanted: Flags, work: Work) -> tuple[int, Flags] | None:
    """A `wanted` row of `bounds` under which the system has a solution, and that solution."""
    left = np.flatnonzero(wanted & (bounds <= np.maximum(system, 0).sum(axis=1)).all(axis=1))
    left = left[np.lexsort(bounds[left].T[::-1])]
    while len(left):
        x = solve(system, bounds[left[0]], work)
        if x is not None:
            return left[0], x
        work.spend(len(left) * len(system))
        left = left[(bounds[left] < bounds[left[0]]).any(axis=1)]  # the others ask for at least as much
    return None


@jax.jit
def _labels(target: Target, xs: Array) -> Array:
    return jax.vmap(lambda x: target(x))(xs)
