"""Checks of users' arguments. Each error names the argument."""

import difflib
import math
import numbers
import re
from collections.abc import Sequence
from typing import Any

import jax
import numpy as np

from mlw_jax._core.arrays import Integers
from mlw_jax._core.refusals import required

MAX_WIDTH = 4_000_000
MAX_SEED = 2**32 - 1

Shape = tuple[int | str, ...]
"""A word stands for any length."""


def is_traced(value: object) -> bool:
    return any(isinstance(leaf, jax.core.Tracer) for leaf in jax.tree.leaves(value))


def is_key(leaf: object) -> bool:
    """Whether it is a key of `jax.random`, for which NumPy has no dtype."""
    return jax.numpy.issubdtype(getattr(leaf, "dtype", int), jax.dtypes.prng_key)


def whole(name: str, value: object, least: int, most: int) -> int:
    """A whole number in a range. A float such as 1e7 counts as one."""
    if is_traced(value):
        raise TypeError(f"{name} is a size, so it cannot be traced: pass a Python int")
    if isinstance(value, np.ndarray | jax.Array) and value.ndim == 0:
        value = value.item()
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise TypeError(f"{name} must be a whole number, not {value!r}")
    number: Any = value
    if not least <= number <= most or number != int(number):
        raise ValueError(f"{name} must be a whole number from {least:,} to {most:,}, not {value}")
    return int(number)


def whole_leaf(name: str, value: Any, least: int, most: int) -> Any:
    """Whole numbers that may be an array or traced, as int32."""
    if is_traced(value):
        value = jax.numpy.asarray(value)
        leaf = value.astype(np.int32)
        valid = (leaf.astype(value.dtype) == value) & (least <= leaf) & (leaf <= most) & (value.dtype != bool)
        problem = f"{name} must be a whole number from {least:,} to {most:,}, not {{}}"
        return required(valid, problem, value, leaf)
    if isinstance(value, np.ndarray | jax.Array) and value.ndim:
        numbers = [whole(name, one, least, most) for one in value.ravel().tolist()]
        return np.array(numbers, np.int32).reshape(value.shape)
    return np.int32(whole(name, value, least, most))


def separator(given: object) -> str:
    """The mark between cells, which may be given by its name."""
    names = {"tab": "\t", r"\t": "\t", "space": " ", "comma": ",", "semicolon": ";", "bar": "|", "pipe": "|"}
    mark = names.get(str(given).lower().removesuffix("s"), given)
    if not isinstance(mark, str) or not re.fullmatch(r'[^"\r\n]|([^\w"\r\n]|_)+', mark):
        raise ValueError(f"separator must be tab, space or a mark such as ';' or '::', not {given!r}")
    return mark.strip(" ") or " "


def decimal(given: object) -> str:
    """The mark before a number's decimals, which may be given by its name."""
    mark = {"point": ".", "dot": ".", "comma": ","}.get(str(given).lower(), str(given))
    if mark not in (".", ","):
        raise ValueError(f"decimal must be a point or a comma, not {given!r}")
    return mark


def positive(name: str, value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise TypeError(f"{name} must be a number, not {value!r}")
    if not 0 < float(value) < math.inf:
        raise ValueError(f"{name} must be a finite number above 0, not {value}")
    return float(value)


def unknown(what: str, name: str, choices: Sequence[str], owner: str = "") -> str:
    """The message for a name that is not among the choices."""
    nearest = difflib.get_close_matches(name.lower(), choices, n=1, cutoff=0.5)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    listed = ", ".join(dict.fromkeys(choices))
    return f"unknown {what} {name!r}{owner and f' for {owner}'}.{hint} The choices are {listed}"


def one_of(name: str, value: object, choices: Sequence[str]) -> str:
    """In any letter case."""
    if str(value).lower() not in choices:
        raise ValueError(unknown(name, str(value), choices))
    return str(value).lower()


def flag(name: str, value: object) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise TypeError(f"{name} must be true or false, not {value!r}")
    return bool(value)


def width(n: object) -> int:
    return whole("n", n, 1, MAX_WIDTH)


def refuse_key(name: str, value: object) -> None:
    """`PRNGKey` gives two plain words, which would pass for two seeds."""
    if not isinstance(value, jax.Array):
        return
    if is_key(value) or (value.dtype == np.uint32 and value.shape[-1:] == (2,)):
        raise TypeError(
            f"{name} takes plain integers, such as 7, and not a key of jax.random or its two words"
        )


def seed(value: Any) -> Any:
    """A seed, as one unsigned word where it is concrete."""
    refuse_key("seed", value)
    if not is_traced(value):
        return np.uint32(whole("seed", value, 0, MAX_SEED))
    if value.shape or not np.issubdtype(value.dtype, np.integer):
        raise TypeError(f"seed must be one integer, not {value.dtype} of shape {value.shape}")
    return value


def seeds(value: Any, most: int) -> Any:
    """A count, which means 0, 1, 2 and so on, or a list."""
    refuse_key("seeds", value[0] if isinstance(value, Sequence) and value else value)
    if not np.ndim(value):
        return np.arange(whole("seeds", value, 1, most), dtype=np.uint32)
    whole("the number of seeds", len(value), 1, most)
    return np.array([whole("each of seeds", one, 0, MAX_SEED) for one in value], np.uint32)


def within(name: str, value: object, least: float, most: float) -> Any:
    """A number or an array in a range. A number stays float64, so that results show it as given."""
    if isinstance(value, numbers.Real) and not isinstance(value, bool):
        value = float(value)
    elif not isinstance(value, np.ndarray | jax.Array):
        raise TypeError(f"{name} must be a number, not {value!r}")
    values = value if is_traced(value) else np.asarray(value)
    valid = (least <= values) & (values <= most)
    return required(valid, f"{name} must be between {least} and {most}, not {{}}", values, value)


def probability(name: str, value: object) -> Any:
    return within(name, value, 0, 1)


def probabilities(name: str, values: Any) -> Any:
    """A list of them, as an array."""
    problem = f"{name} must be a list of numbers, one for each attribute, not {values!r:.60}"
    try:
        array = jax.numpy.asarray(values) if is_traced(values) else np.asarray(values)
    except ValueError:
        raise TypeError(problem) from None
    if array.ndim != 1 or array.dtype.kind not in "iuf":
        raise TypeError(problem)
    return probability(name, array.astype(float))


def binary(name: str, value: object, shape: Shape | None = None) -> Any:
    """An array of 0s and 1s, as booleans. Traced values are not checked, since this serves each trial."""
    array = _shaped(name, value, shape)
    if not is_traced(array) and array.dtype != bool and (other := (array != 0) & (array != 1)).any():
        raise not_binary(name, array[other][:1].tolist()[0], np.argwhere(other)[0])
    return array.astype(bool)


def real(name: str, value: object, shape: Shape | None = None) -> Any:
    """An array of numbers from 0 to 1: floats as float32, and any others as booleans.

    A traced value outside counts as the nearer of 0 and 1.
    """
    array = _shaped(name, value, shape)
    if not jax.numpy.issubdtype(array.dtype, np.floating):
        return binary(name, array)
    if not is_traced(array) and (other := ~((array >= 0) & (array <= 1))).any():
        found = f"{array[other][0]}{_position(np.argwhere(other)[0])}"
        raise ValueError(f"{name} must hold only numbers from 0 to 1, but holds {found}")
    return array.astype(np.float32).clip(0, 1)


def without_strays(name: str, value: Any, reals: bool = False) -> Any:
    """What `binary` and `real` leave out, for a traced value that is checked once in a call."""
    if not is_traced(value):
        return value
    array = jax.numpy.asarray(value)
    wanted = "numbers from 0 to 1" if reals else "0 and 1"
    problem = f"{name} must hold only {wanted}, but holds {{}}"
    return array if array.dtype == bool else required(~strays(array, reals=reals), problem, array, array)


def _shaped(name: str, value: object, shape: Shape | None) -> Any:
    try:
        array = jax.numpy.asarray(value) if is_traced(value) else np.asarray(value)
    except ValueError:
        raise ValueError(f"{name} must have rows of equal length") from None
    if shape is not None and (
        array.ndim != len(shape)
        or any(isinstance(want, int) and want != got for want, got in zip(shape, array.shape, strict=True))
    ):
        wanted = f"have shape {shape}".replace("'", "") if shape else "be a single 0 or 1"
        raise ValueError(f"{name} must {wanted}, but has shape {array.shape}")
    return array


def strays(value: Any, axis: int | None = None, reals: bool = False) -> Any:
    """Which entries are neither 0 nor 1, or whether any along an axis is.

    With `reals`, the values between 0 and 1 are allowed too.
    """
    if (array := jax.numpy.asarray(value)).dtype == bool:
        return np.False_
    found = ~((array >= 0) & (array <= 1)) if reals else (array != 0) & (array != 1)
    return found if axis is None else found.any(axis)


def not_binary(name: str, value: object, place: Sequence[int] | Integers) -> ValueError:
    graded = name in ("x", "xs") and isinstance(value, float) and 0 < value < 1
    hint = (
        ". Real values need a dense array, and a learner that takes them, such as RealMLW" if graded else ""
    )
    return ValueError(f"{name} must hold only 0 and 1, but holds {value!r}{_position(place)}{hint}")


def _position(place: Sequence[int] | Integers) -> str:
    return f" in row {place[0]}, column {place[1]} (counting from 0)" if len(place) == 2 else ""


def provides(name: str, value: object, *attributes: str) -> None:
    """Refuse an argument of the wrong kind, such as a class or two arguments that have changed places."""
    if isinstance(value, type):
        raise TypeError(f"{name} must be an instance, as in {value.__name__}(...), not the class itself")
    if missing := [attribute for attribute in attributes if not hasattr(value, attribute)]:
        raise TypeError(f"{name} cannot be a {type(value).__name__}, which has no {' or '.join(missing)}")


def chance_to_stay(value: object, name: str = "stay") -> Any:
    chance = probability(name, value)
    moves = (chance if is_traced(chance) else np.asarray(chance)) < 1
    return required(moves, f"{name} must be below 1, or the walk would never move", chance, chance)
