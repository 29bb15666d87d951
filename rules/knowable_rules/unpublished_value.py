from knowable.flows import Cause
from knowable.rule import Example, Rule

RULE = Rule(
    name="unpublished-value",
    kind="availability",
    cause=Cause.PUBLICATION,
    summary="A value is used after its own date but before the ledger says that it arrived.",
    message="{subject} is used before it was available",
    why="""
        Meter readings, accounts and statistics are dated by the time that they describe, and arrive later. Today's
        table shows no trace of the delay, so a backtest that respects the dates can still read values that production
        will not have. Only the ledger can reveal this.
        """,
    fix="lag it by at least its delay, or read it as it was known with knowable.point_in_time_join or Ledger.as_of",
    examples=(
        Example(
            """
              import pandas as pd
              from sklearn.linear_model import Ridge

              df = pd.read_csv("demand.csv", parse_dates=["date"], index_col="date")
            - df["latest"] = df["kwh"].shift(1)  # reported here
            + df["latest"] = df["kwh"].shift(2)
              df["tomorrow"] = df["kwh"].shift(-1)
              df = df.dropna()
              train, test = df.iloc[:300], df.iloc[310:]
              model = Ridge().fit(train[["latest"]], train["tomorrow"])
              print(model.score(test[["latest"]], test["tomorrow"]))
            """,
            ledger="""
            [sources.demand]
            path = "demand.csv"
            time = "date"
            columns.kwh = { lag = "2d" }
            """,
        ),
    ),
)
