"""Leaky and corrected twins for scikit-learn."""

import sys
from textwrap import dedent

import pytest

from knowable import tracing
from traced import check_clean, check_twins, tables, trace_script

LOANS = """
import numpy as np
import pandas as pd
np.random.seed(0)
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.cluster import KMeans
from sklearn.compose import ColumnTransformer, make_column_selector
from sklearn.decomposition import PCA
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.feature_selection import SelectKBest
from sklearn.impute import SimpleImputer
from sklearn.linear_model import *
from sklearn.metrics import *
from sklearn.model_selection import GridSearchCV, KFold, RandomizedSearchCV, TimeSeriesSplit, train_test_split
from sklearn.model_selection import cross_val_predict, cross_val_score, cross_validate
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import *
from sklearn.tree import DecisionTreeClassifier as Tree
from sklearn.utils import resample
loans = pd.read_csv("data/loans.csv")
X, y = loans[["age", "debt"]], loans["default"]
X_train, X_test, y_train, y_test = train_test_split(X, y, stratify=y)
"""
IMPORTS = LOANS[: LOANS.index("loans =")]
BARS = (
    IMPORTS
    + """
df = pd.read_csv("data/bars.csv", parse_dates=["Date"], index_col="Date")
df["ret"] = df["Close"].pct_change()
df["vol"] = df["ret"].rolling(5).std()
df["next"] = df["ret"].shift(-1)
df = df.dropna()
X, y = df[["ret", "vol"]], df["next"]
train, test = df.iloc[:300], df.iloc[300:]
"""
)

UNTIMED = {
    "a refit forgets": """
        scaler = StandardScaler().fit(X)
        scaler.fit(X_train)  #clean
        scaler.partial_fit(X_train)  #leaky
        model = Tree().fit(scaler.transform(X_train), y_train)
        print(model.score(scaler.transform(X_test), y_test))
        """,
    "a clone forgets": """
        first = SGDClassifier(warm_start=True).fit(X, y)
        model = clone(first).fit(X_train, y_train)  #clean
        model = first.fit(X_train, y_train); score = model.score(X_test, y_test)  #leaky
        print(model.score(X_test, y_test))  #clean
        """,
    "encoders learn only categories": """
        encoder = OneHotEncoder()  #clean
        wide = encoder.fit_transform(loans[["region"]])  #clean
        wide = TargetEncoder().fit_transform(loans[["region"]], y)  #leaky
        a, b, c, d = train_test_split(wide, LabelEncoder().fit_transform(y))
        print(f1_score(d, LogisticRegression().fit(a, c).predict(b)))
        """,
    "sparse text": """
        a, b, c, d = train_test_split(loans["region"], y)
        words = TfidfVectorizer().fit(loans["region"])  #leaky
        words = TfidfVectorizer().fit(a)  #clean
        model = LogisticRegression().fit(words.transform(a), c)
        print(roc_auc_score(y_true=d, y_score=model.predict_proba(words.transform(b).toarray())[:, 1]))
        """,
    "a column transformer drops the label": """
        a, b = train_test_split(loans)
        numbers = make_pipeline(SimpleImputer(), StandardScaler())
        steps = [("n", numbers, ["age", "salary"]), ("c", OneHotEncoder(), ["region"])]
        model = make_pipeline(ColumnTransformer(steps), Tree()).fit(a, a["default"])  #clean
        model = make_pipeline(ColumnTransformer(steps, remainder="passthrough"), Tree()).fit(a, a["default"])  #leaky
        print(accuracy_score(b["default"], model.predict(b)))
        """,
    "a pipeline of fitted steps": """
        pca = PCA(1).fit(X)  #leaky
        pca = PCA(1).fit(X_train)  #clean
        model = make_pipeline(pca, Tree().fit(pca.transform(X_train), y_train))
        print(model.score(X_test, y_test))
        """,
    "the user's step in parallel folds": """
        class Centre(BaseEstimator, TransformerMixin):
            def fit(self, X, y=None):
                self.mean_ = loans["debt"].mean()  #leaky
                self.mean_ = X["debt"].mean()  #clean
                return self
            def transform(self, X):
                return X[["age", "debt"]] - self.mean_
        model = make_pipeline(Centre(), StandardScaler(), Tree())
        print(cross_val_score(model, loans, y, cv=2, n_jobs=2).mean())
        """,
    "a search inside the training rows": """
        scaler = StandardScaler().fit(X_train)
        search = GridSearchCV(Tree(), {"max_depth": [1, 3]}, cv=3)
        search.fit(scaler.transform(X), y)  #leaky
        search.fit(scaler.transform(X_train), y_train)  #clean
        print(search.best_score_)
        model = Tree(**search.best_params_).fit(scaler.transform(X_train), y_train)
        print(model.score(scaler.transform(X_test), y_test))
        """,
    "nested folds": """
        search = GridSearchCV(Tree(), {"max_depth": [1, 3]}, cv=3)
        search = search.fit(X, y).best_estimator_  #leaky
        print(cross_validate(search, X, y, cv=3)["test_score"].mean())
        """,
    "a search's score as the result": """
        X = SelectKBest(k=1).fit_transform(X, y)  #leaky
        print(RandomizedSearchCV(Tree(), {"max_depth": [1, 3]}, n_iter=2).fit(X, y).best_score_)
        """,
    "a tuned setting": """
        a, b, c, d = train_test_split(X_train, y_train)
        scores = [Tree(max_depth=n).fit(a, c).score(X_test, y_test) for n in (1, 2)]  #leaky
        scores = [Tree(max_depth=n).fit(a, c).score(b, d) for n in (1, 2)]  #clean
        model = Tree().set_params(max_depth=int(np.argmax(scores)) + 1)
        print(accuracy_score(y_test, clone(model).fit(X_train, y_train).predict(X_test)))
        """,
    "clusters as a feature": """
        clusters = KMeans(3, n_init=1).fit(X)  #leaky
        clusters = KMeans(3, n_init=1).fit(X_train)  #clean
        a, b = (rows.assign(group=clusters.predict(rows)) for rows in (X_train, X_test))
        print(Tree().fit(a, y_train).score(b, y_test))
        """,
    "stacking": """
        base = Tree(max_depth=2).fit(X, y)  #leaky
        base = Tree(max_depth=2).fit(X_train, y_train)  #clean
        held = cross_val_predict(Tree(), X_train, y_train, method="predict_proba")
        top = LogisticRegression().fit(held, y_train)
        print(top.score(base.predict_proba(X_test), y_test))
        """,
    "out-of-fold predictions": """
        X = scale(X)  #leaky
        print(accuracy_score(y, cross_val_predict(Tree(), X, y, cv=KFold(4, shuffle=True).split(X))))
        """,
    "weights": """
        weights = X_train["debt"] / X["debt"].max()  #leaky
        weights = np.where(y_train == 1, 1 / y_train.mean(), 1.0)  #clean
        print(Tree().fit(X_train, y_train, sample_weight=weights).score(X_test, y_test))
        """,
    "copies before the split": """
        loans = pd.concat([loans, resample(loans[y == 1], n_samples=200)])  #leaky
        a, b = train_test_split(loans)
        a = pd.concat([a, resample(a[a["default"] == 1], n_samples=200)])  #clean
        print(Tree().fit(a[["age", "debt"]], a["default"]).score(b[["age", "debt"]], b["default"]))
        """,
    "a class that is not in the table": """
        from sklearn.cross_decomposition import PLSSVD
        from sklearn.neighbors import NearestCentroid
        reducer = PLSSVD(1).fit(X, y)  #leaky
        reducer = PLSSVD(1).fit(X_train, y_train)  #clean
        model = NearestCentroid().fit(reducer.transform(X_train), y_train)
        print(model.score(reducer.transform(X_test), y_test))
        """,
    "a pickled model": """
        import joblib
        joblib.dump(MinMaxScaler().fit(X), "scaler.pkl")  #leaky
        joblib.dump(MinMaxScaler().fit(X_train), "scaler.pkl")  #clean
        scaler = joblib.load("scaler.pkl")
        joblib.dump(Tree().fit(scaler.transform(X_train), y_train), "model.pkl")
        print(joblib.load("model.pkl").score(scaler.transform(X_test), y_test))
        """,
}

WITHOUT_FILES = {
    "generated data": """
        from sklearn.datasets import make_classification
        X, y = make_classification(200, 6)
        X = SelectKBest(k=2).fit_transform(X, y)  #leaky
        print(cross_val_score(Tree(), X, y))
        """,
    "a bundled data set": """
        from sklearn.datasets import load_iris
        iris = load_iris()
        X = StandardScaler().fit_transform(iris.data)  #leaky
        X = iris.data  #clean
        a, b, c, d = train_test_split(X, iris.target)
        print(classification_report(d, Tree().fit(a, c).predict(b)))
        """,
}

TIMED = {
    "a splitter's positions": """
        folds = KFold(3, shuffle=True)  #leaky
        folds = TimeSeriesSplit(3)  #clean
        for number, (a, b) in enumerate(folds.split(X)):
            model = Ridge().fit(X.iloc[a], y.iloc[a])
            print(mean_squared_error(y.iloc[b], model.predict(X.iloc[b])))
        """,
    "a shuffled split": """
        a, b, c, d = train_test_split(X.values, y.values)  #leaky
        a, b, c, d = train_test_split(X.values, y.values, shuffle=False)  #clean
        print(Ridge().fit(a, c).score(b, d))
        """,
    "columns are scaled apart": """
        df["far"] = df["Close"].shift(-20).ffill()
        table = df[["ret", "vol", "far"]]
        scaler = StandardScaler().fit(table.iloc[:300])  #clean
        scaler = PCA().fit(table.iloc[:300])  #leaky
        scaled = scaler.transform(table.iloc[:360])
        model = Ridge().fit(scaled[:280, :2], y[:280])
        print(mean_absolute_error(y[300:360], model.predict(scaled[300:, :2])))
        """,
    "online learning": """
        X, y, forecasts = X.values, y.values, []
        model = SGDRegressor().fit(X[:350], y[:350])
        for t in range(350, 380):
            model.partial_fit(X[t : t + 1], y[t : t + 1])  #leaky
            forecasts.append(model.predict(X[t : t + 1])[0])
            model.partial_fit(X[t : t + 1], y[t : t + 1])  #clean
        print(mean_squared_error(y[350:380], forecasts))
        """,
    "a function in a pipeline": """
        def smooth(rows):
            return rows.rolling(5, min_periods=1, center=True).mean()  #leaky
            return rows.rolling(5, min_periods=1).mean()  #clean
        steps = StandardScaler().set_output(transform="pandas"), FunctionTransformer(smooth), Ridge()
        model = make_pipeline(*steps).fit(X[:300], y[:300])
        print(model.score(X[300:], y[300:]))
        """,
    "plain folds that only tune": """
        search = GridSearchCV(make_pipeline(StandardScaler(), Ridge()), {"ridge__alpha": [1, 9]})
        search.fit(X, y)  #leaky
        search.fit(X[:300], y[:300])  #clean
        print((np.sign(search.best_estimator_.predict(X[300:])) * y[300:]).sum())
        """,
    "a scaled label": """
        scaler = MinMaxScaler().fit(df[["next"]])  #leaky
        scaler = MinMaxScaler().fit(train[["next"]])  #clean
        model = Ridge().fit(X[:300], scaler.transform(train[["next"]]))
        print(r2_score(test["next"], scaler.inverse_transform(model.predict(X[300:]).reshape(-1, 1))))
        """,
    "a fitted line": """
        line = np.poly1d(np.polyfit(df["ret"], y, 1))  #leaky
        line = np.poly1d(np.polyfit(train["ret"], train["next"], 1))  #clean
        print((np.sign(line(test["ret"])) * test["next"]).sum())
        """,
    "a trend": """
        days = np.arange(len(df))
        trend = np.polyval(np.polyfit(days, df["Close"], 1), days)  #leaky
        trend = np.polyval(np.polyfit(days[:300], train["Close"], 1), days)  #clean
        print((np.sign(trend - df["Close"]) * y)[300:].sum())
        """,
    "linregress": """
        from scipy.stats import linregress
        line = linregress(df["ret"], y)  #leaky
        line = linregress(train["ret"], train["next"])  #clean
        print(((line.intercept + line.slope * test["ret"] - test["next"]) ** 2).mean())
        """,
    "curve_fit": """
        from scipy.optimize import curve_fit
        def curve(x, a, b):
            return a * np.tanh(x) + b
        best, _ = curve_fit(curve, df["ret"], y)  #leaky
        best, _ = curve_fit(curve, train["ret"], train["next"])  #clean
        print((np.sign(curve(test["ret"], *best)) * test["next"]).sum())
        """,
}


@pytest.mark.parametrize("name", UNTIMED)
def test_held_out_rows(name):
    check_twins(LOANS + dedent(UNTIMED[name]))


@pytest.mark.parametrize("name", TIMED)
def test_rows_in_time(name):
    check_twins(BARS + dedent(TIMED[name]))


@pytest.mark.parametrize("name", WITHOUT_FILES)
def test_data_from_the_library(name):
    check_twins(IMPORTS + dedent(WITHOUT_FILES[name]))


def test_a_search_is_left_as_it_was():
    body = """
        search = GridSearchCV(Tree(), {"max_depth": [1, 3]}, cv=3)
        try:
            search.fit(X_train, y_test)
        except ValueError:
            assert search.cv == 3
        search.fit(X_train, y_train)
        assert search.cv == 3 and search.n_splits_ == 3
        print(search.score(X_test, y_test))
        """
    check_clean(LOANS + dedent(body))


def test_fits_carry_notes_for_the_report(tmp_path, monkeypatch):
    body = """
        search = GridSearchCV(make_pipeline(StandardScaler(), Tree(max_depth=1)), {"standardscaler__copy": [True] * 3})
        print(search.fit(X_train, y_train).score(X_test, y_test))
        """
    (tmp_path / "data").mkdir()
    (tmp_path / "data/loans.csv").write_text(tables()["data/loans.csv"])
    (tmp_path / "script.py").write_text(LOANS + dedent(body))
    monkeypatch.chdir(tmp_path)
    recorded = tracing.record("script.py", python=sys.executable)
    (notes,) = (fit.notes for fit in recorded.fits.values() if "candidates" in fit.notes)
    assert (notes["candidates"], notes["steps"]) == (3, ["StandardScaler", "DecisionTreeClassifier"])
    assert notes["seconds"] > 0


def test_a_model_from_elsewhere_is_unverified():
    body = """
        model = eval("Tree().fit([[1, 2], [3, 4]], [0, 1])")
        print(model.score(X_test.values, y_test))
        """
    assert trace_script(LOANS + dedent(body)).verdict == "unverified"
