"""What both kinds of decision list share."""

from typing import Any

from jax.typing import ArrayLike

from mlw_jax import checks, display
from mlw_jax.parts import check_attributes
from mlw_jax.pytrees import Frozen


class Nodes(Frozen):
    """A list whose `attributes` have a first axis for the nodes, and which has a `text`, `r` and `depth`."""

    attributes: Any

    def attributes_read(self) -> Any:
        return self.attributes

    def result_columns(self: Any) -> dict[str, Any]:
        return {"name": self.text, "r": self.r, "depth": self.depth}

    def _checked(self, x: ArrayLike) -> Any:
        if (instances := checks.binary("x", x)).ndim == 0:
            raise ValueError("x must be an instance or an array of instances, not a single value")
        check_attributes(self.attributes, instances.shape[-1])
        return instances

    def _is_one_list(self) -> bool:
        return not (checks.is_traced(self) or self._is_stacked())

    def _shown(self: Any, kind: str, between: str, most: int) -> str:
        """The text, or of a long list its first nodes."""
        if not self._is_one_list():
            return Frozen.__repr__(self)
        if len(self.attributes) <= display.MOST_ROWS:
            return f"{kind}.parse({self.text!r})"
        start = display.shortened(self.text.split(between), between, most)
        return f"<{kind} of {len(self.attributes):,} nodes: {start}>"
