import shutil

from knowable.checking import check_paths
from workspace import REPOSITORY, knowable, where

DEMO = REPOSITORY / "fixtures/demo"
LATE_READING = ("unpublished-value", "backtest.py", 18)
SCALER = ("fit-on-future", "backtest.py", 27)


def traced(script, folder):
    from knowable.render.json import from_json

    done = knowable("trace", "--format=json", script, cwd=folder)
    assert "mean absolute error" in done.stdout
    return done.returncode, where(from_json(done.stderr.encode()))


def test_only_the_ledger_reveals_the_late_reading(tmp_path):
    bare = shutil.copytree(DEMO, tmp_path / "demo", ignore=shutil.ignore_patterns("knowable.toml"))
    assert where(check_paths(["."], root=bare)) == [SCALER]
    assert traced("backtest.py", bare) == (1, [SCALER])
    assert traced("backtest.py", DEMO) == (1, [LATE_READING, SCALER])


def test_the_corrected_backtest_is_clean():
    assert where(check_paths(["backtest_fixed.py"], root=DEMO)) == []
    assert traced("backtest_fixed.py", DEMO) == (0, [])
