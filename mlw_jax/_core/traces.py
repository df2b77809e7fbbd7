"""Digests of what a part computes, method by method, from the operations that JAX records for it."""

from collections.abc import Callable, Iterable
from typing import Any
from weakref import WeakKeyDictionary

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.extend.core import Literal

from mlw_jax._core import checks, sources
from mlw_jax._core.capabilities import offers
from mlw_jax._core.parts import next_instance
from mlw_jax._core.pytrees import shapes_of

Probe = Callable[[Any], object]
"""It calls some methods of a part."""

_DIGESTS: WeakKeyDictionary[object, str] = WeakKeyDictionary()  # of jaxprs, most of which JAX keeps


def of_methods(part: object, role: str, n: int) -> dict[str, str]:
    """For each that the part has, and that a program may call on instances of n attributes."""
    probes = {"learner": _of_learner, "environment": _of_environment, "target": _of_target}[role](n)
    return {method: of_probe(probe, part) for method, probe in probes.items() if hasattr(type(part), method)}


def of_probe(probe: Probe, part: object) -> str:
    try:
        return _of_jaxpr(jax.make_jaxpr(lambda part: probe(part))(shapes_of(part).stand_in()))
    except Exception as error:  # the call may never use this method, and will raise the error if it does
        return type(error).__name__


def _of_learner(n: int) -> dict[str, Probe]:
    def first(learner: Any) -> object:
        return learner.init(n, jnp.uint32(0))

    def x(learner: object) -> Array:
        return jnp.zeros(n, np.float32 if offers(learner, "takes_reals") else bool)

    return {
        "step": lambda one: one.step(first(one), x(one), jnp.int32(0)),
        "after_mistake": lambda one: one.after_mistake(first(one), x(one), jnp.int32(0)),
        "quick_step": lambda one: one.quick_step(first(one), x(one), jnp.int32(0)),
        "rows": lambda one: one.rows(first(one)),
        "rounding": lambda one: one.rounding(first(one)),
        "predict": lambda one: one.predict(first(one), x(one)),
        "probability": lambda one: one.probability(first(one), x(one)),
        "score": lambda one: one.score(first(one), x(one)),
        "rules_out": lambda one: one.rules_out(first(one), x(one)),
    }


def _of_environment(n: int) -> dict[str, Probe]:
    def first(environment: Any) -> object:
        return environment.init(jnp.uint32(0))

    def draw(environment: Any) -> tuple[object, Array]:
        """Any two answers serve, as long as they differ."""
        predict, label = (lambda x: jnp.int32(x.any())), (lambda x: jnp.int32(x.all()))
        return next_instance(environment, first(environment), predict, label)

    def x(environment: Any) -> object:
        return draw(environment)[1]

    return {
        "respond": draw,
        "step": lambda one: one.step(first(one)),
        "flips": lambda one: one.flips(first(one)),
        "noise": lambda one: one.noise,
        "chance_on": lambda one: one.chance_on(),
        "corrupted": lambda one: one.corrupted(first(one), x(one)),
        "ahead": lambda one: one.ahead(first(one), 2),
        "redraws": lambda one: one.redraws(first(one)),
        "overlay": lambda one: one.overlay(first(one)),
        "proposals": lambda one: one.proposals(first(one)),
        "place": lambda one: one.place(first(one)),
        "placed": lambda one: one.placed(first(one), jnp.int32(1), jnp.int32(0)),
        "in_reach": lambda one: one.in_reach(first(one)),
        "jump": lambda one: one.jump(first(one), jnp.int32(1), x(one)),
        "stationary": lambda one: x(one.stationary()),
    }


def _of_target(n: int) -> dict[str, Probe]:
    return {
        "__call__": lambda one: one(jnp.zeros(n, bool)),
        "as_list": lambda one: one.as_list(),
        "as_junta": lambda one: one.as_junta(),
        "as_threshold": lambda one: one.as_threshold(),
        "attributes_read": lambda one: one.attributes_read(),
        "schedule": lambda one: one.schedule(),
        "in_force": lambda one: one.in_force(jnp.int32(0)),
    }


def _of_jaxpr(closed: Any) -> str:
    """Its printed form leaves out the constants, and takes ten times as long."""
    jaxpr = getattr(closed, "jaxpr", closed)
    if jaxpr not in _DIGESTS:
        numbers: dict[object, int] = {}

        def named(variables: Iterable[Any]) -> list[object]:
            return [
                _of_value(one.val)
                if isinstance(one, Literal)
                else (numbers.setdefault(one, len(numbers)), one.aval)
                for one in variables
            ]

        lines = [named([*jaxpr.constvars, *jaxpr.invars])]
        for equation in jaxpr.eqns:
            settings = [
                (name, _of_setting(value)) for name, value in equation.params.items() if name != "name"
            ]
            lines.append([equation.primitive.name, settings, named(equation.invars), named(equation.outvars)])
        _DIGESTS[jaxpr] = sources.digest(lines, named(jaxpr.outvars))
    return sources.digest(_DIGESTS[jaxpr], *map(_of_value, getattr(closed, "consts", ())))


def _of_setting(value: object) -> object:
    """A function here is a rule of differentiation or batching, or a callback, and is new in each trace."""
    if hasattr(value, "eqns"):
        return _of_jaxpr(value)
    if isinstance(value, tuple | list):
        return list(map(_of_setting, value))
    text = repr(value)
    return None if " at 0x" in text else text


def _of_value(value: Any) -> str:
    if checks.is_traced(value):  # the part has captured it from the user's own trace
        return str(id(value))
    return sources.of_array(jax.random.key_data(value) if checks.is_key(value) else value)
