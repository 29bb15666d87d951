"""Small pipelines for pull requests to change."""

import json

CLEAN = """\
import pandas as pd

prices = pd.read_csv("prices.csv", parse_dates=["date"], index_col="date")
close = prices["close"]
trend = close.rolling(21).mean()
position = (close > trend).astype(int)
profit = position.shift(1) * close.pct_change()
print(profit.sum())
"""
LEAKY = CLEAN.replace("rolling(21)", "rolling(21, center=True)")
LEAK_LINE = 5

HELPER = "def smooth(close):\n    return close.rolling(21).mean()\n"
LEAKY_HELPER = HELPER.replace("rolling(21)", "rolling(21, center=True)")
USES_HELPER = CLEAN.replace("\n\n", "\nfrom lib.features import smooth\n").replace(
    "close.rolling(21).mean()", "smooth(close)"
)

MODEL = """\
import pandas as pd
from sklearn.linear_model import Ridge
from sklearn.metrics import r2_score
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler

table = pd.read_csv("houses.csv")
X, y = table[["rooms", "area"]], table["price"]
scaler = StandardScaler()
X = scaler.fit_transform(X)
X_train, X_test, y_train, y_test = train_test_split(X, y)
print(r2_score(y_test, Ridge().fit(X_train, y_train).predict(X_test)))
"""


def notebook(script):
    """The script in two code cells, below a Markdown cell that quotes it."""
    lines = script.splitlines(keepends=True)
    cells = [{"cell_type": "markdown", "metadata": {}, "source": CLEAN.splitlines(keepends=True)}]
    for source in (["%matplotlib inline\n", *lines[:3]], lines[3:]):
        cells.append({"cell_type": "code", "execution_count": 1, "metadata": {}, "outputs": [], "source": source})
    return json.dumps({"cells": cells, "metadata": {}, "nbformat": 4, "nbformat_minor": 4}, indent=1) + "\n"
