"""The paper's figures, transcribed with Fractions and loops. Layers count from 1, as they do there."""

from fractions import Fraction


def dot(weights, x):
    return sum(weight for weight, on in zip(weights, x, strict=True) if on)


def scale(weights, x, factor, least=0):
    weights[:] = [
        max(weight * factor, least) if on else weight for weight, on in zip(weights, x, strict=True)
    ]


def least_weight(alpha, floor):
    return 0 if floor is None else Fraction(alpha) ** -floor


class Winnow:
    """Figure 2, with no weight below `alpha ** -floor`."""

    def __init__(self, n, alpha, floor=None):
        self.alpha, self.w, self.least = Fraction(alpha), [Fraction(1)] * n, least_weight(alpha, floor)

    def predict(self, x):
        return int(dot(self.w, x) >= len(x))

    def update(self, x, y):
        scale(self.w, x, self.alpha if y else 1 / self.alpha, self.least)


class PNorm:
    """The p-norm algorithm, in Python's integers."""

    def __init__(self, n, order):
        self.order, self.z = order, [0] * n

    @property
    def w(self):
        return [(1 if z > 0 else -1) * abs(z) ** (self.order - 1) for z in self.z]

    def predict(self, x):
        return int(dot(self.w, x) > 0)

    def update(self, x, y):
        self.z = [z + (1 if y else -1) if on else z for z, on in zip(self.z, x, strict=True)]


class BalancedWinnow:
    """Figure 4, with one more attribute that is on if `constant`. With `strict`, a tie says 0."""

    def __init__(self, n, alpha, beta, constant=True, strict=False):
        self.alpha, self.beta, self.constant, self.strict = Fraction(alpha), Fraction(beta), constant, strict
        self.w = [[Fraction(1)] * (n + 1) for _ in range(2)]

    def score(self, x):
        return dot(self.w[1], [*x, self.constant]) - dot(self.w[0], [*x, self.constant])

    def predict(self, x):
        return int(self.score(x) > 0 if self.strict else self.score(x) >= 0)

    def update(self, x, y):
        scale(self.w[y], [*x, self.constant], self.alpha)
        scale(self.w[1 - y], [*x, self.constant], self.beta)


class Layered:
    def __init__(self, n, depth, alpha=2, floor=None):
        self.depth, self.alpha, self.least = depth, Fraction(alpha), least_weight(alpha, floor)
        self.w = [[Fraction(1)] * n for _ in range(depth)]

    def output(self, i):
        return (self.depth - i + 1) % 2

    def first(self, x, fires):
        return next((i for i, row in enumerate(self.w, 1) if fires(dot(row, x))), self.depth + 1)

    def first_positive(self, x):
        return self.first(x, lambda score: score > 0)

    def first_to_reach_n(self, x):
        return self.first(x, lambda score: score >= len(x))

    def scale(self, i, x, factor):
        if 1 <= i <= self.depth:
            scale(self.w[i - 1], x, factor, self.least)


class Rivest(Layered):
    """Figure 3."""

    def predict(self, x):
        return self.output(self.first_positive(x))

    def update(self, x, y):
        self.scale(self.first_positive(x), x, 0)


class MultiLayeredWinnow(Layered):
    """Figure 5."""

    def predict(self, x):
        return self.output(self.first_to_reach_n(x))

    def update(self, x, y):
        i = self.first_to_reach_n(x)
        self.scale(i, x, 1 / self.alpha)
        self.scale(i - 1, x, self.alpha)


class Hybrid(MultiLayeredWinnow):
    """Figure 7."""

    def update(self, x, y):
        i, k = self.first_to_reach_n(x), self.first_positive(x)
        super().update(x, y)
        if self.output(k) == self.output(i):
            self.scale(k, x, 0)


def play(learner, xs, ys):
    mistakes = []
    for x, y in zip(xs, ys, strict=True):
        mistakes.append(learner.predict(x) != y)
        if mistakes[-1]:
            learner.update(x, int(y))
    return mistakes


def label(nodes, x):
    return next((output for attribute, output in nodes if x[attribute]), 0)
