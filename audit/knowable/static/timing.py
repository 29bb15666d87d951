"""Library calls that read neighbouring rows: shifts, windows and fills."""

from math import inf

from knowable.behaviour import Arg, Does
from knowable.flows import Cause
from knowable.static import names, trading
from knowable.static.cells import DROPPED, NOTHING, Ahead, Cells, Learned, Role, Stake
from knowable.static.combining import as_data, combine, combine_all, flattened, marks_of
from knowable.static.linear import NOMINAL, ZERO, Linear
from knowable.static.rows import Kind, Rows
from knowable.static.run import Invocation
from knowable.static.values import Data, Items, Value, View, constant

SHORTEST_PERIOD = 4  # in rows: a shorter lag does not wait for a period to end
ICHIMOKU_SPAN = 25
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
    if as_data(call.get(entry.amount)).maker == "FixedForwardWindowIndexer":
        data = data.mapped(lambda cells: _shifted(call, cells, -NOMINAL, rows))
    elif entry.direction == 0:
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
    inputs = [flattened(each) for each in (_bars_in(call, data), *map(as_data, call.others))]
    result = combine_all(inputs).mapped(lambda cells: cells.without(Stake).meaning(Role.INDICATOR))
    if call.name == "ichimoku" and result.rows:  # its lagging span is the close, drawn on an earlier bar
        result.columns["chikou_span"] = _shifted(call, result.cells, -ICHIMOKU_SPAN, result.rows)
    return result


def _bars_in(call: Invocation, data: Data) -> Data:
    """An indicator that is given a table of bars reads the prices, the volume and the columns that it is told to."""
    if call.receiver is not None or data.cells is NOTHING:
        return data
    told = set(map(constant, call.others))
    return data.like(data.cells, {k: v for k, v in data.columns.items() if k in told or names.bar_field(k)})


def reading_ahead(call: Invocation, data: Data, cause: Cause, detail: str = "") -> Data:
    if data.rows is None or data.rows.single:
        return data.copy()
    if data.rows.loops:  # only the window that the loop took is read, and its last row is the one that counts
        return data.copy()
    # After a forward fill only the first rows can still be missing.
    rows = data.rows.at(ZERO) if cause is Cause.BACKFILL and not data.has_gaps else data.rows
    return data.marked([call.ahead(cause, inf, rows, detail)])


def kalman(call: Invocation) -> Value:
    """The means and covariances of a state. A filter reads the rows so far, and a smoother all of them."""
    means = flattened(as_data(call.subject)).bare().mapped(lambda cells: cells.meaning(Role.INDICATOR))
    if call.name == "smooth":
        means = reading_ahead(call, means, Cause.TWO_SIDED_FILTER)
    return Items([means, means.copy()])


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
    if call.name in ("ffill", "pad", "forward_fill") or method in ("pad", "ffill", "forward"):
        result = data.copy()
        result.has_gaps = "limit" in call.kwargs
        return result
    if direction >= 0:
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
