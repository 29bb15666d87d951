"""Tensors: their shadows are those of arrays of the same shape."""

from __future__ import annotations

from functools import partial
from typing import Any, Callable

import numpy as np
import torch

from .. import arithmetic, array_calls, arrays, columns, lineage, shadows, sources, streams
from .. import lanes as L
from ..calls import Call, Handler, spec_of, thread
from ..lanes import BLANK, IDENTITY, ROW, Lanes
from ..operators import operate
from ..shadows import NOT_HANDLED, Entry, Kind, SideTable, attach, lanes_of, shape_of
from . import passes

_KEEP_ROWS = frozenset(["view", "view_as", "reshape", "reshape_as", "squeeze", "unsqueeze", "flatten"])
_shadows = SideTable()


def _as_numpy(key: Any) -> Any:
    if type(key) is tuple:
        return tuple(map(_as_numpy, key))
    return key.cpu().numpy() if isinstance(key, torch.Tensor) else key


class Tensor(Kind):
    def lanes(self, value: Any) -> Lanes | None:
        held = _shadows.find(value)
        return held[0] if held else None

    def shape(self, value: Any) -> tuple[int, ...]:
        return tuple(value.shape)

    def attach(self, value: Any, lanes: Lanes) -> Any:
        _shadows.keep(value, [arrays.fitted_to(lanes, self.shape(value))])

    def attribute(self, site: int, owner: Any, name: str, result: Any) -> Any:
        lanes = self.lanes(owner)
        if lanes is None or name not in ("data", "T", "real"):
            return None
        return attach(result, L.moved(lanes, np.transpose) if name == "T" else lanes)

    def item(self, site: int, owner: Entry, key: Entry, result: Any) -> Any:
        if passes.is_inside_network(thread.call):
            return None
        lanes, chooser = lanes_of(owner), arrays.choosers(key, shape_of(result))
        if lanes is None:
            return None if chooser is BLANK else attach(result, chooser)
        chosen = arrays.indexed(lanes, self.shape(owner[0]), _as_numpy(key[0]))
        return attach(result, L.through(L.combine(chosen, L.influence(chooser)), lineage.step(site, "read")))

    def set_item(self, site: int, owner: Entry, key: Entry, value: Entry) -> Any:
        tensor, position = owner[0], _as_numpy(key[0])
        shape = np.broadcast_to(0, tensor.shape)[position].shape
        lanes = L.combine(arrays.fitted_to(lanes_of(value) or BLANK, shape), L.influence(arrays.choosers(key, shape)))
        if self.lanes(tensor) is None:
            self.attach(tensor, BLANK)
        L.written(_shadows.find(tensor), 0, self.shape(tensor), position, lanes)

    def operate(self, site: int, operator: str, operands: list[Entry], result: Any) -> Any:
        if passes.is_inside_network(thread.call) or passes.only_trains(operands, result):
            return None
        return NOT_HANDLED

    def items(self, site: int, value: Any) -> Callable[[Any], Any] | None:
        positions = iter(range(len(value)))
        return lambda item: self.item(site, (value, None), (next(positions), None), item)

    def prepare(self, call: Call) -> None:
        if call.name == "backward":
            from .networks import backward

            call.handler = backward
            return
        call.spec = spec_of(f"torch.{call.name.rstrip('_')}")
        if call.spec is not None:
            call.handler = handler_for(call)

    def table_owner(self, value: Any) -> str:
        return "torch"

    def as_source(self, value: Any) -> sources.Loaded | None:
        array = value.detach().cpu().numpy()
        table = None if value.requires_grad else arrays.ARRAY.as_source(array)

        def attach_columns(rows: Lanes, each: list[Lanes]) -> None:
            assert table is not None
            table.attach(rows, each)
            attach(value, arrays.ARRAY.lanes(array))

        return table and table._replace(attach=attach_columns)


def nothing(call: Call) -> None:
    return None


def handler_for(call: Call) -> Handler | None:
    if call.spec.does == "meta" or passes.is_inside_network(call.outer):
        return nothing
    return _follow if call.spec.does in (*_HANDLERS, "concat") else None


def _follow(call: Call) -> Any:
    operands = call.inputs if call.is_method else call.arguments
    if passes.only_trains(operands, call.result):
        return None
    if call.spec.does == "concat":
        return _concat(call)
    if not any(map(shadows.summary, operands)):
        return None
    return _HANDLERS[call.spec.does](call, operands)


def _copy(call: Call, operands: list[Entry]) -> Any:
    score = passes.undecided.find(operands[0][0])
    if score is not None:
        return attach(call.result, score())
    if call.result is operands[0][0]:
        return operands[0][1]
    return attach(call.result, lanes_of(operands[0]))


def _row_wise(call: Call, operands: list[Entry]) -> Any:
    if call.name == "where" and len(operands) == 3:
        aligned = (arrays.aligned(entry, shape_of(call.result)) for entry in operands)
        mask = np.broadcast_to(_as_numpy(operands[0][0]), shape_of(call.result))
        return attach(call.result, arithmetic.chosen_by(call.site, mask, *aligned))
    operator = array_calls.OPERATORS.get(call.name.rstrip("_")) or call.spec.yields or "other"
    return arrays.elementwise(call.site, operator, operands, call.result)


def _mix_columns(call: Call, operands: list[Entry]) -> Any:
    rows = L.combine_all(shadows.parts_of(operands[0]))
    return attach(call.result, arrays.by_row(rows, len(shape_of(call.result))))


def _move(call: Call, operands: list[Entry]) -> Any:
    """Do the same move on each lane."""
    lanes, shape = lanes_of(operands[0]) or BLANK, shape_of(operands[0][0])
    is_by_row = all(type(lane) is int or lane.size == len(lane) for lane in lanes)
    if call.name in _KEEP_ROWS and is_by_row and shape and shape[:1] == shape_of(call.result)[:1]:
        return attach(call.result, arrays.by_row(lanes, len(shape_of(call.result))))
    if call.name == "unfold":
        columns.note_sequence(lanes)
    function = getattr(torch.Tensor, call.name.rstrip("_")) if call.is_method else call.function
    others = call.args if call.is_method else call.args[1:]
    several = isinstance(call.result, tuple)

    def move(lane: Any, number: int) -> Any:
        moved = function(torch.from_numpy(np.array(L.spread(lane, shape), order="C")), *others, **call.kwargs)
        return (moved[number] if several else moved).numpy()

    for number, result in enumerate(call.result if several else [call.result]):
        moved = L.moved(lanes, partial(move, number=number))
        attach(result, L.combine(moved, call.parameters_read(operands[0])))
    return None


def _concat(call: Call) -> Any:
    pieces = streams.entries_of(call.site, call.entry(0, "tensors"))
    found = [(lanes_of(entry), shape_of(entry[0])) for entry in pieces if entry[0].numel()]
    if not any(lanes for lanes, _ in found):
        return None
    ndim = len(shape_of(call.result))
    default = {"hstack": min(1, ndim - 1), "column_stack": 1}.get(call.name, 0)
    axis = call.value(1, "dim", call.kwargs.get("axis", default)) % ndim
    shapes = [shape if len(shape) == ndim else (*shape[:axis], 1, *shape[axis:]) for _, shape in found]
    widened = [
        L.moved(lanes or BLANK, lambda lane: lane if lane.ndim == ndim else np.expand_dims(lane, axis))
        for lanes, _ in found
    ]
    return attach(call.result, L.concatenate(widened, shapes, axis))


def _dimension(call: Call, operands: list[Entry]) -> Any:
    positional = operands[1][0] if len(operands) > len(call.keywords) + 1 else None
    axis = call.kwargs.get("dim", call.kwargs.get("axis", positional))
    return axis if type(axis) in (int, tuple, list) else None


def _reduce(call: Call, operands: list[Entry]) -> Any:
    if len(operands) > 1 and isinstance(operands[1][0], torch.Tensor):  # the larger of two tensors
        return _row_wise(call, operands)
    lanes, ndim = lanes_of(operands[0]) or BLANK, len(shape_of(operands[0][0]))
    results = call.result if isinstance(call.result, tuple) else [call.result]
    keepdims = len(shape_of(results[0])) == ndim
    axis = _dimension(call, operands)
    read = (
        array_calls.reduced(call.site, f"{call.name}()", lanes, ndim, axis, call.spec.yields, keepdims)
        if ndim
        else lanes
    )
    for result in results:
        attach(result, read)
    return None


def _prefix(call: Call, operands: list[Entry]) -> Any:
    lanes = lanes_of(operands[0]) or BLANK
    running = L.edit(L.running(lanes, _dimension(call, operands)), row=lanes[ROW], identity=lanes[IDENTITY])
    return attach(call.result, arithmetic.accumulated(call.site, running, call.spec.yields, f"{call.name}()"))


def _product(call: Call, operands: list[Entry]) -> Any:
    return operate(call.site, "product", operands[:2], call.result)


_HANDLERS: dict[str, Callable[[Call, list[Entry]], Any]] = {
    "copy": _copy,
    "row_wise": _row_wise,
    "mix_columns": _mix_columns,
    "reshape": _move,
    "reduce": _reduce,
    "prefix": _prefix,
    "product": _product,
}
