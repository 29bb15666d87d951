from knowable.flows import Breach, Cause
from knowable.rule import Example, Rule

RULE = Rule(
    name="test-rows-in-training",
    kind="overlap",
    cause=Cause.TRAINING_ROWS,
    breaches={Breach.HELD_OUT},
    summary="A model is scored on test rows that it was also trained on.",
    message="{subject} is trained on rows that it is then scored on as unseen",
    why="""
        When the training set holds the test rows, or copies of them, the score measures memory. It happens when a
        model is fitted on the full table after a split, when two slices overlap, or when the table is split twice in
        different ways.
        """,
    fix="fit on the training rows only, and keep them apart from the test rows",
    examples=(
        Example(
            """
              import pandas as pd
              from sklearn.model_selection import train_test_split
              from sklearn.tree import DecisionTreeClassifier

              df = pd.read_csv("customers.csv")
              X, y = df[["age", "visits"]], df["churned"]
              X_train, X_test, y_train, y_test = train_test_split(X, y, random_state=0)
            - model = DecisionTreeClassifier(random_state=0).fit(X, y)  # reported here
            + model = DecisionTreeClassifier(random_state=0).fit(X_train, y_train)
              print(model.score(X_test, y_test))
            """,
        ),
    ),
)
