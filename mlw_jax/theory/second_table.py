"""Table 2 of Nevo and El-Yaniv, for their list or any other."""

import dataclasses
import math
from collections.abc import Sequence
from fractions import Fraction

import pandas as pd

from mlw_jax._core.parts import check_width
from mlw_jax.learners import bounds
from mlw_jax.learners.ratio import RatioLike, promotion
from mlw_jax.targets import DecisionList, linear_form, list_of

PAPER_SIZES = (1, 2, 3, 4)
PAPER_INVERSE_MARGIN = 156


def table2(
    target: DecisionList | Sequence[int] | None = None,
    widths: Sequence[int] = (20, 200, 2000),
    alpha: RatioLike = 2,
) -> pd.DataFrame:
    """Compute Table 2 of Nevo and El-Yaniv: the mistake bounds of four learners on one list.

    As in the paper, Balanced Winnow's n leaves out the constant attribute.

    Args:
        target: A monotone list or its layer sizes, which gets its best margin. By default it is the paper's
            list, with the margin of 1/156 that the paper states.
        widths: The numbers of attributes, n.
        alpha: The rate of Multi-Layered Winnow and the hybrid, above 1.

    Returns:
        A table of `Bound`s, with a row for each learner and a column for each width.

    >>> table2().map(str)[20].tolist()
    ['80', '777,087', '3,299,655', '3,299,655']
    """
    listed = list_of(PAPER_SIZES if target is None else target)
    inverse = PAPER_INVERSE_MARGIN if target is None else linear_form(listed).inverse_margin
    r, depth = listed.r, listed.depth
    alpha = promotion(alpha)
    rates = (1 + Fraction(sign, 2 * inverse) for sign in (1, -1))
    balanced = ", ".join(map(str, rates)) if inverse < 10**6 else "1 + delta/2, 1 - delta/2"
    columns = {}
    for n in widths:
        rivest = bounds.rivest(n, depth)
        layered = bounds.mlw_proof(n, r, depth, alpha)
        check_width(listed, n)
        columns[n] = pd.Series([rivest, _rounded_up(bounds.balanced_winnow(n, inverse)), layered, layered])
    names = [
        f"Rivest's ({depth})",
        f"Balanced Winnow ({balanced})",
        f"Multi-Layered Winnow ({depth}, {alpha})",
        f"Multi-Layered Winnow + Rivest ({depth}, {alpha})",
    ]
    return pd.DataFrame(columns).set_axis(names)


def _rounded_up(bound: bounds.Bound) -> bounds.Bound:
    """The paper rounds this row up, and the others to the nearest."""
    return bound if bound.value is None else dataclasses.replace(bound, value=math.ceil(bound.value))
