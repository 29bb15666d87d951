"""Operations that read along a column, or pick some of its cells, within each group."""

from __future__ import annotations

from typing import Any, Optional, Tuple

import numpy as np
import polars as pl

from .. import arithmetic, claims
from .. import lanes as L
from ..lanes import BLANK, Lanes
from ..ticks import NEVER
from . import summaries
from .layouts import Context, Layout, is_calendar
from .operations import Operation
from .table import NUMBER, Unfollowed, as_mask, as_positions, is_traced, located

Followed = Tuple[Lanes, Optional[Layout]]


def _whole_number(operation: Operation, value: Any) -> int:
    if not isinstance(value, (int, np.integer)):
        raise Unfollowed(f"{operation.label} by a computed number of rows")
    return int(value)


def shift(context: Context) -> Followed:
    operation, own, layout = context.operation, context.own.lanes, context.layout
    amount = _whole_number(operation, operation.value(*operation.spec.amount))
    layout.runs.note_order(own)
    step = operation.step("shift", f"{operation.name}({amount})", "forward_offset" if amount < 0 else None)
    other = layout.shifted(own, amount)
    if operation.spec.yields:
        lanes = arithmetic.change_from(step, own, other, amount < 0, layout.memo)
    else:
        lanes = L.through(other, step)
    lanes = L.combine(lanes, L.influence(operation.get(*operation.spec.amount).lanes))
    filler, drops = context.read(operation.get(None, "fill_value")).along(layout), operation.value(1, "null_behavior")
    if not is_traced(filler) and drops != "drop":
        return lanes, layout
    inside = layout.runs.shifted(amount) >= 0
    if drops == "drop":
        part, positions = layout.part(np.flatnonzero(inside))
        return L.take(lanes, positions), part
    return own[:2] + L.choose(inside, lanes, filler)[2:], layout


def window(context: Context) -> Followed:
    operation, layout = context.operation, context.layout
    own = L.combine_all([context.own.lanes, *(each.along(layout) for each in context.others() if each.layout)])
    layout.runs.note_order(own)
    if is_calendar(own):
        return own, layout
    centred = bool(operation.spec.centred and operation.value(*operation.spec.centred))
    if operation.name.endswith("_by"):
        size, closed = operation.value(*operation.spec.amount), operation.value(None, "closed", "right")
        reach, _ = layout.windows_by(
            context.read(operation.get(0, "by")).values(),
            lambda number, time: (
                number.rolling_min_by(time, size, closed=closed),
                number.rolling_max_by(time, size, closed=closed),
            ),
        )
        lanes = reach(own)
    else:
        size = _whole_number(operation, operation.value(*operation.spec.amount))
        after = (size - 1) // 2 if centred else 0
        lanes = layout.window(own, size - 1 - after, after)
    step = operation.step("window", "a centred window", "centred_window") if centred else operation.step("window")
    totals = operation.name.startswith(("rolling_sum", "rolling_mean"))
    lanes = arithmetic.over_window(step, lanes, "total" if totals else None)
    return L.combine_all([lanes, operation.parameters(), operation.functions_read()]), layout


def prefix(context: Context) -> Followed:
    operation, own, layout = context.operation, context.own.lanes, context.layout
    layout.runs.note_order(own)
    if operation.value(None, "reverse"):
        step = operation.step("window", f"{operation.name}(reverse=True)", "forward_offset")
        return arithmetic.over_window(step, layout.window(own, 0, layout.length), None), layout
    lanes = layout.runs.trailing()(own)
    if operation.name.startswith("ewm"):
        lanes = arithmetic.over_window(operation.step("window"), lanes, None)
    else:
        lanes = arithmetic.accumulated(operation.site, lanes, operation.spec.yields, operation.label)
    return L.combine(lanes, operation.parameters()), layout


def neighbours(context: Context) -> Followed:
    """`peak_max` and `peak_min` compare each cell with the one on either side."""
    layout, step = context.layout, context.operation.step("window", cause="centred_window")
    layout.runs.note_order(context.own.lanes)
    return L.edit(L.through(layout.window(context.own.lanes, 1, 1), step), meaning=L.SIGNAL), layout


def fill(context: Context) -> Followed:
    """A filled cell depends only on the cells that filled it."""
    operation, (own, layout, values) = context.operation, context.own
    strategy = operation.value(1, "strategy") if operation.name == "fill_null" else ""
    direction: int = {"forward": -1, "backward": 1}.get(strategy, operation.spec.direction)
    by_value = operation.name in ("fill_null", "fill_nan") and strategy not in ("forward", "backward")
    if strategy in ("mean", "min", "max"):
        learned = summaries.summarised(operation.site, f"fill_null({strategy!r})", own, context.layout, None)
        read = context.own._replace(lanes=learned, layout=None).along(layout)
    elif by_value:
        read = context.read(operation.get(0, "value")).along(layout)
    if not is_traced(read if by_value else own):
        return own, layout
    missing = _missing(values(), operation.name == "fill_nan")
    if layout is None or not missing.any():
        return (L.combine(own, read) if by_value and missing.any() else own), layout
    if not by_value:
        sides = layout.runs.neighbours(missing, direction)
        read = L.combine_all(L.take(own, side) for side in sides)
    step = operation.step("fill", cause=None if by_value or direction < 0 else "backfill")
    filled = L.through(L.combine(own, L.edit(read, meaning=NEVER) if by_value else read), step)
    return L.choose(missing, own[:2] + filled[2:], own), layout


def _missing(values: Any, nan: bool) -> Any:
    if nan and not values.dtype.is_float():
        return np.zeros(len(values), bool)
    return as_mask(values.is_nan() if nan else values.is_null())


def select(context: Context) -> Followed:
    if context.own.layout is None:
        return context.own.lanes, None
    operation, own, layout = context.operation, context.own, context.layout
    name, chooser = operation.name, operation.parameters()
    if name in ("first", "last", "get"):
        return _one(context), None
    if name == "filter":
        masks = [context.read(each) for operand in operation.positional for each in operand.spread()]
        if operation.keywords.keys() - {"predicate"}:
            raise Unfollowed("filter() of a column by keywords")
        masks += map(context.read, operation.keywords.values())
        kept = np.logical_and.reduce([L.spread(as_mask(mask.values()), (layout.length,)) for mask in masks])
        chooser, positions = L.combine_all(mask.along(layout) for mask in masks), np.flatnonzero(kept)
    elif name in ("drop_nulls", "drop_nans"):
        positions = np.flatnonzero(~_missing(own.values(), name == "drop_nans"))
    elif name in ("sample", "shuffle"):
        if operation.result is None:
            raise Unfollowed(f"{operation.label} in an expression")
        positions = located(operation.result.to_frame(), own.values().to_frame())
    else:
        positions, chooser = _moved(context)
        if name in ("head", "tail", "limit", "slice"):
            chooser = L.combine(chooser, summaries.by_ranking(operation, layout))
    part, positions = layout.part(positions)
    lanes, chooser = L.take(own.lanes, positions), L.take(chooser, positions)
    if (name == "filter" or layout.codes is not None) and part.length < 0.9 * layout.length:
        lanes = claims.selected(operation.site, chooser, lanes)
    step = operation.step("shuffle" if name in ("sample", "shuffle") else "read")
    return L.through(L.combine(lanes, L.influence(chooser)), step), part


def distinct(context: Context) -> Followed:
    """The set of categories is not information, but each category is known only from its first row."""
    layout, own = context.layout, context.own
    order = np.argsort(L.spread(own.lanes[L.ROW], (layout.length,)), kind="stable")
    pairs = pl.DataFrame({"group": layout.labels, "value": own.values()})[order]
    positions = np.sort(order[as_mask(pairs.to_struct().is_first_distinct())])
    if context.operation.result is not None:
        positions = positions[located(context.operation.result.to_frame(), own.values()[positions].to_frame())]
    part, positions = layout.part(positions)
    part.rows = BLANK
    return L.influence(L.take(own.lanes, positions)), part


def _one(context: Context) -> Lanes:
    operation, layout = context.operation, context.layout
    if operation.name == "get":
        positions, chooser = _moved(context)
        found = np.full(layout.count, -1)
        found[layout.labels[positions]] = positions
    else:
        chooser, present = summaries.by_ranking(operation, layout), np.arange(layout.length)
        if operation.value(None, "ignore_nulls"):
            layout, present = layout.part(np.flatnonzero(~_missing(context.own.values(), nan=False)))
        found = np.append(present, -1)[layout.ends(last=operation.name == "last")]
    chooser = L.take(chooser, found)
    lanes = L.take(context.own.lanes, found)
    if layout.codes is None:
        return L.through(L.latest(L.combine(lanes, L.influence(chooser))), operation.step("read"))
    lanes = L.combine(claims.selected(operation.site, chooser, lanes), L.influence(chooser))
    return L.through(lanes, operation.step("join", cause="unfinished_period" if operation.name == "last" else None))


def _moved(context: Context) -> tuple[Any, Lanes]:
    """Do the same to numbered cells. Returns their positions, and what each row's move knew."""
    operation, layout = context.operation, context.layout
    numbers, chooser = pl.col(NUMBER), operation.parameters()
    data = pl.DataFrame({"group": layout.labels, NUMBER: np.arange(layout.length)})
    if operation.name in ("sort", "sort_by"):
        given = [each for operand in operation.positional or [operation.get(None, "by")] for each in operand.spread()]
        keys = [context.own] if operation.name == "sort" else [context.read(each) for each in given]
        options = {name: operation.value(None, name, False) for name in ("descending", "nulls_last")}
        data = data.with_columns(key.values().alias(f"key {number}") for number, key in enumerate(keys))
        moved = numbers.sort_by(data.columns[2:], maintain_order=True, **options)
        chooser = summaries.ranked(operation, summaries.measures_among(keys, layout), layout)
    elif any(isinstance(operand.value, pl.Expr) for operand in operation.arguments):
        if operation.name != "get" or len(operation.arguments) != 1:
            raise Unfollowed(f"{operation.label} at computed positions")
        index = context.read(operation.arguments[0])
        data = data.with_columns(index=index.values().gather(layout.labels))
        moved, chooser = numbers.get(pl.col("index").first()), index.along(layout)
    else:
        moved = operation.on(numbers)
        chooser = L.combine_all([chooser, *(L.latest(each.lanes) for each in operation.arguments if each.plan)])
    found = data.group_by("group", maintain_order=True).agg(moved)[NUMBER]
    return as_positions((found.explode() if found.dtype == pl.List else found).drop_nulls()), chooser
