"""Evaluating expressions."""

import ast
import builtins
from collections.abc import Callable
from typing import Any

from knowable.static import arithmetic, comparing, indexing, loops, storing, strings
from knowable.static.combining import as_data, join
from knowable.static.run import Run
from knowable.static.targets import assign
from knowable.static.values import (
    NONE,
    Const,
    Data,
    Entries,
    Function,
    Import,
    Items,
    Library,
    Scope,
    Slice,
    Value,
    unknown,
)

BUILTINS = frozenset(dir(builtins)) | {"xrange", "reduce", "display"}


def name(run: Run, node: ast.Name) -> Value:
    found = run.scope.names.get(node.id) or run.scope.find(node.id)
    if found is not None:
        return found.load() if type(found) is Import else found
    top = run.scope
    while top.parent:
        top = top.parent
    if node.id in BUILTINS:
        found = Library(f"builtins.{node.id}")
    else:
        starred = (Library(f"{module}.{node.id}") for module in top.starred)
        found = next((each for each in starred if each.key in run.table), None) or _undefined(node.id)
    top.names[node.id] = found
    return found


def _undefined(name: str) -> Value:
    """A notebook may use the customary aliases without importing them, having run another notebook that does."""
    package = {"np": "numpy", "pd": "pandas", "pl": "polars", "plt": "matplotlib"}.get(name)
    return Library(package) if package else unknown()


def attribute(run: Run, node: ast.Attribute) -> Value:
    return run.attribute(run.evaluate(node.value), node.attr, node)


def subscript(run: Run, node: ast.Subscript) -> Value:
    holder, how = indexing.indexer(node)
    base, key = run.evaluate(holder), run.evaluate(node.slice)
    if how and isinstance(base, Data):
        base.labelled = True
    if isinstance(base, Library) and base.name in ("c_", "r_") and isinstance(key, Items):
        stack = Library("numpy.column_stack" if base.name == "c_" else "numpy.concatenate")
        return run.call(stack, [key], {}, node)
    return indexing.subscript(run, base, key, how, node)


def spread(run: Run, nodes: list[ast.expr]) -> Items:
    items = Items()
    for node in nodes:
        if not isinstance(node, ast.Starred):
            items.items.append(run.evaluate(node))
        elif isinstance(value := run.evaluate(node.value), Items) and not value.stream:
            items.items += value.items[: arithmetic.MOST_ITEMS]
            items.exact = items.exact and value.exact
        else:
            items.items.append(value)
            items.exact = False
    return items


def call(run: Run, node: ast.Call) -> Value:
    func = node.func
    callee = run.evaluate(func.value if isinstance(func, ast.Attribute) else func)
    if (isinstance(callee, Library) and callee.shows) or (isinstance(callee, Data) and callee is run.shown):
        for argument in node.args:
            if not isinstance(argument, ast.Constant | ast.Name):
                run.evaluate(argument)
        return run.shown
    starred = ast.Starred in map(type, node.args)
    args = spread(run, node.args).items if starred else list(map(run.evaluate, node.args))
    kwargs: dict[str, Value] = {}
    for keyword in node.keywords:
        value = run.evaluate(keyword.value)
        if keyword.arg:
            kwargs[keyword.arg] = value
        elif isinstance(value, Entries):
            kwargs.update({key if isinstance(key, str) else "**": item for key, item in value.entries.items()})
        else:
            kwargs["**"] = value
    if isinstance(func, ast.Attribute):
        return run.method(callee, func.attr, args, kwargs, node)
    return run.call(callee, args, kwargs, node)


def operation(run: Run, node: ast.BinOp) -> Value:
    chain = [node]
    while isinstance(chain[-1].left, ast.BinOp):  # a long sum must not use up the stack
        chain.append(chain[-1].left)
    value = run.evaluate(chain[-1].left)
    for link in reversed(chain):
        value = arithmetic.binary(run, type(link.op), value, run.evaluate(link.right), link)
    return value


def compare(run: Run, node: ast.Compare) -> Value:
    left = run.evaluate(node.left)
    result = None
    for op, operand in zip(node.ops, node.comparators, strict=True):
        right = run.evaluate(operand)
        outcome = comparing.compare(run, type(op), left, right, node)
        if result is None or comparing.truth(result):
            result = outcome
        elif comparing.truth(result) is None:
            result = arithmetic.binary(run, ast.BitAnd, result, outcome, node)
        left = right
    return result or NONE


def boolean(run: Run, node: ast.BoolOp) -> Value:
    open_values: list[Value] = []
    for operand in node.values:
        value = run.evaluate(operand)
        known = comparing.truth(value)
        if known is isinstance(node.op, ast.Or):
            if not open_values or (isinstance(value, Const) and isinstance(value.value, bool)):
                return value
            break
        if known is None:
            open_values.append(value)
    return indexing.any_item(open_values) if open_values else value


def conditional(run: Run, node: ast.IfExp) -> Value:
    test = run.evaluate(node.test)
    known = comparing.truth(test)
    if known is not None:
        return run.evaluate(node.body if known else node.orelse)
    arms = run.evaluate(node.body), run.evaluate(node.orelse)
    if isinstance(test, Data) and test.in_loop:
        return indexing.where(run, test, list(arms), node)
    with run.deciding(test):
        return run.decided(join(*arms))


def dictionary(run: Run, node: ast.Dict) -> Value:
    made = Entries()
    for key_node, value_node in zip(node.keys, node.values, strict=True):
        value = run.evaluate(value_node)
        if key_node is not None:
            storing.store(run, made, run.evaluate(key_node), "", value, node)
        elif isinstance(value, Entries):
            made.entries.update(value.entries)
        else:
            made.exact = False
    return made


def text(run: Run, node: ast.JoinedStr) -> Value:
    parts = [run.evaluate(part.value if isinstance(part, ast.FormattedValue) else part) for part in node.values]
    return strings.concatenated(parts)


def comprehension(run: Run, node: ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp) -> Value:
    made: Items | Entries = Entries() if isinstance(node, ast.DictComp) else Items()

    def clause(index: int) -> None:
        if index == len(node.generators):
            if isinstance(node, ast.DictComp):
                storing.store(run, made, run.evaluate(node.key), "", run.evaluate(node.value), node)
            elif isinstance(made, Items):
                storing.append(run, made, run.evaluate(node.elt), node.elt)
            return
        generator = node.generators[index]

        def body(element: Value) -> bool:
            assign(run, generator.target, element)
            tests = [run.evaluate(test) for test in generator.ifs]
            known = [comparing.truth(test) for test in tests]
            if False in known:
                return True
            if None in known and isinstance(element, Const) and isinstance(element.value, str):
                # A column that may or may not be kept is only known to be some column.
                assign(run, generator.target, Data(None, as_data(tests[0]).flat))
            made.exact = made.exact and None not in known
            with run.deciding(*tests):
                clause(index + 1)
            return True

        iterable = run.evaluate(generator.iter)
        loops.iterate(run, iterable, body, most=arithmetic.MOST_ITEMS if index == 0 else loops.MOST_UNROLLED)
        made.exact = made.exact and not (isinstance(iterable, Items) and not iterable.exact)

    outer, undo = run.scope, run.undo
    run.scope, run.undo = Scope(outer), None
    try:
        clause(0)
    finally:
        run.scope, run.undo = outer, undo
    return made


def walrus(run: Run, node: ast.NamedExpr) -> Value:
    value = run.evaluate(node.value)
    assign(run, node.target, value)
    return value


def yielded(run: Run, node: ast.Yield | ast.YieldFrom) -> Value:
    value = run.evaluate(node.value) if node.value else NONE
    run.frame.yields.append(value if isinstance(node, ast.Yield) else loops.any_element(run, value))
    return unknown()


def span(run: Run, node: ast.Slice) -> Value:
    parts = [run.evaluate(part) if part else NONE for part in (node.lower, node.upper, node.step)]
    return Slice(*(None if part is NONE else part for part in parts))


EVALUATORS: dict[type, Callable[[Run, Any], Value]] = {
    ast.Name: name,
    ast.Attribute: attribute,
    ast.Subscript: subscript,
    ast.Call: call,
    ast.BinOp: operation,
    ast.UnaryOp: lambda run, node: comparing.negate(run, type(node.op), run.evaluate(node.operand), node),
    ast.Compare: compare,
    ast.BoolOp: boolean,
    ast.IfExp: conditional,
    ast.Dict: dictionary,
    ast.JoinedStr: text,
    ast.Slice: span,
    ast.Lambda: lambda run, node: Function(node, run.scope, run.site),
    ast.NamedExpr: walrus,
    **dict.fromkeys((ast.List, ast.Tuple, ast.Set), lambda run, node: spread(run, node.elts)),
    **dict.fromkeys((ast.ListComp, ast.SetComp, ast.GeneratorExp, ast.DictComp), comprehension),
    **dict.fromkeys((ast.Await, ast.Starred), lambda run, node: run.evaluate(node.value)),
    **dict.fromkeys((ast.Yield, ast.YieldFrom), yielded),
}
