from knowable.flows import Cause
from knowable.rule import Example, Rule

RULE = Rule(
    name="immature-label",
    kind="availability",
    cause=Cause.IMMATURE_LABEL,
    summary="The last training rows have labels that were not yet known when the model was fitted.",
    message="{subject} uses labels that were not yet known at the time of training",
    why="""
        A label that looks ten days ahead is known ten days after its row, and later still if it is published late.
        Training right up to the origin therefore uses outcomes from inside the test period, although every training
        row is dated before it.
        """,
    fix=(
        "end the training rows where their labels were known; knowable.RollingOrigin and knowable.training_rows find "
        "that row"
    ),
    examples=(
        Example(
            """
              import pandas as pd
              from sklearn.linear_model import Ridge

              df = pd.read_csv("demand.csv", parse_dates=["date"], index_col="date")
              df["later"] = df["kwh"].shift(-10)
              df = df.dropna()
              for t in range(370, len(df)):
            -     train = df.iloc[:t]  # reported here
            +     train = df.iloc[: t - 10]
                  model = Ridge().fit(train[["kwh"]], train["later"])
                  print(model.predict(df.iloc[[t]][["kwh"]]))
            """,
        ),
    ),
)
