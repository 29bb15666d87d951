"""Scores of errors that follow each other in time."""

import numpy as np

from knowable.report.model import Score
from knowable.tracing.measures import Floats
from knowable.tracing.recording import Ints

FEWEST_ORIGINS = 10  # below this, a standard error would only mislead


def hac_lags(origins: int, overlap: int) -> int:
    """Newey and West's rule of thumb, and at least as many lags as the errors overlap by."""
    return min(max(overlap, int(4 * (origins / 100) ** (2 / 9))), origins - 1)


def hac_standard_error(losses: Floats, origins: Ints, lags: int) -> float:
    """Of the mean loss, with Bartlett weights. The losses of one origin are summed, as they may move together."""
    totals = np.bincount(np.unique(origins, return_inverse=True)[1], losses - losses.mean())
    variance = totals @ totals
    for lag in range(1, min(lags, len(totals) - 1) + 1):
        variance += 2 * (1 - lag / (lags + 1)) * (totals[lag:] @ totals[:-lag])
    return float(max(float(variance), 0) ** 0.5 / len(losses))


def score_of(name: str, errors: Floats | None, hits: Floats, origins: Ints | None, overlap: int) -> Score:
    """`hits` is 1 where the direction was right, 0 where it was wrong, and NaN where none was called."""
    lags = 0 if origins is None else hac_lags(len(np.unique(origins)), overlap)

    def mean_of(losses: Floats) -> tuple[float | None, float | None]:
        kept = np.isfinite(losses)
        if not kept.any():
            return None, None
        if origins is None or len(np.unique(origins[kept])) < max(FEWEST_ORIGINS, 2 * lags):
            return float(losses[kept].mean()), None
        return float(losses[kept].mean()), hac_standard_error(losses[kept], origins[kept], lags)

    direction, direction_se = mean_of(hits)
    called = int(np.isfinite(hits).sum())
    score = Score(
        name, len(hits), direction=direction, direction_se=direction_se, direction_count=called, hac_lags=lags
    )
    if errors is None:
        return score
    (mae, mae_se), (mse, mse_se) = mean_of(np.abs(errors)), mean_of(errors**2)
    return score._replace(mae=mae, mse=mse, rmse=mse and mse**0.5, mae_se=mae_se, mse_se=mse_se)
