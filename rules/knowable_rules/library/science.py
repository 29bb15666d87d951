"""scipy, statsmodels' functions and TA-Lib."""

from knowable.behaviour import Arg, Call, Does, Table, entries
from knowable.flows import Cause

LAST_AXIS = Arg(None, "axis", -1)


def two_sided(data: Arg | None = None, axis: Arg | None = None) -> Call:
    return Call(Does.WHOLE, data=data, axis=axis, cause=Cause.TWO_SIDED_FILTER)


TABLE: Table = {
    **entries("scipy", "lfilter", Call(Does.PREFIX, data=Arg(2, "x"), axis=Arg(3, "axis", -1))),
    **entries("scipy", "sosfilt", Call(Does.PREFIX, data=Arg(1, "x"), axis=Arg(2, "axis", -1))),
    **entries("scipy", "filtfilt", two_sided(Arg(2, "x"), Arg(3, "axis", -1))),
    **entries("scipy", "sosfiltfilt", two_sided(Arg(1, "x"), Arg(2, "axis", -1))),
    **entries(
        "scipy",
        "savgol_filter medfilt wiener detrend hilbert fft ifft rfft irfft dct idct "
        "gaussian_filter gaussian_filter1d uniform_filter uniform_filter1d median_filter",
        two_sided(axis=LAST_AXIS),
    ),
    **entries("scipy", "zscore", Call(Does.WHOLE, axis=Arg(1, "axis", 0))),
    **entries("scipy", "rankdata winsorize boxcox yeojohnson", Call(Does.WHOLE)),
    **entries("scipy", "expit logit boxcox1p inv_boxcox", Call(Does.ROW_WISE)),
    **entries("scipy", "skew kurtosis iqr sem gmean mode", Call(Does.REDUCE, axis=Arg(1, "axis", 0))),
    **entries(
        "scipy",
        "pearsonr spearmanr kendalltau ttest_ind ttest_1samp ttest_rel shapiro normaltest jarque_bera "
        "percentileofscore inv pinv eig eigh svd solve cholesky",
        Call(Does.REDUCE),
    ),
    **entries("scipy", "linregress", Call(Does.FIT, data=Arg(0, "x"), labels=Arg(1, "y"))),
    **entries("scipy", "lstsq nnls", Call(Does.FIT, data=Arg(0, "a"), labels=Arg(1, "b"))),
    **entries("scipy", "curve_fit", Call(Does.FIT, data=Arg(1, "xdata"), labels=Arg(2, "ydata"))),
    **entries("statsmodels", "add_constant", Call(Does.MIX_COLUMNS)),
    **entries("statsmodels", "hpfilter bkfilter cffilter seasonal_decompose STL MSTL lowess detrend", two_sided()),
    **entries("statsmodels", "adfuller kpss coint coint_johansen acf pacf acorr_ljungbox", Call(Does.REDUCE)),
    **entries("statsmodels", "plot_acf plot_pacf qqplot", Call(Does.DISPLAY)),
    **entries("pywt", "wavedec waverec dwt idwt", two_sided()),
    **entries(
        "talib",
        "SMA EMA WMA DEMA TEMA TRIMA KAMA T3 MA MAMA MIDPOINT MIDPRICE BBANDS SAR HT_TRENDLINE RSI STOCH STOCHF "
        "STOCHRSI MACD MACDEXT ADX ADXR DX APO PPO AROON AROONOSC BOP CCI CMO MFI MINUS_DI PLUS_DI MINUS_DM PLUS_DM "
        "MOM ROC ROCP ROCR TRIX ULTOSC WILLR ATR NATR TRANGE AD ADOSC OBV STDDEV VAR LINEARREG LINEARREG_SLOPE "
        "TSF BETA CORREL MAX MIN SUM",
        Call(Does.PREFIX),
    ),
}
