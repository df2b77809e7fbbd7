"""The manual's examples print what they say.

The comment lines straight under a statement are its output, in which `...` stands for any text. A statement
whose output depends on the device ends instead in a comment that starts with "about", and is only run.
"""

import ast
import contextlib
import doctest
import io
import itertools
import re

import pytest

from mlw_jax._core.capabilities import _DESCRIBED
from tests import ROOT

PAGES = [
    page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))] if "```python" in page.read_text()
]
MATCHING = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE | doctest.DONT_ACCEPT_TRUE_FOR_1


def statements(page):
    """Those of every example, with the page's own line numbers."""
    for example in re.finditer(r"```python\n(.*?)```", page, re.DOTALL):
        lines_before = page.count("\n", 0, example.start(1))
        yield from ast.parse("\n" * lines_before + example[1]).body


def output_of(statement, names):
    with contextlib.redirect_stdout(io.StringIO()) as output:
        exec(compile(ast.Module([statement], []), "<example>", "exec"), names)
    return output.getvalue()


def misprints(page):
    """Runs the examples in order, and describes each statement that does not print what it says."""
    lines, names, found = page.splitlines(), {}, []
    for statement in statements(page):
        printed = output_of(statement, names)
        last_line, *following = lines[statement.end_lineno - 1 :]
        comments = itertools.takewhile(lambda line: line.startswith("#"), following)
        said = "".join(comment.removeprefix("#") + "\n" for comment in comments)
        if "  # about " in last_line and printed:
            continue
        if not doctest.OutputChecker().check_output(said, printed, MATCHING):
            found.append(f"line {statement.end_lineno} says\n{said}and prints\n{printed}")
    return found


@pytest.mark.slow
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_of_a_page_print_what_they_say(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    found = misprints(page.read_text())
    assert not found, "\n".join(found)


@pytest.mark.parametrize(
    ("example", "is_right"),
    [
        ("print(6 * 7)\n# 42", True),
        ("print(1 / 3, 2, sep='\\n')\n# 0.33...\n# 2", True),
        ("print(6 * 7)  # about 40", True),
        ("print(6 * 7)\n# 41", False),
        ("print(True)\n# 1", False),
        ("print(1, 2, sep='\\n')\n# 1", False),
        ("print(6 * 7)  # 42", False),
        ("6 * 7\n# 42", False),
    ],
)
def test_an_output_that_is_wrong_or_unsaid_is_found(example, is_right):
    assert (misprints(f"# A page\n\n```python\n{example}\n```\n") == []) == is_right


def test_the_table_of_capabilities_names_them_all():
    section = (ROOT / "docs" / "extending.md").read_text().partition("## What each must have")[2]
    members = [line.split("|")[2] for line in section.splitlines() if line.startswith("|")]
    assert not _DESCRIBED.keys() - set(re.findall(r"`(\w+)", " ".join(members)))
