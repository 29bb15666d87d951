"""as_of and the join, against a row-by-row reading of their definitions."""

from datetime import datetime, timedelta

import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from knowable import KnowableError, Ledger, point_in_time_join

quick = settings(max_examples=80, derandomize=True, deadline=None, database=None)
libraries = st.sampled_from([pd.DataFrame, pl.DataFrame])
versions = st.lists(
    st.tuples(st.sampled_from("ab"), st.integers(0, 8), st.integers(-3, 6)), min_size=1, max_size=20, unique=True
).map(lambda rows: [(who, event, event + delay, n) for n, (who, event, delay) in enumerate(rows)])


def day(number):
    return datetime(2024, 1, 10) + timedelta(days=number)


def table_of(rows, library):
    who, event, published, value = zip(*rows, strict=True)
    return library({"who": who, "day": [*map(day, event)], "at": [*map(day, published)], "x": value})


def cells(column):
    return [None if pd.isna(value) else value for value in column.to_list()]


def version_at(rows, who, event, time):
    return max(((at, x) for w, e, at, x in rows if (w, e) == (who, event) and at <= time), default=(None, None))[1]


@quick
@given(versions, st.integers(-4, 15), libraries)
def test_a_table_of_versions(rows, time, library):
    ledger = Ledger({"sources": {"s": {"time": "day", "entity": "who", "available_at": "at"}}})
    then = ledger.as_of("s", day(time), table_of(rows, library))
    assert isinstance(then, library)
    assert cells(then["x"]) == [x for who, event, _, x in rows if version_at(rows, who, event, time) == x]


@quick
@given(versions, st.integers(-4, 15), st.integers(-2, 3), libraries)
def test_lags_and_arrivals(rows, time, lag, library):
    keys = {"time": "day", "lag": f"{lag}d", "columns": {"x": {"available_at": "at"}}}
    then = Ledger({"sources": {"s": keys}}).as_of("s", day(time), table_of(rows, library))
    expected = [(who if event + lag <= time else None, x if at <= time else None) for who, event, at, x in rows]
    assert list(zip(cells(then["who"]), cells(then["x"]), strict=True)) == [r for r in expected if r != (None, None)]


@quick
@given(versions, st.integers(-4, 15), libraries)
def test_a_revised_column(tmp_path_factory, rows, time, library):
    folder = tmp_path_factory.mktemp("vintages")
    table_of(rows, pl.DataFrame).write_parquet(folder / "v.parquet")
    keys = {"time": "day", "entity": "who"}
    sources = {
        "s": keys | {"columns": {"x": {"vintages": "v"}}},
        "v": keys | {"path": "v.parquet", "available_at": "at"},
    }
    today = list({row[:2]: row for row in sorted(rows)}.values())
    then = Ledger({"sources": sources}, folder).as_of("s", day(time), table_of(today, library)[["who", "day", "x"]])
    assert cells(then["x"]) == [x for who, e, *_ in today if (x := version_at(rows, who, e, time)) is not None]


@quick
@given(
    versions,
    st.lists(st.tuples(st.sampled_from("abc"), st.integers(-2, 14)), min_size=1),
    st.integers(-3, 2),
    libraries,
    libraries,
)
def test_the_join(rows, asked, offset, left_library, right_library):
    left = left_library({"who": [who for who, _ in asked], "date": [day(time) for _, time in asked]})
    right = table_of(rows, right_library)
    joined = point_in_time_join(left, right, time="day", available_at="at", by="who", origin_offset=f"{offset}d")

    def expected(who, time):
        seen = [
            (e, at, x) for w, e, at, x in rows if w == who and at <= time + offset and e <= max(time, time + offset)
        ]
        return max(seen, default=[None])[-1]

    assert isinstance(joined, left_library)
    assert cells(joined["x"]) == [expected(*question) for question in asked]


def test_an_undeclared_column_waits_for_the_end_of_a_period_that_has_begun():
    ledger = Ledger({"sources": {"s": {}}})
    daily = pd.DataFrame({"x": [1, 2, 3]}, pd.date_range("2024-01-01", periods=3))
    monthly = daily.set_axis(pd.date_range("2024-01-01", periods=3, freq="MS"))
    assert cells(ledger.as_of("s", "2024-01-02", daily)["x"]) == [1, 2]
    assert cells(ledger.as_of("s", "2024-01-02 08:00", daily)["x"]) == [1]
    assert cells(ledger.as_of("s", "2024-02-15", monthly)["x"]) == [1]
    hours = pd.DataFrame({"x": [0, 0]}, pd.to_datetime(["2024-01-02 15:00", "2024-01-03 09:00"]))
    assert cells(point_in_time_join(hours, daily)["x_right"]) == [1, 2]


def test_an_unknown_column_is_left_empty_with_a_warning():
    ledger = Ledger({"sources": {"s": {"columns": {"survey": {"unknown": True}}}}})
    table = pl.DataFrame({"date": [day(0)], "x": [1], "survey": [2]})
    with pytest.warns(UserWarning, match="`survey`"):
        assert ledger.as_of("s", day(5), table).row(0) == (day(0), 1, None)


@pytest.mark.parametrize("convert", [lambda frame: frame, pl.from_pandas])
@pytest.mark.parametrize(
    "time", ["2024-06-01 02:00", "2024-06-01T00:00Z", pd.Timestamp("2024-06-01 09:00", tz="Asia/Tokyo")]
)
def test_zoned_frames_keep_their_zone(convert, time):
    frame = pd.DataFrame({"t": pd.date_range("2024-06-01", periods=5, freq="h", tz="Europe/Berlin"), "x": range(5)})
    assert cells(Ledger({"sources": {"s": {"lag": "1h"}}}).as_of("s", time, convert(frame))["x"]) == [0, 1]


def test_a_join_across_zones():
    tokyo = {"time": "day", "timezone": "Asia/Tokyo", "lag": "15h"}
    ledger = Ledger({"sources": {"s": tokyo}, "schedule": {"timezone": "Europe/London", "origin_offset": "7h"}})
    closes = pl.DataFrame({"day": [day(0), day(1)], "close": [1, 2]})
    assert cells(ledger.join(pl.DataFrame({"date": [day(1)]}), "s", closes)["close"]) == [2]


def test_the_inputs_are_left_alone_and_mistakes_are_named():
    left = pd.DataFrame({"date": [day(1)], "other": [day(2)]}, index=[7])
    right = pd.DataFrame({"date": [day(0)], "x": [1]})
    assert point_in_time_join(left, right, lag="1d").to_dict("index") == {7: {"date": day(1), "other": day(2), "x": 1}}
    assert list(left) == ["date", "other"]
    with pytest.raises(KnowableError, match="Did you mean `date`"):
        point_in_time_join(left, right, on="dat")
    with pytest.raises(KnowableError, match="no column `published`"):
        point_in_time_join(left, right, available_at="published")
    with pytest.raises(KnowableError, match="not LazyFrame"):
        point_in_time_join(pl.LazyFrame(), right)
