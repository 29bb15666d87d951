"""A call or an operator as the script wrote it, with the shadows that its arguments had then.

Operations on expressions form a tree beside polars' own, which is followed once there is a frame to compute it on.
"""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Hashable, ValuesView
from typing import Any, Callable, Iterator

import numpy as np
import polars as pl

from .. import containers, lineage, shadows, streams
from .. import lanes as L
from ..calls import Call, replaying
from ..lanes import BLANK, Lanes
from ..shadows import Entry, SideTable
from .table import Plan, Table, Unfollowed, as_frame, has_shadow, is_traced, keep, plans, table_of

trees = SideTable()
_RANDOM_OR_PRINTING = ("sample", "shuffle", "inspect")


class _Rehearsal(threading.local):
    """A function of whole batches runs inside polars, so a call is followed as far as them before it is made."""

    is_on = False

    def run(self, follow: Callable[[], Any]) -> None:
        self.is_on = True
        try:
            with contextlib.suppress(Unfollowed, pl.exceptions.PolarsError):
                follow()
        finally:
            self.is_on = False


rehearsal = _Rehearsal()


class Recorder:
    """Stands in for the user's function, so that a replay gets its answers without running it again."""

    def __init__(self, function: Any, takes_batches: bool) -> None:
        self.function, self.takes_batches, self.replaying = function, takes_batches, False
        self.answers: dict[Any, Entry] = {}
        self._expected: dict[Any, Table] = {}
        self._shown: set[Any] = set()

    def __call__(self, value: Any, *others: Any, **options: Any) -> Any:
        if self.replaying:
            return self.answer_for(value)[0]
        key = _key_of(value)
        if key in self._expected:
            keep(value, self._expected[key])
            self._shown.add(key)
        answer = self.function(value, *others, **options)
        self.answers[key] = answer, streams.recently_given(answer)
        return answer

    def expect(self, batches: list[Table]) -> None:
        """The shadows to give these batches, should the function be called with them."""
        if rehearsal.is_on:
            self._expected.update((_key_of(batch.data), batch) for batch in batches)

    def was_shown(self, batches: list[Table]) -> bool:
        return not rehearsal.is_on and self._shown.issuperset(_key_of(batch.data) for batch in batches)

    def answer_for(self, value: Any) -> Entry:
        return self.answers.get(_key_of(value), (None, None))

    def read(self) -> Lanes:
        """What the function knew besides its argument."""
        return L.influence(shadows.merge(map(shadows.summary, self.answers.values())) or BLANK)


def _key_of(value: Any) -> Any:
    if isinstance(value, (pl.Series, pl.DataFrame)):
        return as_frame(value).hash_rows().to_numpy().tobytes()
    return value if isinstance(value, Hashable) and value == value else repr(value)


class Operand:
    """One argument: an expression with its tree, a frame with its plan, a list of operands, or plain cells."""

    def __init__(self, site: int, entry: Entry) -> None:
        value, place = entry
        self.value, self.lanes = value, BLANK
        self.tree: Operation | None = None
        self.plan: Plan | None = None
        self.items: list[Operand] = []
        self.is_traced = place is not None
        if isinstance(value, (pl.DataFrame, pl.Series)):
            table = table_of(value, place)
            self.plan, self.is_traced = Plan(lambda: table), self.is_traced or has_shadow(value)
            self.value, self.tree = value.clone(), trees.find(value)
            self.lanes = table.columns[value.name] if isinstance(value, pl.Series) else BLANK
        elif isinstance(value, pl.LazyFrame):
            self.plan = plans.find(value)
            self.lanes, self.is_traced = shadows.flatten(place) or BLANK, self.plan is not None
        elif isinstance(value, (list, tuple, ValuesView)) and any(map(_is_polars, value)):
            self.items = [Operand(site, item) for item in streams.entries_of(site, entry)]
            self.value, self.is_traced = [item.value for item in self.items], any(x.is_traced for x in self.items)
        elif isinstance(value, dict):
            held = containers.mapping_entries(entry, with_keys=True)
            self.value, self.lanes = dict(value), shadows.merge(map(shadows.summary, held)) or BLANK
        elif type(value).__module__.startswith("polars."):
            self.tree = trees.find(value)
            self.lanes = shadows.merge([shadows.objects.find(value), shadows.flatten(place)]) or BLANK
            self.is_traced = self.tree is not None and self.tree.is_traced
        else:
            self.value = list(value) if type(value) is list else value
            self.lanes = shadows.lanes_of(entry) or BLANK
        self.is_traced = self.is_traced or is_traced(self.lanes)

    @property
    def table(self) -> Table:
        if self.plan is None:
            raise Unfollowed("a lazy frame from code that is not followed")
        found = self.plan.table
        if not isinstance(self.value, pl.LazyFrame) or not is_traced(self.lanes):
            return found
        chosen = found.influenced(self.lanes)
        chosen.in_any_order = found.in_any_order
        return chosen

    def spread(self) -> list[Operand]:
        """The operands in a list, where polars takes a list or a single one."""
        if self.items or not isinstance(self.value, (list, tuple)):
            return [each for item in self.items for each in item.spread()] or [self]
        chosen = L.latest(self.lanes) if is_traced(self.lanes) else None
        return [Operand(0, (item, chosen)) for item in self.value]


def _is_polars(value: Any) -> bool:
    return isinstance(value, (pl.Expr, pl.Series, pl.DataFrame, pl.LazyFrame))


def constant(value: Any) -> Operand:
    return Operand(0, (value, None))


def is_selection(value: Any) -> bool:
    return isinstance(value, pl.Expr) and value.meta.is_column_selection()


def reads_no_column(expression: Any) -> bool:
    return not expression.meta.root_names() and not expression.meta.has_multiple_outputs()


class Operation:
    def __init__(
        self,
        site: int,
        name: str,
        spec: Any,
        receiver: Operand | None,
        positional: list[Operand],
        keywords: dict[str, Operand] | None = None,
    ) -> None:
        self.site, self.name, self.spec, self.receiver = site, name, spec, receiver
        self.positional, self.keywords = positional, keywords or {}
        self.arguments = [*positional, *self.keywords.values()]
        self.operands = self.arguments if receiver is None else [receiver, *self.arguments]
        self.result: Any = None  # the real one, where the call was eager
        self.recorders: set[Recorder] = set()
        self.is_repeatable = name not in _RANDOM_OR_PRINTING
        self.takes_batches = False
        for operand in (each for given in self.operands for each in given.items or [given]):
            self._include(operand)
        self.is_traced: bool = bool(self.recorders) or any(operand.is_traced for operand in self.operands)

    def _include(self, operand: Operand) -> None:
        value = operand.value
        self.takes_batches |= any(getattr(each, "takes_batches", False) for each in (operand.tree, operand.plan))
        if operand.tree is not None:
            self.recorders |= operand.tree.recorders
            self.is_repeatable &= operand.tree.is_repeatable
        elif isinstance(value, Recorder):
            self.recorders.add(value)
            self.takes_batches |= value.takes_batches
        elif isinstance(value, pl.Expr):
            self.is_repeatable &= is_selection(value) or reads_no_column(value)
        elif callable(value) and not isinstance(value, (type, np.ufunc)):
            self.is_repeatable = False

    @classmethod
    def of(cls, call: Call, receiver: Operand | None = None) -> Operation:
        if receiver is None and call.is_method:
            receiver = Operand(call.site, call.receiver)
        positional = [Operand(call.site, entry) for entry in call.positional]
        keywords = {name: Operand(call.site, entry) for name, entry in call.keywords.items()}
        return cls(call.site, call.name, call.spec, receiver, positional, keywords)

    @property
    def args(self) -> list[Any]:
        return [operand.value for operand in self.positional]

    @property
    def kwargs(self) -> dict[str, Any]:
        return {name: operand.value for name, operand in self.keywords.items()}

    @property
    def label(self) -> str:
        return f"{self.name}()"

    def get(self, position: int | None, keyword: str | None = None, default: Any = None) -> Operand:
        if position is not None and position < len(self.positional):
            return self.positional[position]
        return self.keywords.get(keyword or "") or constant(default)

    def value(self, position: int | None, keyword: str | None = None, default: Any = None) -> Any:
        return self.get(position, keyword, default).value

    def step(self, kind: str, label: str | None = None, cause: str | None = None) -> int:
        return lineage.step(self.site, kind, self.label if label is None else label, cause)

    def parameters(self) -> Lanes:
        """What the plain arguments knew, such as a window length that was tuned."""
        read = [L.latest(each.lanes) for each in self.arguments if each.plan is None and is_traced(each.lanes)]
        return L.influence(L.combine_all(read)) if read else BLANK

    @contextlib.contextmanager
    def replaying(self) -> Iterator[None]:
        if not self.is_repeatable:
            raise Unfollowed(f"{self.label} with an expression that cannot be computed twice")
        for recorder in self.recorders:
            recorder.replaying = True
        try:
            with replaying():
                yield
        finally:
            for recorder in self.recorders:
                recorder.replaying = False

    def on(self, data: Any, **changes: Any) -> Any:
        """The same method call, on other data."""
        with self.replaying():
            return getattr(data, self.name)(*self.args, **{**self.kwargs, **changes})

    def outcome(self, table: Table) -> Any:
        """The values of the result."""
        return self.on(table.data) if self.result is None else self.result

    def functions_read(self) -> Lanes:
        return L.combine_all(each.value.read() for each in self.arguments if isinstance(each.value, Recorder))


def record_function(call: Call) -> None:
    """Put a recorder in the place of the function that polars is about to be given."""
    function = call.value(0, "function")
    if isinstance(function, np.ufunc) or not callable(function):
        return
    recorder = Recorder(function, takes_batches=call.name in ("map_batches", "map_groups"))
    if call.args:
        call.args[0], call.positional[0] = recorder, (recorder, None)
    else:
        call.kwargs["function"], call.keywords["function"] = recorder, (recorder, None)
