"""The text of a target of any kind."""

import re

from mlw_jax.concepts.decision_list import DecisionList
from mlw_jax.concepts.junta import Junta
from mlw_jax.concepts.k_decision_list import AnyList, KDecisionList
from mlw_jax.concepts.threshold import Threshold


def parse_target(text: str) -> AnyList | Threshold | Junta:
    """A list has colons, and is of the monotone kind unless its text needs more.

    >>> [parse_target(text).name for text in ("x1:1", "not x1: 1", "2 of x1..x3", "x1 xor x2")]
    ['decision_list', 'k_decision_list', 'threshold', 'junta']
    """
    words = text.lower() if isinstance(text, str) else ""
    if ":" not in words and re.search("->|xor", words):
        return Junta.parse(text)
    if ":" not in words and re.search("[<>=+]|of", words):
        return Threshold.parse(text)
    return (KDecisionList if re.search("not|and|else|default|true|[!~&]", words) else DecisionList).parse(
        text
    )
