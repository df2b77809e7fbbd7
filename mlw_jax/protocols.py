"""What a learner, an environment and a target must have, and the capabilities that they may add.

A class needs no base: it has a protocol by having its members. Each part is also a pytree of numbers. The
built-in parts use the same protocols as yours, and the rest of the package asks `offers` and nothing else.
"""

import inspect
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Protocol, TypeAlias, TypeGuard, TypeVar

from jax import Array
from jax.typing import ArrayLike

from mlw_jax.authorship import is_ours, methods_of, patches

if TYPE_CHECKING:
    from mlw_jax.concepts import DecisionList, Expansion
    from mlw_jax.counts import Count
    from mlw_jax.learners.bounds import Bound

State: TypeAlias = Any
"""A pytree of arrays, which only the part that made it can read."""

Kind = TypeVar("Kind")


class Learner(Protocol):
    """A pure transition `state, x, y -> state, mistake`."""

    @property
    def name(self) -> str:
        """For the `learner` column, sweep files and the command line."""

    @property
    def conservative(self) -> bool:
        """Whether the state changes only on a mistake."""

    def init(self, n: int, seed: Any = 0) -> State:
        """Make the state before the first trial.

        Args:
            n: The number of attributes.
            seed: An integer for any coins that the learner tosses. It may be traced.

        Returns:
            A pytree of arrays.
        """

    def predict(self, state: State, x: Array) -> Array:
        """Say which label a state gives to an instance, without learning.

        Args:
            state: From `init` or `step`.
            x: The instance, of shape `(n,)`.

        Returns:
            The label, 0 or 1.
        """

    def step(self, state: State, x: Array, y: Array) -> tuple[State, Array]:
        """Play one trial: predict, and then learn from the label.

        Args:
            state: From `init` or `step`.
            x: The instance, of shape `(n,)`.
            y: Its label, 0 or 1.

        Returns:
            The next state, of the same shapes and dtypes, and whether `predict` differed from y.
        """


class Environment(Protocol):
    """A source of instances.

    It may also have `flips(state)`, which says whether noise flips the label of the instance that
    `step(state)` gives, and then `noise`, the chance of that.
    """

    @property
    def n(self) -> int:
        """The number of attributes, which is static."""

    def init(self, seed: Any) -> State:
        """Make the state before the first instance.

        Args:
            seed: An integer that fixes all instances. It may be traced.

        Returns:
            A pytree of arrays.
        """

    def step(self, state: State) -> tuple[State, Array]:
        """Draw the next instance.

        Args:
            state: From `init` or `step`.

        Returns:
            The next state, and an instance of n 0s and 1s.
        """


class Target(Protocol):
    """The function that is to be learned."""

    @property
    def name(self) -> str:
        """For the `target` column and sweep files."""

    def __call__(self, x: Array) -> Array:
        """The label, 0 or 1, of one instance."""


class Rows(NamedTuple):
    """A hypothesis as a list of linear tests: row i fires on x if `weights[i] @ x >= threshold[i]`.

    The first row that fires gives the output. The last row says 1, the rows above it alternate, and the
    output is 0 if none fires.

    Attributes:
        weights: Of shape `(rows, n)`.
        threshold: Of shape `(rows,)`, or one number for all rows.
    """

    weights: Array
    threshold: ArrayLike


class Work(Protocol):
    """The oracle's account of its effort. Either method may raise, which leaves the question unsettled."""

    def weigh(self, bits: float) -> None:
        """From now on the numbers are longer by this much."""

    def spend(self, operations: int) -> None:
        """So many operations on them are to come."""


def offers(part: object, capability: type[Kind]) -> TypeGuard[Kind]:
    """Say whether a part has a capability.

    A capability describes some methods, as `rows` describes `predict`. A subclass that overrides one of
    those, or a helper that they may call, loses the capability that it inherited, until it defines the
    members again itself.

    Args:
        part: A learner, an environment or a target, or its class.
        capability: One of this module's optional protocols, such as `HasRows`.

    Returns:
        True if the part has all members of the capability, none of them false, and has not lost it.

    >>> import mlw_jax as mlw
    >>> class Contrary(mlw.Winnow):
    ...     def predict(self, state, x):
    ...         return 1 - super().predict(state, x)
    >>> offers(mlw.Winnow(), HasRows), offers(Contrary(), HasRows)
    (True, False)
    """
    members = _MEMBERS[capability]
    kind: Any = part if isinstance(part, type) else type(part)
    present = all(getattr(part, name, None) not in (None, False) for name in members)
    return present and not _outdated(kind, members, _DESCRIBED[capability])


def _outdated(kind: type, members: tuple[str, ...], described: tuple[str, ...]) -> bool:
    """Whether a class further down than the members has overridden what they describe."""
    bases = kind.__mro__
    stated = max(next((i for i, base in enumerate(bases) if vars(base).get(name)), 0) for name in members)
    for place, base in enumerate(bases[:stated] if described else ()):
        for name, method in methods_of(base).items():
            is_helper = name not in _UNDERSTOOD and not is_ours(method)
            if (name in described or is_helper) and _is_defined(name, bases[place + 1 :]):
                return True
    return bool(described) and any(name in described or name not in _UNDERSTOOD for name in patches(kind))


def _is_defined(name: str, classes: Sequence[type]) -> bool:
    found = (vars(base).get(name) for base in classes)
    return any(method and not getattr(method, "__isabstractmethod__", False) for method in found)


_MEMBERS: dict[type, tuple[str, ...]] = {}
_DESCRIBED: dict[type, tuple[str, ...]] = {}
_UNDERSTOOD = {"name", "weights", "_repr_html_"}
"""The methods of which it is known which capabilities describe them. It gains all that the protocols name."""

_PREDICTION = ("predict", "first_to_fire", "output")
_LEARNING = (*_PREDICTION, "init", "start", "step", "update")


def _describes(*methods: str) -> Callable[[type[Kind]], type[Kind]]:
    def record(capability: type[Kind]) -> type[Kind]:
        declared = (*vars(capability), *inspect.get_annotations(capability))
        _MEMBERS[capability] = tuple(name for name in declared if not name.startswith("_"))
        _DESCRIBED[capability] = methods
        _UNDERSTOOD.update(_MEMBERS[capability], methods)
        return capability

    return record


@_describes("step")
class Conservative(Protocol):
    """A learner that changes only on a mistake, so that an engine may pass over the other trials."""

    conservative: bool


@_describes(*_PREDICTION)
class HasRows(Protocol):
    """A learner whose hypothesis is `Rows`. If it is conservative, it can leap.

    Where it also has a true `strict_rows`, a row must exceed its threshold to fire, exact rows too.
    """

    def rows(self, state: State) -> Rows:
        """In float32, with n columns."""


@_describes(*_PREDICTION, "rows")
class HasRounding(Protocol):
    """A learner that knows the error of its rows. Without this the engines allow for a float32 sum."""

    def rounding(self, state: State) -> Rows:
        """A bound on the relative error of each entry of `rows`."""


@_describes("rows", "start", "update", "step")
class NonnegativeRows(Protocol):
    """A learner whose rows never have a negative weight, and whose thresholds are positive. That saves work.

    A true `overlapping_rows` further hints that an attribute stays heavy in several rows.
    """

    nonnegative_rows: bool


@_describes(*_PREDICTION)
class HasExactRows(Protocol):
    """A learner that the oracle can settle by branch and bound, where it would try each instance."""

    def exact_rows(self, state: State, work: Work) -> tuple[Any, Any]:
        """Weights and thresholds as in `Rows`, on the host, as integers, Fractions or exact floats.

        Several rows may have no negative weight. `work` matters only where the numbers can be huge.
        """


@_describes(*_LEARNING, "rows")
class LocalUpdates(Protocol):
    """A learner whose trial reads and changes only what belongs to the attributes that are on.

    Each leaf of its state is a scalar, or has an entry for each attribute along its last axis. Its `step` and
    any `rows` take a keyword `n`, the true number of attributes, since they may be given more or fewer; any
    `probability` must not need it.
    `init` may be asked for more too, so only the shapes that it gives may depend on n. Then one program
    serves many widths, and a sparse row costs only its set bits.
    """

    local_updates: bool


@_describes(*_LEARNING, "rows")
class UpdatesWhenTold(Protocol):
    """A learner that can skip its prediction where an engine has proved it, which is far less to compile."""

    def after_mistake(self, state: State, x: Array, fired: Array) -> State:
        """What `step` gives where row `fired` errs on x. It serves only for a run's first 2^29 mistakes."""


@_describes(*_PREDICTION)
class HasProbability(Protocol):
    """A learner that says how sure it is, so that a run can sum a loss."""

    def probability(self, state: State, x: Array) -> Array:
        """That the label of x is 1."""


@_describes(*_PREDICTION, "probability")
class HasScore(Protocol):
    """A learner that ranks instances, as `roc_auc` and one class against the rest need."""

    def score(self, state: State, x: Array) -> Array:
        """A float that is higher the more x looks like a 1, and changes sign where the prediction does.

        With `LocalUpdates` it takes a keyword `n`, as `step` does.
        """


@_describes(*_LEARNING)
class HasMistakeBound(Protocol):
    """A learner with a theorem, which reports can set beside its runs."""

    def mistake_bound(self, n: int, target: "DecisionList") -> "Bound | float | None":
        """Bound the mistakes on any sequence of instances that a target labels without noise.

        Args:
            n: The number of attributes.
            target: A monotone list.

        Returns:
            The most mistakes, or `None` where the theorem does not apply.
        """


@_describes(*_LEARNING)
class RulesOut(Protocol):
    """A learner that eliminates for good, so that noisy data can make its list collapse."""

    def rules_out(self, state: State, x: Array) -> Array:
        """Whether no later state can say 1 to x."""


@_describes(*_PREDICTION, "step")
class UsesFew(Protocol):
    """A learner whose predictions depend on few attributes, so that the oracle tries only those."""

    def attributes_used(self, state: State) -> Any:
        """Their indices, on the host."""


@_describes(*_LEARNING)
class Expands(Protocol):
    """A learner that shows monomials to another."""

    learner: Learner

    def expansion(self, n: int) -> "Expansion": ...


@_describes()
class AwaitsDepth(Protocol):
    """A learner made with `depth="target"`, which `sweep`, `simulate` and `rollout` complete for each run."""

    awaits_depth: bool

    def with_depth(self, depth: int) -> Learner:
        """The learner that this `depth` would have made."""


@_describes(*_LEARNING)
class TakesReals(Protocol):
    """A learner whose instances may hold any float32 from 0 to 1, as well as booleans."""

    takes_reals: bool


@_describes()
class OwnInstances(Protocol):
    """A learner whose instances are not rows of attributes. It works in `replay`, and meets no engine."""

    def checked_instances(self, xs: Any) -> Array:
        """The instances of several trials as an array, or else an error that says what is wrong."""


@_describes(*_LEARNING)
class AddsConstant(Protocol):
    """A learner that adds an attribute that is always on. An encoder of data has one already."""

    def without_constant(self) -> Learner: ...


@_describes("__init__")
class Tunable(Protocol):
    """A class of learners with usual settings, among which `compare` chooses."""

    tuning_grid: ClassVar[Sequence[Mapping[str, Any]]]
    """Each holds arguments for the class."""


@_describes("__init__")
class HasConstructors(Protocol):
    """A class that a table in a sweep file can also make by a class method. The table's keys choose which."""

    constructors: ClassVar[Sequence[str]]
    """Their names. The key `random` chooses the one of that name, and counts the values of its `seed`."""


@_describes("__init__")
class ReadsFiles(Protocol):
    """A class whose table in a sweep file names files, and so has other keys than the class has arguments."""

    @classmethod
    def maker(cls, folder: Path) -> Callable[..., Any]:
        """A function of those keys that makes one. The sweep file lies in `folder`."""


@_describes("init", "step", "flips")
class IndependentBits(Protocol):
    """An environment in which all attributes, and any flips of labels, are independent. It can leap."""

    def chance_on(self) -> ArrayLike:
        """The chance that an attribute is on: one for all, or n of them."""


@_describes()
class GivesReals(Protocol):
    """An environment whose instances hold float32 values from 0 to 1. The learner must have `TakesReals`."""

    gives_reals: bool


@_describes()
class Corrupts(Protocol):
    """An environment that changes an instance after the target has labelled it, if it `corrupts`."""

    corrupts: bool

    def corrupted(self, state: State, x: Array) -> Array:
        """What the learner sees of the x that `step(state)` gives."""


@_describes("init", "step")
class HasStationaryLaw(Protocol):
    """An environment whose instances depend on one another, and settle into one law."""

    def stationary(self) -> Environment:
        """One whose first instance has the law of the long run. The true error is taken under that."""


@_describes("step")
class LooksAhead(Protocol):
    """An environment whose instances the block engine can draw side by side."""

    def ahead(self, state: State, trials: int) -> State:
        """This state and those that follow it, stacked."""


@_describes("step", "flips")
class RedrawsFew(Protocol):
    """An environment that changes a few bits a step, which block then follows at a cost that ignores n.

    Its state has an attribute `instance`, the last one given, on which neither `redraws` nor `flips` depends.
    """

    bits_redrawn: int

    def redraws(self, state: State) -> tuple[Array, Array]:
        """The distinct attributes that `step(state)` sets, and their values."""

    def jump(self, state: State, trials: Array, x: Array) -> State:
        """The state after so many steps, of which the last gave x."""


@_describes("__call__")
class IsList(Protocol):
    """A target that is a monotone decision list, as leap, the oracle's search and the bounds need."""

    def as_list(self) -> "DecisionList":
        """It must also work where the target's leaves are traced."""


@_describes("__call__")
class IsThreshold(Protocol):
    """A target that is a linear threshold function, which leap and the oracle's search also take."""

    def as_threshold(self) -> tuple[Any, Any, Any]:
        """Attributes, their whole weights, and the least sum that gives 1. The leaves may be traced.

        An attribute may come twice. The weights' sizes sum to at most 10^8, which bounds the threshold too.
        """


@_describes("__call__")
class Reduces(Protocol):
    """A target that is a monotone list of monomials, for the oracle of an `Expanded` learner."""

    def reduce(self, expansion: "Expansion") -> "DecisionList": ...


@_describes("__call__")
class ReadsFew(Protocol):
    """A target that names its attributes. Narrower instances are then refused, and wider ones do no harm.

    If it reads at most ten, it can leap.
    """

    def attributes_read(self) -> Any:
        """An array of their indices, from 0. It must also work where the target's leaves are traced."""


@_describes()
class Shifts(Protocol):
    """A target that changes with time, as `Shifting` does."""

    def schedule(self) -> tuple[Any, "Count"]:
        """The number of its stages, and the trials in each but the last. Both may be traced."""

    def in_force(self, stage: ArrayLike) -> tuple[Sequence[Target], Any]:
        """A target of each shape that it has, and the place among them of this stage's own.

        The stage counts from 0, and may be traced.
        """


@_describes("init", "step", "flips", "chance_on", "corrupted", "__call__")
class Pads(Protocol):
    """An environment or target that can grow to a round size, so that one program serves many runs."""

    def padded(self, round_up: Callable[[int], int]) -> Any:
        """With that many attributes, of which the first are as before, or nodes that change no label.

        The leaves may hold several settings along a leading axis.
        """


@_describes("__call__")
class OwnColumns(Protocol):
    """A part that its fields would describe badly in a results table."""

    def result_columns(self) -> dict[str, Any]:
        """Numbers and texts that tell it from every other part of its name."""
