"""How the value of a parameter is written. Different values are never written alike."""

import hashlib
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from mlw_jax._core.capabilities import offers
from mlw_jax.targets import DecisionList, parse_target
from mlw_jax.targets.decision_list import IsList
from mlw_jax.targets.spelling import abridged

BLANK = "none"
_LONGEST_TARGET = 30


def label(value: Any, column: str = "") -> str:
    """A parameter as a person would write it. A float has the fewest digits that tell it from all others."""
    if pd.isna(value):
        return ""
    if isinstance(value, float | np.floating):
        return str(value + 0.0).removesuffix(".0")
    text = str(value)
    if column == "target" and len(text) > _LONGEST_TARGET:
        return _short_target(text)
    if text in ("", BLANK) or text != " ".join(text.split()):  # it would pass for a blank, or lose its spaces
        return repr(text).replace(" ", r"\x20")
    return text


def described(values: Mapping[str, object], between: str = ", ") -> str:
    return between.join(f"{key} = {label(value, key) or BLANK}" for key, value in values.items())


def _short_target(text: str) -> str:
    try:
        target = parse_target(text)
    except ValueError:
        return text  # a user's own name for it
    digest = hashlib.sha256(text.encode()).hexdigest()[:8]
    if not offers(target, IsList):  # it has no sizes that describe it, so more of its text stays
        return text if len(text) <= 2 * _LONGEST_TARGET else f"{abridged(text, _LONGEST_TARGET)} #{digest}"
    listed = target.as_list()
    sizes = [len(layer.attributes) for layer in listed.layers]
    if len(sizes) <= 8 and text == DecisionList.from_layer_sizes(sizes).text:
        return f"layers {'+'.join(map(str, sizes))}"
    return f"{len(listed.attributes)} nodes #{digest}"
