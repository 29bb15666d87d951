"""Tables of releases: every version of a value, and when it came out."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import polars as pl

from knowable.errors import KnowableError
from knowable.ledger import frames
from knowable.ledger.availability import received
from knowable.ledger.columns import Rows, comparable, entity_codes
from knowable.ledger.entry import SourceEntry
from knowable.ledger.names import find_name, suggestion
from knowable.ledger.times import Times, Values

TOLERANCE = 1.2e-7  # relative: a value survives being stored as a 32-bit float


@dataclass(frozen=True)
class Releases:
    """One column's versions, a row each."""

    entry: SourceEntry
    where: str
    event: Times
    entities: Values | None
    table: pl.DataFrame
    column: str
    published: Times
    available: Times

    @classmethod
    def read(cls, user: SourceEntry, source: str, column: str) -> "Releases":
        entry, where = user.releases_of(source), f"sources.{user.name}.columns.{column}.vintages"
        table = entry.read()
        loaded = frames.load(entry, table, user.zone)
        entry = loaded.entry
        loaded.check_names()
        others = [name for name in table.columns if name not in loaded.timing_columns]
        name = find_name(column, table.columns) or (others[0] if len(others) == 1 else None)
        if name is None:
            raise KnowableError(f"`{where}`: `{entry.name}` has no column `{column}`. {suggestion(column, others)}")
        if not table[name].count():
            raise KnowableError(f"`{where}`: `{entry.name}` holds no value of `{name}`.")
        own = entry.spec.columns.get(find_name(name, entry.spec.columns) or name)
        published = loaded.times((own and own.available_at) or entry.spec.available_at or "")
        if loaded.event is None or published is None:
            key = "time" if loaded.event is None else "available_at"
            raise KnowableError(f"`{where}`: `sources.{entry.name}` needs `{key}` to serve as vintages.")
        entities = loaded.entities
        if entities is None and user.entity and (shared := find_name(user.entity, table.columns)):
            entities = table[shared].to_numpy()
        if entities is not None and not user.entity and len(np.unique(entities.astype(str))) > 1:
            raise KnowableError(f"`{where}`: `{entry.name}` is a panel, so `sources.{user.name}` needs `entity` too.")
        available = received(user if user.spec.receipt_lag else entry, published)
        return cls(entry, where, loaded.event, entities, table, name, published, available)

    def keys(self, event: Times, entities: Values | None) -> tuple[Rows, Rows]:
        """Entity codes for the rows of another table, and for the releases."""
        if len(event) and len(self.event) and not pl.Series(event).is_in(pl.Series(self.event).implode()).any():
            show = self.entry.calendar.show
            raise KnowableError(
                f"`{self.where}`: the two tables share no event time. One has {show(event[0])}, and "
                f"`{self.entry.name}` has {show(self.event[0])}. Stamp periods in the same way in both."
            )
        return entity_codes(entities, self.entities, (len(event), len(self.event)))

    def date_values(self, event: Times, entities: Values | None, values: Values) -> tuple[Times, Callable[[int], str]]:
        """When each value was first released, or NaT if it never was; and a description of any row's versions."""
        our_codes, their_codes = self.keys(event, entities)
        our_values, their_values = comparable(values, frames.to_array(self.table[self.column])[0])
        ours = pl.DataFrame({"entity": our_codes, "event": event, "value": our_values}).with_row_index("row")
        theirs = pl.DataFrame(
            {"entity": their_codes, "event": self.event, "value": their_values, "available": self.available}
        ).with_columns(published=self.published)
        first = theirs.group_by("entity", "event", "value").agg(pl.col("available").min())
        dated = ours.join(first, on=["entity", "event", "value"], how="left", maintain_order="left")
        # An empty cell holds no release.
        available = np.where(our_values.is_null().to_numpy(), event, dated["available"].to_numpy())
        if our_values.dtype.is_numeric():
            close = (
                ours.filter(np.isnat(available))
                .join(first, on=["entity", "event"], suffix="_released")
                .filter(_same(pl.col("value"), pl.col("value_released")))
                .group_by("row")
                .agg(pl.col("available").min())
            )
            available[close["row"].to_numpy()] = close["available"].to_numpy()

        def describe(row: int) -> str:
            versions = theirs.filter(pl.col("entity") == our_codes[row], pl.col("event") == pl.lit(event[row]))
            return self._describe(our_values[row], available[row], versions.drop_nulls().sort("published"))

        return available, describe

    def _describe(self, value: object, available: np.datetime64, versions: pl.DataFrame) -> str:
        def told(some: pl.DataFrame) -> list[str]:
            pairs = zip(some["value"], some["published"].to_numpy(), strict=True)
            return [f"{_shown(version)}, published {self.entry.calendar.show(time)}" for version, time in pairs]

        if np.isnat(available):
            return f"No release in `{self.entry.name}` carries the value {_shown(value)}."
        times = versions["available"].to_numpy()
        used, earlier = told(versions.filter(times == available)), told(versions.filter(times < available))
        if not used:
            return "The cell is empty."
        if not earlier:
            return f"The value used is {used[-1]}, in the first release."
        return f"The value used is {used[-1]}. Before that it was {'; '.join(earlier[-5:])}."


def _same(one: pl.Expr, other: pl.Expr) -> pl.Expr:
    return (one - other).abs() <= TOLERANCE * other.abs()


def _shown(value: object) -> str:
    return f"{value:.12g}" if isinstance(value, float) else str(value)
