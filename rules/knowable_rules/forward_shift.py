from knowable.flows import Cause
from knowable.rule import Example, Rule

RULE = Rule(
    name="forward-shift",
    kind="lookahead",
    cause=Cause.FORWARD_OFFSET,
    summary="A value from a later row reaches a feature or a trading rule.",
    message="{subject} reads a later row",
    why="""
        `shift(-1)`, `x[i + 1]`, and a lag over rows that run from newest to oldest all bring tomorrow's value onto
        today's row. That is how a label is made, and as a label or an outcome it is not reported. It is a leak when
        the value goes on to a model's inputs or to a position.

        The net offset counts: `shift(-1)` followed by `shift(1)` reads nothing ahead. A column that the ledger
        declares `known_ahead` may be shifted back.
        """,
    fix="use the current or an earlier row, with rows sorted oldest first; keep later values for the label",
    examples=(
        Example(
            """
              import pandas as pd

              prices = pd.read_csv("prices.csv", parse_dates=["date"], index_col="date")
            - trend = prices["close"].shift(-5) - prices["close"]  # reported here
            + trend = prices["close"] - prices["close"].shift(5)
              position = (trend > 0).astype(int)
              print((position * prices["close"].pct_change().shift(-1)).sum())
            """,
        ),
    ),
)
