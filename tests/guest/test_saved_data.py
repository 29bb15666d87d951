"""Data that leaves a script and comes back."""

import shutil
import subprocess
import sys
from pathlib import Path
from textwrap import dedent

import pytest

from knowable import tracing
from traced import check_twins, tables, trace_script, twin

FEATURES = """
import pickle, shutil, sqlite3
import joblib, numpy as np, pandas as pd
bars = pd.read_csv("data/bars.csv", parse_dates=["Date"], index_col="Date")
bars["trend"] = bars.Close.rolling(9, center=True).mean()  #leaky
bars["trend"] = bars.Close.rolling(9).mean()  #clean
bars["label"] = bars.Close.pct_change().shift(-1)
bars = bars.dropna()
"""
TRADE = """
position = np.sign(back["trend"] - back["Close"])
print((position * back["label"]).sum())
"""
AS_FRAME = "back = pd.DataFrame({}, columns=bars.columns)"
JOURNEYS = {
    "csv": "bars.to_csv('f.csv')\nback = pd.read_csv('f.csv')",
    "csv index": "bars.to_csv('f.csv.gz')\nback = pd.read_csv('f.csv.gz', index_col=0, parse_dates=True)",
    "csv part": "bars.to_csv('f.csv', columns=['label', 'trend', 'Close'])\nback = pd.read_csv('f.csv', nrows=200)",
    "csv appended": "bars[:99].to_csv('f.csv')\nbars[99:].to_csv('f.csv', mode='a', header=False)\n"
    "back = pd.read_csv('f.csv', usecols=['Close', 'label', 'trend'])",
    "copied": "bars.to_csv('f.csv')\nshutil.copy('f.csv', 'g.csv')\nback = pd.read_csv('g.csv')",
    "parquet": "bars.to_parquet('f.parquet')\nback = pd.read_parquet('f.parquet')",
    "pickles": "with open('f.pkl', 'wb') as f:\n    pickle.dump(1, f)\n    pickle.dump({'a': [bars]}, f)\n"
    "with open('f.pkl', 'rb') as f:\n    pickle.load(f)\n    back = pickle.load(f)['a'][0]",
    "joblib": "joblib.dump((bars, 2), 'f.joblib')\nback, _ = joblib.load('f.joblib')",
    "npy": "np.save('f', bars.values)\n" + AS_FRAME.format("np.load('f.npy')"),
    "npz": "np.savez('f', x=bars.values)\n" + AS_FRAME.format("np.load('f.npz')['x']"),
    "text": "np.savetxt('f.txt', bars.values)\n" + AS_FRAME.format("np.loadtxt('f.txt')"),
    "buffer": "import io; b = io.StringIO(); bars.to_csv(b); b.seek(0)\nback = pd.read_csv(b)",
    "to polars": "import polars as pl\nbars.to_csv('f.csv')\nback = pl.read_csv('f.csv').to_pandas()",
    "from polars": "import polars as pl\npl.from_pandas(bars.reset_index()).write_parquet('f.parquet')\n"
    "back = pl.scan_parquet('f.parquet').collect().to_pandas()",
    "sql": "db = sqlite3.connect(':memory:')\nbars.to_sql('features', db)\n"
    "back = pd.read_sql('select Date, Close, trend, label from features where Volume > 2000 order by Date desc', db)",
}


@pytest.mark.parametrize("journey", JOURNEYS)
def test_a_leak_survives_a_round_trip(journey):
    result = check_twins(FEATURES + JOURNEYS[journey] + TRADE, "centred-window")
    assert len(result.findings) == 1


def test_a_column_that_sql_computes_is_unverified():
    query = "select Date, Close, label, lead(Close) over (order by Date) as trend from features"
    journey = f"db = sqlite3.connect(':memory:')\nbars.to_sql('features', db)\nback = pd.read_sql({query!r}, db)"
    assert trace_script(twin(FEATURES + journey + TRADE, "clean")[0]).verdict == "unverified"


@pytest.mark.parametrize(
    "journey",
    [
        "bars.to_csv('f.csv')\nprint(file=open('f.csv', 'a'), flush=True)\nback = pd.read_csv('f.csv')",
        "import csv\nwith open('f.csv', 'w') as f:\n"
        "    csv.writer(f).writerows([list(bars), *bars.values.tolist()])\n"
        "back = pd.read_csv('f.csv')",
        "import csv\nbars.to_csv('f.csv', index=False)\n"
        "back = pd.DataFrame(csv.DictReader(open('f.csv'))).astype(float)",
        "db = sqlite3.connect(':memory:')\nbars.to_sql('f', db, index=False)\n"
        + AS_FRAME.format("db.execute('select * from f').fetchall()"),
        "db = sqlite3.connect(':memory:')\ndb.execute('create table f (Close, trend, label)')\n"
        "db.executemany('insert into f values (?, ?, ?)', bars[['Close', 'trend', 'label']].values.tolist())\n"
        "back = pd.read_sql('select * from f', db)",
        "import subprocess, sys\nsubprocess.run([sys.executable, '-c', '']); back = bars.assign(trend=bars.Open)",
    ],
)
def test_a_journey_that_cannot_be_followed_is_unverified(journey):
    result = trace_script(twin(FEATURES + journey + TRADE, "leaky")[0])
    assert (result.verdict, result.failure) == ("unverified", None)
    assert any(gap.place for gap in result.coverage.gaps)


def test_a_pickled_model_remembers_what_it_was_fitted_on():
    check_twins("""
        import joblib, pandas as pd
        from sklearn.linear_model import Ridge
        from sklearn.preprocessing import StandardScaler
        sales = pd.read_csv("data/sales.csv", parse_dates=["date"], index_col="date")
        X, y = sales[["heat", "promo"]], sales.units
        scaler = StandardScaler().fit(X)  #leaky
        scaler = StandardScaler().fit(X[:250])  #clean
        joblib.dump({"scaler": scaler, "model": Ridge().fit(scaler.transform(X[:250]), y[:250])}, "model.joblib")
        kept = joblib.load("model.joblib")
        print(kept["model"].score(kept["scaler"].transform(X[250:]), y[250:]))
    """)


@pytest.mark.parametrize(
    ("column", "rules"),
    [
        ("bars.Close.rolling(9, center=True).mean()", ["centred-window"]),
        ("np.fft.irfft(np.fft.rfft(bars.Close.values)[:9], len(bars))", ["two-sided-filter"]),
        ("StandardScaler().fit_transform(bars[['Close']])", ["fit-on-future"]),
        ("bars.Close / bars.Close.max()", ["statistic-of-future"]),
        ("StandardScaler().fit(bars[['Close']][:300]).transform(bars[['Close']])", []),
        ("bars.Close.pct_change().shift(-1)", []),
        ("bars.Close.rolling(9).mean()", []),
    ],
)
def test_what_is_only_saved_is_at_most_a_warning(column, rules):
    result = trace_script(f"""\
        import numpy as np, pandas as pd
        {"from sklearn.preprocessing import StandardScaler" * ("Scaler" in column)}
        bars = pd.read_csv("data/bars.csv", parse_dates=["Date"], index_col="Date")
        bars["x"] = {column}
        bars.to_csv("features.csv")
    """)
    assert [(f.rule, f.severity, f.place.line) for f in result.findings] == [(rule, "warning", 4) for rule in rules]


@pytest.fixture
def stage(tmp_path, monkeypatch):
    (tmp_path / "project/data").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "project")
    for name, text in tables().items():
        Path(name).write_text(text)

    def trace(name, source):
        Path(name).write_text(dedent(source))
        return tracing.trace(name, python=sys.executable)

    return trace


READER = "import sqlite3, numpy as np, pandas as pd\nother = pd.read_csv('data/loans.csv')\nback = {}" + TRADE
CSV_READER = READER.format("pd.read_csv('f.csv')")


@pytest.mark.parametrize(
    ("save", "load"),
    [
        ("bars.to_csv('f.csv')", "pd.read_csv('f.csv')"),
        (
            "bars.to_sql('f', sqlite3.connect('f.db'), if_exists='replace')",
            "pd.read_sql('select * from f limit 300', sqlite3.connect('f.db'))",
        ),
    ],
)
def test_the_next_script_inherits_a_leak(stage, save, load):
    stage("prepare.py", twin(FEATURES + save, "leaky")[0])
    (error,) = stage("trade.py", READER.format(load)).errors
    assert (error.rule, error.place.path, error.place.line) == ("centred-window", "prepare.py", 5)
    stage("prepare.py", twin(FEATURES + save, "clean")[0])
    assert stage("trade.py", READER.format(load)).verdict == "clean"
    assert len(list(Path(".knowable_cache").glob("*.*[nd]"))) == 2  # the older records have gone


@pytest.mark.parametrize(("which", "verdict"), [("leaky", "leaks"), ("clean", "clean")])
def test_arrays_of_one_run_keep_their_rows_and_fits(stage, which, verdict):
    prepare = """
        import numpy as np, pandas as pd
        loans = pd.read_csv("data/loans.csv")
        X, y = loans[["age", "debt"]].values, loans["default"].values
        X = X - X.mean(axis=0)  #leaky
        X = X - X[:300].mean(axis=0)  #clean
        np.save("train", X[:300]); np.save("test", X[300:]); np.save("labels", y)
    """
    stage("prepare.py", twin(prepare, which)[0])
    train = """
        import numpy as np, pandas as pd
        from sklearn.linear_model import LogisticRegression
        other = pd.read_csv("data/stocks.csv")
        y = np.load("labels.npy")
        print(LogisticRegression().fit(np.load("train.npy"), y[:300]).score(np.load("test.npy"), y[300:]))
    """
    result = stage("train.py", train)
    assert result.verdict == verdict
    assert [error.place[:2] for error in result.errors] == [("prepare.py", 5)] * (which == "leaky")


def test_records_move_with_the_project_and_stay_out_of_git(stage, monkeypatch):
    subprocess.run(["git", "init", "-q"], check=True)
    stage("prepare.py", twin(FEATURES + "bars.to_csv('f.csv')", "leaky")[0])
    assert b"knowable" not in subprocess.run(["git", "status", "--short"], capture_output=True).stdout
    monkeypatch.chdir(shutil.move(Path.cwd(), Path.cwd().with_name("moved")))
    assert [error.place.path for error in stage("trade.py", CSV_READER).errors] == ["prepare.py"]


def test_a_damaged_record_is_a_gap(stage):
    stage("prepare.py", twin(FEATURES + "bars.to_csv('f.csv')", "leaky")[0])
    (record,) = Path(".knowable_cache").glob("*.run")
    record.write_bytes(record.read_bytes()[:50])
    result = stage("trade.py", CSV_READER)
    assert result.verdict == "unverified"
    assert "Trace that script again" in result.coverage.gaps[0].reason


def test_declared_lags_cross_scripts_until_the_ledger_changes(stage):
    ledger = '[sources.bars]\npath = "data/bars.csv"\ncolumns.Volume = {{ lag = "{}" }}'
    Path("knowable.toml").write_text(ledger.format("3d"))
    stage("prepare.py", twin(FEATURES + "bars.assign(trend=bars.Volume).to_csv('f.csv')", "clean")[0])
    assert [error.rule for error in stage("trade.py", CSV_READER).errors] == ["unpublished-value"]
    Path("knowable.toml").write_text(ledger.format("4d"))
    assert "the ledger has changed" in stage("trade.py", CSV_READER).coverage.gaps[0].reason


@pytest.mark.parametrize(("which", "rule"), [("leaky", "centred-window"), ("clean", "unpublished-value")])
def test_the_ledger_applies_to_a_saved_file_that_it_names(which, rule):
    late = "trend" if which == "clean" else "Volume"
    ledger = f'[sources.features]\npath = "f.csv"\ncolumns.{late} = {{ lag = "3d" }}'
    result = trace_script(twin(FEATURES + JOURNEYS["csv"] + TRADE, which)[0], ledger)
    assert [error.rule for error in result.errors] == [rule]
