"""Assigning to names, attributes, subscripts and patterns."""

import ast

from knowable.static import arithmetic, indexing, storing, trading
from knowable.static.availability import hints
from knowable.static.combining import as_data
from knowable.static.run import Run
from knowable.static.values import Class, Const, Data, Instance, Items, Model, Module, Value, unknown

LONGEST_TRAIL = 3


def assign(run: Run, target: ast.expr, value: Value) -> None:
    if isinstance(target, ast.Name):
        value = _arriving(run, target.id, value, target)
        run.write(run.scope.outer.get(target.id, run.scope).names, target.id, value)
    elif isinstance(target, ast.Subscript):
        _assign_part(run, target, value)
    elif isinstance(target, ast.Attribute):
        set_attribute(run, run.evaluate(target.value), target.attr, value, target)
    elif isinstance(target, ast.Tuple | ast.List):
        for element, part in zip(target.elts, _unpacked(value, target.elts), strict=True):
            assign(run, element.value if isinstance(element, ast.Starred) else element, part)


def _arriving(run: Run, name: str, value: Value, target: ast.expr) -> Value:
    if run.conditions:
        value = run.decided(arithmetic.traded(run, value, target))
    if isinstance(value, Data) and value.rows is not None:
        place = run.place(target)
        if not value.trail or value.trail[-1].line != place.line:
            value.trail = (*value.trail[1 - LONGEST_TRAIL :], place)
        if (declared := hints(run)) and name in declared.decisions:
            trading.check_order(run, value, place)
    return value


def _assign_part(run: Run, target: ast.Subscript, value: Value) -> None:
    holder, how = indexing.indexer(target)
    base = run.evaluate(holder)
    if how and isinstance(base, Data):
        base.labelled = True
    storing.store(run, base, run.evaluate(target.slice), how, value, target)
    write_back(run, holder, base)


def write_back(run: Run, holder: ast.expr, changed: Value) -> None:
    """A column that was changed in place, as in `df["a"][mask] = 0`, changes in its frame."""
    if isinstance(changed, Data) and isinstance(holder, ast.Subscript | ast.Attribute):
        frame = run.evaluate(holder.value)
        if isinstance(frame, Data):
            key = Const(holder.attr) if isinstance(holder, ast.Attribute) else run.evaluate(holder.slice)
            is_mask = isinstance(key, Data) and key.rows and key.rows.root.real
            if key.value == changed.name if isinstance(key, Const) else isinstance(key, Data | Items) and not is_mask:
                storing.set_columns(run, frame, key, changed, holder)


def set_attribute(run: Run, owner: Value, name: str, value: Value, target: ast.expr) -> None:
    if isinstance(owner, Instance):
        run.write(owner.attributes, name, _arriving(run, name, value, target))
    elif isinstance(owner, Class):
        run.write(owner.members, name, value)
    elif isinstance(owner, Module):
        run.write(owner.scope.names, name, value)
    elif isinstance(owner, Data) and not isinstance(value, Model):
        if name == "index":
            storing.restamp(owner, as_data(value))
            if owner.rows and as_data(value).cells.is_dates:
                owner.rows.mark_timed()
        elif name == "columns":
            if owner.columns:
                owner.become(indexing.some_columns(owner))
            elif owner.cells.reads:
                owner.cells = indexing.some_columns(owner).cells
        elif name == "name":
            owner.name = indexing.column_key(value)
        else:
            storing.set_columns(run, owner, Const(name), value, target)


def _unpacked(value: Value, targets: list[ast.expr]) -> list[Value]:
    count = len(targets)
    if isinstance(value, Items) and not value.stream:
        items = value.items
        star = next((index for index, target in enumerate(targets) if isinstance(target, ast.Starred)), None)
        if star is not None and len(items) >= count - 1:
            end = len(items) - (count - 1 - star)
            return [*items[:star], Items(items[star:end]), *items[end:]]
        if len(items) == count:
            return items
    data = as_data(value)
    if data.rows is None:
        return [data.copy() if data.cells.marks or data.rows else unknown() for _ in targets]
    if data.rows.parent is None or data.rows.single or data.maker is None:
        # Features and labels that are loaded together, or the parts of a decomposition.
        separate = not data.rows.root.real and data.rows.parent is None
        return [unknown() if separate else indexing.pick_columns(data, Const(index)) for index in range(count)]
    return [data.mapped(lambda cells: cells.uncertain()).on(data.rows.opaque()) for _ in targets]
