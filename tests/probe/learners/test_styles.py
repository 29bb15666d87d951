"""Twins in the styles of notebooks and tutorials, where several features of a library meet."""

from textwrap import dedent

import pytest

from traced import check_clean, check_twins

IMPORTS = """
import numpy as np
import pandas as pd
np.random.seed(0)
from sklearn import metrics, model_selection as ms, preprocessing
from sklearn.base import BaseEstimator, RegressorMixin, TransformerMixin, clone
from sklearn.compose import ColumnTransformer, TransformedTargetRegressor, make_column_selector
from sklearn.ensemble import IsolationForest, RandomForestClassifier, VotingClassifier
from sklearn.feature_selection import RFE, SelectKBest, f_classif, mutual_info_classif
from sklearn.impute import KNNImputer, SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.pipeline import FeatureUnion, Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, LabelEncoder, MinMaxScaler, OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier as Tree
"""
LOANS = """
loans = pd.read_csv("data/loans.csv")
loans["region"] = LabelEncoder().fit_transform(loans["region"])
X, y = loans.drop(columns=["default", "salary"]), loans["default"]
X_train, X_test, y_train, y_test = ms.train_test_split(X, y, random_state=1)
"""
BARS = """
df = pd.read_csv("data/bars.csv", parse_dates=["Date"], index_col="Date")
df["ret"] = df["Close"].pct_change()
for lag in (1, 2, 3):
    df[f"lag{lag}"] = df["ret"].shift(lag)
df["next"] = df["ret"].shift(-1)
df = df.dropna()
features = ["ret", "lag1", "lag2", "lag3"]
X, y = df[features], df["next"]
"""

CASES = {
    "columns chosen by a selector": LOANS
    + dedent("""
        kept = X.columns[RFE(Tree(), n_features_to_select=2).fit(X, y).support_]  #leaky
        kept = X.columns[RFE(Tree(), n_features_to_select=2).fit(X_train, y_train).support_]  #clean
        print(Tree().fit(X_train[kept], y_train).score(X_test[kept], y_test))
        """),
    "columns chosen by importance": LOANS
    + dedent("""
        forest = RandomForestClassifier(3).fit(X, y)  #leaky
        forest = RandomForestClassifier(3).fit(X_train, y_train)  #clean
        top = pd.Series(forest.feature_importances_, index=X.columns).nlargest(2).index
        print(Tree().fit(X_train[top], y_train).score(X_test[top], y_test))
        """),
    "columns chosen by a test": LOANS
    + dedent("""
        strength, _ = f_classif(X, y)  #leaky
        strength, _ = f_classif(X_train, y_train)  #clean
        top = np.argsort(strength)[-2:]
        print(Tree().fit(X_train.values[:, top], y_train).score(X_test.values[:, top], y_test))
        """),
    "a scaler fitted on the test rows": LOANS
    + dedent("""
        scaler = StandardScaler()
        X_train = pd.DataFrame(scaler.fit_transform(X_train), columns=X.columns)
        X_test = pd.DataFrame(scaler.fit_transform(X_test), columns=X.columns)  #leaky
        X_test = pd.DataFrame(scaler.transform(X_test), columns=X.columns)  #clean
        for name, model in {"tree": Tree(), "line": LogisticRegression()}.items():
            model.fit(X_train, y_train)
            print(name, model.score(X_train, y_train), metrics.confusion_matrix(y_test, model.predict(X_test)))
        """),
    "an imputer on some columns": LOANS
    + dedent("""
        loans[["salary", "debt"]] = KNNImputer().fit_transform(loans[["salary", "debt"]])  #leaky
        model = make_pipeline(SimpleImputer(), VotingClassifier([("a", Tree()), ("b", LogisticRegression())]))
        print(ms.cross_val_score(model, loans[["salary", "age"]], y, cv=ms.StratifiedKFold(3, shuffle=True)))
        """),
    "a threshold": LOANS
    + dedent("""
        a, b, c, d = ms.train_test_split(X_train, y_train)
        model = LogisticRegression().fit(a, c)
        wrong, right, cuts = metrics.roc_curve(y_test, model.predict_proba(X_test)[:, 1])  #leaky
        wrong, right, cuts = metrics.roc_curve(d, model.predict_proba(b)[:, 1])  #clean
        print(metrics.f1_score(y_test, model.predict_proba(X_test)[:, 1] >= cuts[np.argmax(right - wrong)]))
        """),
    "the best of several models": LOANS
    + dedent("""
        models = {"tree": Tree(), "line": LogisticRegression()}
        scores = {name: m.fit(X_train, y_train).score(X_test, y_test) for name, m in models.items()}  #leaky
        scores = {name: ms.cross_val_score(m, X_train, y_train).mean() for name, m in models.items()}  #clean
        best = models[max(scores, key=scores.get)]
        best.fit(X_train, y_train)
        print(metrics.classification_report(y_test, best.predict(X_test)))
        """),
    "outliers removed": LOANS
    + dedent("""
        usual = IsolationForest(n_estimators=3).fit(X).predict(X_train) == 1  #leaky
        usual = IsolationForest(n_estimators=3).fit_predict(X_train) == 1  #clean
        print(Tree().fit(X_train[usual], y_train[usual]).score(X_test, y_test))
        """),
    "folds by hand": LOANS
    + dedent("""
        held, scaler = np.zeros(len(X)), StandardScaler().fit(X)  #leaky
        held = np.zeros(len(X))  #clean
        for a, b in ms.StratifiedKFold(5, shuffle=True).split(X, y):
            scaler = StandardScaler().fit(X.iloc[a])  #clean
            model = LogisticRegression().fit(scaler.transform(X.iloc[a]), y.iloc[a])
            held[b] = model.predict_proba(scaler.transform(X.iloc[b]))[:, 1]
        print(metrics.roc_auc_score(y, held))
        """),
    "a union of the user's selectors": LOANS
    + dedent("""
        class Pick(TransformerMixin, BaseEstimator):
            def __init__(self, name):
                self.name = name
            def fit(self, X, y=None):
                return self
            def transform(self, X):
                return X[[self.name]].values
        union = FeatureUnion([("a", Pick("age")), ("b", make_pipeline(Pick("default"), MinMaxScaler()))])  #leaky
        union = FeatureUnion([("a", Pick("age")), ("b", make_pipeline(Pick("debt"), MinMaxScaler()))])  #clean
        a, b = ms.train_test_split(loans)
        search = ms.GridSearchCV(Pipeline([("u", union), ("t", Tree())]), {"t__max_depth": [1, 2]}, cv=2)
        print(search.fit(a, a["default"]).score(b, b["default"]))  #leaky
        print(search.fit(a, a["default"]).score(b, b["default"]))  #clean
        """),
    "the user's transformer alone": LOANS
    + dedent("""
        class Encode(TransformerMixin, BaseEstimator):
            def fit(self, X, y):
                self.means_ = y.groupby(X["region"]).mean()
                return self
            def transform(self, X):
                return X.assign(region=X["region"].map(self.means_))
        encoder = Encode()
        rows = encoder.fit_transform(X, y).loc[X_train.index]  #leaky
        rows = encoder.fit_transform(X_train, y_train)  #clean
        print(Tree().fit(rows, y_train).score(encoder.transform(X_test), y_test))
        """),
    "the user's model in folds": BARS
    + dedent("""
        class Mean(RegressorMixin, BaseEstimator):
            def fit(self, X, y):
                self.mean_ = np.mean(y)
                return self
            def predict(self, X):
                return np.full(len(X), self.mean_)
        print(ms.cross_val_score(Mean(), X, y, cv=3))  #leaky
        print(ms.cross_val_score(Mean(), X, y, cv=ms.TimeSeriesSplit(3)))  #clean
        print(Mean().fit(X[:300], y[:300]).score(X[300:], y[300:]))
        """),
    "a walk-forward with a long label": BARS
    + dedent("""
        y, signal = df["Close"].pct_change(5).shift(-5), pd.Series(0.0, index=df.index)
        model = make_pipeline(StandardScaler(), Ridge())
        for t in range(360, 380):
            model.fit(X.values[t - 100 : t], y.values[t - 100 : t])  #leaky
            model.fit(X.values[t - 100 : t - 4], y.values[t - 100 : t - 4])  #clean
            signal.iloc[t] = np.sign(model.predict(X.iloc[t].values.reshape(1, -1))[0])
        print((signal * df["next"]).sum())
        """),
    "coefficients applied by hand": BARS
    + dedent("""
        model = LinearRegression().fit(X, y)  #leaky
        model = LinearRegression().fit(X[:300], y[:300])  #clean
        print((np.sign(X[300:] @ model.coef_ + model.intercept_) * y[300:]).sum())
        """),
    "regimes from a mixture": BARS
    + dedent("""
        from sklearn.mixture import GaussianMixture
        regime = GaussianMixture(2).fit(X).predict(X[300:])  #leaky
        regime = GaussianMixture(2).fit(X[:300]).predict(X[300:])  #clean
        print((regime * y[300:]).sum())
        """),
    "windows in lists": BARS
    + dedent("""
        close, scaler = df[["Close"]].values, MinMaxScaler()
        scaled = scaler.fit_transform(close)  #leaky
        scaled = scaler.fit(close[:300]).transform(close)  #clean
        rows, labels = [], []
        for i in range(10, len(scaled)):
            rows.append(scaled[i - 10 : i, 0])
            labels.append(scaled[i, 0])
        rows, labels = np.array(rows), np.array(labels)
        forecast = scaler.inverse_transform(Ridge().fit(rows[:290], labels[:290]).predict(rows[290:]).reshape(-1, 1))
        print(metrics.mean_squared_error(scaler.inverse_transform(labels[290:].reshape(-1, 1)), forecast))
        """),
    "a recursive forecast": BARS
    + dedent("""
        model = Ridge().fit(X.values, y.values)  #leaky
        model = Ridge().fit(X.values[:300], y.values[:300])  #clean
        recent, path = list(X.values[300]), []
        for _ in range(8):
            path.append(model.predict([recent])[0])
            recent = [path[-1], *recent[:-1]]
        print(metrics.mean_absolute_error(y.values[300:308], path))
        """),
    "a rolling slope": BARS
    + dedent("""
        slope = df["Close"].rolling(10, center=True).apply(lambda w: np.polyfit(range(10), w, 1)[0], raw=True)  #leaky
        slope = df["Close"].rolling(10).apply(lambda w: np.polyfit(range(10), w, 1)[0], raw=True)  #clean
        print((np.sign(slope) * y).sum())
        """),
    "a trend model on the row number": BARS
    + dedent("""
        days = np.arange(len(df)).reshape(-1, 1)
        model = LinearRegression().fit(days, df["Close"])  #leaky
        model = LinearRegression().fit(days[:300], df["Close"][:300])  #clean
        print(metrics.mean_absolute_error(df["Close"][300:], model.predict(days[300:])))
        """),
    "the user's splitter": BARS
    + dedent("""
        def folds(length):
            for start in range(200, length - 50, 50):
                yield np.arange(start + 10), np.arange(start, start + 50)  #leaky
                yield np.arange(start), np.arange(start, start + 50)  #clean
        model = TransformedTargetRegressor(Ridge(), transformer=StandardScaler())
        print(ms.cross_validate(model, X, y, cv=folds(len(X)), return_estimator=True)["test_score"])  #leaky
        print(ms.cross_validate(model, X, y, cv=folds(len(X)), return_estimator=True)["test_score"])  #clean
        """),
    "a subclass that calls its parent": LOANS
    + dedent("""
        class Clipped(StandardScaler):
            def fit(self, X, y=None):
                return super().fit(X)
            def transform(self, X):
                return np.clip(super().transform(X), -2, 2)
        scaler = Clipped().fit(X)  #leaky
        scaler = Clipped().fit(X_train)  #clean
        print(Tree().fit(scaler.transform(X_train), y_train).score(scaler.transform(X_test), y_test))
        """),
    "halving": LOANS
    + dedent("""
        from sklearn.experimental import enable_halving_search_cv
        search = ms.HalvingGridSearchCV(Tree(), {"max_depth": [1, 2, 3, 4]}, cv=2, n_jobs=2)
        best = search.fit(X, y).best_params_  #leaky
        best = search.fit(X_train, y_train).best_params_  #clean
        print(Tree(max_depth=best["max_depth"]).fit(X_train, y_train).score(X_test, y_test))
        """),
    "polars frames": dedent("""
        import polars as pl
        loans = pl.read_csv("data/loans.csv")
        a, b = ms.train_test_split(loans)
        scaler = StandardScaler().set_output(transform="polars").fit(loans.select("age", "debt"))  #leaky
        scaler = StandardScaler().set_output(transform="polars").fit(a.select("age", "debt"))  #clean
        model = Tree().fit(scaler.transform(a.select("age", "debt")), a["default"])
        print(model.score(scaler.transform(b.select("age", "debt")), b["default"]))
        """),
    "a validation curve": LOANS
    + dedent("""
        X = StandardScaler().fit_transform(X)  #leaky
        print(ms.validation_curve(Tree(), X, y, param_name="max_depth", param_range=[1, 2], cv=3)[1].mean())
        """),
}

WITHOUT_A_FAULT = {
    "a validation score beside a test": LOANS
    + dedent("""
        a, b, c, d = ms.train_test_split(X_train, y_train)
        best, top = None, -1
        for depth in (1, 2, 3):
            model = Tree(max_depth=depth).fit(a, c)
            if (score := model.score(b, d)) > top:
                best, top = model, score
        print(best.score(b, d), best.score(X_test, y_test))
        """),
    "folds and a test, then a refit on everything": LOANS
    + dedent("""
        steps = [("n", StandardScaler(), make_column_selector(pattern="age|debt")), ("c", OneHotEncoder(), [2])]
        model = make_pipeline(ColumnTransformer(steps), LogisticRegression())
        print(ms.cross_val_score(model, X_train, y_train).mean())
        model.fit(X_train, y_train)
        print(model.score(X_test, y_test), model[:-1].get_feature_names_out(), model[-1].coef_)
        from sklearn.inspection import permutation_importance
        print(permutation_importance(model, X_test, y_test, n_repeats=1).importances_mean)
        model.fit(X, y)
        """),
    "a search in each turn of a walk-forward": BARS
    + dedent("""
        forecasts = []
        for t in range(370, 378):
            search = ms.GridSearchCV(Ridge(), {"alpha": [1, 9]}, cv=2).fit(X[:t], y[:t])
            forecasts.extend(search.predict(X[t : t + 1]))
        print(search.best_params_, metrics.mean_squared_error(y[370:378], forecasts))
        """),
}


@pytest.mark.parametrize("name", CASES)
def test_twins(name):
    check_twins(IMPORTS + CASES[name])


@pytest.mark.parametrize("name", WITHOUT_A_FAULT)
def test_sound_scripts(name):
    check_clean(IMPORTS + WITHOUT_A_FAULT[name])
