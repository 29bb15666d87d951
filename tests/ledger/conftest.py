import sqlite3
from contextlib import closing
from pathlib import Path
from textwrap import dedent

import numpy as np
import pandas as pd
import pytest

import knowable

IMPORTS = {
    "np.": "import numpy as np",
    "pd.": "import pandas as pd",
    "LinearRegression": "from sklearn.linear_model import LinearRegression",
    "_error(": "from sklearn.metrics import mean_absolute_error, mean_squared_error",
}


def write_bakery_tables():
    rng = np.random.default_rng(3)
    days = pd.date_range("2024-01-01", periods=120)  # from a Monday
    sales = pd.DataFrame(
        {"day": days, **{name: rng.normal(50, 9, 120).round(2) for name in ("loaves", "flour", "rain")}}
    )
    sales["fair"] = (days.day % 10 == 0).astype(int)
    sales["counted_at"] = days + pd.Timedelta(hours=33)
    sales.to_csv("sales.csv", index=False)
    with closing(sqlite3.connect("shop.db")) as database:
        sales.to_sql("sales", database, index=False)
    sales[days.day_of_week < 5].to_csv("weekdays.csv", index=False)

    shops = [
        sales.assign(shop=f"s{n}", loaves=rng.normal(50, 9, 120), counted_at=days + pd.Timedelta(days=n % 3))
        for n in range(6)
    ]
    pd.concat(shops).to_csv("shops.csv", index=False)
    hours = pd.date_range("2024-03-28", periods=144, freq="h", tz="UTC")
    ovens = pd.DataFrame({"hour": hours.tz_localize(None), "heat": rng.normal(200, 9, 144)})
    ovens.to_csv("ovens.csv", index=False)
    ovens.assign(hour=hours.tz_convert("Europe/Paris").tz_localize(None)).to_csv("ovens_paris.csv", index=False)

    weeks = days[::7]
    first = pd.DataFrame(
        {"week": weeks, "out": weeks + pd.Timedelta(days=7), "wheat": rng.normal(9, 1, len(weeks)).round(2)}
    )
    final = first.assign(out=weeks + pd.Timedelta(days=17), wheat=first["wheat"] + 0.5)
    pd.concat([first, final]).to_csv("wheat_releases.csv", index=False)
    final[["week", "wheat"]].to_csv("wheat.csv", index=False)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def bakery(folder):
    write_bakery_tables()


@pytest.fixture
def traced(folder):
    """Traces a script under a ledger."""

    def trace(script, ledger=""):
        Path("pipeline.py").write_text(
            "\n".join([*(line for use, line in IMPORTS.items() if use in script), dedent(script)])
        )
        Path("knowable.toml").write_text(dedent(ledger))
        return knowable.trace("pipeline.py")

    return trace
