"""Grouped rolling features on a panel of a million rows, in pandas."""

import os

import numpy as np
import pandas as pd

SCALE = int(os.environ.get("SCALE", "1"))
TICKERS, DAYS = 500 * SCALE, 2_000

columns = {
    "ticker": np.repeat(np.arange(TICKERS), DAYS),
    "date": np.tile(np.datetime64("2015-01-01", "us") + np.arange(DAYS) * np.timedelta64(1, "D"), TICKERS),
    "close": 100 * np.exp(np.random.default_rng(0).normal(0, 0.01, (TICKERS, DAYS)).cumsum(axis=1)).ravel(),
}
df = pd.DataFrame(columns)
df["change"] = df.groupby("ticker")["close"].pct_change()
df["fast"] = df.groupby("ticker")["close"].transform(lambda close: close.rolling(10).mean())
df["slow"] = df.groupby("ticker")["close"].rolling(50).mean().reset_index(level=0, drop=True)
df["risk"] = df.groupby("ticker")["change"].transform(lambda change: change.rolling(20).std())
df["position"] = ((df["fast"] > df["slow"]) & (df["risk"] < 0.012)).astype(int)
print((df.groupby("ticker")["position"].shift(1) * df["change"]).sum())
