from knowable.flows import Cause
from knowable.rule import Example, Rule

RULE = Rule(
    name="two-sided-filter",
    kind="lookahead",
    cause=Cause.TWO_SIDED_FILTER,
    summary="A smoother, spectral transform or decomposition of the whole series reaches a decision.",
    message="{subject} computes each row from later rows as well as earlier ones",
    why="""
        Zero-phase filters, Savitzky-Golay and Gaussian smoothing, Fourier and wavelet denoising, seasonal
        decomposition and the Hodrick-Prescott filter all use both sides of each point. The smoothed value for a past
        day keeps changing as new days arrive, so the backtest uses values that nobody had.

        Inside the training rows alone it is a warning, since the filter cannot be applied in the same way to a new
        row.
        """,
    fix=("use a causal filter such as ewm() or lfilter(), or run it again at each origin on the rows up to there"),
    examples=(
        Example(
            """
              import pandas as pd
            - from scipy.signal import savgol_filter

              prices = pd.read_csv("prices.csv", parse_dates=["date"], index_col="date")
            - prices["smooth"] = savgol_filter(prices["close"], 21, 2)  # reported here
            + prices["smooth"] = prices["close"].ewm(span=21).mean()
              position = (prices["smooth"] > prices["close"]).astype(int)
              print((position * prices["close"].pct_change().shift(-1)).sum())
            """,
        ),
    ),
)
