"""What is asked of every learner, environment and target, whoever wrote it."""

import dataclasses
import functools
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.experimental import checkify

from mlw_jax._core import checks, display
from mlw_jax._core.arrays import AnyArray, Real
from mlw_jax._core.capabilities import member, offers
from mlw_jax._core.protocols import Answer, Environment, Learner, ReadsFew, Shifts, State, Target
from mlw_jax._core.pytrees import Frozen, Tree, array_module, by_shape, stack, stated_fields
from mlw_jax._core.refusals import required

NEEDS = {
    "learner": ("init", "predict", "step", "conservative"),
    "environment": ("n", "init", "step"),
    "target": ("name", "__call__"),
}


def needs(role: str, part: object) -> tuple[str, ...]:
    """An adaptive environment has `respond` in place of `step`."""
    is_adaptive = role == "environment" and hasattr(part, "respond")
    return ("n", "init", "respond") if is_adaptive else NEEDS[role]


def role_of(part: object) -> str | None:
    """Of a part or of its class, which does not show `n` and `conservative` if they are fields."""
    shown = {*dir(part), "n", "conservative"} if isinstance(part, type) else None
    for role in NEEDS:
        if all(name in shown if shown else hasattr(part, name) for name in needs(role, part)):
            return role
    return None


def check_part(role: str, part: object) -> None:
    checks.provides(role, part, *needs(role, part))
    if isinstance(part, Frozen) and part._is_stacked():
        raise ValueError(f"{role} holds several settings: give a list of them to sweep, or vmap over rollout")
    for leaf in jax.tree.leaves(part):
        if not isinstance(leaf, int | float | np.generic | np.ndarray | jax.Array):
            of_texts = ": a text such as the name is a class attribute, with no annotation"
            hint = of_texts if isinstance(leaf, str) else ""
            raise TypeError(
                f"{role} must be a pytree of numbers, such as a NamedTuple, but holds {leaf!r}{hint}"
            )


def check_instances(learner: Learner, environment: Environment) -> None:
    if offers(environment, "gives_reals") and not offers(learner, "takes_reals"):
        raise ValueError(
            f"{name_of(environment)} gives real values, and {name_of(learner)} takes only 0 and 1: "
            "use RealMLW, Logistic, or a learner of your own that says `takes_reals = True`"
        )


def check_width(target: Target, n: int) -> None:
    """On the host: refuse instances that lack an attribute which the target says that it reads."""
    if not offers(target, ReadsFew):
        return
    attributes = target.attributes_read()
    if not checks.is_traced(attributes):
        check_attributes(attributes, n)


def check_attributes(attributes: AnyArray, n: int, result: Tree = None) -> Tree:  # type: ignore[assignment]
    """`result`, as `required` gives it."""
    indices = array_module(attributes).asarray(attributes)
    problem = "target reads the attribute {}, but attributes_read must count from 0"
    result = required(indices >= 0, problem, indices, result)
    widest = indices.max(initial=-1)
    return required(
        widest < n, f"target uses x{{}}, but instances have only n = {n} attributes", widest + 1, result
    )


def check_reads(targets: Sequence[Target], n: int, result: Tree = None) -> Tree:  # type: ignore[assignment]
    """`result`, unless a target reads past the end of an instance, where JAX would take its last value.

    It must be called inside `present_code`.
    """
    unnamed = []
    for target in targets:
        if offers(target, ReadsFew):
            result = check_attributes(target.attributes_read(), n, result)
        elif checks.is_traced(target):
            result = required(_stays_within(target, n), _past_the_end(target, n), 0, result)
        else:
            unnamed += stages_of(target)
    for places in by_shape(unnamed):
        alike = [unnamed[place] for place in places]
        with jax.core.eval_context():
            within = _all_stay_within(stack(alike), len(alike), n)
        if not np.all(within):
            raise ValueError(_past_the_end(alike[np.argmin(within)], n))
    return result


@functools.partial(jax.jit, static_argnums=(1, 2))
def _all_stay_within(targets: Target, count: int, n: int) -> Array:
    return jax.vmap(functools.partial(_stays_within, n=n), axis_size=count)(targets)


def _stays_within(target: Target, n: int) -> Array:
    try:
        error, _ = checkify.checkify(lambda x: target(x), checkify.index_checks)(jnp.zeros(n, bool))
    except (TypeError, ValueError):  # it may need real values. A fault of its own shows when it is played
        return jnp.bool_(True)
    failures = [leaf for leaf in jax.tree.leaves(error) if jnp.result_type(leaf) == np.bool_]
    return ~jnp.array(failures, bool).any()


def _past_the_end(target: Target, n: int) -> str:
    shown = name_of(target) if checks.is_traced(target) else f"{target!r:.60}"
    return (
        f"the target {shown} reads past the end of an array, and instances have only n = {n} attributes: "
        "raise n, or if that read is meant, name the attributes that count with attributes_read"
    )


def checked_state(learner: Learner, state: State, n: int) -> State:
    """Refuse a state that is not like those which the learner makes for n attributes."""
    blank = jax.eval_shape(lambda: learner.init(n, 0))
    if _layout(state) != _layout(blank):
        raise ValueError(
            f"state must be one of {learner!r:.60} for n = {n:,}, such as the `state` of an earlier run, "
            f"and not {display.summary(state):.200}"
        )
    return jax.tree.map(lambda leaf, like: jnp.asarray(leaf, like.dtype), state, blank)


def _layout(tree: State) -> object:
    leaves, structure = jax.tree.flatten(tree)
    floats = (jnp.issubdtype(jax.dtypes.result_type(leaf), np.floating) for leaf in leaves)
    return structure, list(zip(map(np.shape, leaves), floats, strict=True))


def next_instance(environment: Any, state: State, predict: Answer, label: Answer) -> tuple[State, Array]:
    """What `step` gives, or `respond` if the environment is adaptive."""
    respond = member(environment, "respond")
    return respond(state, predict, label) if respond else environment.step(state)


def noise_of(environment: object) -> Real:
    """The chance that a label is flipped, which is NaN where some are and the environment does not say."""
    return getattr(environment, "noise", np.nan if hasattr(environment, "flips") else 0)


def target_at(target: Target, trial: int | None = None) -> Target:
    """On the host: the target that labels this trial, by default the last."""
    if not offers(target, Shifts):
        return target
    stages, period = target.schedule()
    stage = int(stages) - 1 if trial is None else min((trial - 1) // int(period), int(stages) - 1)
    targets, place = target.in_force(stage)
    return targets[int(place)]


def stages_of(target: Any) -> list[Any]:
    """On the host: the target of each stage. One that does not shift is its own only stage."""
    if not offers(target, Shifts):
        return [target]
    return [targets[int(place)] for targets, place in map(target.in_force, range(target.schedule()[0]))]


def name_of(part: object) -> str:
    """Of a part or of its class."""
    if not isinstance(part, type):
        return str(getattr(part, "name", type(part).__name__))
    name = getattr(part, "name", None)
    return name if isinstance(name, str) else part.__name__


def parameters_of(part: object) -> dict[str, Any]:
    """What tells a part from the others of its name."""
    own_columns = member(part, "result_columns")
    return own_columns() if own_columns else fields_of(part)


def fields_of(part: Any) -> dict[str, Any]:
    if dataclasses.is_dataclass(part):
        return stated_fields(part)
    return dict(part._asdict() if hasattr(part, "_asdict") else vars(part))
