"""Cases small enough to work out by hand."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from knowable import Ledger, RollingOrigin, training_rows

Y = [1, 2, 3, 5, 4, 6, 7, 8]
LATE = "[sources.y]\npath = 'y.csv'\ntime = 'day'\nlag = '1d'"
LOAD = "y = pd.read_csv('y.csv', parse_dates=['day'], index_col='day')['y']\n"
GDP = """
[sources.gdp]
path = 'gdp.csv'
time = 'quarter'
columns.growth.vintages = 'releases'
[sources.releases]
path = 'releases.csv'
time = 'quarter'
available_at = 'published'
[schedule]
decisions = ['outlook']
"""


def day(number):
    return pd.Timestamp(2024, 1, number)


def series(values, start="2024-01-01", freq="D"):
    return pd.DataFrame({"y": values}, pd.date_range(start, periods=len(values), freq=freq, name="day"))


@pytest.fixture
def late(folder):
    series(Y).to_csv("y.csv")
    Path("knowable.toml").write_text(LATE)
    return Ledger.find()


@pytest.mark.parametrize(("values_used", "h", "risk"), [(1, 1, 5), (1, 2, 33 / 4), (2, 1, 99 / 16), (2, 2, 159 / 16)])
def test_the_risk_of_forecasts_from_available_values(late, values_used, h, risk):
    forecasts = {t: late.as_of("y", day(t))["y"].tail(values_used).mean() for t in range(3, 7)}
    assert np.mean([(Y[t + h - 1] - forecast) ** 2 for t, forecast in forecasts.items()]) == risk


def test_an_unpublished_value_is_a_violation_at_all_four_origins(late, traced):
    script = LOAD + "open('risk', 'w').write(str(mean_squared_error(y.shift(-1)[2:6], %s[2:6])))"
    (finding,) = traced(script % "y", LATE).findings
    assert Path("risk").read_text() == "2.5"
    assert (finding.rule, finding.evidence.affected, finding.evidence.decisions) == ("unpublished-value", 4, 4)
    source, column, event, available, origin = finding.evidence.record
    assert ("y" in source, column, event) == (True, "y", origin)
    assert pd.Timestamp(available) - pd.Timestamp(event) == pd.Timedelta(days=1)
    traced(script % "y.shift(1).rolling(2).mean()", LATE).assert_ok()
    assert float(Path("risk").read_text()) == 99 / 16


def test_a_label_of_the_next_two_values(late, traced):
    assert list(training_rows(series(Y), day(6), horizon=2, ledger=late, label="y").index.day) == [1, 2, 3]
    script = LOAD + (
        "x, z = y.shift(1).fillna(0).to_frame(), y.shift(-1) + y.shift(-2)\n"
        "print(LinearRegression().fit(x[:%d], z[:%d]).predict(x[5:6]))"
    )
    traced(script % (3, 3), LATE).assert_ok()
    for last in (4, 5):
        (finding,) = traced(script % (last, last), LATE).findings
        details = " ".join(finding.evidence.details)
        assert finding.rule == "immature-label"
        assert "last legal training row is 2024-01-03" in details


def test_a_label_three_ahead_published_two_days_late():
    assert training_rows(series(range(12)), day(10), horizon=3, lag="2d").index[-1] == day(5)


@pytest.mark.parametrize("freq", ["MS", "ME"])
@pytest.mark.parametrize("horizon", ["3mo", 3])
def test_a_three_month_label(freq, horizon):
    end_of_march = {"MS": "2020-04-01", "ME": "2020-03-31"}[freq]
    months = series(range(24), "2019-01-01", freq)
    published = {"lag": "1mo"} if freq == "MS" else {}
    assert f"{training_rows(months, end_of_march, horizon=horizon, **published).index[-1]:%Y-%m}" == "2019-12"


@pytest.mark.parametrize("freq", ["MS", "ME"])
def test_rows_dated_by_target_month(freq):
    months = series(range(240), "1991-01-01", freq)
    months["lag_month"] = months.index.to_period("M") - 1
    first, second, *_ = RollingOrigin(start="2010-01-01", origin_offset="-1mo").folds(months)
    assert (len(first.train), len(second.train)) == (228, 229)
    last = months.iloc[first.train[-1]]
    assert f"{months.index[first.test[0]]:%Y-%m} {last.name:%Y-%m} {last['lag_month']}" == "2010-01 2009-12 2009-11"


def test_revised_gdp(traced):
    Path("gdp.csv").write_text("quarter,growth\n2020Q2,-31.7\n")
    Path("releases.csv").write_text("quarter,published,growth\n2020Q2,2020-07-30,-32.9\n2020Q2,2020-08-27,-31.7\n")
    Path("days.csv").write_text("date,price\n2020-07-31,1\n2020-08-03,2\n")
    script = "days = pd.read_csv('days.csv')[1:].copy()\ndays['outlook'] = pd.read_csv('%s')['growth'][0]"
    audit = traced(script % "gdp.csv", GDP)
    assert Ledger.find().as_of("gdp", "2020-08-03")["growth"].to_list() == [-32.9]
    (finding,) = audit.findings
    assert finding.rule == "revised-value"
    assert finding.evidence.record[1:] == ("growth", "2020-06-30", "2020-08-27", "2020-08-03")
    assert "-31.7, published 2020-08-27. Before that it was -32.9, published 2020-07-30" in str(
        finding.evidence.details
    )
    (finding,) = traced((script % "releases.csv").replace("[0]", "[1]"), GDP).findings
    assert "-31.7. Before that it was -32.9" in str(finding.evidence.details)
    audit = traced(script % "releases.csv", GDP)
    audit.assert_ok()
    assert "at publication is an assumption, not a record" in str(audit.coverage.assumptions)


def test_output_loaded_at_ten_is_not_there_at_eight(traced):
    Path("o.csv").write_text("day,output,loaded\n2023-09-08,5,2023-09-09 10:00\n2023-09-09,6,2023-09-10 10:00\n")
    ledger = "[sources.o]\npath = 'o.csv'\ntime = 'day'\ncolumns.output.available_at = 'loaded'\n"
    ledger += "[schedule]\ndecisions = ['plan']\n"
    script = "df = pd.read_csv('o.csv')\ndf['plan'] = df['output'].shift(1)"
    (finding,) = traced(script, ledger + "origin_offset = '8h'").findings
    assert [*map(pd.Timestamp, finding.evidence.record[2:])] == [
        *map(pd.Timestamp, ["2023-09-08", "2023-09-09 10:00", "2023-09-09 08:00"])
    ]
    assert Ledger.find().as_of("o", "2023-09-09 08:00").is_empty()
    traced(script, ledger + "origin_offset = '10h'").assert_ok()


def test_wednesday_uses_mondays_model():
    wednesday, saturday = day(17), day(13)
    assert training_rows(series(range(30)), wednesday, lag="2d", retrain="0 6 * * MON").index[-1] == saturday
    fold, *_ = RollingOrigin(start=wednesday, lag="2d", retrain="0 6 * * MON").folds(series(range(30)))
    assert fold.cutoff == pd.Timestamp("2024-01-15 06:00")


@pytest.mark.parametrize(("T", "w", "s", "h"), [(20, 8, 3, 1), (20, 8, 4, 2), (31, 10, 1, 5), (100, 60, 12, 3)])
def test_counting_fixed_windows(T, w, s, h):
    splitter, rows = RollingOrigin(window=w, step=s, horizon=h), series(range(T))
    folds = splitter.folds(rows)
    assert len(folds) == (T - w) // s + 1
    assert splitter.get_n_splits(rows) == (T - w - h) // s + 1
    first, second = ({*fold.train, *(fold.train + h)} for fold in folds[:2])  # rows and their labels
    assert len(first & second) / len(first) == (w - s) / w


def test_a_walk_forward_of_two_origins_gets_a_remark(late, traced):
    script = (
        LOAD
        + "y = y.values\nfor t in (5, 6):\n    print(LinearRegression().fit(y[:t, None], y[1:t + 1]).predict([[y[t]]]))"
    )
    audit = traced(script)
    assert (audit.verdict, audit.findings) == ("clean", ())
    assert "only 2 origins" in str(audit)
