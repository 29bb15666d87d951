"""What the tracer must not do to a polars script: change its run, or vouch for what it could not follow."""

import subprocess
import sys
from textwrap import dedent

import pytest

from traced import check_leaky, tables, trace_script

BARS = """
import polars as pl
bars = pl.scan_csv("data/bars.csv", try_parse_dates=True).with_columns(ret=pl.col("Close").pct_change())
"""
TRADED = """
print(bars.lazy().select((pl.col("signal").shift(1) * pl.col("ret")).sum()).collect().item())
"""


def test_functions_and_random_streams_run_as_they_do_untraced(tmp_path):
    script = BARS + dedent("""

        pl.set_random_seed(7)
        calls = []
        def side(close):
            calls.append(close)
            return 1 if close > 80 else -1
        def lagged(batch):
            calls.append(len(batch))
            return batch.shift(1)
        bars = bars.with_columns(signal=pl.col("Close").map_elements(side, pl.Int64))
        bars = bars.with_columns(before=pl.col("Close").map_batches(lagged, pl.Float64))
        bars = bars.filter(pl.col("signal") != 0).drop_nulls().collect()
        drawn = [bars.sample(3)["Volume"].to_list(), bars["Volume"].shuffle()[0], bars.sample(2)["Volume"].to_list()]
        with open(NOTES, "a") as notes:
            print(len(calls), drawn, file=notes)
    """)
    script = script.replace("NOTES", repr(str(tmp_path / "notes.txt"))) + TRADED
    (tmp_path / "data").mkdir()
    (tmp_path / "data/bars.csv").write_text(tables()["data/bars.csv"])
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    assert trace_script(script).verdict == "clean"
    plain, traced = (tmp_path / "notes.txt").read_text().splitlines()
    assert traced == plain


@pytest.mark.parametrize(
    "step",
    [
        'bars.with_columns(signal=pl.col("Close").cumulative_eval(pl.element().last()).sign())',
        'bars.with_columns(signal=pl.fold(pl.lit(0), lambda total, column: total + column.reverse(), ["Close"]))',
        'bars.with_columns(signal=pl.col("Close").shuffle())',
        'bars.with_columns(signal=pl.col("Close").sign()).sql("select * from self")',
        'bars.with_columns(signal=pl.col("Close").sign()).collect().unique().lazy().map_batches(lambda rows: rows)',
    ],
)
def test_what_is_not_followed_is_unverified(step):
    result = trace_script(f"{BARS}bars = {step}{TRADED}")
    assert (result.failure, result.findings, result.verdict) == (None, (), "unverified")


def test_a_lag_over_groups_in_no_order_is_never_clean():
    step = 'bars = bars.group_by("Date").agg(pl.col("ret").last(), signal=pl.col("ret").last().sign())'
    assert trace_script(BARS + step + TRADED).verdict != "clean"


def test_a_column_that_the_ledger_names_is_a_decision():
    source = BARS + 'bars.with_columns(risk_on=pl.col("Close") > pl.col("Close").median()).collect()  #leaky\n'
    check_leaky(source, "statistic-of-future", ledger='[schedule]\ndecisions = ["risk_on"]\n')
