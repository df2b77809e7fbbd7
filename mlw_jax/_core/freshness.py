"""Make sure that a call runs the code that the user has now.

JAX knows a function by its identity and a part by its class, so it would miss a helper that has been
redefined. A digest of what a user's parts compute is therefore a part of the key of every cache. They are
traced again for it, unless their source is shown to be as it was. Built-in parts skip all of this.
"""

import contextlib
import functools
from collections.abc import Callable, Hashable, Iterable
from contextlib import AbstractContextManager
from typing import Concatenate, ParamSpec, TypeVar

import jax

from mlw_jax._core import checks, traces
from mlw_jax._core.authorship import is_built_in, users_code
from mlw_jax._core.protocols import Environment, Learner, Target
from mlw_jax._core.pytrees import Shapes, shapes_of
from mlw_jax._core.sources import Source, digest, source_of

Arguments = ParamSpec("Arguments")
Part = TypeVar("Part")
Result = TypeVar("Result")

_VERSION = jax.make_user_context(None)


def present_code(
    widths: Iterable[int],
    learners: Iterable[Learner] = (),
    environments: Iterable[Environment] = (),
    targets: Iterable[Target] = (),
) -> AbstractContextManager[None]:
    """Inside this, all that is compiled for these parts, at these values of n, is as they are now."""
    distinct = set(widths)
    asked: list[tuple[str, object, int]] = [("environment", part, 0) for part in _users(environments)]
    asked += [("learner", part, n) for part in _users(learners) for n in distinct]
    asked += [("target", part, n) for part in _users(targets) for n in distinct]
    return _keyed_by(
        [digest(source_of_part(part).code, methods_now(part, role, n)) for role, part, n in asked]
    )


def present_code_of(part: object, probe: traces.Probe) -> AbstractContextManager[None]:
    """The same for any pytree, of which only what the probe calls will be compiled."""
    if not _users([part]):
        return contextlib.nullcontext()
    source = source_of_part(part)
    with _VERSION(source):
        traced = traces.of_probe(probe, part)
    return _keyed_by([source.code, traced])


def remembered(examine: Callable[..., Result]) -> Callable[..., Result]:
    """For a function that traces a pytree, of which it gets the shapes. It runs again if the code may differ.

    It then sees through a user's own `jit`, which would hold an earlier version.
    """

    @functools.lru_cache(maxsize=256)
    def kept(source: Source | None, x64: bool, shapes: Shapes, *others: Hashable) -> Result:
        with _VERSION(source):
            return examine(shapes.stand_in(), *others)

    def call(tree: object, *others: Hashable) -> Result:
        code = users_code(jax.tree.structure(tree))
        source = source_of(*code) if code else None
        find = kept if source is None or source.is_whole else kept.__wrapped__
        return find(source, jax.config.read("jax_enable_x64"), shapes_of(tree), *others)

    return call


methods_now = remembered(traces.of_methods)


def jit_method(
    method: Callable[Concatenate[Part, Arguments], Result],
) -> Callable[Concatenate[Part, Arguments], Result]:
    """`jit` for a method that users call step by step."""
    jitted = jax.jit(method)
    version = remembered(functools.partial(traces.of_probe, lambda call: method(*call)))  # type: ignore[call-arg]

    @functools.wraps(method)
    def call(part: Part, /, *arguments: Arguments.args, **keywords: Arguments.kwargs) -> Result:
        if is_built_in(part):
            return jitted(part, *arguments, **keywords)
        if checks.is_traced((part, arguments)) or jax.config.values["jax_disable_jit"]:
            return method(part, *arguments, **keywords)
        with _VERSION(version((part, *arguments))):
            return jitted(part, *arguments, **keywords)

    return call


def version_for(tree: object) -> str | None:
    """For the keys of our own caches: the digest that is in force, if it matters to this pytree."""
    return None if _VERSION.value is None or is_built_in(tree) else _VERSION.value


def source_of_part(part: object) -> Source:
    return source_of(*users_code(jax.tree.structure(part)))


def _keyed_by(digests: list[str]) -> AbstractContextManager[None]:
    return _VERSION(digest(*sorted(set(digests)))) if digests else contextlib.nullcontext()


def _users(parts: Iterable[Part]) -> list[Part]:
    """One of each shape. Without jit nothing is cached, and a breakpoint should meet no tracer."""
    if jax.config.values["jax_disable_jit"]:
        return []
    by_structure: dict[object, list[Part]] = {}
    for part in parts:
        by_structure.setdefault(jax.tree.structure(part), []).append(part)
    own = (part for alike in by_structure.values() if not is_built_in(alike[0]) for part in alike)
    return list({shapes_of(part): part for part in own}.values())
