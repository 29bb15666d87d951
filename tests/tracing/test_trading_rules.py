"""Backtests with no model: positions, trades, indicators and the choice of parameters."""

import pytest

from traced import check_clean, check_twins, trace_script

BARS = """
import numpy as np
import pandas as pd
df = pd.read_csv("data/bars.csv", parse_dates=["Date"], index_col="Date")
close = df["Close"]
ret = close.pct_change()
"""
STOCKS = """
import numpy as np
import pandas as pd
long = pd.read_csv("data/stocks.csv", parse_dates=["date"])
wide = long.pivot(index="date", columns="ticker", values="close")
rets = wide.pct_change()
"""

TWINS = {
    "close earns its own open to close": (
        "same-bar-signal",
        BARS
        + """
signal = (close > close.rolling(10).mean()).astype(int)
earned = df.Close / df.Open - 1  #leaky
earned = (df.Close / df.Open - 1).shift(-1)  #clean
print((signal * earned).sum())  #leaky
print((signal * earned).sum())  #clean
""",
    ),
    "the open may earn its own day": (
        "same-bar-signal",
        BARS
        + """
gap = df.Open / df.High - 1  #leaky
gap = df.Open / df.High.shift() - 1  #clean
print((np.sign(gap) * np.log(df.Close / df.Open)).cumsum().iloc[-1])
""",
    ),
    "returns selected by a mask": (
        "same-bar-signal",
        BARS
        + """
up = close > close.ewm(span=12).mean()
print(ret[up].mean())  #leaky
print(ret[up.shift(1, fill_value=False)].mean())  #clean
""",
    ),
    "returns selected by where": (
        "same-bar-signal",
        BARS
        + """
df["fast"], df["slow"] = close.rolling(5).mean(), close.rolling(20).mean()
df["strategy"] = np.where(df.fast > df.slow, ret, 0)  #leaky
df["strategy"] = np.where(df.fast.shift() > df.slow.shift(), ret, 0)  #clean
print((1 + df.strategy).prod())
""",
    ),
    "rows selected by a mask": (
        "same-bar-signal",
        BARS
        + """
df["ret"] = ret
df["on"] = close > close.shift(5)  #leaky
df["on"] = close.shift(1) > close.shift(6)  #clean
print(df.loc[df["on"], "ret"].sum())
""",
    ),
    "signal set with loc": (
        "same-bar-signal",
        BARS
        + """
df["signal"] = 0
df.loc[close > close.rolling(15).mean(), "signal"] = 1
df.loc[close < close.rolling(15).mean(), "signal"] = -1
df["pnl"] = df.signal * close.diff()  #leaky
df["pnl"] = df.signal.shift() * close.diff()  #clean
df["net"] = df.pnl - 0.01 * df.signal.diff().abs()
print(df.net.sum(), df.net[df.net > 0].mean(), (df.net.cumsum().cummax() - df.net.cumsum()).max())
""",
    ),
    "cash loop fills at the open it has already passed": (
        "same-bar-signal",
        BARS
        + """
df["ma"] = close.rolling(10).mean()
cash, shares = 1000.0, 0
for i in range(11, len(df) - 1):
    today = df.iloc[i]
    price = today["Open"]  #leaky
    price = df["Open"].iloc[i + 1]  #clean
    if today["Close"] > today["ma"] and shares == 0:
        shares = cash // price
        cash -= shares * price
    elif today["Close"] < today["ma"] and shares > 0:
        cash += shares * price
        shares = 0
print(cash + shares * close.iloc[-1])
""",
    ),
    "cash loop over itertuples": (
        "forward-shift",
        BARS
        + """
df["other"] = close.shift(-1)  #leaky
df["other"] = close.shift(1)  #clean
balance, held, curve = 500, 0, []
for bar in df.dropna().itertuples():
    if bar.other > bar.Close:
        if not held:
            held = balance / bar.Close
            balance = 0
    elif held:
        balance = held * bar.Close
        held = 0
    curve.append(balance + held * bar.Close)
curve = pd.Series(curve)
print(curve.pct_change().mean() / curve.pct_change().std())
""",
    ),
    "a trailing stop is filled at an earlier price": (
        "statistic-of-future",
        BARS
        + """
cash, held, stop = 1e4, 0, None
for i in range(20, len(df) - 1):
    bar = df.iloc[i]
    average = close.iloc[i - 10 : i + 2].mean()  #leaky
    average = close.iloc[i - 10 : i + 1].mean()  #clean
    if held and bar.Low < stop:
        cash, held = cash + held * stop, 0
    elif not held and bar.Close > average:
        held, stop = 10, bar.Close * 0.97
        cash -= held * bar.Close
    elif held:
        cash, stop = cash, max(stop, bar.Close * 0.97)
print(cash)
""",
    ),
    "round trips from entry to exit": (
        "forward-shift",
        BARS
        + """
prices, entry, trades = close.tolist(), None, []
for i in range(5, len(prices) - 3):
    if entry is None and prices[i] < prices[i + 2]:  #leaky
    if entry is None and prices[i] < prices[i - 2]:  #clean
        entry = prices[i]
    elif entry is not None and (prices[i] > entry * 1.02 or prices[i] < entry * 0.98):
        trades.append(prices[i] / entry - 1)
        entry = None
print(sum(trades) / len(trades))
""",
    ),
    "equity compounded under a branch": (
        "same-bar-signal",
        BARS
        + """
p, equity = close.to_numpy(), 1.0
for t in range(20, len(p) - 1):
    if p[t] > p[t - 20 : t].mean():
        equity *= p[t] / p[t - 1]  #leaky
        equity *= p[t + 1] / p[t]  #clean
print(equity)
""",
    ),
    "continue skips the bad days": (
        "forward-shift",
        BARS
        + """
r, total = ret.values, 0.0
for t in range(2, len(r) - 1):
    if r[t + 1] < -0.01:  #leaky
    if r[t] < -0.01:  #clean
        continue
    total += r[t + 1]
print(total)
""",
    ),
    "a preallocated array filled by a method": (
        "statistic-of-future",
        BARS
        + """
class Rule:
    def __init__(self, prices):
        self.prices = prices
    def wants(self, t):
        top = max(self.prices)  #leaky
        top = max(self.prices[: t + 1])  #clean
        if self.prices[t] < 0.97 * top:
            return 1
        return 0
rule, weights = Rule(list(close)), np.zeros(len(close))
for t in range(len(close)):
    weights[t] = rule.wants(t)
print(np.nansum(weights[:-1] * ret.values[1:]))
""",
    ),
    "comprehensions and zip": (
        "same-bar-signal",
        BARS
        + """
p = [float(x) for x in close]
moves = [b / a - 1 for a, b in zip(p, p[1:])]
calls = [1 if b > a else -1 for a, b in zip(p, p[1:])]
print(sum(c * m for c, m in zip(calls, moves)))  #leaky
print(sum(c * m for c, m in zip(calls, moves[1:])))  #clean
""",
    ),
    "volatility target from the whole history": (
        "statistic-of-future",
        BARS
        + """
size = 0.01 / ret.std()  #leaky
size = 0.01 / ret.rolling(30).std()  #clean
position = (np.sign(close.diff(10)) * size).clip(-2, 2)
print((position.shift() * ret).sum())
""",
    ),
    "a threshold from a quantile": (
        "statistic-of-future",
        BARS
        + """
low = ret.quantile(0.1)  #leaky
low = ret.expanding(30).quantile(0.1)  #clean
pnl = (ret < low).astype(float).shift(1).mul(ret)
print(pnl.mean() / pnl.std() * 252**0.5)
""",
    ),
    "the best window is reported on the rows that chose it": (
        "selection-on-test",
        BARS
        + """
def run(window):
    return np.sign(close - close.rolling(window).mean()).shift() * ret
scores = {w: run(w).mean() for w in (5, 10, 20)}  #leaky
scores = {w: run(w).iloc[:250].mean() for w in (5, 10, 20)}  #clean
best = max(scores, key=scores.get)
print(run(best).iloc[250:].sum())
""",
    ),
    "the best row of a results table": (
        "selection-on-test",
        BARS
        + """
def sharpe(prices, n):
    pnl = (prices > prices.shift(n)).shift(1) * prices.pct_change()
    return pnl.mean() / pnl.std()
table = pd.DataFrame([{"n": n, "sharpe": sharpe(close, n)} for n in (3, 9, 27)])  #leaky
table = pd.DataFrame([{"n": n, "sharpe": sharpe(close[:250], n)} for n in (3, 9, 27)])  #clean
n = int(table.sort_values("sharpe").iloc[-1]["n"])
print(sharpe(close[250:], n))
""",
    ),
    "cross-sectional weights": (
        "same-bar-signal",
        STOCKS
        + """
ranks = wide.pct_change(20).rank(axis=1)
weights = (ranks > 2).astype(float)
weights = weights.div(weights.sum(axis=1), axis=0)
print((weights * rets).sum(axis=1).add(1).prod())  #leaky
print((weights.shift() * rets).sum(axis=1).add(1).prod())  #clean
""",
    ),
    "the universe is the winners": (
        None,
        STOCKS
        + """
names = rets.sum().nlargest(2).index  #leaky
names = rets.iloc[:100].sum().nlargest(2).index  #clean
chosen = wide[names].iloc[100:]
print((np.sign(chosen.diff(5)).shift() * chosen.pct_change()).mean(axis=1).sum())
""",
    ),
    "minimum variance weights": (
        None,
        STOCKS
        + """
rets, earned = rets.dropna(), []
for start in range(100, 360, 20):
    history = rets.iloc[start - 80 : start + 20]  #leaky
    history = rets.iloc[start - 100 : start]  #clean
    w = np.linalg.solve(history.cov().values, np.ones(4))
    earned.append(rets.iloc[start : start + 20] @ (w / w.sum()))
print(pd.concat(earned).mean())
""",
    ),
    "a long panel shifted within tickers": (
        "same-bar-signal",
        STOCKS
        + """
long["ret"] = long.groupby("ticker").close.pct_change()
long["side"] = np.sign(long.groupby("ticker").close.diff(5))
long["held"] = long.side  #leaky
long["held"] = long.groupby("ticker").side.shift()  #clean
print((long.held * long.ret).groupby(long.date).mean().cumsum().iloc[-1])
""",
    ),
    "holdings and cash in columns": (
        "forward-shift",
        BARS
        + """
position = 100 * (close.shift(-2) > close)  #leaky
position = 100 * (close.shift(2) < close)  #clean
cash = 10_000 - (position.diff() * close).cumsum()
print((cash + position * close).iloc[-1])
""",
    ),
    "a weekly close under Monday's label": (
        "unfinished-period",
        BARS
        + """
weekly = close.resample("W", label="left").last()  #leaky
weekly = close.resample("W").last()  #clean
trend = (weekly > weekly.shift()).reindex(close.index, method="ffill").astype(float)
print((trend.shift() * ret).sum())
""",
    ),
    "a queue of recent prices": (
        "same-bar-signal",
        BARS
        + """
from collections import deque
from statistics import mean
recent, side, last, pnl = deque(maxlen=10), 0, None, []
for day, price in close.items():
    recent.append(price)
    side = 1 if price > mean(recent) else -1  #leaky
    if last is not None:
        pnl.append(side * (price - last))
    side = 1 if price > mean(recent) else -1  #clean
    last = price
print(sum(pnl))
""",
    ),
    "a broker object": (
        "forward-shift",
        BARS
        + """
from dataclasses import dataclass
@dataclass
class Broker:
    cash: float
    units: int = 0
    def trade(self, units, price):
        self.cash -= units * price
        self.units += units
broker, p = Broker(1000.0), close.values
for t in range(3, len(p) - 1):
    rising = p[t + 1] > p[t]  #leaky
    rising = p[t] > p[t - 1]  #clean
    if rising and broker.units == 0:
        broker.trade(1, p[t])
    elif not rising and broker.units:
        broker.trade(-1, p[t])
print(broker.cash)
""",
    ),
    "generated prices": (
        "same-bar-signal",
        """
import numpy as np
import pandas as pd
steps = np.random.default_rng(0).normal(0, 0.01, 300)
df = pd.DataFrame({"price": 50 * np.exp(steps.cumsum())}, index=pd.bdate_range("2020-01-01", periods=300))
df["side"] = np.sign(df.price - df.price.rolling(9).mean())
print((df.side * df.price.pct_change()).sum())  #leaky
print((df.side.shift() * df.price.pct_change()).sum())  #clean
""",
    ),
    "prices read with the csv module": (
        "same-bar-signal",
        """
import csv
with open("data/bars.csv") as file:
    closes = [float(row["Close"]) for row in csv.DictReader(file)]
total = 0
for i in range(2, len(closes)):
    side = 1 if closes[i] > closes[i - 1] else -1  #leaky
    side = 1 if closes[i - 1] > closes[i - 2] else -1  #clean
    total += side * (closes[i] / closes[i - 1] - 1)
print(total)
""",
    ),
    "cells written one at a time": (
        "forward-shift",
        BARS
        + """
df["position"] = 0.0
for i in range(1, len(df) - 1):
    if df["Low"].iloc[i + 1] > df["Low"].iloc[i]:  #leaky
    if df["Low"].iloc[i] > df["Low"].iloc[i - 1]:  #clean
        df.loc[df.index[i], "position"] = 1
    else:
        df.iat[i, df.columns.get_loc("position")] = df["position"].iloc[i - 1] / 2
print((df["position"].shift() * ret).sum())
""",
    ),
    "a continuous position from a centred average": (
        "centred-window",
        BARS
        + """
size = close / close.rolling(9, center=True).mean() - 1  #leaky
size = close / close.rolling(9).mean() - 1  #clean
print((size.shift() * ret).sum())
""",
    ),
    "a return over its volatility as the position": (
        "same-bar-signal",
        BARS
        + """
size = ret / ret.rolling(20).std()
print((size * ret).sum())  #leaky
print((size.shift() * ret).sum())  #clean
""",
    ),
    "a hit rate": (
        None,
        BARS
        + """
guess = np.sign(close.rolling(5, center=True).mean().diff())  #leaky
guess = np.sign(close.rolling(5).mean().diff())  #clean
print((guess == np.sign(ret.shift(-1))).mean())
""",
    ),
}


@pytest.mark.parametrize("name", TWINS)
def test_twins(name):
    rule, source = TWINS[name]
    check_twins(source, rule)


def test_indicators_and_statistics_of_results_are_not_decisions():
    check_clean(
        BARS
        + """
move = close.diff()
gain, loss = move.where(move > 0, 0).ewm(span=14).mean(), -move.clip(upper=0).rolling(14).mean()
rsi = 100 - 100 / (1 + gain / loss)
spans = pd.concat([df.High - df.Low, (df.High - close.shift()).abs(), (df.Low - close.shift()).abs()], axis=1)
atr = spans.max(axis=1).rolling(14).mean()
trend = (df.Volume * ret).cumsum()
balance = (np.sign(move) * df.Volume).cumsum()
vwap = (close * df.Volume).cumsum() / df.Volume.cumsum()
print(((ret - ret.mean()) ** 2).mean(), ret[ret < 0].std(), ret[ret > 0].mean(), (close / close.max()).min())
side = ((rsi < 45) & (trend > trend.shift(3)) | (atr > 1) & (close > vwap) & (balance > 0)).astype(int)
pnl = (side.shift() * ret).dropna()
curve = (1 + pnl).cumprod()
print((curve / curve.cummax() - 1).min(), pnl[pnl > 0].sum() / -pnl[pnl < 0].sum(), (pnl > 0).mean())
beta = ((pnl - pnl.mean()) * (ret - ret.mean())).mean() / ret.var()
print(beta, (pnl - beta * ret).mean(), (pnl * ret.std() / pnl.std()).sum(), np.sqrt((pnl.clip(upper=0) ** 2).mean()))
print(pnl.resample("QS").apply(lambda r: (1 + r).prod() - 1), pnl.groupby(pnl.index.year).sum())
print((curve.pct_change() - ret).abs().mean(), np.sqrt(((pnl - ret) ** 2).mean()))
if pnl.mean() > ret.mean():
    print("beats the market")
"""
    )


def test_a_guard_that_only_raises_reaches_nothing():
    check_clean(
        BARS
        + """
if close.min() <= 0:
    raise ValueError("bad prices")
if ret.abs().max() > 0.001:
    print("large moves")
assert close.max() < 1e6
print((np.sign(ret).shift() * ret).sum())
"""
    )


def test_nothing_to_check_is_unverified_and_says_what_to_declare():
    result = trace_script(BARS + "print(close.describe())")
    assert result.exit_code == 3
    assert "decisions" in result.coverage.gaps[0].reason


def test_an_unknown_call_is_neither_clean_nor_a_leak():
    result = trace_script(
        BARS
        + """
import heapq
side = np.sign(np.array(list(heapq.merge(close.shift(-1).fillna(0).values))) - 80)
print(np.nansum(side * ret.values))
"""
    )
    assert (result.verdict, result.findings) == ("unverified", ())
    assert result.coverage.gaps[0].place.line == 9
