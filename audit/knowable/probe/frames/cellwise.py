"""Operators and methods that work cell by cell, with pandas' alignment."""

from __future__ import annotations

import re
import sys
from typing import Any

import numpy as np
import pandas as pd

from .. import arithmetic, arrays, decisions, fits, shadows, streams
from .. import lanes as L
from ..array_calls import OPERATORS
from ..calls import Call, replaying, spec_of
from ..channel import settings
from ..lanes import BLANK, Lanes
from ..rewrite_expressions import FRAME, shadow
from ..shadows import NOT_HANDLED, Entry, lanes_of
from . import building
from .table import LABELLED, Table, aligned, column_numbers, columns_for, keep, shadowed, table_of


def operand_columns(entry: Entry, result: Any, down_rows: bool = False) -> tuple[Lanes, list[Lanes]]:
    """An operand's rows, and its shadow for each of the result's columns."""
    (value, place), count = entry, result.shape[1] if result.ndim > 1 else 1
    if isinstance(result, pd.Index) or not isinstance(value, (pd.Series, pd.DataFrame)):
        if isinstance(value, dict) and result.ndim > 1:
            return BLANK, _across(building.as_column(entry, result.columns), count)
        lanes = arrays.aligned(
            entry, result.shape[:1] if down_rows and len(shadows.shape_of(value)) == 1 else result.shape
        )
        if down_rows and len(shadows.shape_of(value)) == 1:
            return BLANK, [lanes] * count
        rows = shadowed(value).index if isinstance(value, pd.Index) and isinstance(result, pd.Index) else BLANK
        return rows, building.split_columns(lanes, result.shape)
    if value.ndim < result.ndim and not down_rows:
        return BLANK, _across(building.as_column(entry, result.columns), count)
    table = aligned(value, place, result.index)
    return table.index, columns_for(result, value, table, BLANK)


def _across(lanes: Lanes, count: int) -> list[Lanes]:
    return [arithmetic.as_parameter(cell) for cell in L.scalars(lanes, count)]


def operate(site: int, operator: str, operands: list[Entry], result: Any, down_rows: bool = False) -> Any:
    if not any(place is not None or shadows.kind_of(value).has_shadow(value) for value, place in operands):
        return None
    found = [operand_columns(entry, result, down_rows) for entry in operands]
    memo: L.Memo = {}
    made = []
    for first, *others in zip(*(columns for _, columns in found)):
        made.append(
            arithmetic.on_cells(site, operator, first, others[0] if len(others) == 1 else L.combine_all(others), memo)
        )
    return keep(result, Table(L.combine_all(rows for rows, _ in found), []).holding(made))


def masked(
    site: int, frame: Any, table: Table, condition: Entry, other: Entry, keep_where: bool, down_rows: bool = False
) -> Table:
    mask = condition[0]
    if isinstance(mask, (pd.Series, pd.DataFrame)):
        mask = mask.reindex_like(frame) if mask.ndim == frame.ndim and mask.shape != frame.shape else mask
        mask = mask.to_numpy(dtype=bool, na_value=False)
    mask = np.asarray(mask, dtype=bool).reshape(len(frame), -1) == keep_where
    conditions = operand_columns(condition, frame, down_rows=True)[1]
    others = operand_columns(other, frame, down_rows)[1]
    return table.holding(
        [
            arithmetic.chosen_by(site, mask[:, n if mask.shape[1] > 1 else 0], chooser, own, alternative)
            for n, (own, chooser, alternative) in enumerate(zip(table.columns, conditions, others))
        ]
    )


def row_wise(call: Call) -> Any:
    (frame, place), result, name = call.data, call.result, call.name
    if name in ("assign", "where", "mask") and any(callable(value) for value, _ in call.arguments):
        _stand_in_for_callables(call)
    down_rows = call.kwargs.get("axis") in (0, "index", "rows") or (name in OPERATORS and call.value(1) in (0, "index"))
    if not isinstance(result, LABELLED):
        return NOT_HANDLED if name == "eval" else arrays.elementwise(call.site, "signal", [call.data], result)
    table = shadowed(frame, place)
    if name in ("where", "mask"):
        condition, other = call.entry(0, "cond"), call.entry(1, "other")
        return keep(result, masked(call.site, frame, table, condition, other, name == "where", down_rows))
    if name in _SPECIAL:
        return keep(result, _SPECIAL[name](call, frame, table))
    operands = [call.data, *call.positional, *(entry for keyword, entry in call.keywords.items() if keyword != "axis")]
    return operate(call.site, OPERATORS.get(name) or call.spec.yields or "other", operands, result, down_rows)


def _assigned(call: Call, frame: Any, table: Table) -> Table:
    result = call.result
    added = call.keywords if call.name == "assign" else {call.value(1, "column"): call.entry(2, "value")}
    made = columns_for(result, frame, table, BLANK)
    for label, entry in added.items():
        lanes = made[result.columns.get_loc(label)] = L.through(
            building.as_column(entry, result.index), call.step("store")
        )
        if label in settings["decisions"]:
            decisions.declared_rows(call.site, label, [table.placed(lanes)], len(result))
    return table.holding(made)


def _evaluated(call: Call, frame: Any, table: Table) -> Table:
    result, expression = call.result, call.value(0, "expr")
    read = expression_reads(call, frame, table)
    if result.ndim == 1:
        return table.holding([read])
    assigned = re.findall(r"^\s*(\w+)\s*=[^=]", expression, re.MULTILINE)
    made = columns_for(result, frame, table, read)
    return table.holding([read if label in assigned else lanes for label, lanes in zip(result.columns, made)])


def _replaced(call: Call, frame: Any, table: Table) -> Table:
    read, result = call.parameters_read(), call.result
    if read is BLANK:
        return table.copy()
    changed = (frame.ne(result) & result.notna()).to_numpy(dtype=bool, na_value=True).reshape(len(frame), -1)
    return table.holding([L.choose(changed[:, n], L.combine(c, read), c) for n, c in enumerate(table.columns)])


def _by_cases(call: Call, frame: Any, table: Table) -> Table:
    for case in reversed(streams.entries_of(call.site, call.entry(0, "caselist"))):
        condition, replacement = streams.entries_of(call.site, case)
        table = masked(call.site, frame, table, condition, replacement, keep_where=False)
    return table


def _stand_in_for_callables(call: Call) -> None:
    """`assign(x=lambda d: ...)`: `with_callables` has followed the functions, and kept what they returned."""
    returned = iter(call.returns or ())
    call.positional = [next(returned) if callable(entry[0]) else entry for entry in call.positional]
    call.keywords = {name: next(returned) if callable(entry[0]) else entry for name, entry in call.keywords.items()}


def with_callables(call: Call) -> Any:
    """Methods that pass the frame, as it stands so far, to the user's functions."""
    frame, place = call.receiver
    table, call.returns = shadowed(frame, place), []
    waiting = list(call.keywords.items())
    assigned: dict[Any, Entry] = {}
    taken = 0

    def feed(values: tuple[Any, ...]) -> list[Any]:
        nonlocal taken
        while call.name == "assign" and waiting and (not callable(waiting[0][1][0]) or taken < len(call.returns or ())):
            label, entry = waiting.pop(0)
            assigned[label] = (call.returns or [])[taken] if callable(entry[0]) else entry
            taken += callable(entry[0])
        so_far = values[0]
        if so_far is not frame and isinstance(so_far, (pd.Series, pd.DataFrame)):
            made = columns_for(so_far, frame, table, BLANK)
            for label, entry in assigned.items():
                made[so_far.columns.get_loc(label)] = building.as_column(entry, so_far.index)
            keep(so_far, table.holding(made))
        return [None] * len(values)

    call.feed = feed
    yield
    return row_wise(call)


def _members(call: Call, frame: Any, table: Table) -> Table:
    """Each row depends on the earliest of the listed values that it matches."""
    entry = call.entry(0, "values")
    listed = lanes_of(entry)
    if listed is None or frame.ndim > 1 or len(shadows.shape_of(entry[0])) != 1:
        read = L.influence(L.latest(listed or BLANK))
    else:
        order = np.argsort(L.spread(listed[L.KNOWN], (len(entry[0]),)), kind="stable")
        values = pd.Index(list(entry[0]))[order]
        first = ~values.duplicated()
        found = values[first].get_indexer(frame)
        read = L.influence(L.take(listed, np.where(found < 0, -1, order[first][found]))) if len(values) else BLANK
        read = L.through(read, call.step("filter", cause="survivorship"))
    return table.each(lambda lanes: arithmetic.on_cells(call.site, "signal", L.combine(lanes, read), BLANK))


_SPECIAL = {
    **dict.fromkeys(["assign", "insert"], _assigned),
    "eval": _evaluated,
    "replace": _replaced,
    "case_when": _by_cases,
    "isin": _members,
}


def users_variables() -> dict[str, Any]:
    frame: Any = sys._getframe(1)
    while frame and FRAME not in frame.f_globals:
        frame = frame.f_back
    return {**frame.f_globals, **frame.f_locals} if frame else {}


def expression_reads(call: Call, frame: Any, table: Table) -> Lanes:
    """What the string given to `query` or `eval` reads: columns, and variables marked with @."""
    expression = call.value(0, "expr")
    names = {quoted or bare for quoted, bare in re.findall(r"`([^`]+)`|(?<![@\w])(\w+)(?!\w|\s*=[^=])", expression)}
    read = [table.columns[n] for n in column_numbers(frame.columns, names) if n >= 0]
    for method in re.findall(r"\.\s*([a-z_]+)\(", expression):
        spec = spec_of(f"pandas.Frame.{method}") or spec_of(f"pandas.Accessor.{method}")
        if spec and spec.does == "reduce":
            read.append(arithmetic.as_parameter(fits.statistic(call.site, f"{method}()", read)))
        elif not spec or spec.does not in ("row_wise", "copy", "meta"):
            return L.through(BLANK, call.step("unknown", f"{method}() inside {call.name}()"))
    variables = users_variables() if "@" in expression else {}
    for name in re.findall(r"@(\w+)", expression):
        read.append(L.influence(shadows.summary((variables.get(name), variables.get(shadow(name)))) or BLANK))
    lanes = L.combine_all(read)
    return L.edit(lanes, meaning=L.SIGNAL) if re.search(r"[<>]|[=!]=", expression) else lanes


def row_by_row(lanes: Lanes | None, result: Any) -> Any:
    if lanes is None or callable(result):
        return None
    shape = shadows.shape_of(result)
    return shadows.attach(result, arrays.by_row(lanes, len(shape)) if shape else lanes)


def categories(call: Call) -> Any:
    """The set of categories is not information, but each category is known only from its first row."""
    (frame, place), result = call.data, call.result
    lanes = lanes_of(call.data)
    if lanes is None or call.name == "nunique":
        return None
    if call.name == "unique":
        if len(shadows.shape_of(frame)) != 1:
            return None
        with replaying():
            codes = pd.Index(result).get_indexer(frame)
        order = np.argsort(L.spread(lanes[L.ROW], codes.shape), kind="stable")[::-1]
        first = np.zeros(len(result), np.int64)
        first[codes[order]] = order
        return shadows.attach(result, L.influence(L.take(lanes, first)))
    if call.name != "get_dummies" or not isinstance(frame, pd.DataFrame):
        return row_by_row(lanes, result[0] if isinstance(result, tuple) else result)
    table = table_of(frame, place) or shadowed(frame)
    encoded = {str(label): c for label, c in zip(frame.columns, table.columns) if label not in result.columns}
    made = columns_for(result, frame, table, BLANK)
    for number, label in enumerate(result.columns):
        if label not in frame.columns:
            made[number] = L.combine_all(
                [c for name, c in encoded.items() if str(label).startswith(name)] or encoded.values()
            )
    return keep(result, table.holding(made))
