"""Make sure that a call runs the code that the user has now.

JAX knows a function by its identity and a part by its class, so it would miss a helper that has been
redefined. Each call therefore traces a user's parts again, which takes milliseconds, and makes a digest of
what they compute a part of the key of every cache. Built-in parts skip all of this.
"""

import contextlib
import functools
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager
from typing import Any, Concatenate, ParamSpec, TypeVar
from weakref import WeakKeyDictionary

import jax
import jax.numpy as jnp
import numpy as np
from jax.extend.core import Literal

from mlw_jax._core import checks, sources
from mlw_jax._core.authorship import is_built_in, users_code
from mlw_jax._core.capabilities import offers
from mlw_jax._core.protocols import Environment, Learner, Target
from mlw_jax._core.pytrees import Shapes, shapes_of

Arguments = ParamSpec("Arguments")
Part = TypeVar("Part")
Result = TypeVar("Result")

Probe = Callable[[Any], object]
"""It calls some methods of a part."""

_VERSION = jax.make_user_context(None)
_FLAGS = (
    *("conservative", "local_updates", "takes_reals", "nonnegative_rows", "overlapping_rows", "strict_rows"),
    *("n", "gives_reals", "corrupts", "bits_redrawn"),
)
_DIGESTS: WeakKeyDictionary[object, str] = WeakKeyDictionary()  # of jaxprs, most of which JAX keeps


def present_code(
    widths: Iterable[int],
    learners: Iterable[Learner] = (),
    environments: Iterable[Environment] = (),
    targets: Iterable[Target] = (),
) -> AbstractContextManager[None]:
    """Inside this, all that is compiled for these parts, at these values of n, is as they are now."""
    probed = [(environment, _of_environment) for environment in _users(environments)]
    learners, targets = _users(learners), _users(targets)
    for n in sorted(set(widths)) if learners or targets else ():
        probed += [(learner, functools.partial(_of_learner, n)) for learner in learners]
        probed += [(target, functools.partial(_of_target, n)) for target in targets]
    return _keyed_by([_digest(part, probes) for part, probes in probed])


def present_code_of(part: object, probe: Probe) -> AbstractContextManager[None]:
    """The same for any pytree, of which only what the probe calls will be compiled."""
    return _keyed_by([_digest(one, lambda _: [probe]) for one in _users([part])])


def jit_method(
    method: Callable[Concatenate[Part, Arguments], Result],
) -> Callable[Concatenate[Part, Arguments], Result]:
    """`jit` for a method that users call step by step. It is traced again if their source has changed."""
    jitted = jax.jit(method)

    @functools.lru_cache(maxsize=64)
    def digest(source: sources.Source, given: Shapes) -> str:
        with _VERSION(source):
            return sources.digest(source.code, _traced(lambda call: jitted(*call), given.stand_in()))

    @functools.wraps(method)
    def call(part: Part, /, *arguments: Arguments.args, **keywords: Arguments.kwargs) -> Result:
        if is_built_in(part):
            return jitted(part, *arguments, **keywords)
        if checks.is_traced((part, arguments)) or jax.config.values["jax_disable_jit"]:
            return method(part, *arguments, **keywords)
        source = source_of_part(part)
        find = digest if source.is_whole else digest.__wrapped__
        with _VERSION(find(source, shapes_of((part, *arguments)))):
            return jitted(part, *arguments, **keywords)

    return call


def version_for(tree: object) -> str | None:
    """For the keys of our own caches: the digest that is in force, if it matters to this pytree."""
    return None if _VERSION.value is None or is_built_in(tree) else _VERSION.value


def tracing_anew(part: object) -> AbstractContextManager[None]:
    """For a trace that must see through the user's own `jit`, which may hold an earlier version."""
    return _VERSION(source_of_part(part))


def _keyed_by(digests: list[str]) -> AbstractContextManager[None]:
    return _VERSION(sources.digest(*sorted(set(digests)))) if digests else contextlib.nullcontext()


def _users(parts: Iterable[Any]) -> list[Any]:
    """One of each shape. Without jit nothing is cached, and a breakpoint should meet no tracer."""
    if jax.config.values["jax_disable_jit"]:
        return []
    by_structure: dict[object, list[Any]] = {}
    for part in parts:
        by_structure.setdefault(jax.tree.structure(part), []).append(part)
    own = (part for alike in by_structure.values() if not is_built_in(alike[0]) for part in alike)
    distinct: dict[Shapes, Any] = {shapes_of(part): part for part in own}
    return list(distinct.values())


def source_of_part(part: object) -> sources.Source:
    return sources.source_of(*users_code(jax.tree.structure(part)))


def _digest(part: object, probes: Callable[[Any], Iterable[Probe]]) -> str:
    source = source_of_part(part)
    with _VERSION(source):
        traces = [_traced(probe, part) for probe in probes(part)]
    flags = [value for name in _FLAGS if isinstance(value := getattr(part, name, None), int)]
    return sources.digest(source.code, traces, flags)


def _traced(probe: Probe, part: object) -> str:
    try:
        return _of_jaxpr(jax.make_jaxpr(lambda part: probe(part))(shapes_of(part).stand_in()))
    except Exception as error:  # the call may never use this method, and will raise the error if it does
        return type(error).__name__


def _of_learner(n: int, learner: Any) -> Iterator[Probe]:
    def call(method: str, *arguments: object) -> Probe:
        def probe(learner: Any) -> object:
            x = jnp.zeros(n, np.float32 if offers(learner, "takes_reals") else bool)
            given = [x if argument == "x" else jnp.int32(0) for argument in arguments]
            return getattr(learner, method)(learner.init(n, jnp.uint32(0)), *given)

        return probe

    methods = {"step": "xy", "after_mistake": "xy", "rows": "", "rounding": ""}
    methods |= dict.fromkeys(["predict", "probability", "score", "rules_out"], "x")
    return (call(method, *arguments) for method, arguments in methods.items() if hasattr(learner, method))


def _of_environment(environment: Any) -> Iterator[Probe]:
    def first(environment: Environment) -> object:
        return environment.init(jnp.uint32(0))

    def x(environment: Environment) -> object:
        return environment.step(first(environment))[1]

    probes: dict[str, Probe] = {
        "step": lambda one: one.step(first(one)),
        "flips": lambda one: one.flips(first(one)),
        "noise": lambda one: one.noise,
        "chance_on": lambda one: one.chance_on(),
        "corrupted": lambda one: one.corrupted(first(one), x(one)),
        "ahead": lambda one: one.ahead(first(one), 2),
        "redraws": lambda one: one.redraws(first(one)),
        "jump": lambda one: one.jump(first(one), jnp.int32(1), x(one)),
        "stationary": lambda one: x(one.stationary()),
    }
    return (probe for method, probe in probes.items() if hasattr(environment, method))


def _of_target(n: int, target: Any) -> Iterator[Probe]:
    probes: dict[str, Probe] = {
        "__call__": lambda one: one(jnp.zeros(n, bool)),
        "as_list": lambda one: one.as_list(),
        "as_threshold": lambda one: one.as_threshold(),
        "attributes_read": lambda one: one.attributes_read(),
        "schedule": lambda one: one.schedule(),
        "in_force": lambda one: one.in_force(jnp.int32(0)),
    }
    return (probe for method, probe in probes.items() if hasattr(target, method))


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
            settings = [(name, _of_setting(value)) for name, value in equation.params.items()]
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
