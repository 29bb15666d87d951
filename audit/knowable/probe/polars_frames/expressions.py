"""Following a tree of expressions over a table."""

from __future__ import annotations

from functools import cached_property, lru_cache, partial
from types import SimpleNamespace
from typing import Any, Callable

import numpy as np
import polars as pl

from .. import arithmetic, arrays, shadows
from .. import lanes as L
from ..calls import spec_of
from ..lanes import BLANK, Lanes
from . import cellwise, summaries
from .layouts import Cells, Context, Layout, codes_of, telling
from .operations import Operand, Operation, constant, is_selection, reads_no_column, rehearsal
from .sequences import Followed
from .table import Table, Unfollowed, as_mask, inverse_of, is_traced, lost, rows_of

OPERATOR = SimpleNamespace(does="operator")
_GROUP = "group number@"
# Methods that read a string as the name of a column. Functions do too, all but `lit`.
_TAKE_NAMES = ("then", "otherwise", "clip", "is_between", "dot", "filter")


def plain_cells(operand: Operand) -> Cells:
    """A number, a list, an array or a series."""
    value, shape = operand.value, shadows.shape_of(operand.value)
    if operand.items:
        return Cells(L.combine_all(L.latest(item.lanes) for item in operand.items), None, lambda: value)
    if not shape:
        return Cells(L.latest(operand.lanes), None, lambda: pl.Series([value]))
    lanes = arrays.fitted_to(operand.lanes, shape[:1])
    return Cells(lanes, Layout(rows_of(lanes), shape[0]), lambda: pl.Series(value))


def conditions_of(operation: Operation) -> tuple[Any, list[Operand]]:
    """The mask of a `when` or a `filter` as one expression, and the operands that it reads."""
    operands = [each for operand in operation.arguments for each in operand.spread()]
    mask = pl.when(*operation.args, **operation.kwargs).then(True).otherwise(False)
    return mask, [*operands, *(constant(pl.col(name)) for name in operation.keywords)]


class Scope:
    """A table, whole or in groups, on which the expressions that `call` was given are computed."""

    def __init__(self, call: Operation, table: Table, layout: Layout | None = None, keys: Lanes = BLANK) -> None:
        self.call, self.table, self.keys = call, table, keys
        self.layout = layout or table.groupings.setdefault((), Layout(table.rows, table.length, ranking=table.ranking))
        self.hidden: list[str] = []  # the keys of a group-by, which wildcards leave out
        self._found: dict[int, tuple[list[Cells], Operand]] = {}

    def names_of(self, value: Any) -> list[str]:
        """The names of the columns that an argument of `select` makes."""
        if isinstance(value, str) and value in self.table.columns:
            return [value]
        value = pl.col(value) if isinstance(value, str) else value
        if isinstance(value, pl.Expr) and not value.meta.has_multiple_outputs():
            name = value.meta.output_name(raise_if_undetermined=False)
            if name is not None and "struct" not in str(value):
                return [name]
        return list(self._schema.select(value).collect_schema())

    @cached_property
    def _schema(self) -> Any:
        return self.table.data.lazy().drop(self.hidden, strict=False)

    def named(self, operand: Operand) -> list[Cells]:
        """An operand's columns, where a string is the name of one."""
        value = operand.value
        if isinstance(value, str) and (value in self.table.columns or value == "*" or value.startswith("^")):
            return self._chosen(operand, self._selected(pl.col(value)))
        return self.columns(operand)

    def columns(self, operand: Operand) -> list[Cells]:
        if not isinstance(operand.value, pl.Expr):
            return [plain_cells(operand)]
        key = id(operand.value)
        if key not in self._found:
            self._found[key] = self._expression(operand), operand
        return self._chosen(operand, self._found[key][0])

    def _chosen(self, operand: Operand, found: list[Cells]) -> list[Cells]:
        if not is_traced(operand.lanes):
            return found
        return [cells._replace(lanes=L.combine(cells.lanes, L.influence(operand.lanes))) for cells in found]

    def _selected(self, expression: Any) -> list[Cells]:
        return [
            Cells(L.combine(self.table.columns[name], self.keys), self.layout, partial(self._column, name))
            for name in self.names_of(expression)
        ]

    def _column(self, name: str) -> Any:
        return self.table.data[name]

    def _expression(self, operand: Operand) -> list[Cells]:
        expression, tree = operand.value, operand.tree
        if tree is None and is_selection(expression):
            return self._selected(expression)
        try:
            found = self._followed(tree) if tree else [self._without_tree(expression)]
        except Unfollowed as error:
            read = L.combine_all(map(L.latest, self.table.columns.values()))
            found = [(lost((tree or self.call).site, str(error), read), self.layout)]
        return [
            Cells(lanes, layout, lru_cache(None)(partial(self.values, expression, layout, number)))
            for number, (lanes, layout) in enumerate(found)
        ]

    def _without_tree(self, expression: Any) -> Followed:
        if not reads_no_column(expression):
            raise Unfollowed("an expression from code that is not followed")
        if expression.meta.eq(pl.len()):
            return self.sizes(self.call.site), None
        return BLANK, self.layout

    def sizes(self, site: int) -> Lanes:
        if self.layout.codes is None:
            return BLANK
        first = L.influence(next(iter(self.table.columns.values())))
        return summaries.summarised(site, "len()", summaries.presence(first, self.layout), self.layout, None)

    def values(self, expression: Any, layout: Layout | None, number: int = 0) -> Any:
        """The real values of part of an expression, in the order of its shadow."""
        data, codes = self.table.data, self.layout.codes
        with self.call.replaying():
            if codes is None:
                found = data.select(expression)
            elif layout is self.layout:
                found = data.select(expression.over(pl.lit(pl.Series(codes))))
            else:
                found = data.group_by(pl.Series(_GROUP, codes)).agg(expression).sort(_GROUP).drop(_GROUP)
        if found.width > 1:
            found = found.drop(self.hidden, strict=False)
        values = found.to_series(min(number, found.width - 1))
        if codes is not None and layout is not None and layout is not self.layout:
            return values.filter(values.list.len() > 0).explode()
        return values

    def _followed(self, operation: Operation) -> list[Followed]:
        name, spec = operation.name, operation.spec
        if name in ("then", "otherwise"):
            return self._cases(operation)
        if name in ("over", "rolling"):
            return self._over(operation) if name == "over" else self._rolling(operation)
        if rehearsal.is_on and operation.recorders and name != "map_batches":
            for operand in operation.operands:
                self.columns(operand)
            return [(BLANK, self.layout)]
        if spec is None or not operation.operands:
            raise Unfollowed(operation.label)
        takes_names = name in _TAKE_NAMES or name.endswith("_by") or (operation.receiver is None and name != "lit")
        read = self.named if takes_names and spec is not OPERATOR else self.columns
        if spec.does == "mix_columns":
            given = [cells for operand in operation.operands for each in operand.spread() for cells in read(each)]
            return [cellwise.across(operation, given)]
        if spec is OPERATOR:
            return [cellwise.computed(operation.site, name, each) for each in _zipped(map(read, operation.operands))]
        owns = read(operation.operands[0])
        if spec.does == "reduce" and operation.receiver is None and name not in ("corr", "cov", "quantile"):
            owns = [cells for operand in operation.positional for each in operand.spread() for cells in read(each)]
            operation = Operation(operation.site, name, spec, operation.operands[0], [])
        width = max([len(owns), *(len(read(each)) for each in operation.arguments if isinstance(each.value, pl.Expr))])
        return [
            cellwise.follow(Context(operation, _nth(owns, number), self.layout, partial(_nth_of, read, number)))
            for number in range(width)
        ]

    def condition(self, operation: Operation) -> list[Cells]:
        mask, operands = conditions_of(operation)
        found = [
            cellwise.computed(operation.site, "signal", each) if len(each) > 1 else each[0][:2]
            for each in _zipped(map(self.named, operands))
        ]
        return [
            Cells(lanes, layout, partial(self.values, mask, layout, number))
            for number, (lanes, layout) in enumerate(found)
        ]

    def _cases(self, last: Operation) -> list[Followed]:
        """A chain of `when` and `then`, from its end: a default, and then each value before its condition."""
        parts = [self.named(last.get(0, "statement") if last.name == "otherwise" else constant(None))]
        link: Operation | None = _previous(last) if last.name == "otherwise" else last
        while link is not None:
            when = _previous(link)
            parts += [self.named(link.get(0, "statement")), self.condition(when)]
            link = _previous(when) if when.receiver else None
        return [_first_match(last.site, each) for each in _zipped(parts)]

    def grouped_by(self, operands: list[Operand]) -> tuple[Layout, list[Cells]]:
        """The rows' groups under these keys, within the groups that they are in already."""
        keys = [cells for operand in operands for each in operand.spread() for cells in self.named(each)]
        names = tuple(each.value for operand in operands for each in operand.spread())
        is_plain = self.layout.codes is None and bool(names) and all(isinstance(name, str) for name in names)
        if is_plain and names in self.table.groupings:
            return self.table.groupings[names], keys
        values = [key.values() for key in keys if key.layout is not None]
        values += [] if self.layout.codes is None and values else [pl.Series(self.layout.labels)]
        codes = codes_of(pl.DataFrame({str(number): series for number, series in enumerate(values)}))
        layout = Layout(self.table.rows, self.table.length, codes, ranking=self.table.ranking)
        if is_plain:
            self.table.groupings[names] = layout
        return layout, keys

    def _over(self, operation: Operation) -> list[Followed]:
        if operation.value(None, "mapping_strategy", "group_to_rows") != "group_to_rows":
            raise Unfollowed("over() with another mapping strategy")
        layout, keys = self.grouped_by(operation.positional or [operation.get(None, "partition_by", [])])
        table, order = self.table, None
        if operation.value(None, "order_by") is not None:
            by = [cells for each in operation.get(None, "order_by").spread() for cells in self.named(each)]
            options = {name: operation.value(None, name, False) for name in ("descending", "nulls_last")}
            data = pl.DataFrame({str(number): cells.values() for number, cells in enumerate(by)})
            order = data.select(pl.arg_sort_by(data.columns, maintain_order=True, **options)).to_series().to_numpy()
            order, keys = order.astype(np.int64), keys + by
            table = table.take(order)
            layout = Layout(table.rows, table.length, layout.codes[order], layout.count)
        told = L.combine(self.keys, telling([key.along(self.layout) for key in keys]))
        inner = Scope(self.call, table, layout, told if order is None else L.take(told, order))
        inner.hidden = self.hidden
        found = [cells.along(layout) for cells in inner.columns(operation.operands[0])]
        return [(lanes if order is None else L.take(lanes, inverse_of(order)), self.layout) for lanes in found]

    def _rolling(self, operation: Operation) -> list[Followed]:
        options = {name: value for name, value in operation.kwargs.items() if name != "index_column"}
        reach, ahead = self.layout.windows_by(
            self.named(operation.get(0, "index_column"))[0].values(),
            lambda number, _: (number.min().rolling("time", **options), number.max().rolling("time", **options)),
        )
        step = operation.step("window", cause="centred_window" if ahead else None)
        summary = operation.operands[0]
        return [(arithmetic.over_window(step, reach(self.read_by(summary)), yields_of(summary)), self.layout)]

    def read_by(self, operand: Operand) -> Lanes:
        """All the cells of a row that an expression reads, whatever it does with them."""
        tree = operand.tree
        if tree is None:
            found = (cells for each in operand.spread() for cells in self.named(each))
            return L.combine_all(
                cells.lanes if cells.layout is self.layout else L.latest(cells.lanes) for cells in found
            )
        given = tree.operands[:1] if tree.name in ("alias", "lit") else tree.operands
        read = [*map(self.read_by, given), operand.lanes, *(recorder.read() for recorder in tree.recorders)]
        return L.combine_all(read)


def yields_of(operand: Operand) -> str | None:
    """What an aggregate means, under any name that it is given."""
    tree = operand.tree
    while tree is not None and tree.spec and tree.spec.does == "copy":
        tree = tree.operands[0].tree
    return getattr(tree and tree.spec, "yields", None)


def method_spec(name: str) -> Any:
    return spec_of(f"polars.Expr.{name}")


def _previous(link: Operation) -> Operation:
    if link.receiver is None or link.receiver.tree is None:
        raise Unfollowed("a when() from code that is not followed")
    return link.receiver.tree


def _first_match(site: int, parts: list[Cells]) -> Followed:
    layout = cellwise.common_layout(parts)
    lanes = parts[0].along(layout)
    for value, condition in zip(parts[1::2], parts[2::2]):
        arm = value.along(layout)
        mask = as_mask(condition.values()) if is_traced(arm) or is_traced(lanes) else np.ones(1, bool)
        if condition.layout is None and layout is not None and len(mask) > 1:
            mask = mask[layout.labels]
        lanes = arithmetic.chosen_by(site, mask, condition.along(layout), arm, lanes)
    return lanes, layout


def _nth(found: list[Cells], number: int) -> Cells:
    if len(found) > 1 and number >= len(found):
        raise Unfollowed("expressions over different numbers of columns")
    return found[number if len(found) > 1 else 0]


def _nth_of(read: Callable[[Operand], list[Cells]], number: int, operand: Operand) -> Cells:
    return _nth(read(operand), number)


def _zipped(operands: Any) -> list[list[Cells]]:
    """Column by column, where a single column goes with each of many."""
    found = list(operands)
    return [[_nth(each, number) for each in found] for number in range(max(map(len, found)))]
