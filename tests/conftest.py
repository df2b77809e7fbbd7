from typing import NamedTuple

import pytest

from mlw_jax import cli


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
