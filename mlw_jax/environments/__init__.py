"""Sources of instances."""

from typing import Any, Protocol

from jax import Array


class Environment(Protocol):
    """A pytree that gives one instance of `n` booleans a step.

    Two more methods are optional. `flips(state)` says whether noise flips the label of the instance that
    `step(state)` gives. `ahead(state, trials)` stacks the state and those that follow it, so that the block
    engine can draw that many instances side by side.
    """

    @property
    def n(self) -> int: ...

    def init(self, seed: Any) -> Any: ...

    def step(self, state: Any) -> tuple[Any, Array]: ...
