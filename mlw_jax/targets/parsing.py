"""The text of a target of any kind."""

import re
from collections.abc import Callable

from mlw_jax._core.protocols import Target
from mlw_jax.targets.decision_list import DecisionList
from mlw_jax.targets.junta import Junta
from mlw_jax.targets.k_decision_list import KDecisionList
from mlw_jax.targets.shifting import Shifting
from mlw_jax.targets.threshold import Threshold

# The first pattern that a text holds tells its kind.
_SIGNS: dict[str, Callable[[str], Target]] = {
    r"\||every": Shifting.parse,
    "^(?=[^:]*$)[^:]*(->|xor)": Junta.parse,
    "^(?=[^:]*$)[^:]*([<>=+]|of)": Threshold.parse,
    "not|and|else|default|true|[!~&]": KDecisionList.parse,
}


def parse_target(text: str) -> Target:
    """A list has colons, and is of the monotone kind unless its text needs more.

    >>> [parse_target(text).name for text in ("x1:1", "not x1: 1", "2 of x1..x3", "x1 xor x2")]
    ['decision_list', 'k_decision_list', 'threshold', 'junta']
    """
    words = text.lower() if isinstance(text, str) else ""
    for sign, parse in _SIGNS.items():
        if re.search(sign, words):
            return parse(text)
    return DecisionList.parse(text)
