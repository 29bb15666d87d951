"""Values that cross modules and files, and what the ledger changes."""

import json

import pytest

from knowable.flows import Breach, Cause
from knowable.sources import Project
from knowable.static import analyse
from static.pairs import IMPORTS, flows_in

SCALE = """\
def standardise(rows):
    return (rows - rows.mean()) / 2
"""
STUDY = """
df = pd.read_csv("loans.csv")
a, b, ya, yb = train_test_split({call}(df[["age"]]), df["y"])
print(Ridge().fit(a, ya).score(b, yb))
"""
FORECAST = """
df["y"] = df["load"].shift(-1)
print(Ridge().fit(df[["x"]][:300], df["y"][:300]).score(df[["x"]][300:], df["y"][300:]))
"""


def found(flows):
    return [(flow.cause, flow.place.path, flow.place.line) for flow in flows]


@pytest.mark.parametrize(
    ("statement", "call"),
    [
        ("import tools.scale", "tools.scale.standardise"),
        ("import tools.scale as s", "s.standardise"),
        ("from tools import scale", "scale.standardise"),
        ("from tools import standardise as f", "f"),
        ("from tools.scale import *", "standardise"),
    ],
)
def test_a_helper_is_followed_however_it_is_imported(tmp_path, statement, call):
    (tmp_path / "tools").mkdir()
    modules = {"tools/__init__": "from . import scale\nfrom .scale import standardise\n", "tools/scale": SCALE}
    flows = flows_in(tmp_path, IMPORTS + statement + STUDY.format(call=call), **modules)
    assert found(flows) == [(Cause.STATISTIC, "tools/scale.py", 2)]
    assert ("main.py", 9) in {place[:2] for place in flows[0].related}


def test_a_script_that_only_joins_the_projects_modules(tmp_path):
    main = "import data, study\nstudy.run(data.load())\n"
    data = "import pandas as pd\ndef load():\n    df = pd.read_csv('a.csv')\n    return df.fillna(df.median())\n"
    study = IMPORTS + "def run(df):\n    a, b = train_test_split(df)\n    Ridge().fit(a[['x']], a.y).predict(b)\n"
    assert found(flows_in(tmp_path, main, data=data, study=study)) == [(Cause.STATISTIC, "data.py", 4)]


def test_circular_imports_end(tmp_path):
    main = IMPORTS + "from one import standardise" + STUDY.format(call="standardise")
    assert flows_in(tmp_path, main, one="from two import standardise", two="from one import standardise") == []


@pytest.mark.parametrize(("window", "causes"), [("5, center=True", [Cause.CENTRED_WINDOW]), ("5", [])])
def test_a_file_is_followed_from_the_script_that_saves_it(tmp_path, window, causes):
    prepare = f"""\
        import pandas as pd
        df = pd.read_csv("load.csv", index_col="date")
        df["x"] = df["wind"].rolling({window}).mean()
        df.to_csv(f"{{folder}}/features.csv")
        """
    flows = flows_in(tmp_path, IMPORTS + 'df = pd.read_csv("out/features.csv")' + FORECAST, prepare=prepare)
    assert found(flows) == [(cause, "prepare.py", 3) for cause in causes]
    assert all(flow.breach is Breach.FUTURE for flow in flows)


def test_places_in_a_notebook_name_their_cell(tmp_path):
    texts = [IMPORTS, "df = pd.read_csv('load.csv')\n%time df['x'] = df['wind'].bfill()", "def broken(:", FORECAST]
    cells = [{"cell_type": "markdown", "source": "# Title"}, *({"cell_type": "code", "source": text} for text in texts)]
    (tmp_path / "study.ipynb").write_text(json.dumps({"nbformat": 4, "cells": cells}))
    project = Project(tmp_path)
    (flow,) = analyse(project.source("study.ipynb"), project)
    assert (flow.cause, flow.place.cell, flow.place.line, flow.related[-1].cell) == (Cause.BACKFILL, 3, 2, 5)


def test_the_place_in_a_chain_is_the_line_of_the_method(tmp_path):
    code = IMPORTS + 'df = pd.read_csv("load.csv")\ndf["x"] = (\n    df["wind"]\n    .bfill()\n    .abs()\n)' + FORECAST
    assert found(flows_in(tmp_path, code)) == [(Cause.BACKFILL, "main.py", 10)]


@pytest.mark.parametrize(
    ("feature", "causes"),
    [
        ('df["holiday"].shift(-1)', []),
        ('df["wind"].shift(-1)', [Cause.FORWARD_OFFSET]),
        ('df["output"].shift(1)', [Cause.PUBLICATION]),
        ('df["output"].shift(2)', []),
        ('df["survey"].shift(1)', []),
    ],
)
def test_the_ledger_says_how_far_a_column_may_be_shifted(tmp_path, feature, causes):
    columns = "columns.holiday = {known_ahead = true}\ncolumns.output = {lag = '2d'}\ncolumns.survey = {lag = '1mo'}"
    (tmp_path / "knowable.toml").write_text(f"[sources.plant]\npath = 'load.csv'\n{columns}\n")
    flows = flows_in(tmp_path, f'{IMPORTS}df = pd.read_csv("load.csv")\ndf["x"] = {feature}{FORECAST}')
    assert found(flows) == [(cause, "main.py", 8) for cause in causes]


@pytest.mark.parametrize(
    ("declared", "dates", "causes"),
    [
        ("load.csv", ["2020-01-01", "2020-01-02", "2020-01-03"], [Cause.PUBLICATION]),
        ("load.csv", ["2020-01-01", "2020-02-01", "2020-03-01"], []),
        ("load.csv", [], []),
        ("other.csv", ["2020-01-01", "2020-01-02", "2020-01-03"], []),
    ],
    ids=["daily", "monthly", "unknown", "another file"],
)
def test_a_lag_in_days_is_compared_with_the_length_of_a_row(tmp_path, declared, dates, causes):
    (tmp_path / "knowable.toml").write_text(f"[sources.plant]\npath = '{declared}'\nlag = '10d'\n")
    (tmp_path / "load.csv").write_text("date,output\n" + "".join(f"{date},1\n" for date in dates))
    flows = flows_in(tmp_path, f'{IMPORTS}df = pd.read_csv("load.csv")\ndf["x"] = df["output"].shift(1){FORECAST}')
    assert [flow.cause for flow in flows] == causes


def test_a_declared_decision_needs_no_backtest(tmp_path):
    code = IMPORTS + 'df = pd.read_csv("bars.csv")\ndf["risk_on"] = df["Close"] > df["Close"].mean()\n'
    assert flows_in(tmp_path, code) == []
    (tmp_path / "knowable.toml").write_text("[schedule]\ndecisions = ['risk_on']\n")
    assert found(flows_in(tmp_path, code)) == [(Cause.STATISTIC, "main.py", 8)]
