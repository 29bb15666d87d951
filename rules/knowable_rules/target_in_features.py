from knowable.flows import Cause
from knowable.rule import Example, Rule

RULE = Rule(
    name="target-in-features",
    kind="target",
    cause=Cause.TARGET,
    summary="The label, or a value computed from it, is among the features.",
    message="the target reaches the features through {subject}",
    why="""
        A model that is given its answer scores almost perfectly and is of no use. The label may be left in the
        feature table, be part of a ratio, or lie inside a rolling window that ends on the row being predicted.

        Earlier values of the target are fair features.
        """,
    fix="remove it from the features; lag a window over the target with shift(1)",
    examples=(
        Example(
            """
              import pandas as pd
              from sklearn.linear_model import Ridge

              df = pd.read_csv("demand.csv", parse_dates=["date"], index_col="date")
            - df["recent"] = df["kwh"].rolling(7).mean()  # reported here
            + df["recent"] = df["kwh"].shift(1).rolling(7).mean()
              df = df.dropna()
              train, test = df.iloc[:300], df.iloc[300:]
              model = Ridge().fit(train[["recent"]], train["kwh"])
              print(model.score(test[["recent"]], test["kwh"]))
            """,
        ),
    ),
)
