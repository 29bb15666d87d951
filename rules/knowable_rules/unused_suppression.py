from knowable.rule import Example, Rule

RULE = Rule(
    name="unused-suppression",
    kind="lookahead",
    summary="A suppression comment hides nothing, names an unknown rule, or gives no reason.",
    message="the suppression of `{subject}` hides nothing",
    why="""
        A comment that outlives its finding will hide the next real leak on that line. The finding takes the kind of
        the rule that the comment names.

        `check` cannot tell that a comment is there for a leak which only `trace` sees. Name this rule in it as well:
        `# knowable: ignore[backfill, unused-suppression] reason`.
        """,
    fix="remove the comment, or write it as `# knowable: ignore[rule-name] reason`",
    examples=(
        Example(
            """
              import pandas as pd

              prices = pd.read_csv("prices.csv", parse_dates=["date"], index_col="date")
            - close = prices["close"].ffill()  # knowable: ignore[backfill] gaps are rare  # reported here
            + close = prices["close"].ffill()
              print(close.tail())
            """,
            traced=False,
        ),
    ),
)
