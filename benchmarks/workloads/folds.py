"""100 folds of a panel of a million rows, by the splitter that the argument names."""

import os
import sys

import numpy as np
import pandas as pd

SCALE = int(os.environ.get("SCALE", "1"))
ENTITIES, DAYS = 500 * SCALE, 2_000

df = pd.DataFrame({"date": pd.date_range("2015-01-01", periods=DAYS).repeat(ENTITIES), "x": np.zeros(ENTITIES * DAYS)})
if sys.argv[1] == "RollingOrigin":
    from knowable import RollingOrigin

    splitter = RollingOrigin(100, step=10, horizon="5d", lag="2d")
else:
    from sklearn.model_selection import TimeSeriesSplit

    splitter = TimeSeriesSplit(100, test_size=10 * ENTITIES, gap=6 * ENTITIES)
print(sum(len(train) for train, _ in splitter.split(df)))
