"""Exact, fast simulation of online learners of decision lists, in JAX."""

import importlib
import re
from pathlib import Path
from typing import Any

__version__ = "0.3.0.dev0"

# The stub beside this file lists the names. They load on first use, so that `mlw --help` needs no JAX.
_IMPORTS = re.findall(r"^from (\S+) import (\w+)", Path(__file__).with_suffix(".pyi").read_text(), re.M)
_MODULES = {name: module for module, name in _IMPORTS}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    if _MODULES[name] == __name__:
        return importlib.import_module(f"{__name__}.{name}")
    return getattr(importlib.import_module(_MODULES[name]), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
