from knowable.flows import Breach, Cause
from knowable.rule import Example, Rule

RULE = Rule(
    name="in-sample-evaluation",
    kind="overlap",
    cause=Cause.TRAINING_ROWS,
    breaches={Breach.IN_SAMPLE},
    summary="A model's only evaluation is on its own training rows.",
    message="{subject} is evaluated only on the rows that it was trained on",
    why="""
        A training score shows how well the model fits, and says little about new rows. It is a warning, because
        describing a fit may be all that the script means to do. Beside a held-out evaluation it is not reported.
        """,
    fix="hold some rows out and score on those, or use cross-validation",
    examples=(
        Example(
            """
              import pandas as pd
            + from sklearn.model_selection import train_test_split
              from sklearn.tree import DecisionTreeClassifier

              df = pd.read_csv("customers.csv")
              X, y = df[["age", "visits"]], df["churned"]
            - model = DecisionTreeClassifier(random_state=0).fit(X, y)
            - print(model.score(X, y))  # reported here
            + X_train, X_test, y_train, y_test = train_test_split(X, y, random_state=0)
            + model = DecisionTreeClassifier(random_state=0).fit(X_train, y_train)
            + print(model.score(X_test, y_test))
            """,
        ),
    ),
)
