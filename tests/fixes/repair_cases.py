"""Leaky pipelines and their repairs, written as diffs: `-` lines are only in the leaky one, `+` lines in the other."""

DATA = """\
import numpy as np
import pandas as pd

df = pd.read_csv("prices.csv", parse_dates=["date"], index_col="date")
"""

LEARNING = f"""\
from sklearn.linear_model import Ridge
from sklearn.metrics import mean_squared_error
from sklearn.preprocessing import MinMaxScaler, StandardScaler
{DATA}df["change"] = df["close"].pct_change()
df["target"] = df["change"].shift(-1)
df = df.dropna()
X = df[["change", "volume"]]
y = df["target"]
"""

SPLITTING = f"from sklearn.model_selection import train_test_split\n{LEARNING}"
SCORE = "print(mean_squared_error(y_test, Ridge().fit(X_train, y_train).predict(X_test)))\n"
PROFIT = """\
position = (df["close"] > trend).astype(int)
print((position.shift(1) * df["close"].pct_change()).sum())
"""

CASES = {
    "scaler before train_test_split": f"""{SPLITTING}\
scaler = StandardScaler()
-# Same scale for every column.
-X_scaled = scaler.fit_transform(X)  # zero mean
-X_train, X_test, y_train, y_test = train_test_split(X_scaled, y, shuffle=False)
+X_train, X_test, y_train, y_test = train_test_split(X, y, shuffle=False)
+# Same scale for every column.
+X_train = scaler.fit_transform(X_train)  # zero mean
+X_test = scaler.transform(X_test)
{SCORE}""",
    "unnamed scaler whose result is used again": f"""{SPLITTING}\
-scaled = StandardScaler().fit_transform(X)
-X_train, X_test, y_train, y_test = train_test_split(scaled, y, shuffle=False)
+standard_scaler = StandardScaler()
+X_train, X_test, y_train, y_test = train_test_split(X, y, shuffle=False)
+X_train = standard_scaler.fit_transform(X_train)
+X_test = standard_scaler.transform(X_test)
+scaled = standard_scaler.transform(X)
print(scaled.shape)
{SCORE}""",
    "two steps and a shuffled split": f"""{SPLITTING}\
from sklearn.feature_selection import SelectKBest, f_regression
scaler, selector = StandardScaler(), SelectKBest(f_regression, k=1)
-X = scaler.fit_transform(X)
-X = selector.fit_transform(X, y)
-X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.2)
+X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.2, shuffle=False)
+X_train = scaler.fit_transform(X_train)
+X_test = scaler.transform(X_test)
+X_train = selector.fit_transform(X_train, y_train)
+X_test = selector.transform(X_test)
{SCORE}""",
    "fit and transform apart, back into a frame": f"""{SPLITTING}\
-scaler = MinMaxScaler().fit(X)
-X = pd.DataFrame(scaler.transform(X), columns=X.columns)
X_train, X_test, y_train, y_test = train_test_split(X, y, shuffle=False)
+scaler = MinMaxScaler().fit(X_train)
+X_train = pd.DataFrame(scaler.transform(X_train), columns=X_train.columns, index=X_train.index)
+X_test = pd.DataFrame(scaler.transform(X_test), columns=X_test.columns, index=X_test.index)
{SCORE}""",
    "some columns, in a function": f"""{SPLITTING}\
def evaluate(X, y, columns):
    scaler = StandardScaler()
-    X[columns] = scaler.fit_transform(X[columns])
    X_train, X_test, y_train, y_test = train_test_split(X, y, shuffle=False)
+    X_train[columns] = scaler.fit_transform(X_train[columns])
+    X_test[columns] = scaler.transform(X_test[columns])
    {SCORE}
evaluate(X.copy(), y, ["volume"])
""",
    "scaler before slices": f"""{LEARNING}\
-scaled = MinMaxScaler().fit_transform(X)
-cut = int(len(scaled) * 0.8)
+cut = int(len(X) * 0.8)
+scaled = MinMaxScaler().fit(X[:cut]).transform(X)
X_train, X_test = scaled[0:cut, :], scaled[cut:, :]
y_train, y_test = y[:cut], y[cut:]
{SCORE}""",
    "fit on everything after the split": f"""{SPLITTING}\
X_train, X_test, y_train, y_test = train_test_split(X, y, shuffle=False)
-scaler = StandardScaler().fit(X)
+scaler = StandardScaler().fit(X_train)
X_train, X_test = scaler.transform(X_train), scaler.transform(X_test)
{SCORE}""",
    "refit on the test rows": f"""{SPLITTING}\
X_train, X_test, y_train, y_test = train_test_split(X, y, shuffle=False)
scaler = StandardScaler()
X_train = scaler.fit_transform(X_train)
-X_test = scaler.fit_transform(X_test)
+X_test = scaler.transform(X_test)
{SCORE}""",
    "second fit on a line of its own": f"""{SPLITTING}\
X_train, X_test, y_train, y_test = train_test_split(X, y, shuffle=False)
scaler = StandardScaler()
X_train = scaler.fit_transform(X_train)
-scaler.fit(X_test)
X_test = scaler.transform(X_test)
{SCORE}""",
    "stratified split over several lines": f"""{SPLITTING}\
X_train, X_test, y_train, y_test = train_test_split(
    X,
    y,
-    stratify=y > 0,
+    stratify=None,
    test_size=0.25,  # a quarter
+    shuffle=False,
)
{SCORE}""",
    "shuffled folds": f"""{LEARNING}\
-from sklearn.model_selection import KFold, cross_val_score
-folds = KFold(n_splits=4, shuffle=True, random_state=0)
+from sklearn.model_selection import KFold, TimeSeriesSplit, cross_val_score
+folds = TimeSeriesSplit(n_splits=4)
print(cross_val_score(Ridge(), X, y, cv=folds).mean())
""",
    "a number of folds": f"""{LEARNING}\
from sklearn import model_selection
-print(model_selection.cross_val_score(Ridge(), X, y, cv=3).mean())
+print(model_selection.cross_val_score(Ridge(), X, y, cv=model_selection.TimeSeriesSplit(n_splits=3)).mean())
""",
    "centred window and back-fill on one line": f"""{DATA}\
-trend = df["gappy"].bfill().rolling(11, center=True, min_periods=1).mean()
+trend = df["gappy"].ffill().rolling(11, min_periods=1).mean()
{PROFIT}""",
    "interpolation": f"""{DATA}\
-trend = df["gappy"].interpolate(method="time", limit=3)
+trend = df["gappy"].ffill(limit=3)
{PROFIT}""",
    "forward join": f"""{DATA}\
weekly = pd.read_csv("weekly.csv", parse_dates=["date"])
-df = pd.merge_asof(df.reset_index(), weekly, on="date", direction='forward')
+df = pd.merge_asof(df.reset_index(), weekly, on="date", direction='backward')
trend = df["level"]
{PROFIT}""",
    "position earns its own bar": f"""{DATA}\
df["move"] = df["close"].pct_change()
df["side"] = np.where(df["close"] > df["close"].rolling(5).mean(), 1, -1)
-df["profit"] = df["move"] * df["side"]
+df["profit"] = df["move"] * df["side"].shift(1)
print(df["profit"].sum())
""",
    "polars": """\
import polars as pl

df = pl.read_csv("prices.csv", try_parse_dates=True)
-df = df.with_columns(trend=pl.col("gappy").fill_null(strategy="backward").rolling_mean(5, center=True))
+df = df.with_columns(trend=pl.col("gappy").fill_null(strategy="forward").rolling_mean(5))
df = df.with_columns(side=(pl.col("close") > pl.col("trend")).cast(pl.Int8), ret=pl.col("close").pct_change())
print(df.select((pl.col("side").shift(1) * pl.col("ret")).sum()))
""",
}


def versions(case):
    """The leaky script and the repaired one."""
    lines = case.splitlines(keepends=True)
    return tuple(
        "".join(line.removeprefix(own) for line in lines if not line.startswith(other)) for own, other in ("-+", "+-")
    )
