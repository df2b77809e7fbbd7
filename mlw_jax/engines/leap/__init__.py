"""The leap engine draws runs from the same law as the others, at a cost that follows the mistakes.

Between mistakes the state is fixed and the trials are independent, so they can be thinned. Suppose that a
mixture of simple laws Q_c, with masses m_c that sum to M <= 1, covers the mistakes: each mistaken x belongs
to one component c, and P(x) <= m_c Q_c(x). Let each trial be a candidate with chance M, draw a candidate from
the mixture, and keep it with chance P(x) / (m_c Q_c(x)) if it belongs to the component that drew it. Each
trial then yields each mistaken x with chance exactly P(x), and the wait for a candidate is geometric.

`chances` is all that knows P, and `partitions` all that knows the target, whose `cells` each have one label.
`chernoff` finds the first masses, `mixture` weighs them, `parts` and `joint` refine them, `candidates` draws
and `lane` loops.
"""
