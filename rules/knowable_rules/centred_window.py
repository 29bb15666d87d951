from knowable.flows import Cause
from knowable.rule import Example, Rule

RULE = Rule(
    name="centred-window",
    kind="lookahead",
    cause=Cause.CENTRED_WINDOW,
    summary="A window that is centred on its row reaches a feature or a trading rule.",
    message="{subject} reads later rows as well as earlier ones",
    why="""
        Half of a centred window lies after the row that it is stamped on. It looks better than a trailing window
        because it has no lag, and it has no lag because it has seen the future.

        A centred window that is only plotted, or that is then shifted by at least half its width, is not reported.
        """,
    fix="use a trailing window, for example by removing center=True",
    examples=(
        Example(
            """
              import pandas as pd

              prices = pd.read_csv("prices.csv", parse_dates=["date"], index_col="date")
            - trend = prices["close"].rolling(21, center=True).mean()  # reported here
            + trend = prices["close"].rolling(21).mean()
              position = (prices["close"] < trend).astype(int)
              print((position * prices["close"].pct_change().shift(-1)).sum())
            """,
        ),
    ),
)
