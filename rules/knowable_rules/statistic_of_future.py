from knowable.flows import Breach, Cause
from knowable.rule import Example, Rule

RULE = Rule(
    name="statistic-of-future",
    kind="preprocessing",
    cause=Cause.STATISTIC,
    breaches={Breach.FUTURE, Breach.TRAINING_ONLY, Breach.SAVED},
    summary=("A mean, quantile, extreme, rank or group aggregate over the whole history shapes an earlier decision."),
    message="{subject} reads rows that were not yet available",
    why="""
        A z-score, a threshold or a hedge ratio that is taken from the whole series is a fit by another name. A rule
        such as "buy below the mean" cannot lose when the mean includes the prices to come.

        Statistics of the results, such as a Sharpe ratio, and statistics across entities within one timestamp, are
        not reported.
        """,
    fix="compute it from earlier rows only, with expanding() or rolling(), or from the training rows",
    examples=(
        Example(
            """
              import pandas as pd

              prices = pd.read_csv("prices.csv", parse_dates=["date"], index_col="date")
            - usual = prices["close"].mean()  # reported here
            + usual = prices["close"].expanding().mean()
              position = (prices["close"] < usual).astype(int)
              print((position * prices["close"].pct_change().shift(-1)).sum())
            """,
        ),
    ),
)
