"""How each of polars' types takes part in attributes, subscripts, operators and loops."""

from __future__ import annotations

from typing import Any, Callable

import polars as pl

from .. import lanes as L
from .. import shadows, sources
from ..calls import Call
from ..lanes import BLANK, Lanes
from ..shadows import NOT_HANDLED, Entry, Kind
from . import access, cellwise, converting, grouping, methods
from .expressions import OPERATOR, method_spec, plain_cells
from .operations import Operand, Operation, is_selection, trees
from .table import Plan, Table, Unfollowed, has_shadow, keep, lost, plans, store, stored_columns, table_of


def _open_namespace(site: int, owner: Any, name: str, result: Any) -> None:
    if shadows.kind_of(result) is _NAMESPACE:
        trees.keep(result, Operation(site, name, None, Operand(site, (owner, None)), []))


class Eager(Kind):
    """Frames and series."""

    def lanes(self, value: Any) -> Lanes | None:
        if not has_shadow(value):
            return None
        return stored_columns(value)[0] if isinstance(value, pl.Series) else table_of(value).as_array()

    def has_shadow(self, value: Any) -> bool:
        return has_shadow(value)

    def shape(self, value: Any) -> tuple[int, ...]:
        shape: tuple[int, ...] = value.shape
        return shape

    def summary(self, value: Any) -> Lanes | None:
        memo: L.Memo = {}
        found = stored_columns(value)
        return shadows.merge((*L.moved(lanes[: L.MARK], L.top, memo), L.whole_mark(lanes[L.MARK])) for lanes in found)

    def parts(self, value: Any) -> list[Lanes]:
        return list(stored_columns(value))

    def attach(self, value: Any, lanes: Lanes) -> Any:
        converting.attach(value, lanes)

    def rows_taker(self, entry: Entry) -> Callable[[Any, Any, int], Any]:
        table, lanes = table_of(*entry), shadows.lanes_of(entry)

        def take(result: Any, positions: Any, step: int) -> Any:
            if lanes is not None and isinstance(result, (pl.DataFrame, pl.Series)):
                return keep(result, table.take(positions).through(step))
            return lanes and shadows.attach(result, L.through(L.take(lanes, positions), step))

        return take

    def copied(self, original: Any, copy: Any) -> None:
        keep(copy, table_of(original))

    def attribute(self, site: int, owner: Any, name: str, result: Any) -> Any:
        return _open_namespace(site, owner, name, result)

    def set_attribute(self, site: int, owner: Any, name: str, value: Entry) -> Any:
        table_of(owner).groupings.clear()  # they go by the columns' names

    def item(self, site: int, owner: Entry, key: Entry, result: Any) -> Any:
        return access.item(site, owner, key, result)

    def set_item(self, site: int, owner: Entry, key: Entry, value: Entry) -> Any:
        return access.set_item(site, owner, key, value)

    def operate(self, site: int, operator: str, operands: list[Entry], result: Any) -> Any:
        given = [Operand(site, entry) for entry in operands]
        if not any(operand.is_traced for operand in given):
            return None
        if any(len(shadows.shape_of(each.value)) > 1 and each.plan is None for each in given):
            return NOT_HANDLED
        width, rows = (
            (*result.shape, 1)[1],
            next((each.table.rows for each in given if each.plan and each.is_traced), BLANK),
        )
        found = [_column_by_column(operand, width) for operand in given]
        return store(result, rows, [cellwise.computed(site, operator, list(each))[0] for each in zip(*found)])

    def items(self, site: int, value: Any) -> Callable[[Any], Any] | None:
        if not has_shadow(value):
            return None
        table = table_of(value)
        if isinstance(value, pl.DataFrame):
            return lambda series: store(series, table.rows, [table.columns[series.name]])
        cells = iter(L.scalars(table.columns[value.name], table.length))
        return lambda item: shadows.attach(item, next(cells))

    def table_owner(self, value: Any) -> str:
        return "polars.Expr" if isinstance(value, pl.Series) else "polars.Frame"

    def as_source(self, value: Any) -> sources.Loaded | None:
        return converting.as_source(value)


def _column_by_column(operand: Operand, width: int) -> list[Any]:
    if not isinstance(operand.value, pl.DataFrame):
        return [plain_cells(operand)] * width
    return [plain_cells(operand)._replace(lanes=lanes) for lanes in operand.table.columns.values()]


class Lazy(Kind):
    def summary(self, value: Any) -> Lanes | None:
        """Following a plan here could come before the functions in it have run."""
        return lost(0, "a lazy frame") if plans.find(value) else None

    def has_shadow(self, value: Any) -> bool:
        return plans.find(value) is not None

    def attach(self, value: Any, lanes: Lanes) -> Any:
        def unfollowed() -> Table:
            raise Unfollowed("a lazy frame from code that is not followed")

        plans.keep(value, Plan(unfollowed))

    def copied(self, original: Any, copy: Any) -> None:
        plans.keep(copy, plans.find(original))

    def attribute(self, site: int, owner: Any, name: str, result: Any) -> Any:
        return None

    def table_owner(self, value: Any) -> str:
        return "polars.Frame"


class Expression(Kind):
    """Expressions, and the `when` that waits for its `then`."""

    def summary(self, value: Any) -> Lanes | None:
        tree = trees.find(value)
        return lost(tree.site, "an expression") if tree and tree.is_traced else super().summary(value)

    def attribute(self, site: int, owner: Any, name: str, result: Any) -> Any:
        return _open_namespace(site, owner, name, result)

    def operate(self, site: int, operator: str, operands: list[Entry], result: Any) -> Any:
        if not is_selection(result):
            trees.keep(result, Operation(site, operator, OPERATOR, None, [Operand(site, each) for each in operands]))

    def prepare(self, call: Call) -> None:
        if call.name != "pipe":
            call.spec, call.handler = method_spec(call.name), methods.extend_tree

    def table_owner(self, value: Any) -> str:
        return "polars.Expr"


class Namespace(Kind):
    def prepare(self, call: Call) -> None:
        if trees.find(call.receiver[0]):
            call.handler = methods.in_namespace


class Groups(Kind):
    def summary(self, value: Any) -> Lanes | None:
        opener = trees.find(value)
        return lost(opener.site, opener.label) if opener and opener.is_traced else None

    def items(self, site: int, value: Any) -> Callable[[Any], Any] | None:
        opener = trees.find(value)
        return grouping.items(opener) if opener and opener.is_traced else None

    def prepare(self, call: Call) -> None:
        call.spec, call.handler = methods.ROW_WISE, methods.extend_tree if call.name == "having" else methods.on_groups


_EAGER, _LAZY, _EXPRESSION, _NAMESPACE, _GROUPS = Eager(), Lazy(), Expression(), Namespace(), Groups()


def kind_for(base: type) -> Kind | None:
    name = base.__name__
    if base in (pl.DataFrame, pl.Series):
        return _EAGER
    if base is pl.LazyFrame:
        return _LAZY
    if base is pl.Expr or name in ("When", "ChainedWhen"):
        return _EXPRESSION
    if name.endswith("NameSpace") and "Meta" not in name:
        return _NAMESPACE
    return _GROUPS if name.endswith("GroupBy") else None
