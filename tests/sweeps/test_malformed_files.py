"""A malformed sweep file or manifest gets one line, and the folder stays as it was."""

import shutil

import pytest

from mlw_jax import cli
from tests import FORMATS
from tests.sweeps.test_sweep import contents
from tests.sweeps.test_sweep_files import CLEAN


def nested(depth):
    return "[" * depth + "]" * depth


def complaint(capsys, *arguments):
    assert cli.run(list(map(str, arguments))) == 2
    [line] = capsys.readouterr().err.splitlines()
    return line


@pytest.mark.parametrize(
    "line",
    [
        f"p = {nested(40)}",
        f"p = {nested(100_000)}",
        "p = " + "{a = " * 2000 + "1" + "}" * 2000,
        "p" + ".a" * 2000 + " = 1",
        "[p" + ' . "a"' * 2000 + "]",
    ],
    ids=["lists", "past the stack", "tables", "dotted key", "dotted heading"],
)
def test_a_deeply_nested_sweep_file(tmp_path, capsys, line):
    (path := tmp_path / "spec.toml").write_text(CLEAN.replace("p = 0.5", line))
    assert "spec.toml cannot be read: its lists or tables are nested" in complaint(
        capsys, "sweep", path, "--dry-run"
    )


@pytest.mark.parametrize(
    ("sweeps", "cause"),
    [
        ("null", "sweeps must be a list, not null"),
        ('{"a": 1}', "sweeps must be a list"),
        ("[null]", "sweep 1 has no spec"),
        ('[{"spec": {"environments": []}}, {"spec": 3}]', "sweep 2 has no spec"),
        ('[{"spec": {"environments": [1]}}]', "sweep 1 has no spec"),
        (nested(40), "nested more than 32 deep"),
        (nested(100_000), "nested more than 32 deep"),
    ],
    ids=lambda value: value[:20],
)
def test_a_malformed_manifest(tmp_path, capsys, sweeps, cause):
    folder = shutil.copytree(FORMATS / "results-1-names", tmp_path / "results")
    text = f'{{"format": "mlw-jax results", "format_version": 1, "sweeps": {sweeps}}}'
    (folder / "_manifest.json").write_text(text)
    (spec := tmp_path / "spec.toml").write_text(CLEAN)
    before = contents(folder)
    for arguments in (["report", folder], ["sweep", spec, "--out", folder]):
        line = complaint(capsys, *arguments)
        assert "_manifest.json is damaged" in line
        assert cause in line
    assert contents(folder) == before
