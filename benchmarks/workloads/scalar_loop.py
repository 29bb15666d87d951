"""A tight loop over 500,000 numpy scalars."""

import os

import numpy as np
import pandas as pd

SCALE = int(os.environ.get("SCALE", "1"))
BARS = 500_000 * SCALE

minutes = pd.date_range("2020-01-01", periods=BARS, freq="min")
df = pd.DataFrame({"close": 100 * np.exp(np.random.default_rng(0).normal(0, 0.001, BARS).cumsum())}, index=minutes)
close = df["close"].to_numpy()
average, profit = close[0], 0.0
for i in range(1, len(close) - 1):
    average = 0.98 * average + 0.02 * close[i]
    position = 1.0 if close[i] > average else -1.0
    profit += position * (close[i + 1] / close[i] - 1)
print(profit)
