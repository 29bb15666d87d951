"""10,000 origins over an expanding window, with a model so cheap that any quadratic cost is the tracer's."""

import os

import numpy as np
import pandas as pd
from sklearn.dummy import DummyRegressor
from sklearn.metrics import mean_absolute_error

SCALE = int(os.environ.get("SCALE", "1"))
ORIGINS = 10_000 * SCALE
ROWS = ORIGINS + 101

hours = pd.date_range("2010-01-01", periods=ROWS, freq="h")
load = pd.Series(np.random.default_rng(0).normal(size=ROWS), index=hours).to_numpy()
X, y = load[:-1].reshape(-1, 1), load[1:]
forecasts = [DummyRegressor().fit(X[:t], y[:t]).predict(X[t : t + 1])[0] for t in range(100, len(y))]
print(mean_absolute_error(y[100:], forecasts))
