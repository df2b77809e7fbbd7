"""A repertoire of instances, and the teachers that draw their counterexamples from it.

A teacher is a score for each of its instances. It always gives the instance of the highest score among
those that the learner gets wrong. Figure 8 of Nevo and El-Yaniv is close to one such teacher.
"""

import jax
import numpy as np

from mlw_jax._core import checks
from mlw_jax._core.arrays import Flags, Floats, Integers
from mlw_jax._core.capabilities import offers
from mlw_jax._core.protocols import Target
from mlw_jax.targets.decision_list import IsList
from mlw_jax.theory.attack import minimal_layers

MAX_INSTANCES = 2048


class Repertoire:
    """Labelled instances of every density, with some that each layer of a list decides.

    A target that is not a list counts as having all its attributes in one layer.
    """

    def __init__(self, target: Target, n: int, rng: np.random.Generator) -> None:
        layers = minimal_layers(target.as_list(), n) if offers(target, IsList) else np.zeros(n, int)
        size = min(MAX_INSTANCES, 2**n)
        xs = np.vstack([_extremes(layers, rng), _scattered(layers, rng, 4 * size)])
        _, firsts = np.unique(np.packbits(xs, axis=1), axis=0, return_index=True)
        self.xs = xs[np.resize(np.sort(firsts), size)]  # a fixed size, so that targets share a program
        self.ys = checks.binary("the target's labels", jax.vmap(lambda x: target(x))(self.xs))

        counts = np.column_stack([self.xs[:, layers == i].sum(axis=1) for i in range(layers.max() + 1)])
        self._layer = np.where(self.xs.any(axis=1), (counts > 0).argmax(axis=1), layers.max())
        several = counts[np.arange(size), self._layer, None] > 1
        density = self.xs.mean(axis=1, keepdims=True)
        shares = counts / np.bincount(layers).clip(1)
        # The factors make the traits about equally influential.
        self._traits = [2 * density, 2 * several, shares, np.ones((size, 1))]
        self._plain_traits = [self._layer[:, None] / 2, self.ys[:, None], self.xs * (2 / n) ** 0.5]

    def random_scores(self, rng: np.random.Generator) -> Floats:
        """A random linear function of a few of the instances' traits, with noise that breaks its ties.

        Some traits may also have a separate weight for each layer that can decide an instance.
        """
        scores = rng.normal(size=len(self.xs)) * 10 ** rng.uniform(-3, -0.5)
        shared = [(traits, np.zeros_like(self._layer)) for traits in self._traits + self._plain_traits]
        by_layer = [(traits, self._layer) for traits in self._traits]
        for traits, groups in shared + by_layer:
            if rng.random() < 0.4:
                weights = rng.normal(size=(groups.max() + 1, traits.shape[1])) * 10 ** rng.uniform(-1, 0)
                scores += (traits * weights[groups]).sum(axis=1)
        return scores


def _extremes(layers: Integers, rng: np.random.Generator) -> Flags:
    """Attributes alone, and Figure 8's instances: all that lie below a layer, with one of its own or none."""
    order = np.lexsort((rng.random(len(layers)), layers))  # the relevant ones come first
    some = order[: MAX_INSTANCES // 4, None]
    alone = np.arange(len(layers)) == some
    below = layers > np.arange(-1, layers.max() + 1)[:, None]
    return np.vstack([below, alone, alone | (layers > layers[some])])


def _scattered(layers: Integers, rng: np.random.Generator, count: int) -> Flags:
    """Most have one chosen attribute and some from later layers. The others have some from any layer on."""
    n, last = len(layers), layers.max()
    chances = 1 / np.bincount(layers)[layers] ** 0.5  # or the irrelevant attributes would crowd out the rest
    chosen = rng.choice(n, count, p=chances / chances.sum())
    led = rng.random(count) < 0.75
    first = np.where(led, np.minimum(layers[chosen] + 1, last), rng.integers(last + 1, size=count))
    density = np.where(rng.random(count) < 0.5, rng.random(count), n ** -rng.random(count))
    xs = (rng.random((count, n), np.float32) < density[:, None]) & (layers >= first[:, None])
    xs[led, chosen[led]] = True
    return xs
