"""Trace small scripts on synthetic data.

A twin is one text that holds two scripts: lines that end in `#leaky` belong only to the leaky one, and lines that end
in `#clean` only to the corrected one.
"""

import os
import re
import sys
import tempfile
from functools import cache
from pathlib import Path
from textwrap import dedent

import numpy as np
import pandas as pd

from knowable import tracing
from knowable.render import render

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MPLBACKEND="Agg", KNOWABLE_DEBUG="1")
MARKER = re.compile(r"\s*#(leaky|clean)$")


@cache
def tables():
    """The files under data/, by name."""
    random = np.random.default_rng(11)
    sessions = pd.bdate_range("2021-01-04", periods=400)

    def walk(start):
        return start * np.cumprod(1 + random.normal(0, 0.01, len(sessions)))

    close = walk(80)
    opens = np.r_[80, close[:-1]] * (1 + random.normal(0, 0.002, len(close)))
    bars = pd.DataFrame({"Date": sessions, "Open": opens})
    bars["High"], bars["Low"] = np.fmax(opens, close) * 1.004, np.fmin(opens, close) * 0.996
    bars["Close"], bars["Volume"] = close, random.integers(1_000, 9_000, len(close))
    stocks = pd.concat(
        pd.DataFrame({"date": sessions, "ticker": name, "close": walk(30), "volume": random.integers(10, 90, 400)})
        for name in ("ASH", "ELM", "FIR", "OAK")
    )
    days = pd.date_range("2022-01-03", periods=364)
    heat = 15 - 9 * np.cos(np.arange(364) / 58) + random.normal(0, 2, 364)
    sales = pd.DataFrame({"date": days, "units": 200 + 6 * heat + random.normal(0, 9, 364), "heat": heat})
    sales["rain"] = np.where(np.arange(364) % 9 == 4, np.nan, random.gamma(2, 2, 364))
    sales["promo"] = random.integers(0, 2, 364)
    debt = random.gamma(2, 900, 400)
    loans = pd.DataFrame({"age": random.integers(20, 70, 400), "debt": debt})
    loans["salary"] = np.where(np.arange(400) % 11 == 3, np.nan, random.normal(4_000, 700, 400))
    loans["region"] = random.choice(["north", "south", "east", "west"], 400)
    loans["default"] = (debt + random.normal(0, 900, 400) > 2_800).astype(int)
    named = {"bars": bars, "stocks": stocks, "sales": sales, "loans": loans}
    return {f"data/{name}.csv": table.to_csv(index=False) for name, table in named.items()}


def trace_script(source, ledger=None, files=None, python=None):
    """The result of tracing `source` as script.py, beside the data, a ledger and any other files."""
    written = {**tables(), "script.py": dedent(source), **(files or {})}
    if ledger is not None:
        written["knowable.toml"] = dedent(ledger)
    start = os.getcwd()
    with tempfile.TemporaryDirectory() as folder:
        for name, text in written.items():
            Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, name).write_text(text, encoding="utf-8")
        os.chdir(folder)
        try:
            result = tracing.trace("script.py", python=python or sys.executable)
            print(render(result, "text"))  # pytest shows it when a test fails
            return result
        finally:
            os.chdir(start)


def twin(source, which):
    """One of the two scripts, and the numbers of its own lines."""
    lines = [line for line in dedent(source).splitlines() if (m := MARKER.search(line)) is None or m[1] == which]
    own = {number for number, line in enumerate(lines, 1) if MARKER.search(line)}
    return "".join(MARKER.sub("", line) + "\n" for line in lines), own


def check_clean(source, **options):
    result = trace_script(twin(source, "clean")[0], **options)
    assert (result.findings, result.verdict) == ((), "clean")
    return result


def check_leaky(source, rule=None, **options):
    script, marked = twin(source, "leaky")
    result = trace_script(script, **options)
    assert result.failure is None
    shown = [f for f in result.errors if marked & {place.line for place in (f.place, *f.related)}]
    assert shown, f"no error shows any of lines {sorted(marked)}"
    assert rule is None or rule in {finding.rule for finding in shown}
    return result


def check_twins(source, rule=None, **options):
    """The leaky script has an error that shows a marked line, and the corrected one is clean."""
    check_clean(source, **options)
    return check_leaky(source, rule, **options)
