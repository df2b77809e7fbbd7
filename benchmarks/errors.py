"""How often the interval of `theory.error` holds the truth, for every learner: `python benchmarks/errors.py`.

At n = 12 `theory.error` would enumerate, so its samplers are called directly, and that is the truth here.
"""

import itertools

import jax
import numpy as np

import mlw_jax as mlw
from mlw_jax.engines.horizon import Horizon
from mlw_jax.engines.runs import Job
from mlw_jax.engines.sampling import Importance, Plain
from mlw_jax.theory.true_error import sampled

N, P, SEEDS = 12, 1 / 16, 200
TARGET = mlw.DecisionList.parse("x3:0 x1:1 x8:1 x5:0 x2:1")
CUBE = np.array(list(itertools.product([False, True], repeat=N)))
LEARNERS = [
    *(mlw.Winnow(), mlw.Rivest(), mlw.BalancedWinnow(), mlw.MultiLayeredWinnow(), mlw.Hybrid()),
    *(mlw.Perceptron(), mlw.PNorm(4), mlw.Logistic(), mlw.UnknownDepth(), mlw.Halving(1)),
    *(mlw.OccamList(4, 10), mlw.Expanded(mlw.Rivest())),
]

for learner in LEARNERS:
    xs = np.random.default_rng(0).random((200, N)) < 0.1
    state = jax.device_get(mlw.replay(learner, xs, TARGET(xs))[0])
    wrong = jax.jit(jax.vmap(learner.predict, (None, 0)))(state, CUBE) != TARGET(CUBE)
    truth = np.where(CUBE, P, 1 - P).prod(axis=1) @ np.asarray(wrong)
    jobs = [
        Job.of(learner, mlw.Bernoulli(N, P), TARGET, Horizon(), np.uint32(i), state=state)
        for i in range(SEEDS)
    ]
    engine = Plain if Importance.obstacle(jobs[0]) else Importance
    _, low, high = sampled(engine, jobs, 0.1, None, 1).T
    held = np.mean((low <= truth) & (truth <= high))
    print(f"{type(learner).__name__:20}{engine.__name__:12}error {truth:.1e}, held in {held:.1%} of {SEEDS}")
