"""Operations that compute each cell from the cells beside it."""

from __future__ import annotations

from typing import Any

import numpy as np
import polars as pl

from .. import arithmetic, lineage, shadows
from .. import lanes as L
from ..lanes import BLANK, Lanes
from . import sequences, summaries
from .layouts import Cells, Context, Layout
from .operations import Operation, Recorder, rehearsal
from .sequences import Followed
from .table import Table, Unfollowed, as_positions, inverse_of, is_traced

_OPERATORS = {"add": "add", "sub": "subtract", "mul": "multiply", "truediv": "divide"}
_LOOK_UPS = ("replace", "replace_strict", "cut", "bin_intervals")


def common_layout(operands: list[Cells]) -> Layout | None:
    layouts = [cells.layout for cells in operands if cells.layout is not None]
    return next((layout for layout in layouts if layout.length != 1), layouts[0] if layouts else None)


def computed(site: int, operator: str, operands: list[Cells]) -> Followed:
    layout = common_layout(operands)
    first, *others = (cells.along(layout) for cells in operands)
    second = L.combine_all(lanes for lanes in others if is_traced(lanes))
    if not is_traced(first) and second is BLANK:
        return first, layout
    return arithmetic.on_cells(site, operator, first, second, layout.memo if layout else None), layout


def copy(context: Context) -> Followed:
    return context.own.lanes, context.own.layout


def row_wise(context: Context) -> Followed:
    operation, own = context.operation, context.own
    if operation.name == "is_in":
        return _members(context)
    if operation.name == "bin_intervals" and isinstance(operation.value(0, "intervals"), int):
        return summaries.whole(context)
    if operation.name in _LOOK_UPS:
        tables = [context.read(operand) for operand in operation.arguments]
        default = operation.keywords.get("default")
        read = [
            cells if operand is default else Cells(L.influence(L.latest(cells.lanes)), None, cells.values)
            for operand, cells in zip(operation.arguments, tables)
        ]
        return computed(operation.site, operation.spec.yields or "other", [own, *read])
    operator = _OPERATORS.get(operation.name) or operation.spec.yields or "other"
    return computed(operation.site, operator, [own, *context.others()])


def _members(context: Context) -> Followed:
    """Each row depends on the earliest of the listed values that it matches."""
    operation, own = context.operation, context.own
    other = operation.get(0, "other")
    listed = context.read(other.tree.operands[0] if other.tree and other.tree.name == "implode" else other)
    read = L.influence(L.latest(listed.lanes))
    if listed.layout is not None and own.layout is not None and is_traced(read):
        values = listed.values()
        if len(values) and values.dtype == own.values().dtype:
            order = np.argsort(L.spread(listed.lanes[L.KNOWN], (len(values),)), kind="stable")
            earliest = pl.DataFrame({"value": values[order], "position": order}).unique("value", keep="first")
            found = own.values().replace_strict(earliest["value"], earliest["position"], default=-1)
            read = L.influence(L.take(listed.lanes, as_positions(found)))
            read = L.through(read, operation.step("filter", cause="survivorship"))
    return computed(operation.site, "signal", [own._replace(lanes=L.combine(own.lanes, read))])


def across(operation: Operation, operands: list[Cells]) -> Followed:
    """One result for each row, from all of these columns."""
    layout = common_layout(operands)
    lanes = L.combine_all(cells.along(layout) for cells in operands)
    if not is_traced(lanes):
        return lanes, layout
    if operation.name in ("all_horizontal", "any_horizontal"):
        return arithmetic.on_cells(operation.site, "signal", lanes, BLANK), layout
    return L.through(lanes, operation.step("compute")), layout


def missing(context: Context) -> Followed:
    """Whether a value is missing is not information."""
    if context.operation.name in ("len", "null_count", "is_empty", "has_nulls", "is_sorted"):
        return summaries.reduce(context)
    return BLANK, context.own.layout


def mapped(context: Context) -> Followed:
    """The user's function of each cell, or of each batch."""
    operation, (own, layout, values) = context.operation, context.own
    function = operation.value(0, "function")
    if isinstance(function, np.ufunc) and function.signature is None:
        return computed(operation.site, "other", [context.own])
    if not isinstance(function, Recorder) or layout is None:
        raise Unfollowed(operation.label)
    if operation.name == "map_batches":
        return _in_batches(context, function), layout
    read = BLANK
    if is_traced(function.read()):
        answers = (function.answer_for(value) for value in values())
        read = L.influence(L.from_scalars([shadows.summary(answer) or BLANK for answer in answers]))
    return L.through(L.remarked(L.combine(own, read), lineage.settled), operation.step("compute")), layout


def _in_batches(context: Context, function: Recorder) -> Lanes:
    own, layout, values = context.own.lanes, context.layout, context.own.values()
    table, groups = Table(layout.rows, {values.name: own}, layout.length, values.to_frame), layout.members()
    batches = [table.take(rows) for rows in groups]
    function.expect(batches)
    if rehearsal.is_on:
        return BLANK
    answers, shapes = [function.answer_for(batch.data) for batch in batches], [(len(rows),) for rows in groups]
    if not function.was_shown(batches) or [shadows.shape_of(value) for value, _ in answers] != shapes:
        raise Unfollowed("map_batches()")
    lanes = L.concatenate([shadows.lanes_of(answer) or BLANK for answer in answers], shapes)
    return own[:2] + L.take(lanes, inverse_of(np.concatenate(groups)))[2:]


_FOLLOWERS: dict[str, Any] = {
    "copy": copy,
    "row_wise": row_wise,
    "meta": missing,
    "categories": sequences.distinct,
    "apply": mapped,
    "shift": sequences.shift,
    "window": sequences.window,
    "prefix": sequences.prefix,
    "fill": sequences.fill,
    "select": sequences.select,
    "reduce": summaries.reduce,
    "whole": summaries.whole,
}
_BY_NAME: dict[str, Any] = {
    "peak_max": sequences.neighbours,
    "peak_min": sequences.neighbours,
    "to_dummies": copy,
    "n_unique": summaries.reduce,
}


def follow(context: Context) -> Followed:
    operation = context.operation
    follower = operation.spec and (_BY_NAME.get(operation.name) or _FOLLOWERS.get(operation.spec.does))
    if not follower:
        raise Unfollowed(operation.label)
    found: Followed = follower(context)
    return found
