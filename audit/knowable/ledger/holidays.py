"""The days that `bd` does not count."""

from pathlib import Path

import numpy as np

from knowable.errors import KnowableError
from knowable.ledger.names import suggestion
from knowable.ledger.spec import SourceSpec
from knowable.ledger.times import UNIT, Times, parse_times

YEARS = range(1950, 2080)


def read_holidays(source: SourceSpec, root: Path, key: str) -> Times:
    if not source.holidays:
        return np.array([], UNIT)
    if isinstance(source.holidays, list):
        days = parse_times(np.array(source.holidays), source.day_first)
    elif (file := root / source.holidays).suffix:
        days = _from_file(file, source.day_first)
    else:
        days = _from_code(source.holidays.upper(), key)
    if days is None:
        raise KnowableError(f'`{key}` does not hold dates. Write them like "2024-12-25".')
    return days[~np.isnat(days)]


def _from_file(file: Path, day_first: bool | None) -> Times | None:
    from knowable.ledger.tables import read_table

    for column in read_table(file):
        if (days := parse_times(column.to_numpy(), day_first)) is not None:
            # A bare list has no header, so its first date was taken for one.
            with_first = parse_times(np.array([column.name, *column.cast(str)], object), day_first)
            return days if with_first is None else with_first
    return None


def _from_code(code: str, key: str) -> Times:
    import holidays

    markets = holidays.list_supported_financial()
    regions = holidays.list_supported_countries()
    country, _, region = code.partition("-")
    if code in markets:
        days = holidays.financial_holidays(code, years=YEARS)
    elif country in regions and (not region or region in regions[country]):
        days = holidays.country_holidays(country, subdiv=region or None, years=YEARS)
    else:
        known = [*markets, *regions, *(f"{country}-{name}" for name in regions.get(country, ()))]
        raise KnowableError(f'`{key}`: "{code}" is not a country, a market or a file. {suggestion(code, known)}')
    return np.array(sorted(days), UNIT)
