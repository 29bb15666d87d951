"""Whole scripts in the styles that people write with pandas, numpy and scipy."""

import pytest

from traced import check_clean, check_twins

BARS = """
import numpy as np, pandas as pd
df = pd.read_csv("data/bars.csv", parse_dates=["Date"], index_col="Date")
df["ret"] = df.Close.pct_change()
"""
STOCKS = """
import numpy as np, pandas as pd
df = pd.read_csv("data/stocks.csv", parse_dates=["date"])
df["ret"] = df.groupby("ticker").close.pct_change()
df["next"] = df.groupby("ticker").ret.shift(-1)
"""
TRADED = '\nprint((df["signal"].shift(1) * df.ret).sum())'
SIGNALS = {
    "pipe": """
def add(t, n):
    return t.assign(signal=np.sign(t.Close - t.Close.rolling(n, center=True).mean()))  #leaky
    return t.assign(signal=np.sign(t.Close - t.Close.rolling(n).mean()))  #clean
df = df.pipe(add, 9)""",
    "apply a library function": """
from scipy.stats import zscore, norm
z = df[["Close", "Volume"]].apply(zscore)  #leaky
z = df[["Close", "Volume"]].apply(lambda c: (c - c.expanding().mean()) / c.expanding().std())  #clean
df["signal"] = norm.cdf(z.Close) - 0.5""",
    "drop by a mask's index": """
df["signal"] = np.sign(df.ret.rolling(5).sum())
df = df.drop(df[df.ret.shift(-2) < -0.02].index)  #leaky
df = df.drop(df[df.Volume.isna()].index)  #clean""",
    "weekly bars": """
week = df.resample("W", label="left").agg({"Open": "first", "Close": "last"})  #leaky
week = df.resample("W").agg({"Open": "first", "Close": "last"})  #clean
df["signal"] = np.sign(week.Close - week.Open).reindex(df.index, method="ffill")""",
    "peaks": """
from scipy.signal import argrelextrema
marks = np.zeros(len(df))
marks[argrelextrema(df.Close.values, np.less, order=3)[0]] = 1
df["signal"] = pd.Series(marks, index=df.index)  #leaky
df["signal"] = pd.Series(marks, index=df.index).shift(3)  #clean""",
    "streaks": """
up = df.ret > 0
runs = up.groupby((up != up.shift()).cumsum())
df["signal"] = (runs.transform("size") > 2) * 1  #leaky
df["signal"] = (runs.cumcount() > 2) * 1  #clean""",
    "r_ and vectorize": """
c = df.Close.values
move = np.r_[c[1:] - c[:-1], 0]  #leaky
move = np.r_[0, c[1:] - c[:-1]]  #clean
df["signal"] = np.vectorize(lambda x: 1 if x > 0 else -1)(move)""",
    "a spline": """
from scipy.interpolate import UnivariateSpline
x = np.arange(len(df))
trend = UnivariateSpline(x, df.Close)(x)  #leaky
trend = df.Close.ewm(span=20).mean()  #clean
df["signal"] = np.where(df.Close < trend, 1, 0)""",
    "map over cells": """
limit = df.ret.quantile(0.7)  #leaky
limit = 0.005  #clean
df["signal"] = df[["ret"]].apply(lambda c: c.map(lambda x: 1 if x > limit else 0))""",
    "calendar arithmetic": """
df = df[df.index > df.index.max() - pd.DateOffset(years=1)].copy()
df["signal"] = (df.Close > df.groupby(df.index.to_period("M")).Close.transform("mean")) * 1  #leaky
df["signal"] = (df.Close > df.groupby(df.index.to_period("M")).Close.transform("first")) * 1  #clean""",
    "an indicator": """
import talib
df["signal"] = np.where(talib.RSI(df.Close.shift(-1), 14) < 40, 1, 0)  #leaky
df["signal"] = np.where(talib.RSI(df.Close, 14) < 40, 1, 0)  #clean""",
}
PANELS = {
    "sort and take the top": """
top = df.dropna().sort_values(["date", "next"]).groupby("date").tail(1)  #leaky
top = df.dropna().sort_values(["date", "ret"]).groupby("date").tail(1)  #clean
df["held"] = 0
df.loc[top.index, "held"] = 1
print((df.held * df.next).sum())""",
    "a loop over days": """
profits = []
for day, rows in df.dropna().groupby("date"):
    best = rows.sort_values("next", ascending=False).head(2)  #leaky
    best = rows.sort_values("ret", ascending=False).head(2)  #clean
    profits.append(best.next.mean())
print(np.prod(1 + np.array(profits)))""",
    "nlargest in apply": """
daily = df.dropna().groupby("date").apply(lambda t: t.nlargest(2, "next").next.mean())  #leaky
daily = df.dropna().groupby("date").apply(lambda t: t.nlargest(2, "ret").next.mean())  #clean
print((1 + daily).cumprod().iloc[-1])""",
    "one ticker of many": """
df["position"] = np.sign(df.ret)  #leaky
df["position"] = np.sign(df.ret).groupby(df.ticker).shift()  #clean
for name in df.ticker.unique():
    own = df[df.ticker == name]
    print((own.position * own.ret).sum())""",
    "wide ranks": """
prices = df.pivot(index="date", columns="ticker", values="close")
ranks = prices.pct_change(20).rank(axis=1, pct=True)
weights = (ranks > 0.5).div((ranks > 0.5).sum(axis=1), axis=0)
print((weights * prices.pct_change()).sum(axis=1).mean())  #leaky
print((weights.shift() * prices.pct_change()).sum(axis=1).mean())  #clean""",
    "a MultiIndex": """
df = df.set_index(["date", "ticker"]).sort_index()
df = df[df.index.get_level_values("date") > "2021-03-01"]
score = df.groupby(level="ticker").ret.transform(lambda r: (r - r.mean()) / r.std())  #leaky
score = df.groupby(level="date").ret.transform(lambda r: (r - r.mean()) / r.std())  #clean
print((score * df.next).groupby(level="date").sum().cumsum().iloc[-1])""",
    "quantile portfolios": """
df = df.dropna()
df["bucket"] = pd.qcut(df.ret, 2, labels=False)  #leaky
df["bucket"] = df.groupby("date").ret.transform(lambda r: pd.qcut(r, 2, labels=False))  #clean
legs = df.groupby(["date", "bucket"]).next.mean().unstack()
print((legs[1] - legs[0]).fillna(0).add(1).prod())""",
    "an optimiser": """
from scipy.optimize import minimize
R = df.pivot(index="date", columns="ticker", values="ret").dropna().values
earned = []
for t in range(100, len(R), 50):
    cov = np.cov(R[t - 60 : t + 50].T)  #leaky
    cov = np.cov(R[t - 60 : t].T)  #clean
    w = minimize(lambda w: w @ cov @ w + (w.sum() - 1) ** 2, np.ones(4) / 4).x
    earned.extend(R[t : t + 50] @ w)
print(np.sum(earned))""",
    "weights set by label": """
R = df.pivot(index="date", columns="ticker", values="ret").dropna()
weights = pd.DataFrame(0.0, index=R.index, columns=R.columns)
for i in range(20, len(R) - 5, 5):
    best = R.iloc[i - 20 : i + 5].sum().nlargest(2).index  #leaky
    best = R.iloc[i - 20 : i].sum().nlargest(2).index  #clean
    weights.loc[R.index[i : i + 5], best] = 0.5
print((weights * R).sum(axis=1).add(1).prod())""",
    "monthly momentum": """
prices = df.pivot_table(index="date", columns="ticker", values="close")
monthly = prices.groupby(prices.index.to_period("M")).last().pct_change()
earned = {}
for month in monthly.index[4:]:
    past = monthly.loc[month - 3 : month].mean()  #leaky
    past = monthly.loc[month - 3 : month - 1].mean()  #clean
    earned[month] = monthly.loc[month, past.sort_values().index[-2:]].mean()
print((1 + pd.Series(earned)).cumprod().iloc[-1])""",
    "argsort": """
R = df.pivot(index="date", columns="ticker", values="ret").dropna().to_numpy()
W = np.zeros_like(R)
for t in range(10, len(R)):
    W[t, np.argsort(R[t - 10 : t + 1].sum(axis=0))[-2:]] = 0.5  #leaky
    W[t, np.argsort(R[t - 10 : t].sum(axis=0))[-2:]] = 0.5  #clean
print(np.cumsum((W * R).sum(axis=1))[-1])""",
    "a merged aggregate": """
df["month"] = df.date.dt.to_period("M")
risk = df.groupby(["ticker", "month"], as_index=False).agg(risk=("ret", "std"))  #leaky
risk = df.groupby(["ticker", df.month + 1]).agg(risk=("ret", "std")).reset_index()  #clean
df = df.merge(risk, on=["ticker", "month"], how="left")
print(((df.risk < 0.01) * df.next).sum())""",
    "survivors": """
last = df[df.date == df.date.max()]  #leaky
last = df[df.date == df.date.min()]  #clean
df = df[df.ticker.isin(last[last.close > last.close.min()].ticker)]
print((np.sign(df.ret) * df.next).sum())""",
    "a filter for each ticker": """
def features(t):
    t = t.sort_values("date").copy()
    t["trend"] = t.close.rolling(9, center=True).mean()  #leaky
    t["trend"] = t.close.rolling(9).mean()  #clean
    t["position"] = (t.close > t.trend).astype(int).shift()
    return t
df = df.groupby("ticker", group_keys=False)[["date", "close", "ret"]].apply(features)
print((df.position * df.ret).groupby(df.date).mean().cumsum().iloc[-1])""",
    "winners of one row": """
R = df.pivot(index="date", columns="ticker", values="ret").dropna()
earned = [R.iloc[i][R.iloc[i].nlargest(2).index].mean() for i in range(1, len(R))]  #leaky
earned = [R.iloc[i][R.iloc[i - 1].nlargest(2).index].mean() for i in range(1, len(R))]  #clean
print(np.sum(earned))""",
    "winners by position": """
R = df.pivot(index="date", columns="ticker", values="ret").dropna().to_numpy()
earned = [R[t, np.argsort(R[t - 9 : t + 1].mean(axis=0))[-2:]].mean() for t in range(9, len(R))]  #leaky
earned = [R[t, np.argsort(R[t - 9 : t].mean(axis=0))[-2:]].mean() for t in range(9, len(R))]  #clean
print(np.sum(earned))""",
    "einsum": """
R = df.pivot(index="date", columns="ticker", values="ret").dropna().values
print(np.einsum("ij,ij->i", np.sign(R), R).sum())  #leaky
print(np.einsum("ij,ij->i", np.sign(R[:-1]), R[1:]).sum())  #clean""",
    "dot with fixed weights": """
R = df.pivot(index="date", columns="ticker", values="ret").dropna()
w = 1 / R.std()  #leaky
w = 1 / R.iloc[:200].std()  #clean
print((1 + R.iloc[200:].dot(w / w.sum())).prod())""",
}


@pytest.mark.parametrize("name", SIGNALS)
def test_signals(name):
    if name == "an indicator":
        pytest.importorskip("talib")
    check_twins(BARS + SIGNALS[name] + TRADED)


@pytest.mark.parametrize("name", PANELS)
def test_panels(name):
    check_twins(STOCKS + PANELS[name])


def test_looking_back_at_the_winners_is_not_holding_them():
    check_clean(
        STOCKS
        + """
R = df.pivot(index="date", columns="ticker", values="ret").dropna()
earned = []
for i in range(60, len(R), 20):
    past = R.iloc[i - 60 : i]
    winners = past.mean().nlargest(2).index
    best = (1 + past[winners]).prod().idxmax()
    earned.append(R.iloc[i : i + 20][[best]].mean(axis=1))
print((1 + pd.concat(earned)).cumprod().iloc[-1])"""
    )
