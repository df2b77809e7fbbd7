"""Reading users' text, and writing a file whole or not at all."""

import contextlib
import gzip
import os
import uuid
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

MAX_BYTES = 10**9
MAX_NESTING = 32
TOO_DEEP = f"its lists or tables are nested more than {MAX_NESTING} deep"


def read_text(path: Path, most: int = MAX_BYTES) -> str:
    """UTF-8, gzipped if the name ends in .gz, with any kind of line end."""
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rt", encoding="utf-8-sig") as file:
            text = "" if path.stat().st_size > most else file.read(most + 1)
    except UnicodeDecodeError:
        raise ValueError(f"{path} is not UTF-8 text: save it as UTF-8") from None
    except (EOFError, zlib.error, gzip.BadGzipFile):
        raise ValueError(f"{path} is not a whole gzip file") from None
    if max(path.stat().st_size, len(text)) > most:
        raise ValueError(f"{path} is over the limit of {most:,} bytes")
    return text


def parse_shallow(parse: Callable[[Any], Any], text: str | bytes) -> Any:
    """The lists and dictionaries in a text, unless they nest so deeply that even `repr` might overflow."""
    try:
        level = [values := parse(text)]
    except RecursionError:
        raise ValueError(TOO_DEEP) from None
    for _ in range(MAX_NESTING + 1):
        nests = [one for one in level if isinstance(one, list | dict)]
        if not nests:
            return values
        level = [inner for one in nests for inner in (one.values() if isinstance(one, dict) else one)]
    raise ValueError(TOO_DEEP)


def write_whole(path: Path, data: bytes) -> None:
    """A failure leaves what was there before."""
    unfinished = path.with_name(f".{uuid.uuid4().hex}.unfinished")
    try:
        with unfinished.open("xb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        unfinished.replace(path)
    except OSError as error:
        reason = f"cannot write to {path}: {error.strerror}. What was saved before is intact"
        raise OSError(error.errno, reason) from None
    finally:
        with contextlib.suppress(OSError):
            unfinished.unlink()
