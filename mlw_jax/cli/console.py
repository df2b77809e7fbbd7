"""Progress and messages go to stderr, so that stdout holds only the result."""

import os
import sys
from pathlib import Path
from typing import Any

from rich.console import Console

stderr = Console(stderr=True)


def say(message: str) -> None:
    print("mlw:", *message.split(), file=sys.stderr, flush=True)


def check_writable(option: str, path: Path | None) -> None:
    """Before the work, so that none is lost."""
    if path and not (path.parent.is_dir() and os.access(path if path.exists() else path.parent, os.W_OK)):
        raise ValueError(f"{option} cannot write to {path}: its folder is missing or read-only")


def check_figure(path: Path | None) -> Path | None:
    if path and path.suffix.lower() not in (".png", ".pdf", ".svg", ".eps", ".jpg"):
        raise ValueError(f"--plot needs a name that ends in .png, .pdf, .svg, .eps or .jpg, not {path}")
    check_writable("--plot", path)
    return path


def save_figure(axes: Any, path: Path) -> None:
    axes.figure.savefig(path)
