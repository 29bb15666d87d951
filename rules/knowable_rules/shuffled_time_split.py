from knowable.flows import Cause
from knowable.rule import Example, Rule

RULE = Rule(
    name="shuffled-time-split",
    kind="lookahead",
    cause=Cause.SHUFFLED_SPLIT,
    summary=(
        "Rows that are ordered in time are split or folded so that later rows train a model scored on earlier ones."
    ),
    message="{subject} ignores time order, so later rows train the model that is scored on earlier ones",
    why="""
        After a random split, each test day lies between training days that share its level, its regime and most of
        its windows. The model fills in gaps, where in use it must extend the series. Ordinary k-fold does the same
        without shuffling, since every fold but the last is trained on its future.

        It is reported only where the script treats the rows as a sequence. A date column beside a random split is not
        enough.
        """,
    fix="split in time order, with shuffle=False, TimeSeriesSplit or knowable.RollingOrigin",
    examples=(
        Example(
            """
              import pandas as pd
              from sklearn.linear_model import Ridge
              from sklearn.model_selection import train_test_split

              df = pd.read_csv("demand.csv", parse_dates=["date"], index_col="date")
              df["tomorrow"] = df["kwh"].shift(-1)
              df = df.dropna()
              X, y = df[["kwh", "temperature"]], df["tomorrow"]
            - X_train, X_test, y_train, y_test = train_test_split(X, y, random_state=0)  # reported here
            + X_train, X_test, y_train, y_test = train_test_split(X, y, shuffle=False)
              print(Ridge().fit(X_train, y_train).score(X_test, y_test))
            """,
        ),
    ),
)
