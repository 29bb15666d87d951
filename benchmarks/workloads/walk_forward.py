"""500 origins over 5,000 rows, each with its own scaler and ridge."""

import os

import numpy as np
import pandas as pd
from sklearn.linear_model import Ridge
from sklearn.metrics import mean_absolute_error
from sklearn.preprocessing import StandardScaler

SCALE = int(os.environ.get("SCALE", "1"))
ROWS, ORIGINS = 5_000 * SCALE, 500 * SCALE

hours = pd.date_range("2010-01-01", periods=ROWS, freq="h")
df = pd.DataFrame({"load": np.random.default_rng(0).normal(size=ROWS).cumsum()}, index=hours)
for lag in range(1, 10):
    df[f"lag{lag}"] = df["load"].shift(lag)
df["target"] = df["load"].shift(-1)
df = df.dropna()
X, y = df.drop(columns="target").to_numpy(), df["target"].to_numpy()

forecasts = []
for t in range(len(df) - ORIGINS, len(df)):
    scaler = StandardScaler().fit(X[:t])
    model = Ridge().fit(scaler.transform(X[:t]), y[:t])
    forecasts.append(model.predict(scaler.transform(X[t : t + 1]))[0])
print(mean_absolute_error(y[-ORIGINS:], forecasts))
