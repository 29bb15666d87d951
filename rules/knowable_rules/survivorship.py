from knowable.flows import Cause
from knowable.rule import Example, Rule

RULE = Rule(
    name="survivorship",
    kind="lookahead",
    cause=Cause.SURVIVORSHIP,
    summary="Rows or entities are kept or dropped because of what happened to them later.",
    message="{subject} keeps or drops rows because of what came later",
    why="""
        Keeping only the tickers with a complete history removes those that were delisted, which nobody could have
        named in advance. Dropping the days whose next return was extreme does the same to rows. What is left is
        easier than anything that the strategy will meet.

        Dropping incomplete rows is not reported.
        """,
    fix="decide what to keep at each origin, from what was known by then",
    examples=(
        Example(
            """
              import pandas as pd

              panel = pd.read_csv("panel.csv", parse_dates=["date"])
              closes = panel.pivot(index="date", columns="ticker", values="close")
            - closes = closes.dropna(axis=1)  # reported here
              position = (closes > closes.shift(20)).astype(int)
              print((position * (closes.shift(-1) / closes - 1)).sum().sum())
            """,
        ),
    ),
)
