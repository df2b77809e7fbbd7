"""Exact results and leap's law on a device that errs as a TPU does."""

import os
import subprocess
import sys

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from tests import ROOT

CHECKS = [
    "tests/test_rough_device.py::test_the_device_is_rough_only_with_the_plugin",
    "tests/learners/test_golden.py::test_traces_match_on_every_trial",
    "tests/learners/exact/test_exact.py",
    "tests/engines/leap/test_leap_law.py::test_each_mistaken_instance_has_exactly_its_chance",
]
CHOSEN = "not x64 and not promotion and not rare_branch and (not test_leap_law or Hybrid or BalancedWinnow)"

pytestmark = pytest.mark.skipif(jax.default_backend() != "cpu", reason="the plugin roughens a CPU")


def test_the_device_is_rough_only_with_the_plugin():
    error = abs(float(jax.jit(jnp.log)(np.float32(3))) / np.log(3) - 1)
    assert (error > 1e-4) == ("tests.rough_device" in sys.modules)


@pytest.mark.slow
def test_golden_traces_near_ties_and_leaps_law_hold_on_a_rough_device():
    command = [sys.executable, "-m", "pytest", "-q", "-p", "tests.rough_device", *CHECKS, "-k", CHOSEN]
    variables = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")}
    finished = subprocess.run(command, cwd=ROOT, env=variables, capture_output=True, text=True)
    assert finished.returncode == 0, finished.stdout
