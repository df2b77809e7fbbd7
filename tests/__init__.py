from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
GOLDEN, FORMATS = ROOT / "tests" / "golden", ROOT / "tests" / "formats"


def slow_except(quick, values):
    """The values of one parameter, of which only `quick` is in the quick tier."""
    return [value if value == quick else pytest.param(value, marks=pytest.mark.slow) for value in values]
