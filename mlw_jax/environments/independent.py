"""Independent attributes that each have a chance of their own."""

import hashlib
from collections.abc import Callable, Sequence
from typing import ClassVar

import numpy as np
from jax import Array

from mlw_jax._core import checks, display
from mlw_jax._core.arrays import AnyArray, Real
from mlw_jax._core.pytrees import array_module, stated_fields
from mlw_jax.environments.bernoulli import Bernoulli

_SPELT_OUT = 8


class Independent(Bernoulli):
    """Independent instances in which each attribute has a chance of its own.

    With equal chances it gives the very instances of `Bernoulli`.

    Args:
        p: The chance that each attribute is on, from 0 to 1, of shape `(n,)`.
        noise: The chance that a label is flipped.
        attribute_noise: The chance that each attribute is flipped, after the target has labelled the
            instance.

    >>> environment = Independent(p=[1, 0, 1])
    >>> environment.n, environment.step(environment.init(seed=0))[1].tolist()
    (3, [True, False, True])
    """

    name: ClassVar[str] = "independent"

    def __init__(self, p: Sequence[float] | Array, noise: Real = 0.0, attribute_noise: Real = 0.0) -> None:
        chances = checks.probabilities("p", p)
        self._set(n=checks.whole("the length of p", len(chances), 1, checks.MAX_WIDTH), p=chances)
        self._set_noise(noise, attribute_noise)

    def padded(self, round_up: Callable[[int], int]) -> "Independent":
        """With more attributes that are never on."""
        n = round_up(self.n)
        chances = np.asarray(self.chance_on(), np.float32)
        chances = np.pad(chances, [(0, 0)] * (chances.ndim - 1) + [(0, n - self.n)])
        return Independent([0])._with(n=n, p=chances, **self._noise_in_float32())

    def result_columns(self) -> dict[str, object]:
        """The column `chances` has a few in full, and a digest of more."""
        columns = stated_fields(self)
        p = np.asarray(columns.pop("p"), float)
        if self.n <= _SPELT_OUT:
            return columns | {"chances": " ".join(map(str, p.tolist()))}
        return columns | {"chances": hashlib.sha256(p.astype("<f8").data).hexdigest()[:16]}

    def _is_stacked(self) -> bool:
        return np.ndim(self.chance_on()) > 1 or np.ndim(self.noise) + np.ndim(self.attribute_noise) > 0

    def __repr__(self) -> str:
        fields = stated_fields(self)
        p = fields.pop("p")
        is_spelt_out = self.n <= _SPELT_OUT and not checks.is_traced(p)
        chances = np.asarray(p).tolist() if is_spelt_out else display.summary(p)
        others = (f", {name}={value}" for name, value in fields.items() if name != "n")
        return f"{type(self).__name__}(p={chances}{''.join(others)})"


class Zipf(Independent):
    """Independent instances with a few common attributes and many rare ones, as words are in texts.

        attribute j, counted from 1, is on with chance p / j**exponent

    Args:
        n: The number of attributes, from 1 to 4,000,000.
        p: The chance that the first attribute is on.
        exponent: How fast the chances fall, from 0 to 100.
        noise: The chance that a label is flipped.
        attribute_noise: The chance that each attribute is flipped, after the target has labelled the
            instance.

    >>> Zipf(n=4, p=0.5, exponent=2).chance_on()[[0, 1, 3]].tolist()
    [0.5, 0.125, 0.03125]
    """

    name: ClassVar[str] = "zipf"
    exponent: Real
    _chances: AnyArray  # made on the host if they can be, since devices differ in the last digit of a power

    def __init__(
        self, n: int, p: Real = 0.5, exponent: Real = 1.0, noise: Real = 0.0, attribute_noise: Real = 0.0
    ) -> None:
        p = checks.probability("p", p)
        exponent = checks.within("exponent", exponent, 0, 100)
        self._set(n=checks.width(n), p=p, exponent=exponent)
        self._set_noise(noise, attribute_noise)
        array = array_module((p, exponent))
        first, power, ranks = array.broadcast_arrays(
            array.asarray(p, float)[..., None],
            array.asarray(exponent, float)[..., None],
            array.arange(1.0, self.n + 1),
        )
        self._set(_chances=(first * ranks**-power).astype(np.float32))

    def chance_on(self) -> AnyArray:
        return self._chances

    padded = Independent.padded  # said again, since `chance_on` is new

    def result_columns(self) -> dict[str, object]:
        return {name: value for name, value in stated_fields(self).items() if name != "_chances"}

    def __repr__(self) -> str:
        fields = (f"{name}={value}" for name, value in self.result_columns().items())
        return f"{type(self).__name__}({', '.join(fields)})"
