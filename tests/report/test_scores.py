from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

from knowable.report.statistics import hac_standard_error

EIGHT = "day,y\n" + "".join(f"2024-01-0{day},{y}\n" for day, y in enumerate([1, 2, 3, 5, 4, 6, 7, 8], 1))


def late_by(lag):
    return {"knowable.toml": f'[sources.series]\npath = "series.csv"\ntime = "day"\nlag = "{lag}"\n'}


def rows(horizon):
    return {score["name"]: score for score in horizon["scores"]}


def statsmodels_error(losses, lags):
    options = {"maxlags": lags, "use_correction": False}
    return sm.OLS(np.asarray(losses), np.ones(len(losses))).fit(cov_type="HAC", cov_kwds=options).bse[0]


@pytest.mark.parametrize(
    ("forecast", "risks"), [("y.shift(1)", [5, 33 / 4]), ("y.shift(1).rolling(2).mean()", [99 / 16, 159 / 16])]
)
def test_eight_points_published_a_day_late(reported, forecast, risks):
    script = f"""
for h in (1, 2):
    print(((y.shift(-h).iloc[2:6] - {forecast}.iloc[2:6]) ** 2).mean())
"""
    report = reported(script, {"series.csv": EIGHT, **late_by("1d")})
    [board] = report["scores"]
    assert report["verdict"] == "clean"
    assert [(each["steps"], each["origins"]) for each in board["horizons"]] == [(1, 4), (2, 4)]
    assert [rows(each)["Forecast"]["mse"] for each in board["horizons"]] == risks
    assert [rows(each)["Last value"]["mse"] for each in board["horizons"]] == [5, 33 / 4]
    assert rows(board["horizons"][0])["Forecast"]["mse_se"] is None


@pytest.mark.parametrize("lags", [0, 1, 7, 30])
def test_hac_agrees_with_statsmodels(lags):
    losses = np.convolve(np.random.default_rng(lags).normal(size=300), np.ones(5), "valid") ** 2
    assert hac_standard_error(losses, np.arange(len(losses)), lags) == pytest.approx(statsmodels_error(losses, lags))


def test_copies_of_an_entity_do_not_shrink_the_standard_error():
    losses, origins = np.random.default_rng(0).random(50), np.arange(50)
    copied = hac_standard_error(np.tile(losses, 4), np.tile(origins, 4), 3)
    assert copied == pytest.approx(hac_standard_error(losses, origins, 3))


def test_baselines_wait_for_publication(reported, series):
    script = """
from sklearn.metrics import mean_absolute_error, mean_squared_error
forecast, actual = y.shift(3).rolling(5).mean().iloc[40:140], y.shift(-10).iloc[40:140]
print(mean_absolute_error(actual, forecast), mean_squared_error(actual, forecast))
"""
    [board] = reported(script, late_by("3d"))["scores"]
    [horizon] = board["horizons"]
    actual, last = series.shift(-10).iloc[40:140], series.shift(3).iloc[40:140]
    forecast = series.shift(3).rolling(5).mean().iloc[40:140]
    # One week before the outcome is still in the future, and two weeks before it is four days old.
    expected = {"Forecast": forecast, "Last value": last, "Seasonal (7 days)": series.shift(4).iloc[40:140]}
    assert (horizon["label"], horizon["first_origin"]) == ("10 days ahead", "2020-02-10")
    assert list(rows(horizon)) == list(expected)
    for name, values in expected.items():
        score, errors = rows(horizon)[name], values - actual
        assert (score["scored"], score["hac_lags"]) == (100, 9)
        assert (score["mae"], score["rmse"]) == pytest.approx((errors.abs().mean(), (errors**2).mean() ** 0.5))
        assert score["mse_se"] == pytest.approx(statsmodels_error(errors**2, 9))
    right = np.sign(forecast - last) == np.sign(actual - last)
    assert rows(horizon)["Forecast"]["direction"] == pytest.approx(right.mean())


def test_each_model_of_one_line_is_scored_apart(reported, series):
    from sklearn.linear_model import Ridge

    script = """
from sklearn.linear_model import Lasso, Ridge
X, label = y.to_frame()[:-1], y.shift(-1)[:-1]
for model in (Ridge(1), Ridge(900), Lasso(random_state=7)):
    model.fit(X[:100], label[:100])
    print(model.score(X[:100], label[:100]), model.score(X[101:], label[101:]))
"""
    report = reported(script)
    assert [board["name"] for board in report["scores"]] == ["Ridge", "Ridge, run 2", "Lasso"]
    features, label = series.to_frame()[:-1], series.shift(-1)[:-1]
    errors = Ridge(900).fit(features[:100], label[:100]).predict(features[101:]) - label[101:]
    assert report["scores"][1]["horizons"][0]["scores"][0]["mae"] == pytest.approx(errors.abs().mean())
    facts = {fact["name"]: fact["text"] for fact in report["protocol"]["facts"]}
    assert facts["Candidates tried"].startswith("3: ")
    assert facts["Seeds"] == "`Lasso(random_state=7)` at backtest.py:4"
    assert "only 1 origin" in report["protocol"]["remarks"][0]


def test_missing_forecasts_are_counted_and_not_scored(reported):
    script = """
forecast = y.rolling(10).mean()
print((y.shift(-1) - forecast).abs().mean())
"""
    [horizon] = reported(script)["scores"][0]["horizons"]
    assert (horizon["missing"], horizon["scores"][0]["scored"]) == (9, 150)


def test_a_panel_has_a_baseline_for_each_entity(reported, series):
    panel = pd.concat([series.to_frame().assign(site=name, y=series * k) for name, k in (("a", 1), ("b", 5))])
    script = """
df = pd.read_csv("panel.csv", parse_dates=["day"]).sort_values(["day", "site"])
df["forecast"], df["actual"] = df.groupby("site")["y"].shift(2), df.groupby("site")["y"].shift(-1)
df = df.dropna().iloc[20:]
print((df["actual"] - df["forecast"]).abs().mean())
"""
    [horizon] = reported(script, {"panel.csv": panel.to_csv()})["scores"][0]["horizons"]
    assert rows(horizon)["Last value"]["mae"] == pytest.approx(3 * series.diff().abs().iloc[13:].mean())


def test_a_wide_table_is_one_board_with_a_baseline_for_each_column(reported, series):
    panel = pd.concat([series.to_frame().assign(site=name, y=series * k) for name, k in (("a", 1), ("b", 5))])
    script = """
wide = pd.read_csv("panel.csv", parse_dates=["day"]).pivot(index="day", columns="site", values="y")
print((wide.shift(-1) - wide.shift(2)).iloc[20:-1].abs().mean().mean())
"""
    [board] = reported(script, {"panel.csv": panel.to_csv()})["scores"]
    own, *_, last, seasonal = board["horizons"][0]["scores"]
    assert own["mae"] == pytest.approx(3 * series.diff(3).abs().iloc[21:].mean())
    assert last["mae"] == pytest.approx(3 * series.diff().abs().iloc[-last["scored"] // 2 :].mean())
    assert seasonal["mae"] == pytest.approx(3 * series.diff(7).abs().iloc[-last["scored"] // 2 :].mean())


def test_classes_without_a_clock_are_one_board_even_with_copied_rows(reported, series):
    table = pd.DataFrame({"size": series.to_numpy(), "churn": np.arange(len(series)) % 2})
    script = """
from sklearn.metrics import accuracy_score
from sklearn.tree import DecisionTreeClassifier
df = pd.read_csv("table.csv")
model, test = DecisionTreeClassifier().fit(df[["size"]][:100], df["churn"][:100]), pd.concat([df[100:], df[150:]])
open("accuracy", "w").write(str(accuracy_score(test["churn"], model.predict(test[["size"]]))))
"""
    [board] = reported(script, {"table.csv": table.to_csv(index=False)})["scores"]
    [score] = board["horizons"][0]["scores"]
    assert (board["kind"], score["scored"]) == ("classes", 70)
    assert score["direction"] == float(Path("accuracy").read_text())


def test_positions_are_scored_by_direction(reported, series):
    script = """
position = np.sign(y - y.rolling(5).mean())
print((position.shift(1) * y.pct_change()).sum())
"""
    [board] = reported(script)["scores"]
    earned = (np.sign(series - series.rolling(5).mean()).shift(1) * series.pct_change()).dropna()
    own = board["horizons"][0]["scores"][0]
    assert (board["kind"], board["horizons"][0]["steps"], own["mae"]) == ("positions", 1, None)
    assert own["direction"] == pytest.approx((earned > 0).mean())
