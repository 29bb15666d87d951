from knowable.flows import Cause
from knowable.rule import Example, Rule

RULE = Rule(
    name="same-bar-signal",
    kind="lookahead",
    cause=Cause.SAME_BAR,
    summary="A position earns, or a forecast is scored against, a move that it has already seen.",
    message="{subject} has already seen the outcome that it is scored against",
    why="""
        A signal from today's close can earn the move from today's close to the next. Multiplied by today's return, it
        is paid for a move that was one of its own inputs. The same goes for trading at a bar's open on its high, low
        or close.
        """,
    fix="lag the position by one bar with shift(1), or score it against the next bar's return",
    examples=(
        Example(
            """
              import pandas as pd

              prices = pd.read_csv("prices.csv", parse_dates=["date"], index_col="date")
              returns = prices["close"].pct_change()
              position = (prices["close"] > prices["close"].rolling(10).mean()).astype(int)
            - print((position * returns).sum())  # reported here
            + print((position.shift(1) * returns).sum())
            """,
        ),
    ),
)
