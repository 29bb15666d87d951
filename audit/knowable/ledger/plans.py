"""Every frame that the API returns is made of cells picked by position, so the tracer can follow it exactly."""

from collections.abc import Callable, Mapping
from contextvars import ContextVar
from typing import Any, NamedTuple

import polars as pl

from knowable.ledger.columns import NO_ROW, Rows
from knowable.ledger.frames import column
from knowable.ledger.times import Times


class Pick(NamedTuple):
    """Cells of one column. NO_ROW leaves a cell empty."""

    frame: Any
    column: str
    rows: Rows


class Plan(NamedTuple):
    """Some rows of a frame, with some columns replaced or added."""

    frame: Any
    rows: Rows | None = None  # None keeps them all
    picks: Mapping[str, Pick] = {}
    row_times: Callable[[], Times] | None = None  # what each row now stands for, or NaT for its own time

    def build(self) -> Any:
        if watch := watcher.get():
            watch(self)
        cells = {name: (column(pick.frame, pick.column), pick.rows) for name, pick in self.picks.items()}
        if isinstance(self.frame, pl.DataFrame):
            kept = self.frame if self.rows is None else self.frame[self.rows]
            return kept.with_columns(_gathered(*cell).alias(name) for name, cell in cells.items())
        result = (self.frame if self.rows is None else self.frame.iloc[self.rows]).copy()
        labels = {str(label): label for label in result.columns}
        for name, (series, rows) in cells.items():
            if isinstance(series, pl.Series):
                result[labels.get(name, name)] = _gathered(series, rows).to_numpy()
            else:
                result[labels.get(name, name)] = series.array.take(rows, allow_fill=True)
        return result


watcher: ContextVar[Callable[[Plan], None] | None] = ContextVar("watcher", default=None)
"""Set by the tracer's probe for the length of a call."""


def _gathered(series: Any, rows: Rows) -> pl.Series:
    if not isinstance(series, pl.Series):
        series = pl.Series(series.to_numpy(na_value=None) if series.dtype.kind == "O" else series.to_numpy())
    picked: pl.Series = series.gather(pl.Series(rows).replace(NO_ROW, None))
    return picked
