from knowable.flows import Cause
from knowable.rule import Example, Rule

RULE = Rule(
    name="backfill",
    kind="lookahead",
    cause=Cause.BACKFILL,
    summary="Gaps are filled from later rows, by a back-fill or by interpolation.",
    message="{subject} fills gaps from later rows",
    why="""
        A back-fill copies the next known value into the gap before it, and interpolation draws a line towards that
        value. On the day of the gap neither is possible. The damage is greatest when a slow series is spread over
        faster rows, since nearly every row is then a gap.

        Inside the training rows alone it is a warning: the model learns from inputs that it will never get in use.
        """,
    fix="fill from earlier rows with ffill(), or drop the incomplete rows",
    examples=(
        Example(
            """
              import pandas as pd

              prices = pd.read_csv("prices.csv", parse_dates=["date"], index_col="date")
              survey = pd.read_csv("survey.csv", parse_dates=["date"], index_col="date")
              prices = prices.join(survey)
            - mood = prices["mood"].bfill()  # reported here
            + mood = prices["mood"].ffill()
              position = (mood > 50).astype(int)
              print((position * prices["close"].pct_change().shift(-1)).sum())
            """,
        ),
    ),
)
