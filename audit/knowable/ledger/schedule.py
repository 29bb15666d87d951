"""When production forecasts and retrains."""

from __future__ import annotations

from collections.abc import Callable
from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING

from knowable.errors import KnowableError
from knowable.ledger.durations import optional_duration
from knowable.ledger.spec import ScheduleSpec

if TYPE_CHECKING:
    from knowable.ledger.calendars import Calendar
    from knowable.ledger.times import Times

CRON_NAMES = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@weekly": "0 0 * * SUN",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
}


class Schedule:
    """Methods take and return arrays of datetime64[us], in UTC if there is a zone."""

    def __init__(self, spec: ScheduleSpec, zone: str | None = None, holidays: Callable[[], Times] | None = None):
        self.spec = spec
        self.zone = zone
        self.steps = spec.steps
        self.decisions = tuple(spec.decisions)
        self.goal = spec.goal
        self.horizon = optional_duration(spec.horizon, "schedule.horizon")
        self.origin_offset = optional_duration(spec.origin_offset, "schedule.origin_offset")
        self.training_takes = optional_duration(spec.training_takes, "schedule.training_takes")
        self.issue = _cron(spec.issue, "schedule.issue")
        self.retrain = _cron(spec.retrain, "schedule.retrain")
        self.holidays = holidays
        self.table_zone = zone  # the zone that the first source is stamped in, and the tracer counts in

    @cached_property
    def calendar(self) -> Calendar:
        from knowable.ledger.calendars import Calendar

        return Calendar(self.zone, self.holidays)

    @property
    def table_calendar(self) -> Calendar:
        from knowable.ledger.calendars import Calendar

        return Calendar(self.table_zone)

    def in_zone(self, zone: str | None) -> Schedule:
        """The same schedule, on the clock of `zone` if it has none of its own."""
        return self if self.zone else Schedule(self.spec, zone, self.holidays)

    def before_horizon(self, outcome_times: Times) -> Times:
        return self.calendar.shift(outcome_times, -self.horizon) if self.horizon else outcome_times

    def origins(self, starts: Times) -> Times:
        """Add the origin offset, then move back to the last issue time."""
        moved = self.calendar.shift(starts, self.origin_offset)
        return self.calendar.last_tick(self.issue, moved) if self.issue else moved

    def training_cutoffs(self, origins: Times) -> Times:
        """The start of the last training run that has finished by each origin."""
        latest = self.calendar.shift(origins, -self.training_takes) if self.training_takes else origins
        return self.calendar.last_tick(self.retrain, latest) if self.retrain else latest


def _cron(text: str | None, key: str) -> str | None:
    if text is None:
        return None
    from cronsim import CronSim, CronSimError

    expression = CRON_NAMES.get(text.strip().lower(), text)
    try:
        CronSim(expression, datetime(2000, 1, 1))
    except CronSimError as error:
        raise KnowableError(
            f'`{key}`: "{text}" is not a cron expression ({str(error).lower()}). The fields are minute, hour, '
            'day of month, month and weekday, as in "0 6 * * MON".'
        ) from None
    return expression
