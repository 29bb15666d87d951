import subprocess
import sys
from datetime import date

import numpy as np
import pytest

from knowable.errors import KnowableError
from knowable.ledger.calendars import Calendar
from knowable.ledger.durations import Duration
from knowable.ledger.times import AmbiguousDates, parse_times, show


def parsed(*values, **options):
    times = parse_times(np.array(values), **options)
    return None if times is None else [show(time) for time in times]


@pytest.mark.parametrize(
    ("spelt", "meant"),
    [
        *[
            (spelt, "2004-07-16")
            for spelt in (
                *("2004-07-16", "2004/7/16", "2004.07.16", "20040716", 20040716, 20040716.0, "16/07/2004", "7/16/04"),
                *("16.07.2004", "16-Jul-04", "16JUL2004", "July 16th, 2004", "Fri, 16 Jul 2004", " 2004-07-16 "),
                *("2004-07-16T00:00:00-04:00", "2004-W29-5", 1089936000, 1089936000000, date(2004, 7, 16)),
            )
        ],
        *[(spelt, "2004-07-01") for spelt in (200407, "2004-07", "2004M07", "Jul 2004", "07/2004", "Jul-04")],
        *[(spelt, "2004-09-30") for spelt in ("2004Q3", "2004-q3", "Q3 2004", "3Q2004")],
        *[
            (spelt, "2004-07-16T14:30")
            for spelt in (
                *("2004-07-16 14:30", "7/16/2004 2:30 PM", "2004-07-16T14:30:00Z", "2004-07-16 16:30:00+02:00"),
                *(200407161430, 1089988200, 1089988200 * 10**9, "2004-07-16 10:30:00.000-0400"),
            )
        ],
        ("7/16/2004 12:30 AM", "2004-07-16T00:30"),
        (2004, "2004-01-01"),
    ],
)
def test_spellings(spelt, meant):
    assert parsed(spelt) == [meant]


@pytest.mark.parametrize(
    "values",
    [("AAA", "BBB"), ("city1", "city2"), (1, 2, 3), (0.5, 1.5), ("2004-13-45",), ("2004-07-16", "soon"), ("", ""),
     (True, False), ("1.2.3",), ("10:30",), (20041345,), ("May", "June"), ("2004-07-16", "7"), ("2004-07-16", "today")],
)  # fmt: skip
def test_other_values_are_not_times(values):
    assert parsed(*values) is None


def test_blanks_are_missing_times():
    assert parsed("2004-07-16", None, float("nan"), "", "N/A") == ["2004-07-16", "NaT", "NaT", "NaT", "NaT"]


def test_day_and_month_are_never_guessed():
    with pytest.raises(AmbiguousDates, match=r"01/02/2024.*2024-02-01 or 2024-01-02.*day_first"):
        parsed("01/01/2024", "01/02/2024")
    assert parsed("01/02/2024", "13/02/2024")[0] == "2024-02-01"
    assert parsed("01/02/2024", "01/13/2024")[0] == "2024-01-02"
    assert parsed("01/02/2024", day_first=True) == ["2024-02-01"]
    assert parsed("13/01/2024", "01/13/2024") is None


def test_light_uses_import_no_heavy_library(tmp_path):
    code = """
import sys
from knowable import Ledger
from knowable.ledger.hints import hints_from
hints_from({"sources": {"a": {"lag": "1d"}}}).lag_days("x")
assert Ledger.find(".").match("a.csv", None, None) is None
assert "numpy" not in sys.modules
import numpy as np
from knowable.ledger.times import parse_times
assert Ledger().schedule.origins(parse_times(np.array(["2024-01-01"], object))) is not None
assert "polars" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)


@pytest.mark.parametrize(
    ("start", "duration", "end"),
    [
        ("2024-01-31", "1d10h", "2024-02-01T10:00"),
        ("2024-01-30", "1mo", "2024-02-29"),
        ("2024-04-30", "-1mo", "2024-03-31"),
        ("2023-04-28", "-1mo", "2023-03-31"),
        ("2023-04-27", "-1mo", "2023-03-27"),
        ("2024-01-15", "1y1q1w", "2025-04-22"),
        ("2024-01-15", "-1d30m", "2024-01-13T23:30"),
        ("2024-01-05T09:00", "1bd", "2024-01-08T09:00"),
        ("2024-01-06", "1bd", "2024-01-08"),
        ("2024-01-06", "-1bd", "2024-01-05"),
        ("2024-01-15", "2D", "2024-01-17"),
    ],
)
def test_durations(start, duration, end):
    moved = Calendar().shift(np.array([start, "NaT"], "datetime64[us]"), Duration.parse(duration))
    assert [show(time) for time in moved] == [end, "NaT"]


@pytest.mark.parametrize("text", ["", "1", "1M", "1.5h", "one day", "2 days", "1d-2h", "99999y"])
def test_bad_durations_name_their_key(text):
    with pytest.raises(KnowableError, match=r"`the.key`"):
        Duration.parse(text, "the.key")


def test_a_day_is_a_calendar_day_when_clocks_change():
    berlin = Calendar("Europe/Berlin")
    noon = berlin.to_utc(np.array(["2024-03-30T12:00"], "datetime64[us]"))
    assert show(noon[0]) == "2024-03-30T11:00"
    assert berlin.show(berlin.shift(noon, Duration.parse("1d"))[0]) == "2024-03-31T12:00"
    assert berlin.show(berlin.shift(noon, Duration.parse("24h"))[0]) == "2024-03-31T13:00"
    assert berlin.show(berlin.to_utc(np.array(["2024-03-31T02:30"], "datetime64[us]"))[0]) == "2024-03-31T03:30"
