"""Splits and folds."""

import ast

from knowable.flows import Place
from knowable.static import indexing
from knowable.static.combining import as_data
from knowable.static.linear import Linear
from knowable.static.rows import Blame, Kind, Rows, Step
from knowable.static.run import Invocation, Run
from knowable.static.values import NONE, Const, Data, Items, Lazy, Model, Value, constant


def sides_of(run: Run, folds: Value | None, blame: Blame | None) -> tuple[Step, Step]:
    if isinstance(folds, Data) and folds.model:
        folds = folds.model
    if isinstance(folds, Model) and folds.gap is not None:
        cut = run.symbol(folds)
        return Step(Kind.RANGE, hi=cut.minus(folds.gap)), Step(Kind.RANGE, lo=cut)
    key: object = (
        folds.blame if isinstance(folds, Model) else blame if folds is None or isinstance(folds, Const) else None
    )
    key = key or object()
    return Step(Kind.SIDE, key), Step(Kind.SIDE, key, side=False)


def folds_of(run: Run, splitter: Value) -> Lazy:
    sides = sides_of(run, splitter, None)
    place = splitter.place if isinstance(splitter, Model) else None
    return Lazy(lambda _: Items(_row_numbers(side, place) for side in sides))


def split(call: Invocation) -> Value:
    run = call.run
    if call.receiver is not None:
        return folds_of(run, call.receiver)
    if constant(call.get(call.entry.shuffle)) is False:
        cut = _cut(call)
        sides = Step(Kind.RANGE, hi=cut), Step(Kind.RANGE, lo=cut)
    else:
        key = call.blame() if constant(call.get(call.entry.shuffle)) is True else object()
        seed = call.kwargs.get("random_state")
        if seed is not None and seed is not NONE:  # the same seed deals the same rows again
            settings = (run.number(call.kwargs.get(name, NONE)) for name in ("random_state", "test_size", "train_size"))
            key = run.deals.setdefault((as_data(call.subject).rows, *settings), key)
        sides = Step(Kind.SIDE, key), Step(Kind.SIDE, key, side=False)
    results: list[Value] = []
    for value in call.args[:1] if call.entry.data else call.args:
        results += (_side_of(run, value, side, call.node) for side in sides)
    return Items(results)


def _cut(call: Invocation) -> Linear:
    """Where an unshuffled split divides its rows."""
    size = (as_data(call.subject).rows or Rows()).size
    for name, default in (("train_size", None), ("test_size", 0.25)):
        share = call.option(name, default=default)
        if isinstance(share, int | float):
            count = Linear(share) if share >= 1 else size.times(share)
            return count if name == "train_size" else size.minus(count)
    return call.run.symbol((size, call.run.number(call.kwargs.get("test_size", NONE))))


def _side_of(run: Run, value: Value, side: Step, node: ast.expr) -> Value:
    data = as_data(value)
    if data.rows is None and not data.cells.marks:
        return _row_numbers(side) if isinstance(value, Data) and value.selects is not None else Data(Rows().take(side))
    result = data.on((data.rows or Rows()).take(side))
    result.selects = data.selects
    indexing.note_cut(run, result, node)
    if isinstance(value, Model) and value.given:
        dataset = value.copy()
        dataset.given = result, value.given[1] and as_data(_side_of(run, value.given[1], side, node))
        return dataset
    return result


def _row_numbers(side: Step, place: Place | None = None) -> Data:
    numbers = Data()
    numbers.selects, numbers.trail = (side,), (place,) if place else ()
    return numbers
