"""Executing statements, with both arms of a branch that cannot be decided."""

import ast
from collections.abc import Callable, Hashable, Iterator
from enum import Enum, auto
from typing import Any

from knowable.static import arithmetic, comparing, definitions, indexing, loops
from knowable.static.cells import DROPPED, Cells, Role, Stake, either, merge
from knowable.static.combining import as_data, join
from knowable.static.linear import ZERO
from knowable.static.relevance import text_of
from knowable.static.run import UNSET, Run
from knowable.static.targets import assign
from knowable.static.values import NONE, Const, Count, Data, Instance, Items, Lazy, Value


class Exit(Enum):
    CONTINUE = auto()
    BREAK = auto()
    RETURN = auto()
    RAISE = auto()


ORDERINGS = (ast.Lt, ast.LtE, ast.Gt, ast.GtE)
Changes = dict[tuple[int, Hashable], tuple[dict[Any, Any], Any]]


def execute(run: Run, body: list[ast.stmt]) -> Exit | None:
    for statement in body:
        run.spend()
        handler = HANDLERS.get(type(statement))
        if handler and (leaves := handler(run, statement)):
            return leaves
    return None


def expression(run: Run, node: ast.Expr) -> Exit | None:
    if isinstance(node.value, ast.Constant):
        return None
    if not run.verdicts.has_totals and run.vocabulary.only_shows(text_of(node, run.site.lines), run.own_methods):
        return None
    return Exit.RAISE if run.evaluate(node.value) is run.exits else None


def assignment(run: Run, node: ast.Assign) -> None:
    value = run.evaluate(node.value)
    for target in node.targets:
        if run.loops and _reads_itself(target, node.value) and not _is_this_row(run.evaluate(target)):
            value = _running_total(run, value, node.value)
        elif run.loops and isinstance(target, ast.Tuple) and isinstance(node.value, ast.Tuple):
            parts = zip(target.elts, node.value.elts, value.items if isinstance(value, Items) else (), strict=False)
            value = Items(_running_total(run, v, source) if _reads_itself(t, source) else v for t, source, v in parts)
        assign(run, target, value)


def _reads_itself(target: ast.expr, value: ast.expr) -> bool:
    """`total = total + x`, or `equity[i] = equity[i - 1] * x`."""
    operand = value
    while isinstance(operand, ast.BinOp):
        operand = operand.left
    if isinstance(target, ast.Subscript) and isinstance(operand, ast.Subscript):
        target, operand = target.value, operand.value
    return operand is not value and getattr(operand, "id", 0) == getattr(target, "id", 1)


def _is_this_row(value: Value) -> bool:
    return isinstance(value, Data) and value.in_loop and value.cells.role in (Role.LEVEL, Role.CHANGE)


def _running_total(run: Run, value: Value, node: ast.expr) -> Value:
    return arithmetic.accumulated(run, arithmetic.traded(run, value, node), node)


def annotated(run: Run, node: ast.AnnAssign) -> None:
    if node.value:
        assign(run, node.target, run.evaluate(node.value))


def augmented(run: Run, node: ast.AugAssign) -> None:
    current, operand = run.evaluate(node.target), run.evaluate(node.value)
    if isinstance(current, Items) and isinstance(node.op, ast.Add) and not isinstance(operand, Data):
        run.method(current, "extend", [operand], {}, node.value)
        return
    if run.loops:
        totalled = _running_total(run, operand, node.value)
        if totalled is not operand and as_data(totalled).rows is None:
            earlier = [mark for mark in as_data(current).flat.marks if isinstance(mark, Stake)]
            assign(run, node.target, as_data(totalled).marked(earlier))
            return
    result = arithmetic.binary(run, type(node.op), current, operand, node.value)
    if run.loops and isinstance(node.target, ast.Name) and not as_data(result).rows:
        result = _counter(run, current, result)
    assign(run, node.target, result)


def _counter(run: Run, before: Value, after: Value) -> Value:
    """A number that changes at each step is not the one that the first step gives it."""
    made = as_data(after).copy()
    made.number = run.number(after) if run.number(before).has("step") else None
    return made


def delete(run: Run, node: ast.Delete) -> None:
    for target in node.targets:
        if isinstance(target, ast.Subscript) and isinstance(frame := run.evaluate(target.value), Data):
            frame.become(indexing.drop_columns(frame, run.evaluate(target.slice)))


def tried(run: Run, body: Callable[[], Exit | None]) -> tuple[Exit | None, Changes]:
    """Run one arm, then put everything back as it was. Returns what the arm changed."""
    outer, run.undo = run.undo, []
    log = run.undo
    try:
        leaves = body()
    finally:
        run.undo = outer
    changes: Changes = {(id(table), key): (table, table.get(key, UNSET)) for table, key, _ in log}
    for table, key, old in reversed(log):
        if old is UNSET:
            table.pop(key, None)
        else:
            table[key] = old
    return leaves, changes


def both_arms(run: Run, first: Callable[[], Exit | None], second: Callable[[], Exit | None]) -> tuple[Exit | None, ...]:
    arms = [tried(run, first), tried(run, second)]
    exits = tuple(leaves for leaves, _ in arms)
    kept = []
    for leaves, changes in arms:
        if leaves is not Exit.RAISE and not (leaves is Exit.RETURN and None in exits):
            kept.append(changes)
    for slot, (table, _) in {slot: change for changes in kept for slot, change in changes.items()}.items():
        old = table.get(slot[1], UNSET)
        values = [changes[slot][1] if slot in changes else old for changes in kept]
        run.write(table, slot[1], _joined(run, [value for value in values if value is not UNSET]))
    return exits


def _joined(run: Run, values: list[Any]) -> object:
    first, last = values[0], values[-1]
    if isinstance(first, Cells):
        return DROPPED if first is DROPPED or last is DROPPED else (merge if run.loops else either)(first, last)
    return join(first, last)


def branch(run: Run, node: ast.If) -> Exit | None:
    test = run.evaluate(node.test)
    known = comparing.truth(test)
    if known is not None:
        return execute(run, node.body if known else node.orelse)
    first, second, common = node.body, node.orelse, []
    if run.loops and second and _same(first[-1], second[-1]):
        first, second, common = first[:-1], second[:-1], first[-1:]  # it runs whatever the test says
    with run.deciding(test, node=node.test):
        exits = both_arms(run, lambda: execute(run, first), lambda: execute(run, second))
    if None not in exits:
        return min(filter(None, exits), key=lambda leaves: leaves.value)
    if any(leaves not in (None, Exit.RAISE) for leaves in exits):
        # Until the end of this step or call, which only runs because the other arm was taken.
        run.decide(test, node.test)
    return execute(run, common)


def _same(a: ast.stmt, b: ast.stmt) -> bool:
    return type(a) is type(b) and ast.dump(a) == ast.dump(b)


def match(run: Run, node: ast.Match) -> None:
    run.evaluate(node.subject)
    for case in node.cases:
        both_arms(run, lambda case=case: execute(run, case.body), lambda: None)  # type: ignore[misc]


def repeat(run: Run, iterable: Value, target: ast.expr | None, body: list[ast.stmt]) -> Exit | None:
    leaves: Exit | None = None

    def once(element: Value) -> Exit | None:
        depth = len(run.conditions)
        if target is not None:
            assign(run, target, element)
        try:
            return execute(run, body)
        finally:
            del run.conditions[depth:]

    def step(element: Value) -> bool:
        nonlocal leaves
        if len(run.loops) == outside:
            leaves = once(element)
            return leaves in (None, Exit.CONTINUE)
        _forget_constants(run, body)
        _every_step(run, lambda: once(element))
        return False

    outside = len(run.loops)
    loops.iterate(run, iterable, step)
    return leaves if leaves in (Exit.RETURN, Exit.RAISE) else None


def _assigned(body: list[ast.stmt]) -> Iterator[ast.expr]:
    for node in body:
        if isinstance(node, ast.Assign):
            for target in node.targets:
                yield from target.elts if isinstance(target, ast.Tuple) else (target,)
        elif isinstance(node, ast.AugAssign):
            yield node.target
        elif isinstance(node, ast.If | ast.For | ast.While | ast.With | ast.Try):
            yield from _assigned(node.body)
            yield from _assigned(getattr(node, "orelse", []))


def _forget_constants(run: Run, body: list[ast.stmt]) -> None:
    """What a loop assigns has its initial value only at the first step, so tests on it stay open."""
    for target in _assigned(body):
        table, name = run.scope.names, getattr(target, "id", "")
        if isinstance(target, ast.Attribute) and isinstance(target.value, ast.Name):
            owner = run.scope.find(target.value.id)
            table, name = owner.attributes if isinstance(owner, Instance) else {}, target.attr
        if isinstance(table.get(name), Const):
            state = Data()
            state.is_state = True
            run.write(table, name, state)


def _every_step(run: Run, once: Callable[[], Exit | None]) -> None:
    """Run a loop's body, and again if it left something about its row for the next step, such as a position."""
    outer, run.undo = run.undo, []
    log = run.undo
    try:
        once()
    finally:
        run.undo = outer
    if outer is not None:
        outer += log
    earlier = {(id(table), key): (table, key, old) for table, key, old in reversed(log)}.values()
    held = [
        (table, key, loops.carried(table.get(key), run.loops[-1])) for table, key, old in earlier if old is not UNSET
    ]
    held = [each for each in held if each[2] is not None]
    if not held or run.verdicts.muted:
        return
    for table, key, value in held:
        run.write(table, key, value)
    run.verdicts.muted = True  # models and their rows were seen the first time
    try:
        once()
    finally:
        run.verdicts.muted = False


def for_loop(run: Run, node: ast.For) -> Exit | None:
    return repeat(run, run.evaluate(node.iter), node.target, node.body) or execute(run, node.orelse)


def while_loop(run: Run, node: ast.While) -> Exit | None:
    test = node.test
    counter = test.left if isinstance(test, ast.Compare) and isinstance(test.ops[0], ORDERINGS) else None
    counter = counter.left if isinstance(counter, ast.BinOp) else counter
    if isinstance(counter, ast.Name) and isinstance(test, ast.Compare):
        first = run.number(run.evaluate(counter))
        if isinstance(test.ops[0], ast.Lt | ast.LtE):
            return repeat(run, Count(first, run.symbol(node)), counter, node.body)
        if first.has("size"):  # a countdown from the end of a table
            return repeat(run, Count(ZERO, first.moved(1)), counter, node.body)
    run.evaluate(test)
    return repeat(run, Lazy(lambda _: NONE), None, node.body)


def attempt(run: Run, node: ast.Try) -> Exit | None:
    leaves = execute(run, node.body) or execute(run, node.orelse)
    if leaves is Exit.RAISE and node.handlers:
        leaves = execute(run, node.handlers[0].body)
    return execute(run, node.finalbody) or leaves


def with_block(run: Run, node: ast.With) -> Exit | None:
    for item in node.items:
        value = run.evaluate(item.context_expr)
        if item.optional_vars:
            assign(run, item.optional_vars, value)
    return execute(run, node.body)


def return_value(run: Run, node: ast.Return) -> Exit:
    value = run.evaluate(node.value) if node.value else NONE
    outer = run.conditions
    run.conditions = outer[run.frame.conditions :]
    try:
        run.frame.returns.append(run.decided(value))
    finally:
        run.conditions = outer
    return Exit.RETURN


def declare(run: Run, node: ast.Global | ast.Nonlocal) -> None:
    for name in node.names:
        scope = run.scope
        while scope.parent and (isinstance(node, ast.Global) or scope is run.scope or name not in scope.names):
            scope = scope.parent
        run.scope.outer[name] = scope


HANDLERS: dict[type, Callable[[Run, Any], Exit | None]] = {
    ast.Expr: expression,
    ast.Assign: assignment,
    ast.AnnAssign: annotated,
    ast.AugAssign: augmented,
    ast.Delete: delete,
    ast.If: branch,
    ast.Match: match,
    ast.While: while_loop,
    ast.Return: return_value,
    ast.Raise: lambda *_: Exit.RAISE,
    ast.Break: lambda *_: Exit.BREAK,
    ast.Continue: lambda *_: Exit.CONTINUE,
    ast.ClassDef: definitions.define_class,
    ast.Import: definitions.import_modules,
    ast.ImportFrom: definitions.import_names,
    **dict.fromkeys((ast.For, ast.AsyncFor), for_loop),
    **dict.fromkeys((ast.Try, ast.TryStar), attempt),
    **dict.fromkeys((ast.With, ast.AsyncWith), with_block),
    **dict.fromkeys((ast.Global, ast.Nonlocal), declare),
    **dict.fromkeys((ast.FunctionDef, ast.AsyncFunctionDef), definitions.define_function),
}
