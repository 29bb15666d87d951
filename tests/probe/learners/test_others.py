"""Leaky and corrected twins for boosters, samplers, hidden Markov models, and packages with interfaces of their own."""

import os
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from textwrap import dedent
from unittest.mock import patch

import pytest

from traced import check_twins

LOANS = """
import numpy as np
import pandas as pd
np.random.seed(0)
from sklearn.metrics import accuracy_score, mean_absolute_error, roc_auc_score
from sklearn.model_selection import cross_val_score, train_test_split
from sklearn.tree import DecisionTreeClassifier as Tree
loans = pd.read_csv("data/loans.csv")
X, y = loans[["age", "debt"]], loans["default"]
X_rest, X_test, y_rest, y_test = train_test_split(X, y)
X_train, X_valid, y_train, y_valid = train_test_split(X_rest, y_rest)
"""
SALES = """
import numpy as np
import pandas as pd
np.random.seed(0)
from sklearn.metrics import mean_absolute_error
df = pd.read_csv("data/sales.csv", parse_dates=["date"])
change = df["units"].pct_change().fillna(0)
"""

REAL = {
    "lightgbm stops early": LOANS
    + dedent("""
        import lightgbm as lgb
        model = lgb.LGBMClassifier(n_estimators=5, verbose=-1, n_jobs=1)
        model.fit(X_train, y_train, eval_set=[(X_test, y_test)], callbacks=[lgb.early_stopping(2)])  #leaky
        model.fit(X_train, y_train, eval_set=[(X_test, y_test)], callbacks=[lgb.log_evaluation(2)])  #clean
        print(accuracy_score(y_test, model.predict(X_test)))
        """),
    "lightgbm natively": LOANS
    + dedent("""
        import lightgbm as lgb
        rows, options = lgb.Dataset(X_train, label=y_train), {"verbose": -1, "num_threads": 1}
        watched = lgb.Dataset(X_valid, y_valid, reference=rows)
        rounds = lgb.cv(options, lgb.Dataset(X, y), 3, nfold=2)  #leaky
        rounds = lgb.cv(options, lgb.Dataset(X_train, y_train), 3, nfold=2)  #clean
        best = int(np.argmin(rounds["valid l2-mean"])) + 1
        model = lgb.train({**options, "early_stopping_round": 2}, rows, best, valid_sets=[rows, watched])
        print(roc_auc_score(y_test, model.predict(X_test, num_iteration=model.best_iteration)))
        """),
    "xgboost stops early": LOANS
    + dedent("""
        from xgboost import XGBClassifier
        model = XGBClassifier(n_estimators=4, early_stopping_rounds=2, n_jobs=1)
        model.fit(X_train, y_train, eval_set=[(X_train, y_train), (X_test, y_test)])  #leaky
        model.fit(X_train, y_train, eval_set=[(X_test, y_test), (X_valid, y_valid)])  #clean
        print(model.score(X_test, y_test))
        """),
    "xgboost natively": LOANS
    + dedent("""
        import xgboost as xgb
        rows, test = xgb.DMatrix(X_train, label=y_train), xgb.DMatrix(X_test, label=y_test)
        model = xgb.train({"nthread": 1}, rows, 4, evals=[(test, "test")], early_stopping_rounds=2)  #leaky
        model = xgb.train({"nthread": 1}, rows, 4, evals=[(test, "test")])  #clean
        print(roc_auc_score(test.get_label(), model.predict(test)))
        """),
    "catboost keeps its best model": LOANS
    + dedent("""
        from catboost import CatBoostClassifier, Pool
        model = CatBoostClassifier(iterations=3, verbose=0, thread_count=1)
        model.fit(Pool(X_train, y_train), eval_set=(X_test, y_test))  #leaky
        model.fit(Pool(X_train, y_train), eval_set=Pool(X_valid, y_valid))  #clean
        print(accuracy_score(y_test, model.predict(X_test)))
        """),
    "imblearn before the split": LOANS
    + dedent("""
        from imblearn.over_sampling import SMOTE
        from imblearn.under_sampling import RandomUnderSampler
        X, y = SMOTE().fit_resample(X, y)  #leaky
        X, y = RandomUnderSampler().fit_resample(X, y)  #clean
        a, b, c, d = train_test_split(X, y)
        print(Tree().fit(*SMOTE().fit_resample(a, c)).score(b, d))
        """),
    "imblearn in folds": LOANS
    + dedent("""
        from imblearn.combine import SMOTEENN
        from imblearn.pipeline import make_pipeline
        print(cross_val_score(Tree(), *SMOTEENN().fit_resample(X.values, y.values)))  #leaky
        print(cross_val_score(make_pipeline(SMOTEENN(), Tree()), X, y))  #clean
        """),
    "hmmlearn decodes the whole sequence": SALES
    + dedent("""
        from hmmlearn.hmm import GaussianHMM
        rows = change.to_numpy().reshape(-1, 1)
        model = GaussianHMM(2, n_iter=2).fit(rows[:340])
        states = model.predict(rows)[340:-1]  #leaky
        states = np.array([model.predict(rows[: t + 1])[-1] for t in range(340, len(rows) - 1)])  #clean
        print((states * rows[341:, 0]).sum())
        """),
}

STAND_INS = {
    "keras": """
        import numpy as np
        class EarlyStopping:
            monitor = "val_loss"
        class History:
            history = {"loss": [1.0], "val_loss": [1.0]}
        class Sequential:
            def compile(self, **options): pass
            def fit(self, x=None, y=None, **options): return History()
            def predict(self, x, **options): return np.zeros((len(x), 1))
            def evaluate(self, x=None, y=None): return [0.5, 0.5]
        """,
    "prophet": """
        import pandas as pd
        class Prophet:
            extra_regressors = {}
            def fit(self, df):
                self.dates = pd.DatetimeIndex(df["ds"])
                return self
            def make_future_dataframe(self, periods):
                return pd.DataFrame({"ds": pd.date_range(self.dates[0], periods=len(self.dates) + periods)})
            def predict(self, df):
                return pd.DataFrame({"ds": df["ds"].to_numpy(), "yhat": 1.0})
        """,
    "vectorbt": """
        class Portfolio:
            @classmethod
            def from_signals(cls, close, entries, exits): return cls()
        """,
}
PROPHET = SALES + 'from prophet import Prophet\ndf = df.rename(columns={"date": "ds", "units": "y"})\n'
BY_INTERFACE = {
    "keras stops early": LOANS
    + dedent("""
        import keras
        model = keras.Sequential()
        model.compile(loss="mse")
        stop = keras.EarlyStopping()
        run = model.fit(x=X_train, y=y_train, validation_data=(X_test, y_test), callbacks=[stop])  #leaky
        run = model.fit(x=X_train, y=y_train, validation_data=(X_test, y_test))  #clean
        print(run.history["val_loss"], model.evaluate(X_test, y_test))
        """),
    "keras goes on learning": LOANS
    + dedent("""
        import keras
        from sklearn.model_selection import KFold
        model = keras.Sequential()
        for a, b in KFold(3).split(X):
            model = keras.Sequential()  #clean
            model.fit(X.values[a], y.values[a])  #leaky
            model.fit(X.values[a], y.values[a])  #clean
            print(mean_absolute_error(y.values[b], model.predict(X.values[b])))
        """),
    "prophet on a future frame": PROPHET
    + dedent("""
        model = Prophet().fit(df)  #leaky
        model = Prophet().fit(df[:300])  #clean
        ahead = model.predict(model.make_future_dataframe(periods=64))
        print(mean_absolute_error(df["y"][300:], ahead["yhat"][300:364]))
        both = df[300:].merge(ahead, on="ds")
        print((both["y"] - both["yhat"]).abs().mean())
        """),
    "prophet on the test rows": PROPHET
    + dedent("""
        test = df.sample(60); train = df.drop(test.index)  #leaky
        train, test = df[:300], df[300:]  #clean
        print(mean_absolute_error(test["y"], Prophet().fit(train).predict(test)["yhat"]))
        """),
    "vectorbt signals": SALES
    + dedent("""
        import vectorbt as vbt
        usual = df["units"].rolling(9, center=True).mean()  #leaky
        usual = df["units"].rolling(9).mean()  #clean
        vbt.Portfolio.from_signals(df["units"], df["units"] < usual, exits=df["units"] > usual)
        """),
}


@pytest.mark.parametrize("name", REAL)
def test_real_packages(name):
    if find_spec(name.split()[0]) is None:
        pytest.skip(f"needs {name.split()[0]}")
    check_twins(REAL[name])


@pytest.mark.parametrize("name", BY_INTERFACE)
def test_stand_in_packages(name):
    package = name.split()[0]
    with TemporaryDirectory() as folder, patch.dict(os.environ, PYTHONPATH=f"{folder}/site-packages"):
        Path(folder, "site-packages").mkdir()
        Path(folder, "site-packages", f"{package}.py").write_text(dedent(STAND_INS[package]))
        check_twins(BY_INTERFACE[name])
