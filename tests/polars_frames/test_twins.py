"""Leaky polars scripts are found at their line, and their corrections are clean."""

from textwrap import dedent

import pytest

from traced import check_twins

START = """
import numpy as np
import polars as pl
import polars.selectors as cs
bars = pl.read_csv("data/bars.csv", try_parse_dates=True).with_columns(ret=pl.col("Close").pct_change())
stocks = pl.scan_csv("data/stocks.csv", try_parse_dates=True)
stocks = stocks.with_columns(ret=pl.col("close").pct_change().over("ticker"))
sales = pl.read_csv("data/sales.csv").with_columns(pl.col("date").str.to_date())
"""
TRADED = """
print(bars.select((pl.col("signal").shift(1) * pl.col("ret")).sum()).item())
"""
PANEL_TRADED = """
stocks = stocks.with_columns(pnl=pl.col("signal").shift(1).over("ticker") * pl.col("ret"))
daily = stocks.group_by("date").agg(pl.mean("pnl"))
print((daily.sort("date").collect()["pnl"].fill_null(0) + 1).cum_prod()[-1])
"""
FITTED = """
from sklearn.linear_model import Ridge
table = sales.select(cs.starts_with("f_"), label=pl.col("units").shift(-1)).drop_nulls()
train, test = table[:200], table[200:]
model = Ridge().fit(train.select(cs.starts_with("f_")), train["label"])
errors = test["label"] - pl.Series(model.predict(test.select(cs.starts_with("f_"))))
print(errors.abs().mean())
"""

ON_BARS = {
    "centred window": """
        trend = pl.col("Close").rolling_mean(9, center=True)  #leaky
        trend = pl.col("Close").rolling_mean(9)  #clean
        bars = bars.with_columns(pl.when(pl.col.Close > trend).then(1).otherwise(-1).alias("signal"))
    """,
    "whole-column quantile of a series": """
        cut = bars["Volume"].quantile(0.7)  #leaky
        cut = bars["Volume"].rolling_quantile(0.7, window_size=40)  #clean
        bars = bars.with_columns(signal=(pl.col("Volume") > cut).cast(pl.Int8))
    """,
    "week's close joined to its own days": """
        weekly = bars.group_by_dynamic("Date", every="1w").agg(week=pl.col("Close").last())  #leaky
        weekly = bars.group_by_dynamic("Date", every="1w", label="right").agg(week=pl.col("Close").last())  #clean
        bars = bars.join_asof(weekly, on="Date").with_columns(signal=(pl.col("week") - pl.col("Close")).sign())
    """,
    "month's mean over its own days": """
        month = pl.col("Date").dt.truncate("1mo")
        usual = pl.col("Close").mean().over(month)  #leaky
        usual = (pl.col("Close").cum_sum() / pl.col("Close").cum_count()).over(month)  #clean
        bars = bars.with_columns(signal=(pl.col("Close") < usual).cast(int))
    """,
    "forward as-of join": """
        marks = bars.gather_every(5).select("Date", mark="Close")
        bars = bars.join_asof(marks, on="Date", strategy="forward")  #leaky
        bars = bars.join_asof(marks, on="Date")  #clean
        bars = bars.with_columns(signal=(pl.col("mark") > pl.col("Close")).cast(int))
    """,
    "window of time that reaches ahead": """
        tops = bars.rolling("Date", period="10d", offset="-5d").agg(top=pl.col("High").max())  #leaky
        tops = bars.rolling("Date", period="10d").agg(top=pl.col("High").max())  #clean
        bars = bars.join(tops, on="Date", how="left").with_columns(signal=(pl.col("High") >= pl.col("top")).cast(int))
    """,
    "function of each cell that holds a statistic": """
        usual = bars["Close"].mean()  #leaky
        usual = 80.0  #clean
        bars = bars.with_columns(signal=pl.col("Close").map_elements(lambda c: 1 if c < usual else 0, pl.Int64))
    """,
    "function of a batch": """
        def trend(close):
            return close.shift(-2) - close  #leaky
            return close - close.shift(2)  #clean
        bars = bars.lazy().with_columns(signal=pl.col("Close").map_batches(trend, pl.Float64).sign()).collect()
    """,
    "through pandas and numpy": """
        frame = bars.to_pandas().set_index("Date")
        frame["trend"] = frame["Close"].rolling(7, center=True).mean()  #leaky
        frame["trend"] = frame["Close"].rolling(7).mean()  #clean
        bars = pl.from_pandas(frame, include_index=True)
        signal = np.where(bars["trend"].to_numpy() > bars["Close"].to_numpy(), 1, 0)
        bars = bars.with_columns(pl.Series("signal", signal))
    """,
    "saved and scanned again": """
        bars = bars.with_columns(move=pl.col("Close").diff(-1))  #leaky
        bars = bars.with_columns(move=pl.col("Close").diff())  #clean
        bars.write_parquet("step.parquet")
        pl.scan_parquet("step.parquet").with_columns(signal=pl.col("move").sign()).sink_csv("step.csv")
        bars = pl.read_csv("step.csv", try_parse_dates=True)
    """,
    "relative strength": """
        move = pl.col("Close").diff()
        gain = pl.when(move > 0).then(move).otherwise(0).ewm_mean(alpha=1 / 14)
        loss = move.clip(upper_bound=0).abs().rolling_mean(14)
        bars = bars.with_columns(rsi=100 - 100 / (1 + gain / loss))
        bars = bars.with_columns(signal=pl.col("rsi").rank() / pl.len() - 0.5)  #leaky
        bars = bars.with_columns(signal=pl.col("rsi").rolling_rank(50) / 50 - 0.5)  #clean
    """,
}
ON_PANEL = {
    "rank over each ticker's history": """
        stocks = stocks.with_columns(momentum=pl.col("close").pct_change(20).over("ticker"))
        stocks = stocks.with_columns(signal=pl.col("momentum").rank().over("ticker") / 400)  #leaky
        stocks = stocks.with_columns(signal=pl.col("momentum").rank().over("date") - 2.5)  #clean
    """,
    "group statistic joined back": """
        key = "ticker"
        usual = stocks.group_by(key).agg(usual=pl.col("volume").mean())  #leaky
        usual = stocks.group_by(key := "date").agg(usual=pl.col("volume").mean())  #clean
        stocks = stocks.join(usual, on=key).sort("date", "ticker")
        stocks = stocks.with_columns(signal=(pl.col("volume") > pl.col("usual")).cast(pl.Int8))
    """,
    "tickers that last to the end": """
        stocks = stocks.filter((pl.col("ticker") != "OAK") | (pl.col("date") < pl.date(2021, 9, 1)))
        listed = stocks.filter(pl.col("date") == pl.col("date").max()).collect()["ticker"].to_list()
        stocks = stocks.filter(pl.col("ticker").is_in(listed))  #leaky
        stocks = stocks.filter(pl.col("close") > 1)  #clean
        stocks = stocks.with_columns(signal=pl.col("ret").sign())
    """,
    "tickers with a full history": """
        stocks = stocks.filter((pl.col("ticker") != "OAK") | (pl.col("date") < pl.date(2021, 9, 1)))
        stocks = stocks.filter(pl.len().over("ticker") == 400)  #leaky
        stocks = stocks.filter(pl.int_range(pl.len()).over("ticker") > 20)  #clean
        stocks = stocks.with_columns(signal=pl.col("ret").sign())
    """,
    "function of each group": """
        def add_signal(group):
            usual = group["close"].median()  #leaky
            usual = group["close"].rolling_median(20)  #clean
            return group.with_columns(signal=(pl.col("close") < usual).cast(pl.Int8))
        stocks = stocks.collect().group_by("ticker").map_groups(add_signal).lazy()
    """,
}
ON_SALES = {
    "interpolation": """
        sales = sales.with_columns(f_rain=pl.col("rain").interpolate())  #leaky
        sales = sales.with_columns(f_rain=pl.col("rain").forward_fill())  #clean
    """,
    "gaps filled with the mean": """
        sales = sales.fill_null(strategy="mean")  #leaky
        sales = sales.fill_null(0)  #clean
        sales = sales.with_columns(f_rain="rain", f_day=pl.col("date").dt.weekday())
    """,
    "many columns scaled at once": """
        columns = pl.col("units", "heat")
        scaled = (columns - columns.min()) / (columns.max() - columns.min())  #leaky
        scaled = np.log1p(columns - columns.cum_min())  #clean
        sales = sales.with_columns(scaled.name.prefix("f_"))
    """,
    "lags in a comprehension": """
        lags = range(-1, 3)
        sales = sales.with_columns([pl.col("heat").shift(n).alias(f"f_{n}") for n in lags])  #leaky
        sales = sales.with_columns(pl.col("heat").shift(n + 1).alias(f"f_{n}") for n in lags)  #clean
    """,
    "weekday means": """
        sales = sales.with_columns(day=pl.col("date").dt.weekday())
        means = sales.group_by("day").agg(f_day=pl.mean("units"))  #leaky
        means = sales.head(150).group_by("day").agg(f_day=pl.mean("units"))  #clean
        sales = sales.join(means, on="day", how="left").sort("date")
    """,
}
WHOLE_SCRIPTS = {
    "same bar": """
        bars = bars.with_columns(signal=(pl.col("Close") > pl.col("Close").rolling_mean(20)).cast(int))
        bars = bars.with_columns(pnl=pl.col("signal") * pl.col("ret"))  #leaky
        bars = bars.with_columns(pnl=pl.col("signal").shift() * pl.col("ret"))  #clean
        bars = bars.with_columns(equity=(1 + pl.col("pnl").fill_null(0)).cum_prod())
        bars = bars.with_columns(drawdown=pl.col("equity") / pl.col("equity").cum_max() - 1)
        print(bars.select(sharpe=pl.col("pnl").mean() / pl.col("pnl").std(), worst=pl.min("drawdown")))
        print(bars.top_k(3, by="ret")["ret"].sum(), bars.drop_nulls().sort("ret").head(5)["ret"].mean())
    """,
    "returns kept by a filter": """
        rising = pl.col("Close") > pl.col("Close").rolling_mean(10)
        print(bars.filter(rising)["ret"].sum())  #leaky
        print(bars.filter(rising.shift(1))["ret"].sum())  #clean
    """,
    "returns kept by when": """
        rising = pl.col("Close") > pl.col("Close").rolling_mean(10)
        earned = pl.when(rising).then("ret").otherwise(0.0)  #leaky
        earned = pl.when(rising.shift(1)).then("ret").otherwise(0.0)  #clean
        print(bars.select(earned.sum()))
    """,
    "cash loop over rows": """
        cash, shares = 1000.0, 0
        for row in bars.with_columns(before=pl.col("ret").shift(1)).drop_nulls().iter_rows(named=True):
            wanted = row["ret"] > 0  #leaky
            wanted = row["before"] > 0  #clean
            if wanted and not shares:
                shares = 1
                cash -= row["Open"]
            elif shares and not wanted:
                shares = 0
                cash += row["Open"]
        print(cash)
    """,
    "best of each day": """
        stocks = stocks.with_columns(ahead=pl.col("ret").shift(-1).over("ticker")).drop_nulls()
        best = stocks.sort("ahead", descending=True).group_by("date").head(1)  #leaky
        best = stocks.sort("ret", descending=True).group_by("date").head(1)  #clean
        print(best.select(pl.col("ahead").mean()).collect())
    """,
    "wide table of prices": """
        wide = stocks.collect().pivot("ticker", index="date", values="close").drop("date")
        returns = wide.select(pl.all().pct_change())
        weights = returns.select(pl.all().sign())
        print((weights * returns).sum_horizontal().mean())  #leaky
        print((weights.shift(1) * returns).sum_horizontal().mean())  #clean
    """,
    "hand-written error": """
        sales = sales.with_columns(forecast=pl.col("units").rolling_mean(7))  #leaky
        sales = sales.with_columns(forecast=pl.col("units").rolling_mean(7).shift(1))  #clean
        print(sales.select((pl.col("units") - pl.col("forecast")).pow(2).mean().sqrt()).item())
    """,
    "shuffled before the split": """
        from sklearn.linear_model import Ridge
        table = sales.with_columns(before=pl.col("units").shift(1)).drop_nulls("before")
        table = table.sample(fraction=1.0, shuffle=True, seed=1)  #leaky
        table = table.sort("date")  #clean
        train, test = table.head(250), table.tail(100)
        print(Ridge().fit(train[["before"]], train["units"]).score(test[["before"]], test["units"]))
    """,
    "scaled before a random split": """
        from sklearn.linear_model import LogisticRegression
        from sklearn.model_selection import train_test_split
        loans = pl.read_csv("data/loans.csv").to_dummies("region").drop_nulls()
        loans = loans.with_columns(pl.col("debt") / pl.col("debt").std())  #leaky
        loans = loans.with_columns(pl.col("debt") / 1000)  #clean
        X, X_test, y, y_test = train_test_split(loans.drop("default", "salary"), loans["default"], random_state=0)
        print(LogisticRegression().fit(X, y).score(X_test, y_test))
    """,
    "walk forward by date": """
        from sklearn.linear_model import Ridge
        table = sales.with_columns(label=pl.col("units").shift(-3)).drop_nulls("label")
        rows = []
        for day in table["date"][300::10]:
            train = table.filter(pl.col("date") < day)  #leaky
            train = table.filter(pl.col("date") <= pl.lit(day) - pl.duration(days=3))  #clean
            today = table.filter(date=day)
            model = Ridge().fit(train.select("heat").to_numpy(), train["label"].to_numpy())
            guess = model.predict(today.select("heat").to_numpy())[0]
            rows.append({"day": day, "guess": guess, "real": today["label"][0]})
        print(pl.DataFrame(rows).select((pl.col("guess") - pl.col("real")).abs().mean()))
    """,
    "generated prices": """
        days = pl.date_range(pl.date(2020, 1, 1), pl.date(2020, 10, 26), eager=True)
        close = pl.Series(100 + np.sin(np.arange(300)).cumsum())
        made = pl.DataFrame({"day": days, "close": close}).with_columns(ret=pl.col("close").pct_change())
        made = made.with_columns(signal=pl.col("close").diff(-1).sign())  #leaky
        made = made.with_columns(signal=pl.col("close").diff().sign())  #clean
        print(made.select((pl.col("signal").shift() * pl.col("ret")).sum()))
    """,
}
TWINS = {
    name: START + dedent(body) + ending
    for twins, ending in [(ON_BARS, TRADED), (ON_PANEL, PANEL_TRADED), (ON_SALES, FITTED), (WHOLE_SCRIPTS, "")]
    for name, body in twins.items()
}


@pytest.mark.parametrize("name", TWINS)
def test_twins(name):
    check_twins(TWINS[name])
