"""Optional dependencies."""

import contextlib
from collections.abc import Iterator


@contextlib.contextmanager
def needs(extra: str, feature: str) -> Iterator[None]:
    """Put this around the imports of an extra, so that a missing one says what to install."""
    try:
        yield
    except ImportError as error:
        raise ImportError(f"{feature} needs the {extra} extra: pip install 'mlw-jax[{extra}]'") from error
