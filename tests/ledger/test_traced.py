"""Each ledger key, through the tracer: a pipeline that breaks it, and the same pipeline corrected."""

import re
import tomllib
from pathlib import Path
from textwrap import dedent

import pandas as pd
import pytest
from click.testing import CliRunner

import knowable
from knowable.cli import main

pytestmark = pytest.mark.usefixtures("bakery")

SALES = "[sources.sales]\npath = 'sales.csv'\ntime = 'day'\n"
LOAD = "df = pd.read_csv('sales.csv', parse_dates=['day'], index_col='day')\n"
FIT = """
data = pd.DataFrame({'x': x, 'y': df['loaves'].shift(-1)}).dropna()
train, test = data.iloc[:40], data.iloc[55:]
model = LinearRegression().fit(train[['x']], train['y'])
print(mean_absolute_error(test['y'], model.predict(test[['x']])))
"""
SCORE = "\nprint((df['loaves'].shift(-1) - x).abs().mean())"
WALK = """
data = pd.DataFrame({'x': df['flour'], 'y': df['loaves'].shift(-1)}).dropna()
errors = []
for day in data.index[70:91]:
    train = data.loc[:%s]
    model = LinearRegression().fit(train[['x']], train['y'])
    errors.append(abs(model.predict(data.loc[[day], ['x']])[0] - data.loc[day, 'y']))
print(np.mean(errors))
"""
RECURSIVE = """
y = df['loaves'].to_numpy()
model = LinearRegression().fit(y[:59, None], y[1:60])
guesses, truths = [], []
for monday in range(63, 98, 7):
    level = y[monday]
    for ahead in range(1, 8):
        guess = model.predict([[level]])[0]
        guesses.append(guess)
        truths.append(y[monday + ahead])
        level = <y[monday + ahead]|guess>
print(mean_absolute_error(truths, guesses))
"""
OVENS = "df = pd.read_csv('ovens.csv', parse_dates=['hour'], index_col='hour').rename(columns={'heat': 'loaves'})\n"
WHEAT = """
[sources.wheat]
path = 'wheat.csv'
time = 'week'
columns.wheat.vintages = 'releases'
[sources.releases]
path = 'wheat_releases.csv'
time = 'week'
available_at = 'out'
"""
SHOPS = "[sources.shops]\npath = 'shops.csv'\ntime = 'day'\nentity = 'shop'\n"


def shifted(column, wrong, right):
    return f"x = df['{column}'].shift(<{wrong}|{right}>)" + SCORE


# In each script, <wrong|right> marks the difference between the twins.
TWINS = {
    "default lag": ("unpublished-value", SALES + "lag = '2d'", LOAD + shifted("flour", 1, 2)),
    "column lag": ("unpublished-value", SALES + "columns.Flour.lag = '1w'", LOAD + shifted("flour", 6, 7)),
    "negative lag": (
        None,
        SALES + "columns.rain.lag = '-1d'",
        LOAD + "x = df['rain'].shift(<-2|-1>)" + FIT,
    ),
    "known ahead": (None, SALES + "columns.fair.known_ahead = true", LOAD + "x = df['<rain|fair>'].shift(-1)" + FIT),
    "arrival column": (
        "unpublished-value",
        SALES + "columns.flour.available_at = 'counted_at'",
        LOAD + shifted("flour", 1, 2),
    ),
    "arrival column left out": (
        "unpublished-value",
        SALES + "columns.flour.available_at = 'counted_at'",
        "df = pd.read_csv('sales.csv', usecols=['day', 'loaves', 'flour'])\n" + shifted("flour", 1, 2),
    ),
    "receipt lag": (
        "unpublished-value",
        SALES + "lag = '1d'\nreceipt_lag = '5m'",
        LOAD + shifted("flour", 1, 2),
    ),
    "business days and holidays": (
        "unpublished-value",
        "[sources.s]\npath = 'week*.csv'\nholidays = [2024-04-01]\ncolumns.flour.lag = '1bd'",
        LOAD.replace("sales", "weekdays") + shifted("flour", 1, 2),
    ),
    "query": (
        "unpublished-value",
        "[sources.s]\nquery = 'from sales'\nlag = '1d'",
        "import sqlite3\ndf = pd.read_sql('SELECT * FROM sales', sqlite3.connect('shop.db'))\n"
        + shifted("flour", 0, 1),
    ),
    "call": ("unpublished-value", "[sources.s]\ncall = 'read_csv'\nlag = '1d'", LOAD + shifted("flour", 0, 1)),
    "bars stamped at their open": (
        "unpublished-value",
        "[sources.s]\npath = 'ovens.csv'\nlag = '1h'",
        OVENS + shifted("loaves", 0, 1),
    ),
    "time zones": (
        None,
        "[sources.a]\npath = 'ovens_paris.csv'\ntimezone = 'Europe/Paris'\n"
        "[sources.b]\npath = 'ovens.csv'\ntimezone = 'UTC'",
        OVENS.replace("ovens", "ovens_paris")
        + "other = pd.read_csv('ovens.csv', parse_dates=['hour'], index_col='hour')\n"
        + "df['heat'] = other['heat'].shift(<0|2>)\nx = df['heat']"
        + FIT,
    ),
    "origin offset": (None, SALES + "[schedule]\norigin_offset = '8h'", LOAD + shifted("flour", 0, 1)),
    "horizon": (
        None,
        SALES + "[schedule]\nhorizon = '3d'",
        LOAD + "print(mean_absolute_error(df['loaves'][9:], df['loaves'].shift(<2|3>)[9:]))",
    ),
    "label maturity": (
        "immature-label",
        SALES + "columns.loaves.lag = '2d'",
        LOAD + WALK % "day - pd.Timedelta(days=<1|3>)",
    ),
    "retrain": (
        "fresher-than-schedule",
        SALES + "[schedule]\nretrain = '0 0 * * MON'",
        LOAD + WALK % "day - pd.Timedelta(days=1 + <0|day.day_of_week>)",
    ),
    "training takes": (
        "fresher-than-schedule",
        SALES + "[schedule]\ntraining_takes = '1d'",
        LOAD + WALK % "day - pd.Timedelta(days=<1|2>)",
    ),
    "steps": ("actuals-in-multi-step", SALES + "[schedule]\nsteps = 7", LOAD + RECURSIVE),
    "steps in a panel": (
        "actuals-in-multi-step",
        SHOPS + "[schedule]\nsteps = 3",
        """
        df = pd.read_csv('shops.csv', parse_dates=['day']).sort_values(['day', 'shop'])
        df['x'], df['y'] = df.groupby('shop')['loaves'].shift(<1|2>), df.groupby('shop')['loaves'].shift(-1)
        train, test = df.dropna()[:300], df.dropna()[360:]
        print(LinearRegression().fit(train[['x']], train['y']).score(test[['x']], test['y']))
        """,
    ),
    "issue": ("actuals-in-multi-step", SALES + "[schedule]\nissue = '0 0 * * MON'", LOAD + RECURSIVE),
    "decisions": (
        "unpublished-value",
        SALES + "lag = '1d'\n[schedule]\ndecisions = ['bake']",
        LOAD + "df['bake'] = df['flour'].shift(<0|1>) > 50",
    ),
    "a decision in a variable": (
        "unpublished-value",
        SALES + "lag = '1d'\n[schedule]\ndecisions = ['bake']",
        LOAD + "bake = df['flour'].shift(<0|1>) > 50",
    ),
    "vintages": (
        "revised-value",
        WHEAT,
        LOAD + "wheat = pd.read_csv('wheat.csv', parse_dates=['week'], index_col='week')['wheat']\n"
        "df['wheat'] = wheat\nx = df['wheat'].ffill().shift(<7|17>)" + FIT,
    ),
    "arrivals in a panel": (
        "unpublished-value",
        SHOPS + "columns.flour.available_at = 'counted_at'\n[schedule]\ndecisions = ['bake']",
        "df = pd.read_csv('shops.csv')\ndf['bake'] = df.groupby('shop')['flour'].shift(<1|2>) > 50",
    ),
    "new entities": (
        "shared-entity",
        SHOPS + "[schedule]\ngoal = 'new-entities'",
        """
        df = pd.read_csv('shops.csv', parse_dates=['day'])
        train = df[(df['day'] < '2024-03-01')< & (df['shop'] != 's0')| & (df['shop'] != 's5')>]
        test = df[(df['day'] >= '2024-03-01') & (df['shop'] == 's5')]
        print(LinearRegression().fit(train[['flour']], train['loaves']).score(test[['flour']], test['loaves']))
        """,
    ),
}


def twin(script, side):
    return re.sub(r"<([^<>|\n]*)\|([^<>|\n]*)>", rf"\{side}", dedent(script))


@pytest.mark.parametrize("name", TWINS)
def test_twins(traced, name):
    rule, ledger, script = TWINS[name]
    leaky = traced(twin(script, 1), ledger)
    assert len(leaky.errors) == 1, str(leaky)
    assert rule in (None, leaky.errors[0].rule), str(leaky)
    corrected = traced(twin(script, 2), ledger)
    assert (corrected.verdict, corrected.findings) == ("clean", ()), str(corrected)


def test_a_value_that_has_never_arrived_is_late(traced):
    Path("late.csv").write_text("day,x,at\n2024-01-01,1,2024-01-01\n2024-01-02,2,9999-12-31\n")
    (finding,) = traced("plan = pd.read_csv('late.csv')['x']", "[sources.late]\navailable_at = 'at'" + PLAN).findings
    assert (finding.evidence.affected, finding.evidence.record.event_time) == (1, "2024-01-02")


@pytest.mark.parametrize(
    "parse", ["", "df['hour'] = pd.to_datetime(df['hour'], utc=True)\ndf = df.set_index('hour')\n"]
)
@pytest.mark.parametrize("load", ["pd.read_csv('zoned.csv')", "pd.read_parquet('zoned.parquet')"])
def test_times_with_offsets_meet_a_local_schedule(traced, load, parse):
    ovens = pd.DataFrame(
        {"hour": pd.date_range("2024-07-01 06:00", periods=96, freq="h", tz="Europe/Paris"), "heat": 1.0}
    )
    ovens.to_csv("zoned.csv", index=False)
    ovens.to_parquet("zoned.parquet")
    ledger = "[sources.zoned]\ntimezone = 'Europe/Paris'" + PLAN + "\nissue = '0 6 * * *'"
    script = f"df = {load}\n{parse}plan = df['heat'].shift(%d).iloc[24::24]"
    traced(script % 0, ledger).assert_ok()
    assert traced(script % -1, ledger).verdict == "leaks"


def test_an_unknown_column_leaves_its_decisions_unverified(traced):
    ledger = SALES + "columns.rain.unknown = true"
    audit = traced(LOAD + "x = df['rain']" + SCORE, ledger)
    assert (audit.verdict, audit.findings, audit.ok) == ("unverified", (), False)
    assert "rain" in audit.coverage.gaps[0].reason
    traced(LOAD + "x = df['flour']" + SCORE, ledger).assert_ok()


@pytest.mark.parametrize(
    ("ledger", "message"),
    [
        (SALES.replace("sales.csv", "data/sales.csv"), "data/sales.csv"),
        (SALES + "columns.flower.lag = '1d'", "`flour`"),
    ],
)
def test_a_ledger_that_misses_is_never_clean(traced, ledger, message):
    traced(LOAD + "x = df['flour']" + SCORE)
    Path("knowable.toml").write_text(ledger)
    result = CliRunner().invoke(main, ["trace", "pipeline.py"])
    assert (result.exit_code, message in result.output) == (2, True), result.output


def test_init_drafts_a_ledger_that_is_valid_before_and_after_uncommenting(traced):
    traced(LOAD + "shops = pd.read_csv('shops.csv')")
    assert "already exists" in CliRunner().invoke(main, ["ledger", "init", "pipeline.py"]).output
    Path("knowable.toml").unlink()
    assert CliRunner().invoke(main, ["ledger", "init", "pipeline.py"]).exit_code == 0
    draft = Path("knowable.toml").read_text()
    sources = tomllib.loads(draft)["sources"]
    assert sources == {"sales": {"path": "sales.csv", "time": "day"}, "shops": {"path": "shops.csv"}}
    Path("knowable.toml").write_text(re.sub(r"(?m)^# (?=[\w.]+ = |\[)", "", draft))
    assert knowable.Ledger.find().schedule.steps == 7
    assert CliRunner().invoke(main, ["ledger", "check"]).exit_code == 0


def test_check_returns_what_a_test_can_assert_on():
    Path("leaky.py").write_text(
        "import pandas as pd\nfrom sklearn.linear_model import LinearRegression\n"
        + LOAD
        + "x = df['flour'].bfill()"
        + FIT
    )
    with pytest.raises(AssertionError, match=r"leaky\.py:4"):
        knowable.check("leaky.py").assert_ok()
    Path("leaky.py").write_text(Path("leaky.py").read_text().replace("bfill", "ffill"))
    assert knowable.check("leaky.py")


API = "from knowable import Ledger, RollingOrigin, point_in_time_join, training_rows\nledger = Ledger.find()\n" + LOAD
LABELLED = "data = pd.DataFrame({'x': df['flour'], 'y': df['loaves'].shift(-1)}).dropna()\n"
SLOW_LABELS = SALES + "columns.loaves.lag = '2d'\n[schedule]\nretrain = '0 0 * * MON'"
RELEASES = "releases = pd.read_csv('wheat_releases.csv', parse_dates=['week', 'out'])\n"
PLAN = "\n[schedule]\ndecisions = ['plan']"
EACH_DAY = """
plans = []
for day in df.index[40:50]:
    plans.append(%s)
plan = pd.Series(plans, df.index[40:50])
"""

# The wrong twin misuses the API: the tracer must follow it, not trust it.
FIXES = {
    "training_rows": (
        SLOW_LABELS,
        (WALK % "").replace("data.loc[:]", "training_rows(data, day, horizon=1<|, ledger=ledger, label='loaves'>)"),
    ),
    "RollingOrigin in cross_val_score": (
        SLOW_LABELS,
        LABELLED + "from sklearn.model_selection import cross_val_score\n"
        "cv = RollingOrigin(4, horizon=1<|, ledger=ledger, label='loaves'>)\n"
        "print(cross_val_score(LinearRegression(), data[['x']], data['y'], cv=cv, scoring='neg_mean_absolute_error'))",
    ),
    "RollingOrigin in a loop": (
        SALES + "columns.loaves.lag = '2d'",
        LABELLED + "X, y = data[['x']].to_numpy(), data['y'].to_numpy()\n"
        "for train, test in RollingOrigin(4, time=data.index, horizon=1, lag='<1d|2d>').split(X, y):\n"
        "    print(LinearRegression().fit(X[train], y[train]).score(X[test], y[test]))",
    ),
    "point_in_time_join": (
        WHEAT,
        RELEASES
        + "df = point_in_time_join(df, releases, time='week', <lag='7d'|available_at='out'>)\nx = df['wheat']"
        + FIT,
    ),
    "Ledger.join": (WHEAT, "x = ledger.join(df, 'wheat')['wheat'].shift(<-1|0>)" + SCORE),
    "Ledger.join with data": (
        WHEAT,
        "x = ledger.join(df, 'wheat', pd.read_csv('wheat.csv'))['wheat'].shift(<-1|0>)" + SCORE,
    ),
    "as_of with data": (
        SALES + "columns.loaves.lag = '3d'" + PLAN,
        EACH_DAY % "ledger.as_of('sales', day + pd.Timedelta(days=<1|0>), df)['loaves'].dropna().iloc[-1]",
    ),
    "as_of with vintages": (
        WHEAT + PLAN,
        "wheat = pd.read_csv('wheat.csv', parse_dates=['week'])"
        + EACH_DAY % "ledger.as_of('wheat', day + pd.Timedelta(days=<9|0>), wheat)['wheat'].mean()",
    ),
    "as_of from the file": (
        WHEAT + PLAN,
        EACH_DAY % "ledger.as_of('wheat', day + pd.Timedelta(days=<9|0>))['wheat'].mean()",
    ),
    "a forecast from the newest value": (
        SALES + "lag = '2d'",
        """
        days = df.index[40:50]
        last = [<df.loc[:day]|ledger.as_of('sales', day, df)>['loaves'].iloc[-1] for day in days]
        print(mean_absolute_error(df['loaves'].shift(-1)[days], last))
        """,
    ),
    "polars": (
        SHOPS + "columns.loaves.available_at = 'counted_at'",
        """
        import polars as pl
        from datetime import datetime
        shops = pl.read_csv('shops.csv', try_parse_dates=True)
        data = ledger.join(shops.select('day', 'shop'), 'shops', shops)
        data = data.with_columns(y=shops.select(pl.col('loaves').shift(-1).over('shop')).to_series()).drop_nulls()
        train = training_rows(data, '2024-03-01', horizon=1<|, ledger=ledger, label='loaves'>)
        test = data.filter(pl.col('day') >= datetime(2024, 3, 1))
        print(LinearRegression().fit(train[['loaves']], train['y']).score(test[['loaves']], test['y']))
        """,
    ),
    "RollingOrigin in a search": (
        SALES + "columns.loaves.lag = '2d'",
        LABELLED + "from sklearn.model_selection import GridSearchCV\n"
        "timing = dict(horizon=1<|, ledger=ledger, label='loaves'>)\n"
        "train = training_rows(data, '2024-04-01', **timing)\n"
        "search = GridSearchCV(LinearRegression(), {'positive': [True, False]}, cv=RollingOrigin(3, **timing))\n"
        "print(search.fit(train[['x']], train['y']).score(data[['x']]['2024-04-01':], data['y']['2024-04-01':]))",
    ),
    "a backtest on one snapshot": (
        SALES + PLAN,
        "plan = ledger.as_of('sales', '2024-04-01', df)['flour'].shift(<-1|0>)",
    ),
}


@pytest.mark.parametrize("name", FIXES)
def test_a_pipeline_fixed_with_the_api_is_clean(traced, name):
    ledger, script = FIXES[name]
    corrected = traced(API + twin(script, 2), ledger)
    assert (corrected.verdict, corrected.findings) == ("clean", ()), str(corrected)
    assert knowable.check("pipeline.py").findings == ()
    misused = traced(API + twin(script, 1), ledger)
    assert misused.verdict == "leaks", str(misused)
