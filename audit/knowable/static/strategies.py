"""Code with no caller in sight: library functions, classes, and the strategies that a framework calls."""

import ast

from knowable.behaviour import Arg
from knowable.static import trading
from knowable.static.cells import DROPPED
from knowable.static.combining import as_data
from knowable.static.linear import Linear, Symbol
from knowable.static.rows import source
from knowable.static.run import Invocation, Run
from knowable.static.values import Class, Data, Function, Instance, Items, Native, Value, table, unknown

FREQTRADE = (
    "populate_indicators",
    "populate_entry_trend",
    "populate_buy_trend",
    "populate_exit_trend",
    "populate_sell_trend",
)
FREQTRADE_SIGNALS = ("enter_long", "enter_short", "exit_long", "exit_short", "buy", "sell")
NOWHERE = ast.expr()


def bars() -> Data:
    rows = source()
    rows.mark_timed()
    return table(rows, labelled=True)


def enter(run: Run, definition: Function | Class) -> None:
    if isinstance(definition, Function):
        if not definition.called:
            trading.handed_over(run, as_data(run.call(definition, [], {}, NOWHERE)))
        return
    packages = {library.package for library in definition.libraries}
    if any(map(definition.find, FREQTRADE)):
        _freqtrade(run, definition)
    elif definition.find("next") and packages & {"backtesting", "backtrader"}:
        _bar_by_bar(run, definition, bars(), lines="backtrader" in packages)
    else:
        _methods(run, definition)


def _methods(run: Run, of: Class) -> None:
    """Each method that nothing has called, on one instance, so that what one stores on `self` reaches the next."""
    methods = {name: each for name, each in of.members.items() if isinstance(each, Function) and name != "__init__"}
    if all(method.called for method in methods.values()):
        return
    instance = run.call(of, [], {}, NOWHERE)
    inner = {
        node.attr
        for method in methods.values()
        for node in ast.walk(method.node)
        if isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name) and node.value.id == "self"
    }
    for name in sorted(methods, key=inner.__contains__):
        if not methods[name].called:
            trading.handed_over(run, as_data(run.call(run.attribute(instance, name, NOWHERE), [], {}, NOWHERE)))


def _freqtrade(run: Run, of: Class) -> None:
    strategy, frame = Instance(of), bars()
    for name in FREQTRADE:
        if of.find(name):
            returned = run.method(strategy, name, [frame, unknown()], {}, NOWHERE)
            frame = returned if isinstance(returned, Data) and returned.columns else frame
    for name in FREQTRADE_SIGNALS:
        cells = frame.columns.get(name, DROPPED)
        if cells.place:
            trading.check_order(run, frame.column(name), cells.place)


def backtest(call: Invocation) -> Value:
    """backtesting.py runs a strategy on a table, which may bring columns of its own."""
    data, strategy = as_data(call.get(Arg(0, "data"))), call.get(Arg(1, "strategy"))
    if data.rows and data.columns and isinstance(strategy, Class) and strategy.find("next"):
        data.rows.mark_timed()
        _bar_by_bar(call.run, strategy, data.copy(), lines=False)
    return unknown()


def _bar_by_bar(run: Run, of: Class, data: Data, *, lines: bool) -> None:
    """backtesting.py shows `init` all the bars and `next` those so far; backtrader counts from the present bar."""
    strategy = Instance(of)
    if data.rows:
        data.rows.bar_by_bar = lines

    def indicator(args: list[Value], kwargs: dict[str, Value]) -> Value:
        settings = {key: value for key, value in kwargs.items() if key not in ("name", "plot", "overlay", "color")}
        return run.call(args[0], args[1:], settings, NOWHERE) if args else unknown()

    strategy.attributes.update(data=data, data0=data, datas=Items([data], exact=False), I=Native(indicator))
    strategy.attributes["position"] = Data()
    if not lines:
        data.columns["df"] = data.cells
    if of.find(setup := "__init__" if lines else "init"):
        run.method(strategy, setup, [], {}, NOWHERE)
    step = Symbol("step")
    if not lines:
        for name, value in strategy.attributes.items():
            if isinstance(value, Data) and value.rows:
                strategy.attributes[name] = value.on(value.rows.slice(None, Linear.of(step).moved(1)))
    run.loops.append(step)
    try:
        run.method(strategy, "next", [], {}, NOWHERE)
    finally:
        run.loops.pop().finished = True
