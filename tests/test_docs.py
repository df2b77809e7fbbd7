import re

import pytest

from tests import ROOT, thorough

PAGES = [
    page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))] if "```python" in page.read_text()
]
ALWAYS = ("README.md", "inside.md", "targets.md", "reports.md", "conclusions.md")


@pytest.mark.slow
@pytest.mark.parametrize(
    "page",
    [page if page.name in ALWAYS else thorough(page) for page in PAGES],
    ids=lambda page: page.name,
)
def test_the_examples_of_a_page_run_in_order(page, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec("\n".join(re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL)), {})
    assert capsys.readouterr().out
