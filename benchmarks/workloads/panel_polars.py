"""Grouped rolling features on a panel of a million rows, in polars."""

import os

import numpy as np
import polars as pl

SCALE = int(os.environ.get("SCALE", "1"))
TICKERS, DAYS = 500 * SCALE, 2_000

columns = {
    "ticker": np.repeat(np.arange(TICKERS), DAYS),
    "date": np.tile(np.datetime64("2015-01-01", "us") + np.arange(DAYS) * np.timedelta64(1, "D"), TICKERS),
    "close": 100 * np.exp(np.random.default_rng(0).normal(0, 0.01, (TICKERS, DAYS)).cumsum(axis=1)).ravel(),
}
close, change = pl.col("close"), pl.col("change")
df = (
    pl.DataFrame(columns)
    .with_columns(
        change=close.pct_change().over("ticker"),
        fast=close.rolling_mean(10).over("ticker"),
        slow=close.rolling_mean(50).over("ticker"),
    )
    .with_columns(risk=change.rolling_std(20).over("ticker"))
    .with_columns(position=((pl.col("fast") > pl.col("slow")) & (pl.col("risk") < 0.012)).cast(pl.Int8))
)
print(df.select((pl.col("position").shift(1).over("ticker") * change).sum()).item())
