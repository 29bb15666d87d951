from knowable.flows import Cause
from knowable.rule import Example, Rule

RULE = Rule(
    name="actuals-in-multi-step",
    kind="schedule",
    cause=Cause.MULTI_STEP,
    summary="A later step of a forecast that is issued all at once reads real values from within the same run.",
    message="{subject} feeds real values into later steps of a forecast that is issued all at once",
    why="""
        When a week is forecast in one go, the seventh day cannot use the sixth day's real value. Scoring one-step
        forecasts with fresh lags and calling them a weekly forecast hides how errors build up. The ledger's `steps`
        or `issue` says which forecasts are issued together.
        """,
    fix="feed each step the previous step's forecast, or use only lags as long as the whole run",
    examples=(
        Example(
            """
              import pandas as pd
              from sklearn.linear_model import Ridge

              df = pd.read_csv("demand.csv", parse_dates=["date"], index_col="date")
            - df["earlier"] = df["kwh"]  # reported here
            + df["earlier"] = df["kwh"].shift(6)
              df["tomorrow"] = df["kwh"].shift(-1)
              df = df.dropna()
              train, test = df.iloc[:300], df.iloc[300:328]
              model = Ridge().fit(train[["earlier"]], train["tomorrow"])
              print(model.score(test[["earlier"]], test["tomorrow"]))
            """,
            ledger="""
            [schedule]
            steps = 7
            """,
            static=False,
        ),
    ),
)
