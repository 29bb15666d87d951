"""Making columns from different tables comparable, and searching them."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from knowable.ledger.spellings import text_series
from knowable.ledger.tables import as_numbers
from knowable.ledger.times import UNIT, Times, Values

Rows = NDArray[np.int64]
NO_ROW = -1


def series_of(values: Values) -> pl.Series:
    """Numbers as floats, everything else as text, and blanks as null."""
    if values.dtype.kind in "iufb":
        return pl.Series(values.astype(float), nan_to_null=True)
    return pl.Series(values.astype(UNIT)).cast(pl.String) if values.dtype.kind == "M" else text_series(values)


def comparable(ours: Values, theirs: Values) -> tuple[pl.Series, pl.Series]:
    """Both columns in one type: a reader may have kept as text what another took for numbers."""
    pair = series_of(ours), series_of(theirs)
    if pair[0].dtype == pair[1].dtype:
        return pair
    first, second = (side if side.dtype.is_numeric() else _numbers(side) for side in pair)
    return first, second


def _numbers(text: pl.Series) -> pl.Series:
    truths = text.str.to_lowercase().replace({"true": "1", "false": "0"})
    return as_numbers(truths).cast(pl.Float64, strict=False)


def entity_codes(ours: Values | None, theirs: Values | None, lengths: tuple[int, int]) -> tuple[Rows, Rows]:
    """Numbers that are equal where the entities are. Unless both tables have entities, all rows share one."""
    if ours is None or theirs is None:
        return np.zeros(lengths[0], np.int64), np.zeros(lengths[1], np.int64)
    if ours.dtype.kind == theirs.dtype.kind == "i":
        return ours.astype(np.int64), theirs.astype(np.int64)
    both = pl.concat(comparable(ours, theirs))
    names = both.unique().drop_nulls()
    codes = both.replace_strict(names, np.arange(len(names)), default=-1, return_dtype=pl.Int64).to_numpy()
    return codes[: lengths[0]], codes[lengths[0] :]


def cell_codes(entities: tuple[Rows, Rows], events: tuple[Times, Times]) -> tuple[Rows, Rows]:
    """For two tables, numbers that are equal where both the entity and the event time are."""
    entity, event = (
        pl.Series(np.concatenate(pair).view(np.int64)).rank("dense").cast(pl.Int64).to_numpy()
        for pair in (entities, events)
    )
    codes = entity * (len(event) + 1) + event
    return codes[: len(events[0])], codes[len(events[0]) :]


def last_at_or_before(groups: Rows, times: Times, asked_groups: Rows, asked_times: Times) -> Rows:
    """For each question, the row of its group with the latest time at or before it. Of equals, the last."""

    def ordered(group: Rows, time: Times, index: str) -> pl.DataFrame:
        table = pl.DataFrame({"group": group, "time": time}).with_row_index(index)
        return table.drop_nulls().sort("time", maintain_order=True)

    found = ordered(asked_groups, asked_times, "asked").join_asof(
        ordered(groups, times, "row"), on="time", by="group", check_sortedness=False
    )
    rows = np.full(len(asked_times), NO_ROW)
    rows[found["asked"].to_numpy()] = found["row"].cast(pl.Int64).fill_null(NO_ROW).to_numpy()
    return rows
