from knowable.flows import Cause
from knowable.rule import Example, Rule

RULE = Rule(
    name="resample-before-split",
    kind="overlap",
    cause=Cause.RESAMPLING,
    summary="Rows are oversampled, synthesised or duplicated before the split.",
    message="{subject} copies or synthesises rows before they are split",
    why="""
        Oversampling before the split puts copies of one row on both sides, and SMOTE puts blends of test rows into
        training. The model is then scored on rows that it has in effect seen, and on a class balance that it will
        never meet.
        """,
    fix="split first and resample only the training rows; in cross-validation, use imblearn's Pipeline",
    examples=(
        Example(
            """
              import pandas as pd
              from sklearn.model_selection import train_test_split
              from sklearn.tree import DecisionTreeClassifier
              from sklearn.utils import resample

              df = pd.read_csv("customers.csv")
            - extra = resample(df[df["churned"] == 1], n_samples=200, random_state=0)  # reported here
            - train, test = train_test_split(pd.concat([df, extra]), random_state=0)
            + train, test = train_test_split(df, random_state=0)
            + extra = resample(train[train["churned"] == 1], n_samples=200, random_state=0)
            + train = pd.concat([train, extra])
              model = DecisionTreeClassifier(random_state=0).fit(train[["age", "visits"]], train["churned"])
              print(model.score(test[["age", "visits"]], test["churned"]))
            """,
        ),
    ),
)
