"""Work that the script hands to threads and to other processes."""

from __future__ import annotations

from .calls import Call, Handler


def handler_for(call: Call) -> Handler | None:
    return None
