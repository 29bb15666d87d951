"""What an operator means: whether it makes a return, a signal, an error or a profit. The same for cells and columns."""

from __future__ import annotations

from functools import lru_cache
from typing import Any

from . import claims, columns, lineage, shadows
from . import lanes as L
from .claims import is_change, is_price
from .lanes import BLANK, EVENT, IDENTITY, KNOWN, LEVEL, MARK, MEANING, ROW, SIGNAL, Lanes
from .lineage import LINEAGES
from .ticks import FIRST_DATE, NEVER


def on_scalars(site: int, operator: str, a: Any, b: Any, condition: Lanes | None) -> Lanes:
    if a is None or b is None:
        result: Lanes = a or b
        if operator in ("signal", "equal", "magnitude"):
            return _reinterpreted(site, operator, result, result[MEANING], True)
        if condition is not None and operator in ("add", "multiply"):
            return claims.selected(site, condition, result)
        return result
    result = L.combine_scalars(a, b)
    if operator == "add":
        if condition is not None:
            result = L.combine_scalars(claims.selected(site, condition, a), claims.selected(site, condition, b))
        return result if a[EVENT] == b[EVENT] else L.through(result, lineage.step(site, "blend"))
    if condition is not None and operator == "multiply" and is_change(a[MEANING]) and is_change(b[MEANING]):
        # Equity that grows by a return only when the branch says so.
        a, b = sorted((a, b), key=lambda lanes: lanes[MEANING], reverse=True)
        a = shadows.taint((None, a), condition)
    return _of_two(site, operator, a, b, result, a, b)


def on_cells(site: int, operator: str, a: Lanes, b: Lanes, memo: L.Memo = None) -> Lanes:
    """The shadows are already aligned."""
    result = L.through(L.combine(a, b, memo), lineage.step(site, "compute"))
    if not _is_traced(a) or not _is_traced(b):
        return _reinterpreted(site, operator, result, L.typical(result[MEANING]), True)
    return _of_two(site, operator, a, b, result, _typical(a), _typical(b))


def _is_traced(lanes: Lanes) -> bool:
    return lanes is not BLANK and any(type(lane) is not int or lane != NEVER for lane in lanes[EVENT:MARK])


def _typical(lanes: Lanes) -> Lanes:
    return (NEVER, NEVER, L.typical(lanes[EVENT]), NEVER, NEVER, L.typical(lanes[MEANING]), L.whole_mark(lanes[MARK]))


def _of_two(site: int, operator: str, a: Lanes, b: Lanes, result: Lanes, x: Lanes, y: Lanes) -> Lanes:
    """`x` and `y` are single cells that stand for `a` and `b`."""
    if operator == "multiply":
        return _product(site, a, b, result, x, y)
    if operator == "subtract" or operator == "divide":
        return _difference(site, operator, a, b, result, x, y)
    result = _reinterpreted(site, operator, result, NEVER, False)
    if operator == "equal" and (x[MEANING] == SIGNAL == y[MEANING] or _rank(x)[0] != _rank(y)[0]):
        pair = _forecast_and_outcome(a, b, x, y)  # a hit or a miss
        return claims.stake(claims.at(site, "error"), *pair, result) if pair else result
    return result


def _reinterpreted(site: int, operator: str, result: Lanes, meaning: int, against_constant: bool) -> Lanes:
    if operator in ("signal", "equal"):
        step = lineage.step(site, "sign" if against_constant and is_change(meaning) else "signal")
        return L.remarked(L.meaning_as(result, SIGNAL), _signal, step)
    if operator == "magnitude":
        return (*result[:MEANING], SIGNAL if meaning == SIGNAL else LEVEL, L.map_marks(result[MARK], _magnitude))
    return result


@lru_cache(maxsize=2**16)
def _signal(mark: int, step: int) -> int:
    if columns.only(mark, "clock"):
        columns.note_order(mark)
    return lineage.through(lineage.settled(mark), step)


@lru_cache(maxsize=2**16)
def _magnitude(mark: int) -> int:
    differences = LINEAGES[mark].differences
    return lineage.changed(mark, differences=0, stakes=differences or _errors_among(LINEAGES[mark].stakes))


def _errors_among(stakes: int) -> int:
    return sum(1 << step for step in lineage.bits(stakes) if lineage.STEPS[step].kind == "error")


def _product(site: int, a: Lanes, b: Lanes, result: Lanes, x: Lanes, y: Lanes) -> Lanes:
    if x[MEANING] == y[MEANING]:
        if x[EVENT] == y[EVENT] and x[MARK] == y[MARK]:
            return _reinterpreted(site, "magnitude", result, x[MEANING], False)
        # Two changes from one base: a covariance, unless one of them reads further or has been made into a signal.
        order = [(cell[EVENT], _forecast_rank(cell[MARK])[2]) for cell in (x, y)]
        ours, theirs = LINEAGES[x[MARK]], LINEAGES[y[MARK]]
        is_covariance = order[0] == order[1] and (
            ours.fits or theirs.fits or ours.columns != theirs.columns or type(a[ROW]) is not int
        )
        if not is_change(x[MEANING]) or is_covariance or ours.stakes or theirs.stakes:
            return result
        return claims.stake(claims.at(site, "position"), *((a, b) if order[0] > order[1] else (b, a)), result)
    # Of two changes, the outcome is the one with the later base, which is the smaller meaning.
    if is_change(x[MEANING]) and (not is_change(y[MEANING]) or x[MEANING] < y[MEANING]):
        a, b, x, y = b, a, y, x
    if is_change(y[MEANING]):
        if x[MEANING] != SIGNAL and columns.only(x[MARK], "volume"):
            return result
        if is_change(x[MEANING]) and x[EVENT] != y[EVENT] and not LINEAGES[x[MARK]].stakes:
            return claims.stake(claims.at(site, "position"), a, b, result)  # compounding keeps the first base
        if not LINEAGES[x[MARK]].direct and (LINEAGES[y[MARK]].stakes or "score" in lineage.step_kinds(x[MARK])):
            return L.meaning_as(result, b[MEANING])  # results that are rescaled, or set against the market
        claim = claims.at(site, "position")
        result = L.remarked(L.meaning_as(result, b[MEANING]), _without_selections)
        return claims.stake(claim, a, b, result)
    if y[MEANING] == SIGNAL:
        a, b, x, y = b, a, y, x
    if x[MEANING] == SIGNAL and y[MEANING] == LEVEL and is_price(y[MARK]):
        return claims.stake(claims.at(site, "trade"), a, b, result)
    return result


@lru_cache(maxsize=2**16)
def _without_selections(mark: int) -> int:
    kept = (step for step in lineage.bits(LINEAGES[mark].stakes) if lineage.STEPS[step].kind != "selection")
    return lineage.changed(mark, stakes=sum(1 << step for step in kept), differences=0)


@lru_cache(maxsize=2**16)
def _is_observed(mark: int) -> bool:
    """A value of one moment. Against an average it makes an indicator, and only against another value a change."""
    if columns.has(mark, "price"):
        return is_price(mark)
    return LINEAGES[mark].direct and "window" not in lineage.step_kinds(mark)


def _difference(site: int, operator: str, a: Lanes, b: Lanes, result: Lanes, x: Lanes, y: Lanes) -> Lanes:
    lagged = x[EVENT] != y[EVENT] and x[EVENT] != NEVER != y[EVENT]
    if lagged and x[MEANING] == y[MEANING] == LEVEL and _is_observed(x[MARK]) and _is_observed(y[MARK]):
        if x[EVENT] < FIRST_DATE and LINEAGES[x[MARK]].columns == LINEAGES[y[MARK]].columns:
            columns.note_order(x[MARK])
        earlier, base = (a, x) if x[EVENT] < y[EVENT] else (b, y)
        if base is earlier and "branch" in lineage.step_kinds(base[MARK]) and is_price(base[MARK]):
            # An exit price against an entry price that a branch kept: each is a trade at its own time.
            return L.meaning_as(result, SIGNAL)
        result = L.meaning_as(result, base_of(earlier[EVENT]))
    pair = _forecast_and_outcome(a, b, x, y) if operator == "subtract" else None
    if pair is None:
        return result
    claim = claims.at(site, "error")
    claim.add(*pair)
    return L.remarked(result, _differenced, claim.step)


def _forecast_and_outcome(a: Lanes, b: Lanes, x: Lanes, y: Lanes) -> tuple[Lanes, Lanes] | None:
    """The two sides in that order, if one could be a forecast of the other."""
    ranks = _rank(x), _rank(y)
    if ranks[0] == ranks[1] or (not max(ranks)[0] and (_is_result(x[MARK]) or _is_result(y[MARK]))):
        return None
    if ranks[0] < ranks[1]:
        a, b, x, y = b, a, y, x
    is_own_mean = not max(ranks)[0] and not LINEAGES[x[MARK]].direct and type(a[KNOWN]) is int
    if y[EVENT] == NEVER or (is_own_mean and type(b[KNOWN]) is not int and a[KNOWN] >= L.top(b[KNOWN])):
        return None  # a variance
    return a, b


@lru_cache(maxsize=2**16)
def _is_result(mark: int) -> bool:
    """P&L or an equity curve. Its distance from a benchmark is a statistic of the results."""
    return claims.are_profits(LINEAGES[mark].stakes) or "total" in lineage.step_kinds(mark)


def _rank(cell: Lanes) -> tuple[Any, ...]:
    modelled, statistic, smoothed = _forecast_rank(cell[MARK])
    return modelled, statistic or cell[EVENT] == NEVER, smoothed, -cell[EVENT]


def base_of(event: Any) -> Any:
    """The meaning of a change whose base has this event time."""
    if type(event) is int:
        return LEVEL if event == NEVER else -event
    meaning = -event
    meaning[event == NEVER] = LEVEL
    return meaning


@lru_cache(maxsize=2**16)
def _differenced(mark: int, step: int) -> int:
    return lineage.changed(lineage.through(mark, step), differences=1 << step)


@lru_cache(maxsize=2**16)
def _forecast_rank(mark: int) -> tuple[bool, bool, bool]:
    """Of two sides, the forecast is the one that came from a model, a statistic or a window."""
    kinds = lineage.step_kinds(mark)
    modelled = "predict" in kinds or any(lineage.FITS[fit]["role"] == "model" for fit in LINEAGES[mark].fits)
    return (
        modelled,
        not LINEAGES[mark].direct,
        columns.has(mark, "forecast") or not kinds.isdisjoint(("window", "blend")),
    )


def is_forecast_of(forecast: Lanes, outcome: Lanes) -> bool:
    """False where the two arguments of a metric are plainly the other way round."""
    return _forecast_rank(L.whole_mark(forecast[MARK])) >= _forecast_rank(L.whole_mark(outcome[MARK]))


def condition_of(site: int, entry: shadows.Entry) -> Lanes | None:
    value, place = entry
    if type(place) is tuple and type(value) in shadows.SCALARS:
        read: Lanes | None = place
    else:  # whether a container is empty does not depend on what is in it
        is_container = hasattr(value, "__len__") and not hasattr(value, "dtype")
        read = shadows.flatten(place) if is_container else shadows.summary(entry)
    if read is None or (read[KNOWN] == read[L.DUE] == NEVER and "unknown" not in lineage.step_kinds(read[MARK])):
        return None
    if LINEAGES[read[MARK]].fits and lineage.SITES[site].hint:
        claims.chose(site, read[MARK])
    return (*read[:MEANING], SIGNAL, _signal(read[MARK], lineage.step(site, "branch")))


def booked(site: int, result: Lanes, amount: Any, condition: Lanes | None) -> Lanes:
    """`cash -= cost` or `equity = equity * gain`: a running total, and under a branch perhaps a trade."""
    if condition is not None and type(amount) is tuple and not is_change(amount[MEANING]) and is_price(amount[MARK]):
        result = claims.stake(claims.at(site, "trade"), condition, amount, result)
    return L.remarked(result, claims.running_total, site)


def accumulated(site: int, lanes: Lanes, yields: str | None, label: str = "a running total") -> Lanes:
    """The meaning of a cumulative sum, product or extreme: a level again, and no longer a return."""
    step = claims.total(site, label, L.whole_mark(lanes[MARK]), True, lanes[ROW]) if yields == "total" else None
    meaning = SIGNAL if L.typical(lanes[MEANING]) == SIGNAL else LEVEL
    if step is None:
        step = lineage.step(site, "compute" if yields == "total" else "window", label)
    return L.through(L.remarked(L.meaning_as(lanes, meaning), _walked if yields == "total" else lineage.settled), step)


def _walked(mark: int) -> int:
    """A running total of random steps is how a script makes up prices."""
    is_walk = columns.only(mark, "generated") and not LINEAGES[mark].stakes
    return lineage.changed(lineage.settled(mark), quoted=is_walk)


def over_window(step: int, lanes: Lanes, yields: str | None) -> Lanes:
    """The meaning of a window's result: a sum of returns is still a return, and a spread of them is not."""
    meaning = L.typical(lanes[MEANING])
    if is_change(meaning) and yields != "total":
        lanes = L.edit(lanes, meaning=LEVEL)
    return L.through(L.remarked(lanes, lineage.settled), step)


def change_from(step: int, own: Lanes, other: Lanes, forward: bool, memo: L.Memo = None) -> Lanes:
    """`diff` or `pct_change`: each cell against the one that a shift brought beside it."""
    result = L.through(L.remarked(L.combine(own, other, memo), lineage.settled), step)
    if L.typical(own[MEANING]) == SIGNAL:
        return result
    return L.edit(result, meaning=base_of((own if forward else other)[EVENT]))


def chosen_by(site: int, mask: Any, condition: Lanes, a: Lanes, b: Lanes) -> Lanes:
    """`where`: each cell depends on the condition and on the arm that it took."""
    if not _is_traced(condition):
        return L.combine(L.choose(mask, a, b), condition)
    a, b = claims.selected(site, condition, a), claims.selected(site, condition, b)
    result = L.combine(L.choose(mask, a, b), condition)
    meaning = next((arm[MEANING] for arm in (a, b) if is_change(L.typical(arm[MEANING]))), SIGNAL)
    return L.through(L.edit(result, meaning=meaning), lineage.step(site, "compute"))


def as_parameter(lanes: Lanes) -> Lanes:
    """A statistic that is spread over many rows stands for none of them."""
    mark = L.whole_mark(lanes[MARK])
    if LINEAGES[mark].direct or (L.top(lanes[ROW]) == NEVER == L.top(lanes[IDENTITY])):
        return lanes
    return (NEVER, NEVER, NEVER, *lanes[KNOWN:MARK], L.map_marks(lanes[MARK], lineage.stale))
