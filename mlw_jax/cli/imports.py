"""`--import`, which brings the user's own classes into a command."""

import importlib
import sys
import traceback
from pathlib import Path
from types import ModuleType


def load(modules: list[str] | None) -> list[ModuleType]:
    return [_load(module) for module in modules or ()]


def _load(given: str) -> ModuleType:
    file = Path(given).expanduser().resolve(strict=True) if given.endswith(".py") else None
    sys.path.insert(0, str(file.parent if file else Path.cwd()))
    try:
        module = importlib.import_module(file.stem if file else given)
    except Exception as error:
        frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.name == "<module>"]
        place = f" ({frames[0].filename}, line {frames[0].lineno})" if frames else ""
        raise ImportError(f"--import {given}: {type(error).__name__}: {error}{place}") from None
    if file and getattr(module, "__file__", None) != str(file):
        raise ImportError(f"--import {given}: Python has a module {file.stem} already, so rename the file")
    return module
