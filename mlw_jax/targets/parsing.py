"""The text of a target of any kind."""

import re
from typing import Any

from mlw_jax.targets.decision_list import DecisionList
from mlw_jax.targets.junta import Junta
from mlw_jax.targets.k_decision_list import KDecisionList
from mlw_jax.targets.shifting import Shifting
from mlw_jax.targets.threshold import Threshold

_SIGNS: dict[str, Any] = {
    r"\||every": Shifting,
    "^(?=[^:]*$)[^:]*(->|xor)": Junta,
    "^(?=[^:]*$)[^:]*([<>=+]|of)": Threshold,
    "not|and|else|default|true|[!~&]": KDecisionList,
}


def parse_target(text: str) -> Any:
    """A list has colons, and is of the monotone kind unless its text needs more.

    >>> [parse_target(text).name for text in ("x1:1", "not x1: 1", "2 of x1..x3", "x1 xor x2")]
    ['decision_list', 'k_decision_list', 'threshold', 'junta']
    """
    words = text.lower() if isinstance(text, str) else ""
    return next((kind for sign, kind in _SIGNS.items() if re.search(sign, words)), DecisionList).parse(text)
