import json
import tomllib
from pathlib import Path
from types import SimpleNamespace

import jsonschema
import numpy as np
import pytest

from knowable import KnowableError, Ledger
from knowable.ledger import TIME
from knowable.ledger.hints import hints_from
from knowable.ledger.spec import json_schema
from knowable.ledger.times import show

DOCS = Path(__file__).parents[2] / "docs"


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def ledger_of(text):
    Path("knowable.toml").write_text(text)
    return Ledger.find()


def load(path=None, query=None, call=None):
    return SimpleNamespace(path=path, query=query, call=call)


def available(keys, column, **table):
    entry = ledger_of(f"[sources.a]\ncall = 'load'\n{keys}").match(None, None, "load")
    arrays = {name: np.array(values) for name, values in table.items()}
    resolved = entry.resolve({name: arrays[name] for name in entry.needs(list(table))}, list(table))
    rule = next(rule for rule in resolved.rules if column in rule.columns)
    return [show(time) for time in rule.available]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[sources.a]\nlagg = '1d'", "`sources.a.lagg`. Did you mean `lag`"),
        ("[sources.a]\nTime = 'date'", "Did you mean `time`"),
        ("[source.a]\nlag = '1d'", "sources"),
        ("[sources.a]\ncolumns.x = { known-ahead = true }", "columns.x.known-ahead`. Did you mean `known_ahead`"),
        ("[sources.a]\ncolumns.x = '1d'", "`sources.a.columns.x` must be a table"),
        ("[sources.a]\ncolumns.x = { lag = '1d', unknown = true }", "it has lag and unknown"),
        ("[sources.a]\nhorizon = '1d'", r"belongs in \[schedule\]"),
        ("[sources.a]\nlag = 2", '`sources.a.lag`: "2" is not a duration'),
        ("[sources.a]\ntime = 3", "`sources.a.time`: Expected `str`"),
        ("[sources.a]\nlag = '1d'\navailable_at = 'x'", "receipt_lag"),
        ("[sources.a]\nreceipt_lag = '-1h'", "cannot be negative"),
        ("[sources.a]\ntimezone = 'Europe/Berln'", "Europe/Berlin"),
        ("[sources.a]\ncolumns.x = { vintages = 'release' }\n[sources.releases]", "Did you mean `releases`"),
        ("[sources.a]\ncolumns.x = { vintages = 'b' }\n[sources.b]\npath = 'b.csv'", "needs `available_at`"),
        ("[sources]\npath = 'a.csv'", "`sources.path` must be a table"),
        ("[schedule]\nretrain = 'mondays'", "`schedule.retrain`.*not a cron"),
        ("[schedule]\nsteps = 0", "`schedule.steps`"),
        ("[schedule]\ngoal = 'new'", "new-entities"),
        ("[sources]\na.timezone='UTC'\nb.timezone='Asia/Tokyo'\n[schedule]\nissue='@daily'", "schedule.timezone"),
    ],
)  # fmt: skip
def test_mistakes_are_named(text, message):
    with pytest.raises(KnowableError, match=f"knowable.toml.*{message}"):
        ledger_of(text)


def test_a_ledger_in_pyproject_is_found_from_below():
    Path("pyproject.toml").write_bytes(b"\xef\xbb\xbf[tool.knowable.sources.a]\r\npath = 'a.csv'\r\n")
    Path("deep").mkdir()
    assert Ledger.find("deep").match("a.csv").name == "a"


def test_the_published_schema_is_current_and_agrees_with_the_manual():
    schema = json.loads((DOCS / "ledger.schema.json").read_text())
    assert schema == json_schema(), "run: knowable ledger schema > docs/ledger.schema.json"
    for block in (DOCS / "ledger.md").read_text().split("```toml\n")[1:]:
        table = tomllib.loads(block.partition("```")[0])
        jsonschema.validate(table, schema)
        Ledger(table)
    for wrong in ({"lagg": "1d"}, {"lag": "soon"}):
        with pytest.raises(jsonschema.ValidationError):
            jsonschema.validate({"sources": {"a": wrong}}, schema)


MATCHERS = """
sources.all.path = "data/*.csv"
sources.one.path = "./data/one.csv"
sources.deep.path = 'lake\\**\\*.parquet'
sources.web.path = "https://example.org/*.csv"
sources.orders.query = "from orders"
sources.quotes.call = "download"
sources.bare.lag = "1d"
"""


@pytest.mark.parametrize(
    ("loaded", "name"),
    [
        (load("data/two.csv"), "all"),
        (load("data/../data/one.csv"), "one"),
        (load("data/old/two.csv"), None),
        (load("lake/y=1/m=2/part.parquet"), "deep"),
        (load("https://example.org/a.csv"), "web"),
        (load(query="SELECT *\n  FROM   Orders WHERE 1"), "orders"),
        (load(query="select * from orders_old"), None),
        (load(call="yfinance.download"), "quotes"),
        (load("elsewhere/bare.csv"), "bare"),
    ],
)
def test_matching(loaded, name):
    entry = ledger_of(MATCHERS).match(loaded.path, loaded.query, loaded.call)
    assert (entry and entry.name) == name


def test_a_link_matches_what_it_points_to():
    Path("store").mkdir()
    Path("data").symlink_to("store")
    assert ledger_of("sources.a.path = 'data/*.csv'").match("store/a.csv").name == "a"


def test_two_entries_for_one_file_are_refused():
    with pytest.raises(KnowableError, match="both match"):
        ledger_of("sources.a.path = 'a.csv'\nsources.b.path = 'a.csv'").match("a.csv")


@pytest.mark.parametrize(
    ("key", "loaded", "missed"),
    [
        ("path = 'sales.csv'", load("data/sales.csv"), True),
        ("path = 'data/sale.csv'", load("data/sales.csv"), True),
        ("path = 'other.csv'", load("data/Other.parquet"), True),
        ("path = 'other.csv'", load("data/sales.csv"), False),
        ("query = 'from order'", load(query="select * from orders"), True),
        ("call = 'yf.download'", load(call="yfinance.download"), True),
        ("lag = '1d'", load("data/sales.csv"), True),
        ("path = 'data/sales.csv'", load("data/sales.csv"), False),
    ],
)
def test_near_misses(key, loaded, missed):
    Path("other.csv").touch()
    messages = ledger_of(f"[sources.a]\n{key}").near_misses([loaded])
    assert ["`sources.a`" in message for message in messages] == [True] * missed


@pytest.mark.parametrize("holidays", ["[2024-07-04]", "['4 July 2024']", "'US'", "'nyse'", "'closed.txt'"])
def test_business_days_skip_holidays(holidays):
    Path("closed.txt").write_text("2024-07-04\n2024-12-25\n")
    keys = f"time = 'day'\nlag = '2bd'\nholidays = {holidays}"
    assert available(keys, "x", day=["2024-07-03"], x=[1]) == ["2024-07-08"]


def test_receipt_is_added_to_publication():
    keys = "time = 'day'\nreceipt_lag = '5m'\ncolumns.x.available_at = 'at'"
    table = {"Day": ["2024-01-01"] * 3, "at": ["2024-01-02 10:00", "", ""], "x": [1, np.nan, 3], "y": [1, 2, 3]}
    assert available(keys, "x", **table) == ["2024-01-02T10:05", "2024-01-01", "NaT"]
    assert available(keys, "y", **table) == ["2024-01-01T00:05"] * 3


def test_the_repeated_hour_in_autumn_is_two_hours():
    hours = ["2024-10-27 01:00", "2024-10-27 02:00", "2024-10-27 02:00", "2024-10-27 03:00"]
    times = available("time = 't'\ntimezone = 'Europe/Berlin'\nlag = '1h'", "x", t=hours, x=[1] * 4)
    assert times == ["2024-10-27", "2024-10-27T01:00", "2024-10-27T02:00", "2024-10-27T03:00"]


def test_a_value_dates_from_the_release_that_first_carried_it():
    Path("v.csv").write_text(
        "q,id,at,x\n2020Q2,01,2020-07-30,1.1\n2020Q2,01,2020-08-27,2.2\n2020Q2,01,2020-09-30,1.1\n2020Q2,02,2020-10-01,1.1\n"
    )
    keys = "time='q'\nentity='id'\ncolumns.x.vintages='v'\n[sources.v]\npath='v.csv'\ntime='q'\navailable_at='at'"
    values = np.array([1.1, 2.2, 1.1, 9], np.float32)
    times = available(keys, "x", q=["2020-06-30"] * 4, id=[1, 1, 2, 2], x=values)
    assert times == ["2020-07-30", "2020-08-27", "2020-10-01", "NaT"]
    with pytest.raises(KnowableError, match="share no event time"):
        available(keys, "x", q=["2020-04-01"], id=[1], x=[1.1])


def test_a_missing_column_is_an_error_unless_the_script_left_it_out():
    Path("a.csv").write_text("day,x,y,at\n2024-01-01,1,2,2024-01-05\n")
    table = {TIME: np.array(["2024-01-01"], "datetime64[us]")}

    def resolve(keys, columns=("day", "x")):
        return ledger_of(f"[sources.a]\npath = 'a.csv'\n{keys}").match("a.csv").resolve(table, list(columns))

    assert resolve("columns.y.lag = '1d'").rules == []
    assert show(resolve("columns.x.available_at = 'at'").rules[0].available[0]) == "2024-01-05"
    with pytest.raises(KnowableError, match=r"`sources.a.columns.yy`.*Did you mean `y`"):
        resolve("columns.yy.lag = '1d'")
    with pytest.raises(KnowableError, match="under another name"):
        resolve("columns.y.lag = '1d'", ["day", "x", "renamed", "at"])


def test_an_unreadable_time_is_named():
    with pytest.raises(KnowableError, match='column `day`: "soon" in row 2'):
        available("time = 'day'\nlag = '1d'", "x", day=["2024-01-01", "soon", "2024-01-03"], x=[1, 2, 3])


def test_the_schedule_runs_on_the_sources_clock():
    schedule = ledger_of(
        "sources.a.timezone = 'America/New_York'\n"
        "[schedule]\norigin_offset = '8h'\nissue = '0 8 * * MON,THU'\nretrain = '0 6 * * MON'\ntraining_takes = '3h'"
    ).schedule
    days = schedule.calendar.to_utc(np.array(["2024-03-14", "2024-03-13", "NaT", "2024-03-11"], "datetime64[us]"))
    origins = schedule.origins(days)
    assert [*map(schedule.calendar.show, origins)] == [
        "2024-03-14T08:00",
        "2024-03-11T08:00",
        "NaT",
        "2024-03-11T08:00",
    ]
    cutoffs = schedule.training_cutoffs(origins)
    assert [*map(schedule.calendar.show, cutoffs[:2])] == ["2024-03-11T06:00", "2024-03-04T06:00"]


def test_hints():
    columns = {"Holiday": {"known_ahead": True}, "forecast": {"lag": "-1d"}}
    hints = hints_from({"sources": {"a": {"lag": "1w", "columns": columns}}, "schedule": {"origin_offset": "12h"}})
    assert hints.known_ahead("holiday") and not hints.known_ahead("forecast")
    assert [hints.lag_days(name) for name in ("forecast", "other", "holiday")] == [-1, 7, None]
    assert hints.origin_offset_days == 0.5
