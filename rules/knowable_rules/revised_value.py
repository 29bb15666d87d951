from knowable.flows import Cause
from knowable.rule import Example, Rule

RULE = Rule(
    name="revised-value",
    kind="availability",
    cause=Cause.REVISION,
    summary="A revised figure is used at a time when only an earlier version had been published.",
    message="{subject} is a revision that had not yet been published",
    why="""
        Economic and accounting figures are revised for years, and a download holds only the latest version. Lagging
        it to the first release is not enough: the date is then right, but the number is one that nobody had seen. The
        ledger's `vintages` names the table of releases.
        """,
    fix="use the version that was current at each origin, with knowable.point_in_time_join or Ledger.as_of",
    examples=(
        Example(
            """
              import pandas as pd

              prices = pd.read_csv("prices.csv", parse_dates=["date"])
            - output = pd.read_csv("output.csv", parse_dates=["month", "published"])
            - prices = pd.merge_asof(prices, output, left_on="date", right_on="published")  # reported here
            + releases = pd.read_csv("output_releases.csv", parse_dates=["month", "published"])
            + prices = pd.merge_asof(prices, releases, left_on="date", right_on="published")
              position = (prices["growth"] > 0).astype(int)
              print((position * prices["close"].pct_change().shift(-1)).sum())
            """,
            ledger="""
            [sources.output]
            path = "output.csv"
            time = "month"
            columns.published = { known_ahead = true }
            columns.growth = { vintages = "releases" }

            [sources.releases]
            path = "output_releases.csv"
            time = "month"
            available_at = "published"
            """,
            static=False,
        ),
    ),
)
