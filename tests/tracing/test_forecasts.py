"""The invariants, for forecasts: with a clock and without, from a library and by hand."""

import pytest

from traced import check_clean, check_twins, trace_script

MODELS = """
import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import accuracy_score, mean_absolute_error
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler
"""
SALES = MODELS + 'df = pd.read_csv("data/sales.csv", parse_dates=["date"])\n'
LOANS = MODELS + 'df = pd.read_csv("data/loans.csv")\n'
SCORE_LOANS = """
model = LogisticRegression().fit(train[use], train["default"])
print(accuracy_score(test["default"], model.predict(test[use])))
"""

TWINS = {
    "a window that holds the target": (
        "target-in-features",
        SALES
        + """
df["recent"] = df.units.rolling(7).mean()  #leaky
df["recent"] = df.units.shift().rolling(7).mean()  #clean
df = df.dropna(subset="recent")
train, test = df[:300], df[300:]
model = Ridge().fit(train[["recent", "heat"]], train.units)
print(mean_absolute_error(test.units, model.predict(test[["recent", "heat"]])))
""",
    ),
    "the same day's high": (
        None,
        MODELS
        + """
df = pd.read_csv("data/bars.csv")
X = df[["Open", "High"]]  #leaky
X = df[["Open"]]  #clean
a, b, c, d = train_test_split(X, df["Close"], shuffle=False)
print(Ridge().fit(a, c).score(b, d))
""",
    ),
    "a shuffled split of a series": (
        "shuffled-time-split",
        SALES
        + """
df["next"] = df.units.shift(-1)
df = df.dropna(subset="next")
a, b, c, d = train_test_split(df[["units"]].values, df["next"].values, random_state=1)  #leaky
a, b, c, d = train_test_split(df[["units"]].values, df["next"].values, shuffle=False)  #clean
print(Ridge().fit(a, c).score(b, d))
""",
    ),
    "a naive forecast that includes its day": (
        None,
        SALES
        + """
forecast = df.units.rolling(3).mean()  #leaky
forecast = df.units.rolling(3).mean().shift()  #clean
print(((df.units - forecast).abs() / df.units).mean())
""",
    ),
    "a seasonal mean of all years": (
        "statistic-of-future",
        SALES
        + """
df["weekday"] = df.date.dt.weekday
train, test = df[df.date < "2022-10-01"], df[df.date >= "2022-10-01"]
usual = df.groupby("weekday").units.mean()  #leaky
usual = train.groupby("weekday").units.mean()  #clean
print(np.sqrt(((test.units - test.weekday.map(usual)) ** 2).mean()))
""",
    ),
    "history that grows before the forecast": (
        None,
        SALES
        + """
values = df.units.tolist()
history, forecasts = values[:300], []
for actual in values[300:]:
    history.append(actual)  #leaky
    forecasts.append(np.mean(history[-5:]))
    history.append(actual)  #clean
print(mean_absolute_error(values[300:], forecasts))
""",
    ),
    "smoothing by hand": (
        None,
        SALES
        + """
y = df.units.values
level, errors = y[0], []
for t in range(1, len(y)):
    level = 0.3 * y[t] + 0.7 * level  #leaky
    errors.append((y[t] - level) ** 2)
    level = 0.3 * y[t] + 0.7 * level  #clean
print(sum(errors) / len(errors))
""",
    ),
    "the normal equations": (
        None,
        SALES
        + """
y = df.units.values
X, target = np.column_stack([np.ones(362), y[:-2], y[1:-1]]), y[2:]
A, b = X[:], target[:]  #leaky
A, b = X[:280], target[:280]  #clean
beta = np.linalg.inv(A.T @ A) @ A.T @ b
print(np.mean((A @ beta - b) ** 2))
print(np.mean(np.abs(X[280:] @ beta - target[280:])))
""",
    ),
    "a window that ends on its label": (
        None,
        SALES
        + """
y = df.units.to_numpy()
X = np.array([y[i - 6 : i + 1] for i in range(7, len(y))])  #leaky
X = np.array([y[i - 7 : i] for i in range(7, len(y))])  #clean
model = Ridge().fit(X[:250], y[7:257])
print(mean_absolute_error(y[257:], model.predict(X[250:])))
""",
    ),
    "a five-day label with no purge": (
        "immature-label",
        SALES
        + """
df["ahead"] = df.units.rolling(5).sum().shift(-5)
df = df.dropna(subset="ahead")
train, test = df.iloc[:280], df.iloc[280:]  #leaky
train, test = df.iloc[:275], df.iloc[280:]  #clean
print(Ridge().fit(train[["units"]], train.ahead).score(test[["units"]], test.ahead))
""",
    ),
    "rows filtered by their label": (
        None,
        SALES
        + """
df["next"] = df.units.shift(-1)
df = df[df["next"] < 335]  #leaky
df = df[df["units"] < 335].dropna(subset="next")  #clean
print(Ridge().fit(df[["units"]][:250], df["next"][:250]).score(df[["units"]][250:], df["next"][250:]))
""",
    ),
    "fitted on everything and traded": (
        None,
        MODELS
        + """
df = pd.read_csv("data/bars.csv", index_col="Date", parse_dates=True)
df["ret"] = np.log(df.Close).diff()
df["lag"] = df.ret.shift()
df = df.dropna()
model = LogisticRegression().fit(df[["lag"]], np.sign(df.ret))  #leaky
model = LogisticRegression().fit(df[["lag"]][:250], np.sign(df.ret)[:250])  #clean
df["side"] = model.predict(df[["lag"]])
print((df.side * df.ret)[250:].sum())
""",
    ),
    "a threshold chosen on the test rows": (
        "selection-on-test",
        LOANS
        + """
train, rest = train_test_split(df, random_state=0)
valid, test = train_test_split(rest, random_state=0)
model = LogisticRegression().fit(train[["debt"]], train.default)
def hits(rows, cut):
    return accuracy_score(rows.default, model.predict_proba(rows[["debt"]])[:, 1] > cut)
cuts = [0.3, 0.5, 0.7]
cut = cuts[np.argmax([hits(test, c) for c in cuts])]  #leaky
cut = cuts[np.argmax([hits(valid, c) for c in cuts])]  #clean
print(hits(test, cut))
""",
    ),
    "the best test score is the result": (
        "selection-on-test",
        LOANS
        + """
train, valid, test = df[:200], df[200:300], df[300:]
models = [LogisticRegression(C=c).fit(train[["debt"]], train.default) for c in (1e-9, 1)]
print(max(model.score(test[["debt"]], test.default) for model in models))  #leaky
best = max(models, key=lambda model: model.score(valid[["debt"]], valid.default))  #clean
print(best.score(test[["debt"]], test.default))  #clean
""",
    ),
    "a target encoding": (
        "statistic-of-held-out",
        LOANS
        + """
train, test = train_test_split(df, random_state=0)
rate = df.groupby("region")["default"].mean()  #leaky
rate = train.groupby("region")["default"].mean()  #clean
train, test = (part.assign(rate=part.region.map(rate)) for part in (train, test))
use = ["rate", "age"]
"""
        + SCORE_LOANS,
    ),
    "a scaler refitted on the test rows": (
        "fit-on-held-out",
        LOANS
        + """
train, test, use = df[:300].copy(), df[300:].copy(), ["debt"]
scaler = StandardScaler()
train[use] = scaler.fit_transform(train[use])
test[use] = scaler.fit_transform(test[use])  #leaky
test[use] = scaler.transform(test[use])  #clean
"""
        + SCORE_LOANS,
    ),
    "the test rows are trained on": (
        "test-rows-in-training",
        LOANS
        + """
test, use = df.sample(frac=0.2, random_state=1), ["debt"]
train = df  #leaky
train = df.drop(test.index)  #clean
"""
        + SCORE_LOANS,
    ),
    "a column made from the label": (
        "target-in-features",
        LOANS
        + """
df["risk"] = df.debt * (1 + df["default"])  #leaky
df["risk"] = df.debt / df.age  #clean
train, test = train_test_split(df, stratify=df["default"], random_state=0)
use = ["risk", "age"]
"""
        + SCORE_LOANS,
    ),
    "a date that is not the clock": (
        "statistic-of-held-out",
        SALES
        + """
df = df.sample(frac=1, random_state=0)
df["rain"] = df.rain.fillna(df.rain.mean())  #leaky
df["rain"] = df.rain.fillna(0)  #clean
a, b, c, d = train_test_split(df[["rain", "heat"]], df.units, random_state=0)
print(Ridge().fit(a, c).score(b, d))
""",
    ),
}


@pytest.mark.parametrize("name", TWINS)
def test_twins(name):
    rule, source = TWINS[name]
    check_twins(source, rule)


def test_diagnostics_and_a_final_refit_are_not_leaks():
    check_clean(
        SALES
        + """
df["next"] = df.units.shift(-1)
known = df.dropna(subset="next")
X, y = known[["units", "heat"]], known["next"]
scaler = StandardScaler().fit(X[:280])
model = Ridge().fit(scaler.transform(X[:280]), y[:280])
for name, rows in (("train", slice(280)), ("test", slice(280, None))):
    guess = model.predict(scaler.transform(X[rows]))
    print(name, 1 - ((y[rows] - guess) ** 2).sum() / ((y[rows] - y[rows].mean()) ** 2).sum())
print(model.predict(scaler.transform(X)).round()[:3], X.corrwith(y), y.shift(-9).max())
print(Ridge().fit(X, y).predict(df[["units", "heat"]].tail(1)))
"""
    )


def test_a_validation_score_beside_the_test_is_a_diagnostic():
    check_clean(
        SALES
        + """
X, y = df[["units"]][:-1], df.units.shift(-1)[:-1]
models = [Ridge(alpha).fit(X[:200], y[:200]) for alpha in (1, 1e5)]
best = min(models, key=lambda model: mean_absolute_error(y[200:280], model.predict(X[200:280])))
print("validation", best.score(X[200:280], y[200:280]), "test", best.score(X[280:], y[280:]))
"""
    )


def test_a_baselines_training_score_is_a_diagnostic():
    check_clean(
        SALES
        + """
train, test = df[:300].assign(usual=df.units[:300].mean()), df[300:].assign(usual=df.units[:300].mean())
print(mean_absolute_error(train.units, train.usual), mean_absolute_error(test.units, test.usual))
"""
    )


def test_a_training_score_alone_is_a_warning():
    result = trace_script(LOANS + 'print(Ridge().fit(df[["age"]], df.debt).score(df[["age"]], df.debt))')
    assert [(f.rule, f.severity) for f in result.findings] == [("in-sample-evaluation", "warning")]
    assert result.exit_code == 0


def test_a_backfill_inside_the_training_rows_is_a_warning():
    result = trace_script(
        SALES
        + """
df["next"] = df.units.shift(-1)
train, test = df[:280].bfill(), df[280:-1].ffill()
print(Ridge().fit(train[["rain"]].fillna(0), train["next"]).score(test[["rain"]].fillna(0), test["next"]))
"""
    )
    assert [(f.rule, f.severity) for f in result.findings] == [("backfill", "warning")]


def test_evidence_counts_the_forecasts_and_names_the_record():
    result = trace_script(
        SALES
        + """
X = StandardScaler().fit_transform(df[["units"]])
errors = [Ridge().fit(X[: t - 1], df.units[1:t]).predict(X[[t]])[0] - df.units[t + 1] for t in range(340, 360)]
print(np.abs(errors).mean())
"""
    )
    (finding,) = result.findings
    evidence = finding.evidence
    assert (finding.rule, finding.place.line, evidence.affected, evidence.decisions) == ("fit-on-future", 10, 20, 20)
    assert (evidence.record.source, evidence.record.event_time) == ("sales.csv", "2023-01-01")
    assert (evidence.record.origin, evidence.worst_lead) == ("2022-12-09", "23 days")
