from knowable.flows import Cause
from knowable.rule import Example, Rule

RULE = Rule(
    name="forward-join",
    kind="lookahead",
    cause=Cause.FORWARD_JOIN,
    summary="An as-of join matches a row with a later record.",
    message="{subject} can match a row with a later record",
    why="""
        A `forward` as-of join always takes the next record, and a `nearest` one takes it whenever it is closer than
        the previous one. Only a backward join gives what was on file at the time.

        A forward join that only builds the label is not reported.
        """,
    fix="join backward, on the time when each record became available, as knowable.point_in_time_join does",
    examples=(
        Example(
            """
              import pandas as pd

              prices = pd.read_csv("prices.csv", parse_dates=["date"])
              survey = pd.read_csv("survey.csv", parse_dates=["date"])
            - prices = pd.merge_asof(prices, survey, on="date", direction="nearest")  # reported here
            + prices = pd.merge_asof(prices, survey, on="date", direction="backward")
              position = (prices["mood"] > 50).astype(int)
              print((position * prices["close"].pct_change().shift(-1)).sum())
            """,
        ),
    ),
)
