from knowable.flows import Breach, Cause
from knowable.rule import Example, Rule

RULE = Rule(
    name="statistic-of-held-out",
    kind="preprocessing",
    cause=Cause.STATISTIC,
    breaches={Breach.HELD_OUT, Breach.IN_SAMPLE},
    summary="A mean, quantile, extreme, rank or group aggregate reads rows that are then scored as unseen.",
    message="{subject} reads rows that are held out for evaluation",
    why="""
        Filling gaps with a column's mean, scaling by its range, or encoding a category by its average label all learn
        from the rows that they read. Done before the split, they let the test rows shape the model that is judged on
        them.

        Statistics that are only printed or plotted are not reported, and neither is stratifying a split.
        """,
    fix="compute it on the training rows, and apply that value to the test rows",
    examples=(
        Example(
            """
              import pandas as pd
              from sklearn.linear_model import LogisticRegression
              from sklearn.model_selection import train_test_split

              df = pd.read_csv("customers.csv")
              X, y = df[["age", "income"]], df["churned"]
            - X = X.fillna(X.median())  # reported here
              X_train, X_test, y_train, y_test = train_test_split(X, y, random_state=0)
            + typical = X_train.median()
            + X_train, X_test = X_train.fillna(typical), X_test.fillna(typical)
              print(LogisticRegression().fit(X_train, y_train).score(X_test, y_test))
            """,
        ),
    ),
)
