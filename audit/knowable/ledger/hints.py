"""What the static analyzer, which sees column names but no data, can learn from a ledger."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from knowable.ledger.durations import Duration
from knowable.ledger.names import fold
from knowable.ledger.spec import ColumnSpec, LedgerSpec, read_spec


class Hints(NamedTuple):
    spec: LedgerSpec

    def known_ahead(self, column: str) -> bool:
        return any(rule.known_ahead for rule in self._rules(column))

    def lag_days(self, column: str) -> float | None:
        """The column's own lag, or else the default if all sources share one. The shortest, where sources differ."""
        if rules := self._rules(column):
            return min((Duration.parse(rule.lag).nominal_days for rule in rules if rule.lag), default=None)
        defaults = {source.lag for source in self.spec.sources.values()}
        lag = defaults.pop() if len(defaults) == 1 else None
        return Duration.parse(lag).nominal_days if lag else None

    @property
    def origin_offset_days(self) -> float:
        return Duration.parse(self.spec.schedule.origin_offset or "0").nominal_days

    @property
    def decisions(self) -> tuple[str, ...]:
        return tuple(self.spec.schedule.decisions)

    def _rules(self, column: str) -> list[ColumnSpec]:
        sources = self.spec.sources.values()
        return [rule for source in sources for name, rule in source.columns.items() if fold(name) == fold(column)]


def hints_from(ledger_table: Mapping[str, Any]) -> Hints:
    return Hints(read_spec(ledger_table))
