"""Library calls that read other rows: shifts, windows, fills, statistics and groups."""

from math import inf

from knowable.behaviour import Arg, Does
from knowable.flows import Cause
from knowable.static import arithmetic, decisions, trading
from knowable.static.cells import DROPPED, NOTHING, Ahead, Cells, Learned, Role, Scored, Stake
from knowable.static.combining import as_data, as_element, combine, combine_all, flattened, marks_of
from knowable.static.linear import NOMINAL, Linear
from knowable.static.moving import key_role
from knowable.static.rows import Kind, Rows, Step
from knowable.static.run import Invocation
from knowable.static.values import Const, Data, Items, Value, View, constant

END_LABELLED = {"M", "ME", "BM", "BME", "SM", "Q", "QE", "BQ", "BQE", "A", "Y", "YE", "BA", "BY", "BYE", "W"}
SHORTEST_PERIOD = 4  # in rows: a shorter lag does not wait for a period to end
ACROSS = (1, -1, 2, "columns")


def across_columns(call: Invocation) -> bool:
    """Whether the call works along each row. For the last axis of a bare column, it does not."""
    if call.entry.axis is None:
        return call.option("axis") in ACROSS
    axis = call.kwargs.get(call.entry.axis.keyword or "") or call.get(call.entry.axis._replace(default=None))
    if isinstance(axis, Items):
        return 0 not in map(constant, axis.items)
    return constant(axis) in ACROSS or constant(axis) is ...


def shift(call: Invocation) -> Value:
    data = as_data(call.subject)
    rows = data.rows
    if rows is None or rows.single or across_columns(call):
        return flattened(data).copy()
    rows.mark_timed()
    steps = call.run.distance(call.get(call.entry.amount))
    if steps is None or (call.name == "roll" and data.rows and not rows.root.real and not data.name):
        return data.mapped(Cells.unaligned)
    data = _set_by(call, data)
    if (reversal := rows.reversal) and reversal.step.key:
        steps = -steps
    if call.entry.yields == "change":
        result = data.mapped(lambda cells: _changed(call, cells, steps, rows))
        if (
            call.receiver is None and steps > 0 and "prepend" not in call.kwargs
        ):  # numpy drops the first rows, where pandas leaves them empty
            result.rows, result.labelled = rows.slice(Linear(steps), None), False
            return result
    else:
        result = data.mapped(lambda cells: _shifted(call, cells, steps, rows))
    result.labelled = not data.polars and (data.labelled or call.receiver is not None)
    if call.run.config.ledger_table:
        call.run.lagged.update(dict.fromkeys(result.flat.reads.items(), call.place))
    return result


def _set_by(call: Invocation, data: Data) -> Data:
    """The size of a window or a lag may itself have been fitted or chosen."""
    return data.marked([mark for mark in marks_of(call.others) if isinstance(mark, Learned)])


def _backwards(call: Invocation, data: Data) -> Data:
    """Looking back over reversed rows is looking ahead: at once if they are newest first, or else when turned back."""
    reversal = data.rows and data.rows.reversal
    if reversal is None:
        return data
    return data.marked([call.ahead(Cause.FORWARD_OFFSET, inf if reversal.step.key else -inf, reversal)])


def _shifted(call: Invocation, cells: Cells, steps: float, rows: Rows) -> Cells:
    if cells.role in (Role.TIME, Role.PERIOD, Role.CALENDAR):
        return cells.unaligned()
    if steps < SHORTEST_PERIOD and rows.kind is not Kind.PERIODS:
        unfinished = [m for m in cells.marks if isinstance(m, Ahead) and m.cause is Cause.UNFINISHED_PERIOD]
        cells = cells.marked(
            *(mark._replace(lead=inf) for mark in unfinished if mark.lead > 0 and mark.rows not in rows.path)
        )
    moved = cells.advanced(-steps)
    lead = moved.lead
    if steps >= 0 or lead is None or lead <= 0:
        return moved
    return moved.marked(call.ahead(Cause.FORWARD_OFFSET, lead, rows, call.spelling()))


def _changed(call: Invocation, cells: Cells, steps: float, rows: Rows) -> Cells:
    later = _shifted(call, cells, steps, rows) if steps < 0 else cells
    lead = cells.lead
    if lead is None or cells.role in (Role.SIGNAL, Role.TIME, Role.PROFIT, Role.INDICATOR):
        return later
    return later._replace(role=Role.CHANGE, base=min(lead, lead - steps))


def window(call: Invocation) -> Value:
    data, entry = as_data(call.subject), call.entry
    rows = data.rows
    if rows is None or rows.single:
        return data.copy()
    data = _backwards(call, _set_by(call, data))
    size = call.run.distance(call.get(entry.amount), NOMINAL)
    centred = constant(call.get(entry.centred))
    ahead: float = 0
    if entry.direction == 0:
        ahead = 1
    elif centred is True or centred == "same":
        ahead = (size - 1) // 2 if size and entry.amount else NOMINAL / 2
    detail = "center=True" if centred is True else "mode='same'" if centred == "same" else ""
    view = View(Does.WINDOW, call.blame(detail), size=size or NOMINAL, ahead=ahead, context=call.run.context())
    if entry.amount or (rows.root.real and not rows.root.generated):
        rows.mark_timed()
    if call.option("closed") == "left":
        data = data.mapped(lambda cells: cells.advanced(-1))
    if call.name == "rolling":
        return viewed(data, view)
    result = windowed(data, view, "")
    if call.name in ("convolve", "correlate") and centred == "valid":
        result = result.mapped(Cells.unaligned)
    return result


def viewed(data: Data, view: View) -> Data:
    result = data.copy()
    result.view, result.labelled = view, not data.polars
    return result


def windowed(data: Data, view: View, statistic: str) -> Data:
    """A statistic of each trailing or centred window."""
    rows = data.rows

    def over(cells: Cells) -> Cells:
        cells = cells.without(Stake)
        if cells.role is Role.CHANGE and statistic in ("sum", "prod") and cells.base is not None and view.size:
            cells = cells._replace(base=cells.base - view.size + 1)
        else:
            cells = cells.meaning(Role.SIGNAL if cells.role is Role.SIGNAL else Role.INDICATOR)
        if not view.ahead or rows is None:
            return cells
        cells = cells.advanced(view.ahead)
        return cells.marked(Ahead(Cause.CENTRED_WINDOW, *view.blame, cells.lead or view.ahead, rows, view.context))

    return data.mapped(over)


def prefix(call: Invocation) -> Value:
    data = _backwards(call, _set_by(call, as_data(call.subject)))
    if call.name in ("expanding", "ewm"):
        if data.rows:
            data.rows.mark_timed()
        return viewed(data, View(Does.WINDOW, call.blame()))
    if call.entry.yields == "total":
        if not across_columns(call):
            trading.total(call.run, data, call.place)
        return data.mapped(lambda cells: cells.meaning(Role.LEVEL if cells.role is Role.CHANGE else cells.role))
    inputs = [flattened(each) for each in (data, *map(as_data, call.others))]
    return combine_all(inputs).mapped(lambda cells: cells.without(Stake).meaning(Role.INDICATOR))


def reading_ahead(call: Invocation, data: Data, cause: Cause, detail: str = "") -> Data:
    if data.rows is None or data.rows.single:
        return data.copy()
    if data.rows.loops:  # only the window that the loop took is read, and its last row is the one that counts
        return data.copy()
    return data.marked([call.ahead(cause, inf, data.rows, detail)])


def suffix(call: Invocation) -> Value:
    return reading_ahead(call, as_data(call.subject), call.entry.cause or Cause.FORWARD_OFFSET)


def fill(call: Invocation) -> Value:
    data, direction = as_data(call.subject), call.entry.direction
    method = call.option("method") or call.option("strategy")
    if across_columns(call):
        return flattened(data).copy()
    if method in ("bfill", "backfill", "backward"):
        return reading_ahead(call, data, Cause.BACKFILL, f"method={method!r}")
    if method in ("mean", "min", "max") and data.rows:
        return data.marked([call.learned(Cause.STATISTIC, data, f"{call.name}(strategy={method!r})")])
    if direction >= 0 and method not in ("pad", "ffill", "zero"):
        return reading_ahead(call, data, Cause.BACKFILL)
    value = as_data(call.get(Arg(0, "value")))
    if value.rows is not None:
        return combine(data, value)
    if value.columns and data.name is None:
        result = data.marked(value.cells.marks).copy()
        for name, cells in value.columns.items():
            if cells.marks and data.columns.get(name) is not DROPPED:
                result.columns[name] = result.cells_of(name).marked(*cells.marks)
        return result
    return data.marked(value.flat.marks).copy()


def whole(call: Invocation) -> Value:
    data, entry = as_data(call.subject), call.entry
    if data.view and data.view.does is Does.WINDOW:
        return windowed(data, data.view, call.name)
    if entry.yields == "choice" or data.rows is None:
        data = data.mapped(decisions.chosen)
    bins = call.get(Arg(1, "bins"))
    fixed_bins = call.name == "cut" and not (isinstance(bins, Const) and isinstance(bins.value, int))
    if fixed_bins or call.name in ("sort", "argsort") or (across_columns(call) and not entry.cause):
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
    if isinstance(subject, Items) and not subject.stream and data.rows and not data.rows.single:
        if (call.name == "sum" and not call.others) or constant(call.get(call.entry.axis)) == 0:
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
        elif role is Role.CHANGE and result.cells.marks:  # a portfolio of columns that something picked
            picks = result.like(Cells(frozenset(m for m in result.cells.marks if isinstance(m, Learned))))
            return arithmetic.earned(call.run, picks, result, result, call.node) if picks.cells.marks else result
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
    if view and view.key is Role.TIME:
        return data.on(rows.parent if rows.kind is Kind.COPIES else rows)  # across the entities of one timestamp
    if totals and (score := trading.total(call.run, data, call.place)):
        return score
    if view and (view.does is Does.PERIOD or view.key is Role.PERIOD):
        return _per_period(data, rows, view, name)
    learned = call.learned(Cause.STATISTIC, data, f"{name}()")
    if rows.loops and rows.positional and not view:
        element = as_element(data).mapped(lambda cells: cells.without(Stake).meaning(Role.INDICATOR))
        return element.marked([learned])

    def summarised(cells: Cells) -> Cells:
        if cells.role is Role.TIME:
            return NOTHING.meaning(Role.TIME)
        kept = (mark for mark in cells.marks if isinstance(mark, Learned | Scored))
        scores = (
            Scored(call.place, rows, "the backtest", learned.context) for mark in cells.marks if isinstance(mark, Stake)
        )
        return NOTHING.marked(*scores) if cells.role is Role.PROFIT else NOTHING.marked(learned, *kept)

    result = data.mapped(summarised)
    result.rows, result.grid = None, None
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
            return _periods(call, data, key.text, None)
    role = key_role(data, keys or level)
    if keys is None and not (isinstance(level, Const) and isinstance(level.value, str)):
        role = Role.TIME  # a level by number may well be the timestamp of a panel
    elif isinstance(keys, Data) and keys.selects == () and role is not Role.PERIOD:
        role = Role.TIME
    elif role in (Role.NONE, Role.LEVEL) and isinstance(keys, Data) and keys.name is None and not keys.cells.marks:
        role = Role.TIME if data.rows and data.rows.timed else role  # and so may a key that is not known
    return viewed(data, View(Does.GROUP, call.blame(), key=role, ahead=role is Role.PERIOD))


def period(call: Invocation) -> Value:
    return _periods(call, as_data(call.subject), constant(call.get(call.entry.amount)), call.option("label"))


def _periods(call: Invocation, data: Data, rule: object, label: object) -> Data:
    if data.rows:
        data.rows.mark_timed()
    unit = rule.lstrip("0123456789").partition("-")[0] if isinstance(rule, str) else None
    at_end = label == "right" or (label is None and not data.polars and (unit or "").upper() in END_LABELLED)
    known = isinstance(rule, str) and label is not ...
    return viewed(data, View(Does.PERIOD, call.blame(repr(rule) if known else ""), ahead=known and not at_end))
