"""Table entries on anything that `np.asarray` accepts: numpy's own calls, scipy's, TA-Lib's and the like."""

from __future__ import annotations

from .. import arrays
from ..calls import Call, Handler
from ..shadows import kind_of
from . import along, applying, cellwise, moving, products, summaries
from .along import along_whole
from .cellwise import OPERATORS, row_wise
from .moving import random_rows
from .summaries import reduced

_HANDLERS: dict[str, Handler] = {
    **dict.fromkeys(["select", "reshape"], moving.move),
    "copy": cellwise.copy,
    "row_wise": row_wise,
    "mix_columns": cellwise.mix_columns,
    "categories": summaries.categories,
    "concat": moving.concat,
    "shift": along.shift,
    "window": along.window,
    "prefix": along.prefix,
    "whole": along.whole,
    "reduce": summaries.reduce,
    "product": products.product,
    "apply": applying.apply,
}


def handler_for(call: Call) -> Handler | None:
    if call.is_method and isinstance(kind_of(call.receiver[0]), arrays.Array):
        call.positional.insert(0, call.receiver)  # the table counts the array as the first argument
        call.receiver = (None, None)
    call.is_method = False
    if call.spec.does == "select" and (call.spec.shuffle or call.name in ("shuffle", "permutation", "choice")):
        return random_rows
    if call.package == "numpy" and call.name in cellwise.WRITERS:
        return cellwise.write
    return _HANDLERS.get(call.spec.does)


__all__ = ["OPERATORS", "along_whole", "handler_for", "random_rows", "reduced", "row_wise"]
