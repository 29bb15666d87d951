"""A traced run never waits for a window to be closed."""

from __future__ import annotations

import functools
import sys
from typing import Any

from .channel import settings

_WINDOWLESS = ("agg", "cairo", "pdf", "pgf", "ps", "svg", "template")


def never_block(pyplot: Any) -> None:
    plain_show = getattr(pyplot, "show", None)
    if plain_show is None:
        return

    @functools.wraps(plain_show)
    def show(*args: Any, **kwargs: Any) -> None:
        if settings["cells"] is not None:
            close_all()
        elif pyplot.get_backend().lower() in _WINDOWLESS:
            plain_show(*args, **kwargs)

    pyplot.show = show


def close_all() -> None:
    """As a notebook does once it has shown its figures."""
    if "matplotlib.pyplot" in sys.modules:
        sys.modules["matplotlib.pyplot"].close("all")
