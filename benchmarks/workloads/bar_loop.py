"""A cash-keeping loop over 20,000 bars, read with .iloc."""

import os

import numpy as np
import pandas as pd

SCALE = int(os.environ.get("SCALE", "1"))
BARS = 20_000 * SCALE

minutes = pd.date_range("2020-01-01", periods=BARS, freq="min")
df = pd.DataFrame({"close": 100 * np.exp(np.random.default_rng(0).normal(0, 0.001, BARS).cumsum())}, index=minutes)
df["average"] = df["close"].rolling(50).mean()
cash, shares = 10_000.0, 0.0
for i in range(50, len(df)):
    price = df["close"].iloc[i]
    if shares == 0 and price > df["average"].iloc[i]:
        shares = cash / price
        cash -= shares * price
    elif shares > 0 and price < df["average"].iloc[i]:
        cash += shares * price
        shares = 0.0
print(cash + shares * df["close"].iloc[-1])
