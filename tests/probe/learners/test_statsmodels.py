"""Leaky and corrected twins for statsmodels."""

from textwrap import dedent

import pytest

from traced import check_twins

pytest.importorskip("statsmodels")

SALES = """
import warnings
import numpy as np
import pandas as pd
np.random.seed(0)
import statsmodels.api as sm
import statsmodels.formula.api as smf
from sklearn.metrics import mean_absolute_error as mae
warnings.simplefilter("ignore")
df = pd.read_csv("data/sales.csv", parse_dates=["date"], index_col="date").asfreq("D")
df["next"] = df["units"].shift(-1)
df["change"] = df["units"].pct_change()
df = df.iloc[1:-1]
train, test = df.iloc[:300], df.iloc[300:]
units = df["units"]
"""

CASES = {
    "regression": """
        result = sm.OLS(df["next"], sm.add_constant(df[["units", "heat"]])).fit()  #leaky
        result = sm.OLS(train["next"], sm.add_constant(train[["units", "heat"]])).fit()  #clean
        print(result.summary(), mae(test["next"], result.predict(sm.add_constant(test[["units", "heat"]]))))
        """,
    "a formula": """
        result = smf.ols("next ~ np.log(units) + rain", data=df).fit()  #leaky
        result = smf.ols("next ~ np.log(units) + rain", data=train).fit()  #clean
        print(np.abs(test["next"] - result.predict(test)).mean())
        """,
    "residuals that are traded": """
        spread = sm.OLS(units, df["heat"]).fit().resid  #leaky
        spread = units - sm.OLS(train["units"], train["heat"]).fit().params["heat"] * df["heat"]  #clean
        print((-np.sign(spread).shift(1) * df["change"]).iloc[301:].sum())
        """,
    "a walk-forward": """
        forecasts = []
        for t in range(355, 360):
            result = sm.tsa.ARIMA(units.values[: t + 1], order=(1, 0, 0)).fit()  #leaky
            result = sm.tsa.ARIMA(units.values[:t], order=(1, 0, 0)).fit()  #clean
            forecasts.append(result.forecast()[0])
        print(mae(units.values[355:360], forecasts))
        """,
    "get_forecast": """
        units = units.rolling(5, center=True, min_periods=1).mean()  #leaky
        ahead = sm.tsa.SARIMAX(units[:300], order=(1, 0, 0)).fit(disp=False).get_forecast(len(test))
        print(ahead.conf_int(), mae(test["units"], ahead.predicted_mean))
        """,
    "predict between two rows": """
        result = sm.tsa.ARIMA(units, order=(1, 0, 0)).fit()  #leaky
        result = sm.tsa.ARIMA(units[:300], order=(1, 0, 0)).fit()  #clean
        print(mae(test["units"], result.predict(start=test.index[0], end=test.index[-1])))
        """,
    "apply": """
        result = sm.tsa.ARIMA(units[:300], order=(1, 0, 0)).fit()
        result = result.apply(units, refit=True)  #leaky
        result = result.apply(units)  #clean
        print(mae(test["units"], result.get_prediction(start=300).predicted_mean))
        print(mae(units[300:], result.fittedvalues[300:]))
        """,
    "append": """
        result, errors = sm.tsa.ARIMA(units[:355], order=(1, 0, 0)).fit(), []
        for t in range(355, 360):
            result = result.append(units[t : t + 1])  #leaky
            errors.append(abs(result.forecast(1).iloc[0] - units.iloc[t]))
            result = result.extend(units[t : t + 1])  #clean
        print(np.mean(errors))
        """,
    "smoothing": """
        result = sm.tsa.ExponentialSmoothing(units, trend="add").fit()  #leaky
        result = sm.tsa.ExponentialSmoothing(units[:300], trend="add").fit()  #clean
        print(mae(test["units"].values, result.forecast(len(test)).values))
        """,
    "a vector autoregression": """
        pair = df[["units", "heat"]]
        result = sm.tsa.VAR(pair).fit(2)  #leaky
        result = sm.tsa.VAR(pair[:300]).fit(2)  #clean
        print(mae(units[300:305], result.forecast(pair.values[298:300], steps=5)[:, 0]))
        """,
    "rolling regression": """
        from statsmodels.regression.rolling import RollingOLS
        beta = RollingOLS(df["next"], df[["heat"]], window=30).fit().params["heat"]  #leaky
        beta = RollingOLS(units, df[["heat"]], window=30).fit().params["heat"]  #clean
        print((np.sign(beta * df["heat"] - units).shift(1) * df["change"]).sum())
        """,
    "filtered and smoothed states": """
        best = sm.tsa.UnobservedComponents(units[:300], "llevel").fit(disp=False).params
        result = sm.tsa.UnobservedComponents(units, "llevel").smooth(best)
        level = result.level.smoothed  #leaky
        level = result.filtered_state[0]  #clean
        print((np.sign(level - units).shift(1) * df["change"]).iloc[301:].sum())
        """,
    "an order chosen by AIC": """
        from statsmodels.tsa.ar_model import AutoReg
        lags = min((1, 2, 7), key=lambda n: AutoReg(units, n).fit().aic)  #leaky
        lags = min((1, 2, 7), key=lambda n: AutoReg(units[:300], n).fit().aic)  #clean
        print(mae(units[300:], AutoReg(units[:300], lags).fit().predict(300, len(units) - 1)))
        """,
    "regressors of the days ahead": """
        model = sm.tsa.SARIMAX(units[:300], train[["heat"]], order=(1, 0, 0)).fit(disp=False)
        ahead = model.forecast(7, exog=test[["heat"]][:7])  #leaky
        ahead = model.forecast(7, exog=train[["heat"]][-7:].values)  #clean
        print(np.sqrt(np.mean((ahead - units[300:307]) ** 2)))
        """,
    "regimes": """
        best = sm.tsa.MarkovRegression(df["change"][:300], 2).fit(maxiter=1, em_iter=1).params
        result = sm.tsa.MarkovRegression(df["change"], 2).smooth(best)
        calm = result.smoothed_marginal_probabilities[0]  #leaky
        calm = result.filtered_marginal_probabilities[0]  #clean
        print(((calm > 0.5).shift(1, fill_value=False) * df["change"])[301:].sum())
        """,
    "error, trend and season": """
        from statsmodels.tsa.exponential_smoothing.ets import ETSModel
        result = ETSModel(units).fit(disp=False)  #leaky
        result = ETSModel(units[:300]).fit(disp=False)  #clean
        ahead = result.get_prediction(start=300, end=320).summary_frame()["mean"]
        print(result.resid.std(), mae(units[300:321], ahead))
        """,
    "a rolling hedge ratio, one row at a time": """
        gains = []
        for t in range(340, 360):
            window = df.iloc[t - 30 : t + 2]  #leaky
            window = df.iloc[t - 30 : t + 1]  #clean
            result = sm.OLS(window["units"], sm.add_constant(window["heat"])).fit()
            gains.append(-np.sign(result.resid.iloc[30]) * df["change"].iloc[t + 1])
        print(np.sum(gains))
        """,
    "a decomposition": """
        trend = sm.tsa.STL(units, period=7).fit().trend  #leaky
        trend = units.rolling(7).mean()  #clean
        print((np.sign(trend - units).shift(1) * df["change"]).sum())
        """,
}


@pytest.mark.parametrize("name", CASES)
def test_twins(name):
    check_twins(SALES + dedent(CASES[name]))
