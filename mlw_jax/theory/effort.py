"""The limit on the oracle's searches."""


class OutOfWork(Exception):
    """The search has reached its limit, so the question stays unsettled."""


class Effort:
    """The oracle's `Work`: it counts operations, each a fraction of a microsecond, up to a limit."""

    def __init__(self, limit: int) -> None:
        self.limit = limit
        self.done = 0
        self._each = 1

    def weigh(self, bits: float) -> None:
        """From now on the numbers are longer by this much."""
        self._each += int((bits / 2000) ** 1.6)

    def spend(self, operations: int) -> None:
        cost = operations * self._each
        if self.done + cost > self.limit:
            raise OutOfWork
        self.done += cost
