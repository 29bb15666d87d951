"""Calls that leave the project: finding each in the library table, and what to assume when it is not there."""

import ast
from collections.abc import Callable

from knowable.behaviour import Call, Does
from knowable.static import (
    applying,
    decisions,
    files,
    indexing,
    joining,
    learners,
    loops,
    moving,
    names,
    plain,
    polars_frames,
    selecting,
    splitting,
    statistics,
    timing,
    trading,
)
from knowable.static.cells import NOTHING, Cells, Learned, Role
from knowable.static.combining import as_data, marks_of
from knowable.static.rows import Blame
from knowable.static.run import Invocation, Run
from knowable.static.targets import write_back
from knowable.static.values import (
    NONE,
    Bound,
    Const,
    Data,
    Expr,
    Function,
    Items,
    Lazy,
    Library,
    Value,
    View,
    constant,
    number,
    unknown,
)

# Packages of trailing indicators, whose functions are too many to list.
INDICATORS = ("talib", "ta", "pandas_ta", "finta", "qtpylib", "technical", "freqtrade", "tulipy", "backtesting")
OPTIMISERS = ("optimize", "minimize", "minimize_scalar", "fmin", "gp_minimize", "brute", "differential_evolution")
PLAIN = Call(Does.META)


def iterate(call: Invocation) -> Value:
    data = as_data(call.subject)
    if call.name in ("items", "iteritems") and data.name is None:
        return Lazy(lambda _: Items([Data(), indexing.some_columns(data)]))
    if call.name in ("iterrows", "items", "iteritems"):
        return Lazy(lambda steps: Items([loops.element(index_of(data), steps), loops.element(data, steps)]))
    return data


def trade(call: Invocation) -> Value:
    signals = [as_data(value) for value in (*call.args[call.name.startswith("from_") :], *call.kwargs.values())]
    for signal in (*signals, call.run.condition()):
        if signal is not None:
            trading.check_order(call.run, signal, call.place)
    return unknown()


HANDLERS: dict[Does, Callable[[Invocation], Value]] = {
    Does.COPY: moving.copy,
    Does.ROW_WISE: moving.row_wise,
    Does.MIX_COLUMNS: moving.mix_columns,
    Does.SELECT: selecting.select,
    Does.RESHAPE: moving.reshape,
    Does.CONCAT: joining.concat,
    Does.JOIN: joining.join,
    Does.PRODUCT: moving.product,
    Does.CATEGORIES: moving.categories,
    Does.META: moving.meta,
    Does.SHIFT: timing.shift,
    Does.WINDOW: timing.window,
    Does.PREFIX: timing.prefix,
    Does.SUFFIX: timing.suffix,
    Does.FILL: timing.fill,
    Does.WHOLE: statistics.whole,
    Does.REDUCE: statistics.reduce,
    Does.GROUP: statistics.group,
    Does.PERIOD: statistics.period,
    Does.APPLY: applying.apply,
    Does.ITERATE: iterate,
    Does.DISPLAY: lambda call: call.run.shown,
    Does.LOAD: files.load,
    Does.SAVE: files.save,
    Does.GENERATE: files.generate,
    Does.FIT: learners.fit,
    Does.TRANSFORM: learners.transform,
    Does.FIT_TRANSFORM: learners.fit_transform,
    Does.PREDICT: learners.predict,
    Does.FORECAST: learners.forecast,
    Does.EVALUATE: learners.evaluate,
    Does.CROSS_VALIDATE: learners.cross_validate,
    Does.SPLIT: splitting.split,
    Does.RESAMPLE: learners.resample,
    Does.SCORE: learners.score,
    Does.TRADE: trade,
    **dict.fromkeys(
        (
            Does.TRANSFORMER,
            Does.STATELESS,
            Does.MODEL,
            Does.PIPELINE,
            Does.SEARCH,
            Does.FOLDS,
            Does.RESAMPLER,
            Does.DATASET,
        ),
        learners.construct,
    ),
}


def function(run: Run, callee: Library, args: list[Value], kwargs: dict[str, Value], node: ast.expr) -> Value:
    name, entry = callee.name, run.table.get(callee.key)
    if handler := plain.FUNCTIONS.get(callee.key):
        return handler(Invocation(run, name, entry or PLAIN, None, args, kwargs, node))
    if callee.package == "polars" and (expr := polars_frames.function(run, name, args, node)):
        return expr
    if entry is None and callee.path.startswith("pandas.DataFrame."):
        entry = run.table.get(f"pandas.Frame.{name}")
    if entry is None and callee.package in ("scipy", "math", "cupy", "jax"):
        entry = run.table.get(f"numpy.{name}")
    if entry is None and callee.package not in run.packages and len(name) > 8:
        # Ports and copies of a library keep its longer names: cuml, dask_ml, a vendored `coint_johansen`.
        entry = run.table.get(f"sklearn.{name}") or run.table.get(f"statsmodels.{name}")
    if entry is None and callee.package in INDICATORS:
        entry = Call(Does.PREFIX)
    if entry is None and name in OPTIMISERS and (best := _optimum(run, [*args, *kwargs.values()], node)):
        return best
    if entry is None:
        for value in args:
            if isinstance(value, Data):
                trading.handed_over(run, value)
        return not_followed(name, [*args, *kwargs.values()])
    result = HANDLERS[entry.does](Invocation(run, name, entry, None, args, kwargs, node))
    if callee.package == "polars" and isinstance(result, Data):
        result.polars, result.labelled = True, False
    return result


def _optimum(run: Run, given: list[Value], node: ast.expr) -> Data | None:
    """What an optimiser finds has read whatever its objective scores."""
    objective = next((value for value in given if isinstance(value, Function | Bound)), None)
    if objective is None:
        return None
    extra = next((value.items for value in given[2:] if isinstance(value, Items)), [])
    score = as_data(run.call(objective, [unknown(), *extra], {}, node))
    return Data(None, Cells(decisions.chosen(score.flat).marks))


def not_followed(name: str, given: list[Value]) -> Data:
    """What shaped the inputs shapes the result. Which rows it has, and how they are aligned, is not known."""
    inputs = [data for value in given if not isinstance(value, Const) and (data := as_data(value)).rows is not None]
    if inputs:
        anchor = max(inputs, key=lambda data: bool(data.rows and data.rows.root.real))
        cells = NOTHING.marked(*(mark for data in inputs for mark in _surviving(data).marks))
        rows = anchor.rows
        result = anchor.like(cells.marked(*marks_of(v for v in given if as_data(v).rows is None)))
        result.name, result.trail = None, ()
        if rows is not None and not rows.single:
            result.rows = rows.opaque()
            result.cells = result.cells._replace(reads=unknown().cells.reads, role=Role.LEVEL)
    else:
        result = unknown()
        if marks := marks_of(given):
            result.cells = result.cells.marked(*marks)
    result.maker = name
    return result


def _surviving(data: Data) -> Cells:
    return data.flat.uncertain() if data.columns else data.flat


def _entry_for(run: Run, data: Data, name: str) -> tuple[Call | None, bool]:
    """The method's entry, and whether that counts the receiver among its arguments."""
    table = run.table
    if data.view and data.view.size == 0:
        return Call(Does.ROW_WISE), False
    owners = ("polars.Expr", "polars.Frame") if data.polars else ()
    if data.polars and (data.columns or data.name is None):
        owners = owners[::-1]
    for owner in (*owners, "pandas.Frame"):
        if entry := table.get(f"{owner}.{name}"):
            return entry, False
    if entry := table.get(f"numpy.{name}") or table.get(f"torch.{name}"):
        return entry, True
    return table.get(f"polars.Frame.{name}") or table.get(f"pandas.Accessor.{name}"), False


def data_method(run: Run, data: Data, name: str, args: list[Value], kwargs: dict[str, Value], node: ast.expr) -> Value:
    if name == "fit" and not (args or kwargs or data.model) and data.flat.role is Role.INDICATOR:
        return data  # a decomposition, which has already read its series
    if name in ("smooth", "filter") and args and (data.maker or "").endswith("KalmanFilter"):
        return timing.kalman(Invocation(run, name, PLAIN, None, args, kwargs, node))
    estimator = run.table.get(f"Estimator.{name}")
    if data.model or (estimator and _is_estimator(data, estimator, args or list(kwargs.values()))):
        return model_method(run, data, name, args, kwargs, node)
    given = [*args, *kwargs.values()]
    if name in polars_frames.CONTEXTS and (data.polars or any(map(_has_expression, given))):
        return polars_frames.context(run, data, name, args, kwargs, node)
    if name == "backward":
        learners.backward(run)
        return NONE
    if name in ("run", "eval") and (feed := kwargs.get("feed_dict")):
        return learners.fed(run, feed, node)
    if data.view and data.view.does in (Does.GROUP, Does.PERIOD) and name in ("first", "last", "size", "nunique"):
        return statistics.statistic(Invocation(run, name, PLAIN, data, args, kwargs, node), data, name)
    if name in OPTIMISERS and (best := _optimum(run, given, node)):
        data.cells = data.cells.marked(*best.cells.marks)
        return best
    entry, counts_receiver = _entry_for(run, data, name)
    if entry is None or (entry.does in (Does.LOAD, Does.MODEL) and name != "history"):
        return not_followed(name, [data, *given])
    if counts_receiver and entry.does is not Does.GENERATE and name not in ("permutation", "shuffle", "choice"):
        call = Invocation(run, name, entry, None, [data, *args], kwargs, node)
    else:
        call = Invocation(run, name, entry, None if counts_receiver else data, args, kwargs, node)
    result = HANDLERS[entry.does](call)
    if isinstance(result, Data) and constant(kwargs.get("inplace")) is True:
        if run.conditions:
            result = as_data(run.decided(result))
        data.become(result)
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
            write_back(run, node.func.value, data)
        return NONE
    return result


def _has_expression(value: Value) -> bool:
    return isinstance(value, Expr) or (isinstance(value, Items) and any(isinstance(i, Expr) for i in value.items))


def _is_estimator(data: Data, entry: Call, given: list[Value]) -> bool:
    """Whether an unknown object is being used as an estimator, for frames and strings share some method names."""
    if data.view:
        return False
    if entry.does in (Does.TRANSFORM, Does.SPLIT):
        holds_rows = bool(given) and isinstance(given[0], Data) and given[0].rows is not None
        return holds_rows and not (data.rows and data.rows.root.real and data.maker is None)
    return True


def model_method(
    run: Run, owner: Value, name: str, args: list[Value], kwargs: dict[str, Value], node: ast.expr
) -> Value:
    model, entry = learners.model_of(owner), run.table.get(f"Estimator.{name}")
    if entry is not None:
        return HANDLERS[entry.does](Invocation(run, name, entry, owner, args, kwargs, node))
    if name in ("set_params", "load_state_dict", "set_weights"):
        model.marks |= frozenset(mark for mark in marks_of([*args, *kwargs.values()]) if isinstance(mark, Learned))
    if name in (
        "set_params",
        "to",
        "cuda",
        "cpu",
        "eval",
        "train",
        "double",
        "float",
        "set_output",
        "batch",
        "shuffle",
    ):
        return owner
    if name in ("get_support", "get_feature_names_out", "get_feature_names", "get_booster", "get_score"):
        return learners.attribute(model, name)
    return Data(None, Cells(model.marks))


def index_of(data: Data) -> Data:
    """A table's index. Of a statistic, it is the labels that were picked by their values."""
    if data.rows is None or data.rows.root.summary:
        return Data(None, Cells(data.flat.marks))
    result = data.like(NOTHING.meaning(Role.TIME).marked(*_filters(data)))
    result.name, result.selects = None, ()
    return result


def _filters(data: Data) -> frozenset[Learned]:
    """What every column has in common is what chose the rows."""
    common = data.cells.marks.intersection(*(cells.marks for cells in data.columns.values() if cells.reads))
    return frozenset(mark for mark in common if isinstance(mark, Learned) and data.rows and data.rows.parent)


def data_attribute(run: Run, data: Data, name: str, node: ast.expr) -> Value:
    if data.model:
        return learners.attribute(data.model, name)
    if name == "T" and data.rows and not data.labelled:
        turned = data.bare() if data.in_loop else data.on(data.rows.opaque())
        turned.transposes = None if data.rows.single else data
        return turned
    if name in ("values", "T", "real", "array", "A"):
        return data.bare()
    if name == "data" and data.rows and data.rows.root.real:
        return indexing.some_columns(data).bare()
    if name == "index":
        return index_of(data)
    if name == "columns":
        return indexing.column_names(data)
    if name in ("shape", "size", "height"):
        length = number(data.rows.size if data.rows else run.symbol(("len", data)))
        return Items([length, Data()], exact=False) if name == "shape" else length
    if name in ("dtype", "dtypes", "ndim", "empty", "name"):
        return Data()
    if name in ("dt", "str", "cat"):
        accessor = data.copy()
        accessor.view = View(Does.ROW_WISE, Blame(name, run.place(node)), size=0)
        return accessor
    if name == "plot":
        return run.shown
    if (data.view and data.view.size == 0) or (data.cells.role is Role.TIME and not data.columns):
        role = Role.CALENDAR if name in names.CALENDAR else Role.PERIOD if name in ("date", "year") else Role.NONE
        result = data.like(data.cells.unaligned().meaning(role))
        result.name = name
        return result
    return data.column(name) if data.name is None or data.columns else data.copy()
