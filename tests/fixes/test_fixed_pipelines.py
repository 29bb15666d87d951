"""Every kind of repair, end to end: `check` finds the leak, `--fix` repairs it, and the tracer runs the result."""

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from fixes.repair_cases import CASES, versions
from knowable.cli import main
from knowable.tracing import trace


@pytest.fixture
def script(tmp_path, monkeypatch):
    random = np.random.default_rng(0)
    dates = pd.bdate_range("2020-01-01", periods=120)
    prices = pd.DataFrame({"date": dates, "close": 100 + random.normal(size=120).cumsum()})
    prices["volume"] = random.uniform(1, 9, size=120)
    prices["gappy"] = prices["close"].mask(np.arange(120) % 7 >= 4)
    prices.to_csv(tmp_path / "prices.csv", index=False)
    prices.iloc[::5, :2].rename(columns={"close": "level"}).to_csv(tmp_path / "weekly.csv", index=False)
    monkeypatch.chdir(tmp_path)
    return tmp_path / "pipeline.py"


@pytest.mark.parametrize("name", CASES)
def test_check_makes_the_expected_repair(script, name):
    leaky, repaired = versions(CASES[name])
    script.write_text(leaky)
    result = CliRunner().invoke(main, ["check", "--fix"], catch_exceptions=False)
    assert script.read_text() == repaired
    assert result.exit_code == 0


@pytest.mark.parametrize("name", CASES)
def test_the_tracer_sees_the_leak_go(script, name):
    leaky, repaired = versions(CASES[name])
    script.write_text(leaky)
    assert trace(str(script)).verdict == "leaks"
    script.write_text(repaired)
    result = trace(str(script))
    assert (result.verdict, result.findings, result.failure) == ("clean", (), None), result.coverage
