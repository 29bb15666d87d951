from knowable.flows import Breach, Cause
from knowable.rule import Example, Rule

RULE = Rule(
    name="train-on-future",
    kind="lookahead",
    cause=Cause.TRAINING_ROWS,
    breaches={Breach.FUTURE, Breach.TRAINING_ONLY, Breach.SAVED},
    summary="A model is trained on rows later than a forecast or a trade that it makes.",
    message="{subject} is trained on rows later than the forecasts that it makes",
    why="""
        A model that is fitted on the whole history and then run over that history, or fitted on recent years and
        tested on earlier ones, could not have existed when its forecasts are dated.

        Fitted values that are only a diagnostic beside a held-out evaluation are not reported.
        """,
    fix="train only on rows before each origin, for example with knowable.RollingOrigin",
    examples=(
        Example(
            """
              import pandas as pd
              from sklearn.linear_model import Ridge

              df = pd.read_csv("demand.csv", parse_dates=["date"], index_col="date")
              df["tomorrow"] = df["kwh"].shift(-1)
              df = df.dropna()
            - test, train = df.iloc[:100], df.iloc[100:]
            - model = Ridge().fit(train[["kwh"]], train["tomorrow"])  # reported here
            + train, test = df.iloc[:300], df.iloc[300:]
            + model = Ridge().fit(train[["kwh"]], train["tomorrow"])
              print(model.score(test[["kwh"]], test["tomorrow"]))
            """,
        ),
    ),
)
