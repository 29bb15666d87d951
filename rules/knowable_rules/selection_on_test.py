from knowable.flows import Cause
from knowable.rule import Example, Rule

RULE = Rule(
    name="selection-on-test",
    kind="selection",
    cause=Cause.SELECTION,
    summary=(
        "A model, parameter, threshold or stopping point is chosen on the rows that are then reported as its test."
    ),
    message="{subject} makes a choice on the rows that are then reported as the test",
    why="""
        The best of many scores is partly luck, and reporting it on the same rows keeps the luck. Early stopping on
        the test set, picking a threshold there, and keeping the strategy parameters with the best backtest are all
        such choices.

        Tuning on a validation set or by cross-validation inside the training rows is not reported.
        """,
    fix=("choose on a validation set or by cross-validation within the training rows, and score the test rows once"),
    examples=(
        Example(
            """
              import pandas as pd
              from sklearn.model_selection import train_test_split
              from sklearn.tree import DecisionTreeClassifier

              df = pd.read_csv("customers.csv")
              X, y = df[["age", "visits"]], df["churned"]
              X_train, X_test, y_train, y_test = train_test_split(X, y, random_state=0)
            + X_train, X_valid, y_train, y_valid = train_test_split(X_train, y_train, random_state=0)
              scores = {}
              for depth in (1, 2, 4, 8):
                  model = DecisionTreeClassifier(max_depth=depth, random_state=0).fit(X_train, y_train)
            -     scores[depth] = model.score(X_test, y_test)  # reported here
            +     scores[depth] = model.score(X_valid, y_valid)
              best = max(scores, key=scores.get)
              model = DecisionTreeClassifier(max_depth=best, random_state=0).fit(X_train, y_train)
              print(model.score(X_test, y_test))
            """,
        ),
    ),
)
