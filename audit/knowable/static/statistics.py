"""Library calls that read a whole column or group: statistics, ranks and filters."""

from math import inf

from knowable.behaviour import Arg, Does
from knowable.flows import Cause
from knowable.static import arithmetic, decisions, trading
from knowable.static.cells import NOTHING, Ahead, Cells, Learned, Role, Scored, Stake
from knowable.static.combining import as_data, as_element, combine, flattened, marks_of
from knowable.static.moving import key_role
from knowable.static.rows import Kind, Rows, Step
from knowable.static.run import Invocation
from knowable.static.timing import across_columns, reading_ahead, viewed, windowed
from knowable.static.values import Const, Data, Items, Value, View, constant

END_LABELLED = {"M", "ME", "BM", "BME", "SM", "Q", "QE", "BQ", "BQE", "A", "Y", "YE", "BA", "BY", "BYE", "W"}


def whole(call: Invocation) -> Value:
    data, entry = as_data(call.subject), call.entry
    if data.view and data.view.does is Does.WINDOW:
        return windowed(data, data.view, call.name)
    if entry.yields == "choice" or data.rows is None:
        data = data.mapped(decisions.chosen)
    bins = call.get(Arg(1, "bins"))
    fixed_bins = call.name == "cut" and not (isinstance(bins, Const) and isinstance(bins.value, int))
    if (
        fixed_bins
        or call.option("two_sided") is False
        or call.name in ("sort", "argsort")
        or (across_columns(call) and not entry.cause)
    ):
        result = flattened(data).marked(marks_of(call.others))
    elif entry.cause:
        result = reading_ahead(call, data, entry.cause).mapped(lambda cells: cells.meaning(Role.INDICATOR))
    else:
        cause = Cause.STATISTIC if call.receiver or entry.yields else Cause.FIT
        result = broadcast(call, data, data.view, cause=cause)
    if entry.yields == "signal":
        return result.mapped(lambda cells: cells.meaning(Role.SIGNAL))
    return result.copy()


def broadcast(
    call: Invocation, data: Data, view: View | None, detail: str = "", cause: Cause = Cause.STATISTIC
) -> Data:
    """Each row gets something computed from its whole column, or from its whole group."""
    rows = data.rows
    if rows is None or rows.single or (view and view.key is Role.TIME):
        return data.copy()
    if view and (view.does is Does.PERIOD or view.key is Role.PERIOD):
        return data.marked([call.ahead(Cause.UNFINISHED_PERIOD, inf, rows, detail)])
    return data.marked([call.learned(cause, data, f"{call.name}({detail})")])


def reduce(call: Invocation) -> Value:
    subject = call.subject
    data = as_data(subject)
    is_list = isinstance(subject, Items) and not subject.stream and data.rows and not data.rows.single
    is_list = is_list or (data.cells.role is Role.SIGNAL and arithmetic.is_forecast(data.cells) and bool(call.others))
    if is_list and ((call.name == "sum" and not call.others) or constant(call.get(call.entry.axis)) == 0):
        return data.copy()  # a list of columns, such as the forecasts of an ensemble
    if call.entry.cause and data.rows:  # the positions of peaks, which are known only afterwards
        return Items([reading_ahead(call, data, call.entry.cause).mapped(lambda c: c.meaning(Role.SIGNAL)), Data()])
    if not data.view and (call.entry.yields == "choice" or call.name in ("min", "max", "amax", "amin")):
        data = data.mapped(decisions.chosen)
    for other in call.others:
        if isinstance(other, Data) and other.rows is not None and not data.view:
            data = combine(flattened(data), flattened(other))
    if not data.view and across_columns(call):
        result = flattened(data).copy()
        role = result.cells.role
        if call.entry.yields != "total" or role is Role.LEVEL:
            result.cells = result.cells.meaning(Role.SIGNAL if role is Role.SIGNAL else Role.NONE)
        elif role is Role.CHANGE:
            return arithmetic.portfolio(call.run, result, call.node)
        return result
    return statistic(call, data, call.name, totals=call.entry.yields == "total" or call.name == "norm")


def statistic(call: Invocation, data: Data, name: str, *, totals: bool = False) -> Data:
    rows, view = data.rows, data.view
    if view and view.does is Does.WINDOW:
        return windowed(data, view, name)
    if rows is None or rows.single:
        if totals and rows and data.flat.role is Role.LOSS:
            return trading.total(call.run, data, call.place) or data
        return flattened(data).copy()
    if name == "count" and not view:
        return Data()  # a table's length
    if view and view.key is Role.TIME:
        return data.on(rows.parent if rows.kind is Kind.COPIES else rows)  # across the entities of one timestamp
    if totals and (score := trading.total(call.run, data, call.place)):
        return score
    if view and (view.does is Does.PERIOD or view.key is Role.PERIOD):
        return _per_period(data, rows, view, name)
    corrects = data.flat.role is Role.ERROR and name in ("mean", "median")  # a bias, measured on the scored rows
    learned = call.learned(Cause.SELECTION if corrects else Cause.STATISTIC, data, f"{name}()")
    if rows.loops and rows.positional and not view:
        element = as_element(data).mapped(lambda cells: cells.without(Stake).meaning(Role.INDICATOR))
        return element.marked([learned])

    def summarised(cells: Cells) -> Cells:
        if cells is NOTHING and not view:  # a count of missing values
            return cells
        if cells.role is Role.TIME:
            return NOTHING.meaning(Role.TIME)
        kept = (mark for mark in cells.marks if isinstance(mark, Learned | Scored))
        scores = (
            Scored(call.place, rows, "the backtest", learned.context) for mark in cells.marks if isinstance(mark, Stake)
        )
        return NOTHING.marked(*scores) if cells.role is Role.PROFIT else NOTHING.marked(learned, *kept)

    result = data.mapped(summarised)
    result.rows, result.grid = None, None
    if view and not any(isinstance(mark, Scored) for mark in result.flat.marks):
        result.rows = Rows()
        result.rows.summary = True
    if data.cells.role is Role.TIME and not view:
        result.number = call.run.symbol((name, rows))
    return result


def _per_period(data: Data, rows: Rows, view: View, name: str) -> Data:
    periods = rows.take(Step(Kind.PERIODS, view.blame))
    result = data.mapped(lambda cells: cells if name in ("last", "first", "sum") else cells.meaning(Role.INDICATOR))
    result.rows, result.grid = periods, periods
    if view.ahead and name != "first":
        return result.marked(frozenset({Ahead(Cause.UNFINISHED_PERIOD, *view.blame, 1, periods)}))
    return result


def group(call: Invocation) -> Value:
    data = as_data(call.subject)
    keys = Items(call.args) if data.polars else call.get(Arg(0, "by"))
    level = call.kwargs.get("level")
    for key in keys.items if isinstance(keys, Items) else [keys]:
        if isinstance(key, Data) and key.maker == "Grouper":
            return by_period(call, data, key.text, None)
    role = key_role(data, keys or level)
    if keys is None and not (isinstance(level, Const) and isinstance(level.value, str)):
        role = Role.TIME  # a level by number may well be the timestamp of a panel
    elif isinstance(keys, Data) and keys.selects == () and role is not Role.PERIOD:
        role = Role.TIME
    elif role in (Role.NONE, Role.LEVEL) and isinstance(keys, Data) and keys.name is None and not keys.cells.marks:
        role = Role.TIME if data.rows and data.rows.timed else role  # and so may a key that is not known
    return viewed(data, View(Does.GROUP, call.blame(), key=role, ahead=role is Role.PERIOD))


def period(call: Invocation) -> Value:
    return by_period(call, as_data(call.subject), constant(call.get(call.entry.amount)), call.option("label"))


def by_period(call: Invocation, data: Data, rule: object, label: object) -> Data:
    if data.rows:
        data.rows.mark_timed()
    unit = rule.lstrip("0123456789").partition("-")[0] if isinstance(rule, str) else None
    at_end = label == "right" or (label is None and not data.polars and (unit or "").upper() in END_LABELLED)
    known = isinstance(rule, str) and label is not ...
    return viewed(data, View(Does.PERIOD, call.blame(repr(rule) if known else ""), ahead=known and not at_end))
