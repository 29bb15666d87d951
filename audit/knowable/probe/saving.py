"""Data that leaves the script and comes back."""

from __future__ import annotations

from .calls import Call, Handler


def handler_for(call: Call) -> Handler | None:
    return lambda call: None


def restored(call: Call) -> bool:
    """Whether this load read back what was saved earlier, and now has its shadow."""
    return False
