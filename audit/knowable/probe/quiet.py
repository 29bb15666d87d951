"""Keeping the probe's own work out of the script's warnings."""

from __future__ import annotations

import contextlib
import warnings
from typing import Any, Iterator

_IGNORE = ("ignore", None, Warning, None, 0)


@contextlib.contextmanager
def quiet() -> Iterator[None]:
    """Unlike `catch_warnings`, this does not make Python forget which warnings it has already shown once."""
    filters: Any = warnings.filters
    filters.insert(0, _IGNORE)
    try:
        yield
    finally:
        with contextlib.suppress(ValueError):
            filters.remove(_IGNORE)
