"""Durations, in polars' spelling plus `bd` for business days."""

import re
from typing import NamedTuple

from knowable.errors import KnowableError

DAY = 86_400_000_000
MAX_DAYS = 366_000

# The field of Duration that each unit counts in, and how many of those it is.
UNITS = {
    "y": ("months", 12),
    "q": ("months", 3),
    "mo": ("months", 1),
    "w": ("days", 7),
    "d": ("days", 1),
    "bd": ("business_days", 1),
    "h": ("microseconds", 3_600_000_000),
    "ms": ("microseconds", 1_000),
    "m": ("microseconds", 60_000_000),
    "s": ("microseconds", 1_000_000),
    "us": ("microseconds", 1),
}
PART = rf"([0-9]{{1,18}})({'|'.join(UNITS)})"
PATTERN = rf"^[-+]?(0|({PART} ?)+)$"


class Duration(NamedTuple):
    """Months, days and business days follow the calendar; microseconds are elapsed time."""

    text: str
    months: int = 0
    days: int = 0
    business_days: int = 0
    microseconds: int = 0

    @classmethod
    def parse(cls, text: str, key: str = "duration") -> "Duration":
        # A capital M is a month in pandas and would be a minute here, so it alone keeps its case.
        spelling = re.sub(r"M[oO]|[^M]", lambda letters: letters[0].lower(), str(text).strip())
        if not re.match(PATTERN, spelling):
            raise KnowableError(
                f'`{key}`: "{text}" is not a duration. Write whole numbers with units, such as "30m", "2h", "1d", '
                '"2bd", "1w", "1mo", "1q", "1y" or "-1d10h".'
            )
        fields = dict.fromkeys(cls._fields[1:], 0)
        for count, unit in re.findall(PART, spelling):
            field, size = UNITS[unit]
            fields[field] += int(count) * size * (-1 if spelling.startswith("-") else 1)
        duration = cls(spelling, **fields)
        if abs(duration.nominal_days) > MAX_DAYS:
            raise KnowableError(f'`{key}`: "{text}" is longer than the limit of 1,000 years.')
        return duration

    @property
    def nominal_days(self) -> float:
        """The length with no calendar at hand: a month is 30 days and a business day is one."""
        return self.months * 30 + self.days + self.business_days + self.microseconds / DAY

    def __neg__(self) -> "Duration":
        text = self.text[1:] if self.text.startswith("-") else f"-{self.text.lstrip('+')}"
        return Duration(text, -self.months, -self.days, -self.business_days, -self.microseconds)

    def __str__(self) -> str:
        return self.text


def optional_duration(text: str | None, key: str) -> Duration | None:
    return None if text is None else Duration.parse(text, key)
