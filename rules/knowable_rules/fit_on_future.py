from knowable.flows import Breach, Cause
from knowable.rule import Example, Rule

RULE = Rule(
    name="fit-on-future",
    kind="preprocessing",
    cause=Cause.FIT,
    breaches={Breach.FUTURE, Breach.TRAINING_ONLY, Breach.SAVED},
    summary=("A scaler, imputer, encoder or other transform is fitted on rows later than a forecast that it serves."),
    message="{subject} is fitted on rows that were not yet available",
    why="""
        A fitted transform remembers its rows: a scaler their mean and spread, PCA their directions, a feature
        selector their labels. Fitted once on the whole history, it hands every earlier forecast a summary of what
        came next. This holds even when the model itself is trained only on the past, and even when the score happens
        not to change.

        Stateless transforms, and encoders that learn only the set of categories, are not reported.
        """,
    fix="fit it on the training rows at each origin, for example in a Pipeline",
    examples=(
        Example(
            """
              import pandas as pd
              from sklearn.linear_model import Ridge
              from sklearn.preprocessing import StandardScaler

              df = pd.read_csv("demand.csv", parse_dates=["date"], index_col="date")
              df["tomorrow"] = df["kwh"].shift(-1)
              df = df.dropna()
              X, y = df[["kwh", "temperature"]], df["tomorrow"]
            - scaled = StandardScaler().fit_transform(X)  # reported here
              for t in range(380, len(df)):
            +     scaled = StandardScaler().fit(X.iloc[:t]).transform(X)
                  model = Ridge().fit(scaled[:t], y.iloc[:t])
                  print(model.predict(scaled[[t]]))
            """,
        ),
    ),
)
