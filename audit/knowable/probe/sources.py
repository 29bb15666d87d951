"""Tables that enter the script. The parent reads the ledger and says when each cell was available."""

from __future__ import annotations

import os
import re
from typing import Any, Callable, NamedTuple

import numpy as np

from . import channel, columns, lineage, saving, shadows, ticks
from . import lanes as L
from .arithmetic import base_of
from .calls import Call, Handler
from .lanes import BLANK, Lanes
from .shadows import kind_of
from .ticks import NEVER
from .watching import AFTER_LOAD

FEWEST_ROWS = 8
_LOOKS_LIKE_TIME = re.compile(
    r"\s*(\d{1,4}[-/. ]\w{1,9}([-/. ,]+\d{1,4})?|\d{4}[- ]?[QMqm]\d\d?|\d{6,14}|[A-Za-z]{3,9}[-., ]+\d{1,4})\b"
)
_TIME_NAME = re.compile(r"date|time|stamp|month|period|quarter|^(day|ds|dt|ts|index)$", re.IGNORECASE)
_FORWARD = re.compile(r"fwd|forward|next|future|target|label|ahead|lead", re.IGNORECASE)
_ROLES = {
    "forecast": re.compile(r"forecast|predict|(^|[^a-z])(pred|yhat|fcst)($|[^a-z])", re.IGNORECASE),
    "return": re.compile(r"(^|[^a-z])(log)?(ret|rets|returns?|pnl)($|[^a-z])", re.IGNORECASE),
    "price": re.compile(
        r"(^|[^a-z])(open|high|low|(adj)?close|price|last|bid|ask|mid|px|vwap|settle)($|[^a-z])", re.IGNORECASE
    ),
    "volume": re.compile(r"(^|[^a-z])(volume|vol|turnover)($|[^a-z])", re.IGNORECASE),
}
_OPEN = re.compile(r"(^|[^a-z])open($|[^a-z_])|open_price", re.IGNORECASE)
_files_loaded = [False]


class Loaded(NamedTuple):
    """A table of any library, as far as the probe needs to know it."""

    columns: list[str]
    levels: list[str]  # the levels of its index, numbered after the columns
    length: int
    values: Callable[[int], Any]  # numpy's numbers or dates; anything else is text
    factorize: Callable[[Any], Any] | None  # text to its codes and distinct values
    attach: Callable[[Lanes, list[Lanes]], Any]  # the lanes of the rows, and of each column


def handler_for(call: Call) -> Handler | None:
    return _load if call.spec.does == "load" else _generate


def target_of(call: Call) -> dict[str, str | None]:
    target = call.field("target")[0]
    target = (
        target
        if isinstance(target, (str, os.PathLike))
        else getattr(target, "name", None) or getattr(target, "text", None)
    )
    text = os.fspath(target) if isinstance(target, (str, os.PathLike)) else None
    if "sql" in call.name or "database" in call.name:
        return {"path": None, "query": text}
    return {"path": text and (text if "://" in text else os.path.abspath(text)), "query": None}


def _load(call: Call) -> Any:
    place = saving.restore(call, call.result)
    return adopt(call.site, call.result, call, loaded=True) if place is shadows.NOT_HANDLED else place


def _generate(call: Call) -> Any:
    """Random numbers are the data when there is no other, and otherwise noise or starting weights."""
    read = shadows.merge(map(shadows.summary, call.arguments))
    if read is not None:
        from .arrays import elementwise

        return elementwise(call.site, "other", call.arguments, call.result)
    for made in call.result if isinstance(call.result, tuple) else [call.result]:
        if not _files_loaded[0] and shadows.shape_of(made)[:1] >= (2 * FEWEST_ROWS,):
            register(call.site, kind_of(made).as_source(made), {"call": f"{call.package}.{call.name}"}, generated=True)
    return None


def adopt(site: int, value: Any, call: Call | None = None, package: str = "", loaded: bool = False) -> None:
    """Any table that enters the script untraced is a source."""
    if isinstance(value, (tuple, list, dict)) and len(value) < 1000:
        for item in value.values() if isinstance(value, dict) else value:
            if type(item) not in shadows.SCALARS and not isinstance(item, (tuple, list, dict)):
                adopt(site, item, call, package, loaded)
        return
    kind, package = kind_of(value), call.package if call else package
    table = None if type(value) in shadows.SCALARS or kind.has_shadow(value) else kind.as_source(value)
    if table is None or not table.length or not table.columns:
        return
    if not loaded:
        is_array = table.factorize is None
        if table.length < FEWEST_ROWS or (is_array and (_files_loaded[0] or package in ("numpy", "scipy"))):
            return
        if package in ("pandas", "polars") and not any(map(_varies, map(table.values, range(len(table.columns))))):
            return  # zeros or gaps, waiting to be filled
    origin = {"call": f"{package}.{call.name}" if call else package, **(target_of(call) if call and loaded else {})}
    _files_loaded[0] |= loaded
    register(site, table, origin, generated=not loaded and package in ("sklearn", "numpy"))


def _varies(values: Any) -> bool:
    return (
        isinstance(values, np.ndarray)
        and values.dtype.kind in "iuf"
        and len(np.unique(values[values == values][:500])) > 3
    )


def _may_be_time(name: str, values: Any) -> bool:
    if isinstance(values, np.ndarray) and values.dtype.kind in "biufM":
        if values.dtype.kind == "M":
            return True
        first = values[0]
        return (
            bool(_TIME_NAME.search(name) or (values.dtype.kind == "i" and 19000101 <= first <= 21001231))
            and first > 99999
        )
    return any(_LOOKS_LIKE_TIME.match(str(value)) for value in values[:5])


def _for_parent(table: Loaded, values: Any) -> dict[str, Any]:
    if isinstance(values, np.ndarray) and values.dtype.kind in "biufM":
        return {"values": values, "codes": None}
    assert table.factorize is not None
    codes, distinct = table.factorize(values)
    return {"values": np.array([str(value) for value in distinct], dtype=str), "codes": np.asarray(codes)}


def _role(name: str, values: Any) -> str | None:
    if not isinstance(values, np.ndarray) or values.dtype.kind not in "iuf":
        return None
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return next((role for role, pattern in _ROLES.items() if pattern.search(spaced)), None)


def _looks_like_returns(values: Any) -> bool:
    if not isinstance(values, np.ndarray) or values.dtype.kind != "f":
        return False
    sample = values[:2000]
    sample = sample[np.isfinite(sample)]
    return len(sample) > 20 and bool(
        np.abs(sample).max() < 1 and sample.std() < 0.1 and 0.3 < (sample > 0).mean() < 0.7
    )


def _previous(rows: Any) -> Any:
    """The stamp before each row's: where a return that comes ready-made has its base."""
    distinct = np.unique(rows)
    return np.concatenate([[NEVER], distinct])[np.searchsorted(distinct, rows)]


def register(site: int, table: Loaded | None, origin: dict[str, Any], generated: bool = False) -> None:
    if table is None:
        return
    names = table.columns + table.levels
    needed = channel.ask("load", site=lineage.SITES[site], columns=names, length=table.length, **origin)
    if needed is None:
        return
    values = [table.values(number) for number in range(len(names))]
    roles = [_role(name, column) for name, column in zip(names, values)]
    sent = {
        name: _for_parent(table, column)
        for name, column in zip(names, values)
        if name in needed["needs"] or (not generated and _may_be_time(name, column))
    }
    first = len(columns.OWNERS)
    answer = channel.ask("times", columns=sent, index=table.levels, roles=roles, first_column=first)
    source = answer["source"]
    rows = answer["rows"] if answer["rows"] is not None else ticks.of_row_order(answer["clock"], table.length)
    identities = np.arange(answer["first_row"], answer["first_row"] + table.length)
    columns.OWNERS += [source] * len(names)
    columns.LENGTHS[source] = table.length
    rules = {name: rule for rule in answer["rules"] for name in rule["columns"]}
    loading = lineage.step(site, "load")
    shared: dict[str, Any] = {}
    index, made = L.edit(BLANK, row=rows, identity=identities), []
    for number, (name, role) in enumerate(zip(names, roles)):
        bit = 1 << (first + number)
        is_clock = name in answer["calendar"]
        if role is None and (generated or answer["rows"] is not None) and _looks_like_returns(values[number]):
            role = "return"
        for each in ("clock" if is_clock else role, "generated" if generated else None):
            if each:
                columns.ROLES[each] |= bit
        mark = lineage.mark_of(
            lineage.Lineage(1 << loading, bit, 0 if is_clock else bit, direct=True, quoted=role == "price")
        )
        event, meaning = rows, L.LEVEL
        if role == "price" and _OPEN.search(name):
            event = shared["open"] if "open" in shared else shared.setdefault("open", ticks.openings(rows))
        elif role == "return":
            if "previous" not in shared:
                shared["previous"] = base_of(_previous(rows))
            meaning = base_of(rows) if _FORWARD.search(name) else shared["previous"]
        lanes = (*index[:2], *BLANK[2 : L.MARK], mark) if is_clock else (*index[:2], event, event, NEVER, meaning, mark)
        if name == answer["time_column"]:
            index = lanes
        made.append(_declared(site, name, lanes, rules[name]) if name in rules and not is_clock else lanes)
    table.attach(index, made[: len(table.columns)])
    for watch in AFTER_LOAD:
        watch(source, table, values, made)


def _declared(site: int, name: str, lanes: Lanes, rule: dict[str, Any]) -> Lanes:
    lanes = L.edit(lanes, known=NEVER)
    if rule["kind"] == "known_ahead":
        return L.edit(lanes, event=NEVER)
    unrecorded = L.through(lanes, lineage.step(site, "unknown", f"when {name} became available"))
    if rule["due"] is None:
        return unrecorded
    return L.choose(rule["due"] == NEVER, unrecorded, L.edit(lanes, due=rule["due"]))


def dated(mark: int, rows: Any, column: str) -> None:
    """The script itself gave dates to sources that had none."""
    for source in columns.sources_of(lineage.LINEAGES[mark].columns):
        channel.send("dated", source=source, column=column, rows=rows)
