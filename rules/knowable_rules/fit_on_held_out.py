from knowable.flows import Breach, Cause
from knowable.rule import Example, Rule

RULE = Rule(
    name="fit-on-held-out",
    kind="preprocessing",
    cause=Cause.FIT,
    breaches={Breach.HELD_OUT, Breach.IN_SAMPLE},
    summary="A scaler, imputer, encoder or other transform is fitted on rows that are then scored as unseen.",
    message="{subject} is fitted on rows that are held out for evaluation",
    why="""
        A test score estimates how the model does on rows that played no part in building it. A transform that is
        fitted before the split, outside the cross-validation loop, on training and test rows joined together, or
        again on the test rows, has read them. With feature selection or target encoding the gain can be large enough
        to make noise look predictive.

        A final refit on all rows that is never scored is not reported.
        """,
    fix=(
        "split first, fit it on the training rows and only transform the test rows; in cross-validation, put it in "
        "a Pipeline"
    ),
    examples=(
        Example(
            """
              import pandas as pd
              from sklearn.linear_model import LogisticRegression
              from sklearn.model_selection import train_test_split
              from sklearn.preprocessing import StandardScaler

              df = pd.read_csv("customers.csv")
              X, y = df[["age", "visits"]], df["churned"]
            - X = StandardScaler().fit_transform(X)  # reported here
              X_train, X_test, y_train, y_test = train_test_split(X, y, random_state=0)
            + scaler = StandardScaler().fit(X_train)
            + X_train, X_test = scaler.transform(X_train), scaler.transform(X_test)
              print(LogisticRegression().fit(X_train, y_train).score(X_test, y_test))
            """,
        ),
    ),
)
