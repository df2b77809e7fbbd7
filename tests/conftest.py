from typing import NamedTuple

import jax
import pytest

from mlw_jax import cli
from mlw_jax._xla import platforms

_PRETENDING = jax.make_user_context(False)


class Finished(NamedTuple):
    returncode: int
    stdout: str
    stderr: str


@pytest.fixture
def command(capsys):
    """Runs `mlw` in this process, which saves importing and compiling everything again."""

    def command(*words):
        capsys.readouterr()
        return Finished(cli.run(list(map(str, words))), *capsys.readouterr())

    return command


@pytest.fixture
def as_on_a_gpu(monkeypatch):
    """Code takes the form that it has for an accelerator, and shares no trace with the other tests."""
    monkeypatch.setattr(platforms, "current", lambda: "gpu")
    monkeypatch.setattr(platforms, "is_accurate", lambda platform: True)
    with _PRETENDING(True):
        yield
