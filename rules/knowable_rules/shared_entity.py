from knowable.flows import Cause
from knowable.rule import Example, Rule

RULE = Rule(
    name="shared-entity",
    kind="overlap",
    cause=Cause.SHARED_ENTITY,
    summary="The model is meant for new entities, but one entity has rows on both sides of the split.",
    message="{subject} puts rows of one entity on both sides of the split",
    why="""
        Rows of one patient, customer or site resemble each other. A model that has trained on some of them recognises
        the rest, so its score says nothing about a newcomer.

        Forecasting for known entities is a fair goal too, so this is reported only when the ledger says that the goal
        is new ones.
        """,
    fix="split by entity, for example with GroupKFold or GroupShuffleSplit",
    examples=(
        Example(
            """
              import pandas as pd
            - from sklearn.model_selection import train_test_split
              from sklearn.tree import DecisionTreeClassifier

              df = pd.read_csv("customers.csv")
            - train, test = train_test_split(df, random_state=0)  # reported here
            + train, test = df[df["household"] < 75], df[df["household"] >= 75]
              model = DecisionTreeClassifier(random_state=0).fit(train[["age", "visits"]], train["churned"])
              print(model.score(test[["age", "visits"]], test["churned"]))
            """,
            ledger="""
            [sources.customers]
            path = "customers.csv"
            entity = "household"

            [schedule]
            goal = "new-entities"
            """,
            static=False,
        ),
    ),
)
