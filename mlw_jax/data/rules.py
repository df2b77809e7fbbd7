"""A learner's state as a short if/else list.

The heavy weights of each layer, in order, are a decision list. No one cut between heavy and light serves
all states, so several are tried. Each list is then pruned against what the learner says on the user's rows.
Where a layer fires on a sum of light weights no cut is faithful, and a list fitted to its answers serves.
"""

import dataclasses
from collections.abc import Hashable, Iterator
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from mlw_jax._core import display
from mlw_jax._core.arrays import AnyArray, Flags, Floats, Integers
from mlw_jax._core.capabilities import offers
from mlw_jax._core.protocols import HasRows, Learner, State
from mlw_jax.data.classes import Classes
from mlw_jax.data.encoder import Encoder

MAX_RULES = 1_000
_MOST_ROWS, _MOST_BITS = 20_000, 2_000_000  # for the search; the agreement is counted on all
_CUTS = 24
_CUTS_PRUNED = 4  # the most faithful of them


class Rule(NamedTuple):
    """`rows` is the number of rows for which this is the first rule that applies."""

    condition: str
    label: Hashable
    rows: int


@dataclasses.dataclass(frozen=True)
class Rules:
    """The first rule whose condition holds gives the label, and `default` serves if none does.

    Attributes:
        rules: Each has a `condition`, a `label`, and the number of `rows` that it decides.
        default: The label of the other rows.
        agreement: The share of the rows on which the list says what the learner says.
        predictions: The list's labels for those rows.
    """

    rules: tuple[Rule, ...]
    default: Hashable
    agreement: float
    predictions: np.ndarray = dataclasses.field(compare=False)

    def __len__(self) -> int:
        return len(self.rules)

    def __str__(self) -> str:
        lines = [f"if {rule.condition} then {rule.label}" for rule in self.rules]
        return "\nelse ".join([*lines, str(self.default)]) if lines else f"always {self.default}"

    def __repr__(self) -> str:
        return f"{self}\n({self._title()})"

    def _repr_html_(self) -> str:
        return display.rules(self._title(), [rule[:2] for rule in self.rules], self.default)

    def _title(self) -> str:
        return f"{self.agreement:.2%} agreement with the learner on {len(self.predictions):,} rows"


class _RuleList(NamedTuple):
    attributes: Integers
    outputs: Flags  # one more than the attributes: the last is the default

    def firsts(self, xs: csr_array) -> tuple[Integers, Integers]:
        """For each row, the places of the first two rules that apply. Every row has the constant."""
        end = len(self.attributes)
        place = np.full(xs.shape[1], end, np.int32)
        place[self.attributes] = np.arange(end)
        places = place[xs.indices]
        first = np.minimum.reduceat(places, xs.indptr[:-1])
        others = np.where(places == first.repeat(np.diff(xs.indptr)), end, places)
        return first, np.minimum.reduceat(others, xs.indptr[:-1])

    def only(self, kept: Flags | Integers) -> "_RuleList":
        return _RuleList(self.attributes[kept], np.append(self.outputs[:-1][kept], self.outputs[-1]))


def extract(
    learner: Learner, state: State, xs: csr_array, said: Flags, most: int, encoder: Encoder, classes: Classes
) -> Rules:
    """The list of at most `most` rules that agrees best with what the learner `said` of the rows."""
    weights = np.atleast_2d(np.asarray(_weights(learner, state)))[:, : xs.shape[1]]
    count = max(min(_MOST_ROWS, len(said) * _MOST_BITS // xs.nnz), 1)
    some = np.random.RandomState(0).permutation(len(said))[:count]
    best = _search(weights, xs[some], said[some], most)

    first, _ = best.firsts(xs)
    conditions = [encoder.names[attribute] for attribute in best.attributes]
    labels = classes.decode(best.outputs).tolist()
    counts = np.bincount(first, minlength=len(best.outputs)).tolist()
    rules = tuple(map(Rule, conditions, labels, counts))
    outputs = best.outputs[first]
    return Rules(rules, labels[-1], float((outputs == said).mean()), classes.decode(outputs))


def _weights(learner: Learner, state: State) -> AnyArray:
    if offers(learner, HasRows):
        return learner.rows(state)[0]
    if hasattr(learner, "weights"):
        return learner.weights(state)
    raise TypeError(f"rules are read from a learner's weights, and {type(learner).__name__} shows none")


def _search(weights: Floats, xs: csr_array, said: Flags, most: int) -> _RuleList:
    def agreement(rules: _RuleList) -> int:
        return int((rules.outputs[rules.firsts(xs)[0]] == said).sum())

    promising = sorted(_lists(weights), key=agreement, reverse=True)[:_CUTS_PRUNED]
    pruned = [_pruned(_covering(rules, xs, said), xs, said, most) for rules in promising]
    from_weights = max(pruned, key=lambda rules: (agreement(rules), -len(rules.attributes)))
    from_answers = _pruned(_fitted(xs, said, most), xs, said, most)
    return max(from_weights, from_answers, key=agreement)


def _lists(weights: Floats) -> Iterator[_RuleList]:
    """A list for each cut. A negative weight speaks for the other label, and the constant ends a list."""
    layers, attributes = np.nonzero(weights)
    values = weights[layers, attributes]
    order = np.lexsort((-np.abs(values), layers))
    attributes, sizes = attributes[order], np.abs(values[order])
    outputs = ((len(weights) - layers[order]) % 2 == 1) ^ (values[order] < 0)

    ranks = np.geomspace(1, len(sizes), _CUTS).astype(int) - 1 if len(sizes) else []
    for cut in np.unique(np.append(-np.sort(-sizes)[ranks], [np.inf])):
        heavy = np.flatnonzero(sizes >= cut)
        heavy = heavy[np.sort(np.unique(attributes[heavy], return_index=True)[1])]
        constant = attributes[heavy] == weights.shape[1] - 1
        end = np.append(constant, True).argmax()
        yield _RuleList(attributes[heavy[:end]], np.append(outputs[heavy], False)[: end + 1])


def _covering(rules: _RuleList, xs: csr_array, said: Flags) -> _RuleList:
    """From each run of rules with one output, greedily take those that get the most further rows right."""
    rules = rules.only(np.isin(rules.attributes, xs.indices))
    if np.count_nonzero(np.diff(rules.outputs)) > MAX_RULES // 10:  # one layer of both signs has no long runs
        return rules.only(np.isin(np.arange(len(rules.attributes)), rules.firsts(xs)[0]))
    columns = xs[:, rules.attributes].T.tocsr().astype(np.int32)
    left = np.ones(len(said), bool)  # the rows that no kept rule decides
    kept = []
    changes = np.flatnonzero(np.diff(rules.outputs[:-1])) + 1
    for run in np.split(np.arange(len(rules.attributes)), changes):
        block = columns[run]
        for _ in range(min(len(run), MAX_RULES)):
            gains = block @ np.where(said == rules.outputs[run[0]], left, -1 * left)
            if gains.max() <= 0:
                break
            kept.append(run[gains.argmax()])
            left[block[[gains.argmax()]].indices] = False
    return rules.only(np.array(kept, int))


def _fitted(xs: csr_array, said: Flags, most: int) -> _RuleList:
    """Take the attribute whose remaining rows are purest, by Laplace's rule, until the constant is."""
    columns = xs.T.tocsr().astype(np.int32)
    left = np.ones(len(said), bool)
    outputs = []
    attributes: list[int] = []
    while len(attributes) < 2 * most:
        rows, ones = columns @ left, columns @ (left & said)
        purity = np.where(rows > 0, (np.maximum(ones, rows - ones) + 1) / (rows + 2), 0)
        best = purity.argmax()
        if purity[best] <= purity[-1]:
            break
        attributes.append(int(best))
        outputs.append(2 * ones[best] > rows[best])
        left[columns[[best]].indices] = False
    return _RuleList(np.array(attributes, int), np.array([*outputs, 2 * said[left].sum() > left.sum()]))


def _pruned(rules: _RuleList, xs: csr_array, said: Flags, most: int) -> _RuleList:
    """Drop the rule that is least missed, while there are too many or it is not missed at all."""
    while count := len(rules.attributes):
        first, second = rules.firsts(xs)
        worth = (rules.outputs[first] == said).astype(int) - (rules.outputs[second] == said)
        losses = np.bincount(first, worth, count + 1)[:-1]
        if count <= most and losses.min() > 0:
            break
        dropped = max((count - 4 * most - 100) // 8, 1)
        least_missed_first = np.lexsort((-np.arange(count), losses))
        rules = rules.only(np.sort(least_missed_first[dropped:]))
    return rules
