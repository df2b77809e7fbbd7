"""What an accelerator needs, as far as a CPU can show it."""

import re

import jax
import numpy as np
import pytest
from pandas.testing import assert_frame_equal

import mlw_jax as mlw
from mlw_jax.engines import driver, programs
from mlw_jax.engines.batching import Batching
from mlw_jax.engines.choice import ENGINES
from mlw_jax.engines.chunk import Queue
from mlw_jax.engines.runs import Horizon, Job
from mlw_jax.pytrees import stack

TARGET = mlw.DecisionList.parse("x3:0 x1:1 x8:1")


@pytest.mark.parametrize("learner", [mlw.Hybrid(), mlw.BalancedWinnow()], ids=lambda learner: learner.name)
@pytest.mark.parametrize("engine", ENGINES)
def test_every_engine_lowers_for_cuda_and_tpu_with_no_callback_or_rough_product(engine, learner):
    job = Job.checked(learner, mlw.Bernoulli(300, 0.1), TARGET, Horizon(10**7), 0)
    queue = Queue(np.ones(1, np.int32), np.arange(2, dtype=np.int32), stack([job, job]))
    queue = jax.device_put(queue)  # in the device's dtypes, which the driver compiles for
    program, pool = programs.jitted(ENGINES[engine], Batching(lanes=2048, queue=2), queue, [])
    text = jax.export.export(program, platforms=["cuda", "tpu"])(pool, queue, [], np.int32(1)).mlir_module()
    assert "stablehlo.while" in text
    assert not re.search(r"custom_call @\S*callback", text)
    assert all("HIGHEST" in line for line in re.findall(r".*dot_general.*", text))
    assert "jax.buffer_donor" in text or "tf.aliasing_output" in text


@pytest.fixture
def small_device(monkeypatch):
    """A device that runs out of memory in its third chunk, for any batch of over `most` lanes."""
    prepare, batches = driver.prepare, []

    def limit(most):
        def prepare_within(engine, batching, *rest):
            (program, pool), calls = prepare(engine, batching, *rest), iter(range(10**9))
            batches.append(batching.lanes)

            def run(*arguments):
                if batching.lanes > most and next(calls) == 2 * bool(most):
                    raise jax.errors.JaxRuntimeError("RESOURCE_EXHAUSTED: Out of memory")
                return program(*arguments)

            return run, pool

        monkeypatch.setattr(driver, "prepare", prepare_within)
        return batches

    return limit


def test_a_batch_that_runs_out_of_memory_is_halved_and_gives_the_same_rows(small_device):
    setting = mlw.Rivest(2), mlw.Bernoulli(8, 0.1), TARGET, 4 * jax.local_device_count(), 500
    whole, batches = mlw.sweep(*setting), small_device(most=2)
    assert_frame_equal(mlw.sweep(*setting), whole)
    assert batches == [4, 2]


def test_a_run_that_cannot_fit_alone_says_so(small_device):
    small_device(most=0)
    with pytest.raises(MemoryError, match="even one run"):
        mlw.simulate(mlw.Rivest(2), mlw.Bernoulli(8, 0.1), TARGET, patience=500)
