"""A target as a function of a few integer sums over the attributes, which a walk can keep up to date."""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from mlw_jax._core.capabilities import member, offers
from mlw_jax._core.protocols import Target
from mlw_jax.engines.horizon import in_force

MAX_SUMS = 64
_NODES_IN_A_SUM = 31


class Labelling(NamedTuple):
    weights: Array  # a row for each sum
    label: Callable[[Array], Array]  # of a vector that begins with the sums


def count_sums(target: Target) -> int | None:
    """`None` if the target, or one to which it shifts, has no such form."""
    targets, _ = in_force(target, 0)
    if not all(any(offers(one, form) for form in _FORMS) for one in targets):
        return None
    return len(jax.eval_shape(lambda target: labelling_of(target, 0, 1).weights, target))


def labelling_of(target: Target, stage: Array | int | None, n: int) -> Labelling:
    """That of the target in force."""
    targets, place = in_force(target, stage)
    each = [_of_one(one, n) for one in targets]
    if len(each) == 1:
        return each[0]
    most = max(len(one.weights) for one in each)
    weights = [jnp.pad(one.weights, [(0, most - len(one.weights)), (0, 0)]) for one in each]
    place = jnp.int32(place)
    return Labelling(
        jax.lax.select_n(place, *weights),
        lambda sums: jax.lax.select_n(place, *(one.label(sums) for one in each)),
    )


def _of_one(target: Target, n: int) -> Labelling:
    form = next(form for form in _FORMS if offers(target, form))
    return _FORMS[form](target, n)


def _of_list(target: Target, n: int) -> Labelling:
    """Each node has a bit of some sum, and the lowest bit that is on decides."""
    listed = member(target, "as_list")()
    words, shifts = np.divmod(np.arange(len(listed.attributes), dtype=np.int32), _NODES_IN_A_SUM)
    count, flags = int(words[-1]) + 1, np.int32(1) << shifts
    weights = jnp.zeros((count, n), jnp.int32).at[words, listed.attributes].add(flags)
    says_one = jnp.zeros(count, jnp.int32).at[words].add(flags * jnp.int32(listed.outputs))

    def label(sums: Array) -> Array:
        on, order = sums[:count], np.arange(count, dtype=np.int32)
        lowest = on & -on
        codes = 2 * order + jnp.int32((lowest & says_one) != 0)
        return jnp.where(on != 0, codes, 2 * count).min() & 1

    return Labelling(weights, label)


def _of_threshold(target: Target, n: int) -> Labelling:
    attributes, weights, threshold = map(jnp.int32, member(target, "as_threshold")())
    return Labelling(_row(attributes, weights, n), lambda sums: jnp.int32(sums[0] >= threshold))


def _of_junta(target: Target, n: int) -> Labelling:
    attributes, table = map(jnp.int32, member(target, "as_junta")())
    places = 1 << jnp.arange(len(attributes), dtype=jnp.int32)
    return Labelling(_row(attributes, places, n), lambda sums: table[sums[0]])


def _row(attributes: Array, weights: Array, n: int) -> Array:
    return jnp.zeros(n, jnp.int32).at[attributes].add(weights)[None]


_FORMS = {"as_list": _of_list, "as_threshold": _of_threshold, "as_junta": _of_junta}
