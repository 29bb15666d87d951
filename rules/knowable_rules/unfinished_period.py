from knowable.flows import Cause
from knowable.rule import Example, Rule

RULE = Rule(
    name="unfinished-period",
    kind="lookahead",
    cause=Cause.UNFINISHED_PERIOD,
    summary="A day's, week's or month's value is used before that period has ended.",
    message="{subject} is used before its period has ended",
    why="""
        A month's mean, a week's high and a day's close exist only once the period is over. Stamped at the period's
        start, or spread over its own rows by a group transform or a join, they tell each row how the rest of the
        period went.
        """,
    fix="use the previous period's value, or stamp each value at the end of its period",
    examples=(
        Example(
            """
              import pandas as pd

              prices = pd.read_csv("prices.csv", parse_dates=["date"], index_col="date")
            - monthly = prices["close"].resample("MS").mean()  # reported here
            + monthly = prices["close"].resample("MS").mean().shift(1)
              usual = monthly.reindex(prices.index, method="ffill")
              position = (prices["close"] < usual).astype(int)
              print((position * prices["close"].pct_change().shift(-1)).sum())
            """,
        ),
    ),
)
