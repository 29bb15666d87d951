import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, TimeSeriesSplit, cross_val_score

from knowable import KnowableError, Ledger, RollingOrigin, training_rows

quick = settings(max_examples=80, derandomize=True, deadline=None, database=None)
START = pd.Timestamp("2024-01-01")  # a Monday
DAY = pd.Timedelta(days=1)


def daily(count):
    return pd.DataFrame({"x": np.arange(count, dtype=float)}, pd.date_range(START, periods=count))


def listed(splits):
    return [(list(train), list(test)) for train, test in splits]


@quick
@given(st.integers(30, 80), st.integers(2, 5), st.none() | st.integers(1, 5), st.none() | st.integers(1, 20))
def test_with_no_lags_it_is_time_series_split(count, splits, test_size, window):
    theirs = TimeSeriesSplit(splits, test_size=test_size, max_train_size=window)
    ours = RollingOrigin(splits, test_size=test_size, window=window)
    assert listed(ours.split(daily(count))) == listed(theirs.split(daily(count)))
    assert ours.get_n_splits(daily(count)) == splits


@quick
@given(
    st.lists(
        st.tuples(st.sampled_from("ab"), st.integers(0, 40), st.integers(0, 6)), min_size=8, unique_by=lambda r: r[:2]
    ),
    st.integers(0, 3),
    st.booleans(),
    st.integers(0, 3),
    st.integers(1, 4),
    st.booleans(),
)
def test_a_fold_holds_every_available_row_and_no_other(rows, horizon, in_rows, lag, step, weekly):
    panel = pl.DataFrame([{"who": w, "date": START + d * DAY, "settled": START + (d + s) * DAY} for w, d, s in rows])
    timing = {"horizon": horizon if in_rows else f"{horizon}d", "lag": f"{lag}d", "available_at": "settled"}
    timing |= {"retrain": "0 0 * * MON"} if weekly else {}
    folds = RollingOrigin(step=step, entity="who", time="date", **timing).folds(panel, np.ones(len(rows)))

    def label_day(who, day):
        later = sorted(d for w, d, _ in rows if w == who and d >= day)
        return day + horizon if not in_rows else later[horizon] if horizon < len(later) else np.inf

    assert folds
    for fold in folds:
        origin = min(rows[row][1] for row in fold.test)
        cutoff = origin - origin % 7 if weekly else origin
        legal = [n for n, (w, d, s) in enumerate(rows) if d < origin and max(label_day(w, d) + lag, d + s) <= cutoff]
        assert list(fold.train) == legal
        assert {rows[row][1] for row in fold.test}.isdisjoint(
            d for n, (_, d, _) in enumerate(rows) if n not in fold.test
        )


def test_it_works_in_scikit_learn():
    X = daily(60)
    y = X["x"].shift(-2).dropna()
    X = X.loc[y.index]
    assert cross_val_score(Ridge(1e-9), X, y, cv=RollingOrigin(3, horizon=2)) == pytest.approx([1, 1, 1])
    splitter = RollingOrigin(3, time=X.index, horizon="2d", lag="1d")
    assert GridSearchCV(Ridge(), {"alpha": [1e-9, 1e4]}, cv=splitter).fit(X.to_numpy(), y).best_params_ == {
        "alpha": 1e-9
    }


def test_each_retrain_is_a_fold():
    splitter = RollingOrigin(start="2024-01-08", horizon=1, lag="2d", origin_offset="8h", retrain="0 6 * * MON")
    assert listed(splitter.split(daily(22))) == [([*range(5)], [*range(7, 14)]), ([*range(12)], [*range(14, 21)])]


def test_windows_and_steps_in_calendar_units():
    X = daily(121)
    spans = [
        [f"{X.index[row]:%m-%d}" for row in (train[0], train[-1], test[0], test[-1])]
        for train, test in RollingOrigin(window="2mo", step="1mo").split(X)
    ]
    assert spans == [["01-01", "02-29", "03-01", "03-31"], ["02-01", "03-31", "04-01", "04-30"]]


def test_a_label_waits_for_the_slowest_value_in_it():
    data = daily(10).rename_axis("day").assign(at=lambda frame: frame.index + DAY)
    data.loc["2024-01-04", "at"] = pd.Timestamp("2024-01-09")
    ledger = Ledger({"sources": {"s": {"time": "day", "columns": {"x": {"available_at": "at"}}}}})
    assert list(training_rows(data, "2024-01-08", ledger=ledger, label="x", horizon=2).index.day) == [1, 4, 5]
    both = training_rows(data, "2024-01-08", ledger=ledger, label="x", horizon=2, features=["x"])
    assert list(both.index.day) == [1, 5]


def test_todays_total_is_not_known_in_the_morning():
    assert training_rows(daily(9), "2024-01-08 08:00", horizon=1).index[-1] == pd.Timestamp("2024-01-06")


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: RollingOrigin(horizn=1), "Did you mean `horizon`"),
        (lambda: RollingOrigin(step=0), "`step` must be positive"),
        (lambda: RollingOrigin(label="x"), "need `ledger=`"),
        (lambda: RollingOrigin(ledger=Ledger({"sources": {"s": {"lag": "1d"}}})), "give `label=`"),
        (lambda: list(RollingOrigin().split(np.ones((20, 1)))), "pass `time=` an array"),
        (lambda: list(RollingOrigin(time=daily(5).index).split(daily(20))), "5 values.*20 rows"),
        (lambda: list(RollingOrigin(30).split(daily(20))), "cannot make 30 folds"),
        (lambda: list(RollingOrigin(lag="1y").split(daily(20))), "finds no origin"),
        (lambda: list(RollingOrigin(horizon=-1).split(daily(20))), "cannot be negative"),
    ],
)
def test_mistakes_are_named(make, message):
    with pytest.raises(KnowableError, match=message):
        make()
