"""What both kinds of decision list share."""

from typing import Any

from mlw_jax._core import display
from mlw_jax._core.pytrees import Frozen
from mlw_jax.targets.base import Concept


class Nodes(Concept):
    """A list whose `attributes` have a first axis for the nodes, and which has a `text`, `r` and `depth`."""

    def result_columns(self: Any) -> dict[str, Any]:
        return {"name": self.text, "r": self.r, "depth": self.depth}

    def _shown(self: Any, kind: str, between: str, most: int) -> str:
        """The text, or of a long list its first nodes."""
        if not self._is_single():
            return Frozen.__repr__(self)
        if len(self.attributes) <= display.MOST_ROWS:
            return f"{kind}.parse({self.text!r})"
        start = display.shortened(self.text.split(between), between, most)
        return f"<{kind} of {len(self.attributes):,} nodes: {start}>"
