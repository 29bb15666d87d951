"""Reading a call's arguments, and repeating the call on others."""

from __future__ import annotations

from typing import Any, Callable

import numpy as np

from .. import shadows
from ..calls import Call, Handler
from ..lanes import Lanes
from ..shadows import Entry, Items, attach, lanes_of, shape_of


def traced(handler: Callable[[Call, Lanes], Any]) -> Handler:
    """For a handler that needs the data's shadow. Without one, the result knows what the other arguments do."""

    def handle(call: Call) -> Any:
        lanes = lanes_of(call.data)
        if lanes is None:
            return attach(call.result, shadows.merge(map(shadows.summary, call.arguments)))
        return handler(call, lanes)

    return handle


def axis_of(call: Call) -> Any:
    axis = call.field("axis")[0]
    if axis is None and call.package == "numpy" and hasattr(call.data[0], "columns"):
        return 0 if len(shape_of(call.result)) == 1 or call.spec.does == "prefix" else None  # as pandas does it
    return axis if shape_of(call.data[0]) else None


def alike(call: Call) -> list[Entry]:
    """The data, and the other arguments of its shape, such as the highs and lows beside the closes."""
    data = call.data
    return [data, *(e for e in call.arguments if e is not data and shape_of(e[0]) == shape_of(data[0]) != ())]


def replay(call: Call, stand_in: Any) -> Any:
    """The same call on other data."""
    if isinstance(getattr(call.function, "__self__", None), np.ndarray):
        return getattr(stand_in, call.name)(*call.args, **call.kwargs)
    keyword = None if call.args else next(iter(call.kwargs))
    kwargs = {name: value for name, value in call.kwargs.items() if name not in (keyword, "out", "dtype")}
    return call.function(stand_in, *call.args[1:], **kwargs)


def each_result(result: Any, lanes: Lanes) -> Any:
    """Give a shadow to the result, or to each of several."""
    if not isinstance(result, (tuple, list)):
        return attach(result, lanes)
    places = Items(attach(piece, lanes) for piece in result)
    return places if isinstance(result, tuple) and any(places) else None
