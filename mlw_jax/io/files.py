"""Reading users' text, and writing a file whole or not at all."""

import bz2
import contextlib
import functools
import gzip
import io
import lzma
import os
import re
import uuid
import zipfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Any, AnyStr

MAX_BYTES = 10**9
MAX_NESTING = 32
TOO_DEEP = f"its lists or tables are nested more than {MAX_NESTING} deep"

_PACKINGS = {".gz": "gzip", ".bz2": "bzip2", ".xz": "xz", ".zip": "zip"}
_IF_NOT_TEXT = (
    "Save it so, or for a table or a graph give its --encoding, such as cp1252 or utf-16. A binary file "
    "needs its extension: .gz, .bz2, .xz, .zip, .xlsx or .parquet. Unpack any other, or save it as CSV"
)


class Remembered(str):
    """An encoding that the user gave for an earlier file, and that may not be this one's."""


def read_text(path: Path, most: int = MAX_BYTES, *, encoding: str | None = None) -> str:
    """UTF-8 unless told otherwise, perhaps packed, with any kind of line end."""
    content = read_bytes(path, most)
    text = _decoded(content, "utf-8" if encoding is None else encoding)
    if text is None:
        raise ValueError(f"{path} is not {encoding or 'UTF-8'} text. {_IF_NOT_TEXT}")
    # An encoding such as cp1252 takes nearly any bytes, so its success proves nothing.
    if isinstance(encoding, Remembered) and _decoded(content, "utf-8") not in (None, text):
        raise ValueError(f"{path} may be UTF-8, or {encoding} like the model's. Say which with --encoding")
    return text


def _decoded(content: bytes, encoding: str) -> str | None:
    """None if the bytes are no text in that encoding. NULs give away UTF-16 without its mark, and tar."""
    try:
        text = io.TextIOWrapper(io.BytesIO(content), encoding).read()
    except (LookupError, TypeError):
        raise ValueError(f"encoding must be a name such as utf-8 or cp1252, not {encoding!r}") from None
    except UnicodeError:
        return None
    return None if re.match(r".?\0|.*\0{64}", text[:512]) else text.removeprefix("\ufeff")


def read_bytes(path: Path, most: int = MAX_BYTES) -> bytes:
    """Unpacked, if the name ends in .gz, .bz2, .xz or .zip. The limit holds before and after."""
    content = io.BytesIO()
    if path.stat().st_size <= most:
        with _unpacked(path) as file:
            while content.tell() <= most and (piece := file.read(2**20)):
                content.write(piece)
    if max(path.stat().st_size, content.tell()) > most:
        raise ValueError(f"{path} is over the limit of {most:,} bytes")
    return content.getvalue()


def is_packed(path: Path) -> bool:
    return path.suffix.lower() in _PACKINGS


def suffix(path: Path) -> str:
    """The extension, in lower case, of what a file holds once it is unpacked."""
    if path.suffix.lower() == ".zip":
        with _unpacked(path) as member:
            return (Path(member.name).suffix or Path(path.stem).suffix).lower()
    return (Path(path.stem) if is_packed(path) else path).suffix.lower()


@contextlib.contextmanager
def _unpacked(path: Path) -> Iterator[IO[bytes]]:
    packing = _PACKINGS.get(path.suffix.lower())
    openers: dict[str, Any] = {"gzip": gzip.open, "bzip2": bz2.open, "xz": lzma.open, "zip": _only_member}
    with path.open("rb") as file:
        if packing is None:
            yield file
            return
        try:
            with openers[packing](file) as unpacked:
                yield unpacked
        except (EOFError, OSError, zlib.error, lzma.LZMAError, zipfile.BadZipFile):
            raise ValueError(f"{path} is not a whole {packing} file") from None
        except RuntimeError:
            raise ValueError(f"{path} has a password or an unusual compression: unpack it first") from None


def _only_member(file: IO[bytes]) -> IO[bytes]:
    """Folders do not count, nor do hidden files such as those that macOS adds."""
    archive = zipfile.ZipFile(file)
    names = [
        name for name in archive.namelist() if not (name.endswith("/") or Path(name).name.startswith("."))
    ]
    if len(names) != 1:
        raise ValueError(f"{file.name} holds {len(names):,} files, {names!s:.200}: unpack the one to be read")
    return archive.open(names[0])


def parse_shallow(parse: Callable[[AnyStr], object], text: AnyStr) -> Any:
    """The lists and dictionaries in a text, unless they nest so deeply that even `repr` might overflow."""
    try:
        values = parse(text)
    except RecursionError:
        raise ValueError(TOO_DEEP) from None
    level = [values]
    for _ in range(MAX_NESTING + 1):
        nests = [one for one in level if isinstance(one, list | dict)]
        if not nests:
            return values
        level = [inner for one in nests for inner in (one.values() if isinstance(one, dict) else one)]
    raise ValueError(TOO_DEEP)


def write_whole(path: Path, data: bytes, mode: int = 0o666) -> None:
    """A failure leaves what was there before."""
    unfinished = path.with_name(f".{uuid.uuid4().hex}.unfinished")
    try:
        with open(unfinished, "xb", opener=functools.partial(os.open, mode=mode)) as file:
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
