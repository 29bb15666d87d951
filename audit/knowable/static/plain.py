"""Builtins, and the methods of lists, dicts and strings."""

import ast
from collections.abc import Callable

from knowable.behaviour import Arg
from knowable.static import arithmetic, comparing, decisions, indexing, loops, statistics, storing, strategies, strings
from knowable.static.cells import Cells, Role
from knowable.static.combining import as_data, combine_all, flattened, linear
from knowable.static.linear import ZERO, Linear
from knowable.static.run import Invocation, Run
from knowable.static.targets import set_attribute
from knowable.static.values import (
    NONE,
    Bound,
    Const,
    Count,
    Data,
    Entries,
    Instance,
    Items,
    Lazy,
    Native,
    Slice,
    Super,
    Value,
    constant,
    number,
    unknown,
)

TEXT_METHODS = {"startswith", "endswith", "lower", "upper", "strip", "lstrip", "rstrip", "title", "capitalize"}


def size(call: Invocation) -> Value:
    subject = call.subject or NONE
    known = loops.length(subject)
    return number(known) if known is not None else number(call.run.symbol(("len", subject)))


def count(call: Invocation) -> Value:
    bounds = [call.run.number(value) for value in call.args] or [ZERO]
    if len(bounds) == 1:
        return Count(ZERO, bounds[0])
    if len(bounds) > 2 and (bounds[2].extent() or 0) < 0:
        return Count(bounds[1].moved(1), bounds[0].moved(1))
    return Count(bounds[0], bounds[1], bounds[2] if len(bounds) > 2 and bounds[2] != Linear(1) else None)


def row_numbers(call: Invocation) -> Value:
    length = linear(call.args[0]) if len(call.args) == 1 else None
    if length is None or length.constant or [(s.kind, weight) for s, weight in length.terms] != [("size", 1)]:
        whole = all(float(at.constant).is_integer() for at in map(call.run.number, call.args))
        return count(call) if whole else Data()
    numbers = Data()
    numbers.selects = ()  # every row of some table
    return numbers


def zipped(call: Invocation) -> Value:
    sources = list(call.args)
    if call.name == "enumerate":
        start = call.run.number(call.get(Arg(1, "start")) or Const(0))
        known = loops.listed(sources[0], arithmetic.MOST_ITEMS) if sources else None
        if known is not None and not start.terms:
            return Items(Items([number(start.moved(at)), item]) for at, item in enumerate(known))
        sources = [Count(start, call.run.symbol(call.node)), *sources[:1]]
    columns = [loops.listed(source, arithmetic.MOST_ITEMS) for source in sources]
    if all(column is not None for column in columns):
        return Items(map(Items, zip(*filter(None, columns), strict=False)))
    return Lazy(lambda steps: Items(loops.element(source, steps) for source in sources))


def as_list(call: Invocation) -> Value:
    subject = call.subject
    if isinstance(subject, Entries):
        subject = loops.keys_of(subject)
    if subject is None or isinstance(subject, Items):
        made = Items(subject.items if subject else ())
        made.exact, made.whole = (subject.exact, subject.stream) if subject else (True, None)
        return made
    if isinstance(subject, Data) and subject.rows and subject.rows.root.real and subject.selects is None:
        made = Items(exact=False)
        made.whole = subject.bare()
        return made
    return subject


def as_dict(call: Invocation) -> Value:
    subject = call.args[0] if call.args and call.name != "defaultdict" else None
    made = Entries(dict(subject.entries) if isinstance(subject, Entries) else {}, exact=subject is None)
    made.entries.update(call.kwargs.items())
    if subject is not None and not isinstance(subject, Entries):
        return as_data(loops.any_element(call.run, subject) if isinstance(subject, Lazy) else subject).on(None)
    return made


def as_number(call: Invocation) -> Value:
    subject = call.subject
    if isinstance(subject, Const):
        return Const(int(known.constant)) if call.name != "float" and (known := linear(subject)) else subject
    return subject or Data()


def as_text(call: Invocation) -> Value:
    data = as_data(call.subject)
    return data.copy() if data.in_loop else strings.concatenated(call.args[:1])


def extreme(call: Invocation) -> Value:
    """min, max and sorted, which choose."""
    run, subject, key = call.run, call.subject or NONE, call.kwargs.get("key")
    if len(call.args) > 1:
        if all(isinstance(value, Const) and linear(value) for value in call.args):
            return number((min if call.name == "min" else max)(map(run.number, call.args)))
        result = combine_all(flattened(as_data(value)) for value in call.args).mapped(decisions.chosen)
        result.cells = result.cells.meaning(Role.NONE)
        # `min(i + step, len(rows))` and `max(0, i - size)` only keep an index in range.
        result.number = next((at for value in call.args if (at := linear(value)) and at.has("step")), None)
        return result
    if key is None and (isinstance(subject, Data) or (isinstance(subject, Items) and subject.stream)):
        return statistics.reduce(call) if call.name != "sorted" else as_data(subject).copy()
    item = loops.any_element(run, subject)
    ranked = run.call(key, [item], {}, call.node) if key else item
    if isinstance(item, Data) and item.in_loop:
        item = item.mapped(Cells.unaligned).on(None)
    with run.deciding(flattened(as_data(ranked)).mapped(decisions.chosen)):
        if not run.conditions and call.name == "sorted":
            return subject
        item = run.decided(item)
    return Items([item], exact=False) if call.name == "sorted" else item


def mapped(call: Invocation) -> Value:
    if len(call.args) < 2:
        return unknown()
    made = Items()

    def body(element: Value) -> bool:
        storing.append(call.run, made, call.run.call(call.args[0], [element], {}, call.node), call.node)
        return True

    loops.iterate(call.run, call.args[1], body)
    return made


def folded(call: Invocation) -> Value:
    if len(call.args) < 2:
        return unknown()
    function, items = call.args[0], loops.listed(call.args[1], arithmetic.MOST_ITEMS)
    if not items:
        return as_data(call.args[1])
    result = items[0]
    for item in items[1:]:
        result = call.run.call(function, [result, item], {}, call.node)
    return result


def parent(call: Invocation) -> Value:
    frame = call.run.frame
    if frame.function and frame.function.owner and frame.first and isinstance(frame.first[0], Instance):
        return Super(frame.first[0], frame.function.owner)
    return unknown()


def get_attribute(call: Invocation) -> Value:
    name = constant(call.get(Arg(1)))
    if isinstance(call.subject, Data) and f"pandas.Frame.{name}" in call.run.table:
        return Native(lambda args, kwargs: call.run.method(call.args[0], str(name), args, kwargs, call.node))
    return call.run.attribute(call.args[0], name, call.node) if isinstance(name, str) else unknown()


def put_attribute(call: Invocation) -> Value:
    if len(call.args) == 3 and isinstance(name := constant(call.args[1]), str):
        set_attribute(call.run, call.args[0], name, call.args[2], call.node)
    return NONE


def path(call: Invocation) -> Value:
    """Only a file's own name is kept, since folders are so often settings."""
    return (call.args[0 if call.name == "open" else -1]) if call.args else Data()


def duration(call: Invocation) -> Value:
    days = call.kwargs.get("days")
    return days if days is not None and len(call.kwargs) == 1 else number(call.run.symbol(call.node))


def grouper(call: Invocation) -> Value:
    if "freq" not in call.kwargs:
        return call.kwargs.get("key") or call.kwargs.get("level") or Data()
    key, rule = Data(), call.option("freq")
    key.maker, key.text = "Grouper", rule if isinstance(rule, str) and "label" not in call.kwargs else None
    return key


def polynomial(call: Invocation) -> Value:
    weights = first_argument(call)
    return Native(lambda args, _: arithmetic.binary(call.run, ast.MatMult, weights, Items(args), call.node))


def first_argument(call: Invocation) -> Value:
    return call.args[0] if call.args else unknown()


def span(call: Invocation) -> Value:
    bounds = [None if value is NONE else value for value in call.args]
    return Slice(None, bounds[0]) if len(bounds) == 1 else Slice(*[*bounds, None, None][:3])


FUNCTIONS: dict[str, Callable[[Invocation], Value]] = {
    key: handler
    for keys, handler in {
        "builtins.len": size,
        "builtins.range builtins.xrange tqdm.trange numba.prange": count,
        "numpy.arange": row_numbers,
        "builtins.zip builtins.enumerate": zipped,
        "builtins.list builtins.tuple builtins.set collections.deque": as_list,
        "builtins.dict collections.OrderedDict collections.defaultdict": as_dict,
        "builtins.int builtins.float builtins.round math.ceil math.floor": as_number,
        "builtins.str": as_text,
        "builtins.min builtins.max builtins.sorted": extreme,
        "builtins.map": mapped,
        "builtins.reduce functools.reduce": folded,
        "builtins.super": parent,
        "builtins.getattr": get_attribute,
        "builtins.setattr": put_attribute,
        "builtins.slice": span,
        "pandas.Grouper": grouper,
        "backtesting.Backtest": strategies.backtest,
        "numpy.poly1d": polynomial,
        "builtins.open os.join pathlib.Path": path,
        "datetime.timedelta pandas.Timedelta pandas.DateOffset pandas.BDay": duration,
        "builtins.iter tqdm.tqdm tqdm.tqdm_notebook pandas.Timestamp joblib.delayed": first_argument,
        "builtins.next": lambda call: loops.any_element(call.run, call.subject or NONE),
        "builtins.isinstance builtins.hasattr builtins.callable": lambda _: Data(),
        "builtins.exit builtins.quit sys.exit": lambda call: call.run.exits,
        "functools.partial": lambda call: Bound(first_argument(call), call.args[1:], call.kwargs),
        "joblib.Parallel": lambda _: Native(lambda args, _: args[0] if args else NONE),
        "itertools.product": lambda call: Lazy(lambda _: Items(loops.any_element(call.run, a) for a in call.args)),
    }.items()
    for key in keys.split()
}


def list_method(run: Run, items: Items, name: str, args: list[Value], node: ast.expr) -> Value | None:
    """None means that this is no method of a list, and that the value is an array or an index after all."""
    first = args[0] if args else NONE
    if name in ("append", "add", "insert") and args:
        if isinstance(first, Data) and first.cells.role is Role.PROFIT and _builds_on_itself(node):
            arithmetic.accumulated(run, first, node)
        storing.append(run, items, args[-1], node)
    elif name in ("extend", "update"):
        for item in loops.listed(first, arithmetic.MOST_ITEMS) or [first]:
            storing.append(run, items, item, node)
    elif name in ("remove", "discard"):
        items.items = _without(items, [first]).items
    elif name in ("drop", "difference") and not items.stream:
        return _without(items, first.items if isinstance(first, Items) else [first])
    elif name in ("copy", "tolist", "to_list") and not items.stream:
        return Items(items.items, exact=items.exact)
    elif name == "get_loc":
        return first
    elif name == "index":
        return Data(None, decisions.chosen(as_data(first).flat).unaligned())
    elif name in ("pop", "popleft"):
        items.exact = False
        return loops.any_element(run, items)
    elif name == "sort":
        with run.deciding(flattened(as_data(items)).mapped(decisions.chosen).on(None)):
            items.items = [run.decided(item) for item in items.items]
    elif name not in ("reverse", "clear"):
        return None
    return NONE


def _builds_on_itself(node: ast.expr) -> bool:
    """`equity.append(equity[-1] * ...)`."""
    if not (isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) and node.args):
        return False
    own = ast.unparse(node.func.value)
    return any(isinstance(part, ast.Subscript) and ast.unparse(part.value) == own for part in ast.walk(node.args[0]))


def _without(items: Items, removed: list[Value]) -> Items:
    if not all(isinstance(each, Const) for each in removed):
        return Items([Data(None, as_data(Items(removed)).flat.unaligned())], exact=False)
    gone = [constant(each) for each in removed]
    return Items(
        (item for item in items.items if not (isinstance(item, Const) and item.value in gone)), exact=items.exact
    )


def dict_method(
    run: Run, entries: Entries, name: str, args: list[Value], kwargs: dict[str, Value], node: ast.expr
) -> Value:
    keys = loops.keys_of(entries)
    if name == "keys":
        return keys
    if name == "values":
        return Items(entries.entries.values(), exact=entries.exact)
    if name in ("items", "iteritems"):
        return Items(map(Items, zip(keys.items, entries.entries.values(), strict=True)), exact=entries.exact)
    if name == "copy":
        return Entries(dict(entries.entries), exact=entries.exact)
    if name == "update":
        other = args[0] if args else Entries()
        entries.entries.update(other.entries if isinstance(other, Entries) else {}, **kwargs)
        entries.exact = entries.exact and isinstance(other, Entries) and other.exact
    elif name in ("get", "pop", "setdefault") and args:
        if comparing.contains(entries, args[0]) is False or (name == "setdefault" and not entries.entries):
            default = args[1] if len(args) > 1 else NONE
            if name == "setdefault":
                storing.store(run, entries, args[0], "", default, node)
            return default
        return indexing.subscript(run, entries, args[0], "", node)
    return NONE


def text_method(text: object, name: str, args: list[Value]) -> Value:
    if not isinstance(text, str):
        return unknown()
    if name == "join" and args and (words := as_data(args[0])).rows:
        return flattened(words).copy()
    if name == "format" and text.count("{}") == len(args) == text.count("{"):
        pieces = [Const(piece) for piece in text.split("{}")]
        return strings.concatenated([part for pair in zip(pieces, [*args, Const("")], strict=True) for part in pair])
    given = [tuple(map(constant, each.items)) if isinstance(each, Items) else constant(each) for each in args]
    if name in TEXT_METHODS or name == "split":
        try:
            result = getattr(text, name)(*given)
        except (TypeError, ValueError):
            return Data()
        return Items(map(Const, result)) if name == "split" else Const(result)
    return strings.formatted(text) if name == "format" else strings.some_text()
