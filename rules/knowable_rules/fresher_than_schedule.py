from knowable.flows import Cause
from knowable.rule import Example, Rule

RULE = Rule(
    name="fresher-than-schedule",
    kind="schedule",
    cause=Cause.RETRAIN,
    summary="The backtest's model has seen newer data than production's retraining schedule allows.",
    message="{subject} is trained on newer data than the retraining schedule allows",
    why="""
        If production retrains once a week, Friday's forecast comes from Monday's model. A backtest that refits every
        day, or uses a model before its training could have finished, measures a system that does not exist. The
        ledger's `retrain` and `training_takes` state the schedule.
        """,
    fix=(
        "train on what was available at the last finished retrain, for example with knowable.RollingOrigin(retrain=...)"
    ),
    examples=(
        Example(
            """
              import pandas as pd
              from sklearn.linear_model import Ridge

              df = pd.read_csv("demand.csv", parse_dates=["date"], index_col="date")
              df["tomorrow"] = df["kwh"].shift(-1)
              df = df.dropna()
              for day in df.index[-20:]:
            -     train = df.loc[: day - pd.Timedelta(days=1)]
            -     model = Ridge().fit(train[["kwh"]], train["tomorrow"])  # reported here
            +     train = df.loc[: day.replace(day=1) - pd.Timedelta(days=1)]
            +     model = Ridge().fit(train[["kwh"]], train["tomorrow"])
                  print(model.predict(df.loc[[day], ["kwh"]]))
            """,
            ledger="""
            [schedule]
            retrain = "0 0 1 * *"
            """,
            static=False,
        ),
    ),
)
