import json
import os
import shutil

import numpy as np
import pandas as pd
import pytest

from knowable.report import traced_report
from knowable.report.formats import as_json
from workspace import write_files


@pytest.fixture
def series():
    """Daily values with a weekly cycle. `reported` saves them as series.csv."""
    rng = np.random.default_rng(0)
    days = pd.date_range("2020-01-01", periods=160, name="day")
    values = 50 + rng.normal(size=160).cumsum() + 3 * np.sin(np.arange(160) * 2 * np.pi / 7)
    return pd.Series(values.round(3), days, name="y")


@pytest.fixture
def reported(tmp_path, monkeypatch, series):
    """Runs a script beside its files, and gives its report as parsed JSON."""
    monkeypatch.chdir(tmp_path)
    series.to_csv("series.csv")

    def report_of(script, files=None):
        load = 'import numpy as np, pandas as pd; y = pd.read_csv("series.csv", parse_dates=["day"], index_col="day").y'
        write_files(tmp_path, {"backtest.py": load + script, **(files or {})})
        return json.loads(as_json(traced_report("backtest.py")))

    return report_of


@pytest.fixture(scope="session")
def browser():
    from playwright.sync_api import sync_playwright

    chromium = shutil.which("chromium")
    if chromium is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def opened(browser):
    """Opens a file. Afterwards the page must have logged nothing and asked for nothing else."""
    pages, noise = [], []

    def open_file(file, **options):
        page = browser.new_page(**options)
        pages.append(page)
        page.on("console", lambda message: noise.append(message.text))
        page.on("pageerror", noise.append)
        page.on("dialog", noise.append)
        page.on("request", lambda request: request.url == file.as_uri() or noise.append(request.url))
        page.goto(file.as_uri())
        return page

    yield open_file
    for page in pages:
        page.close()
    assert noise == []
