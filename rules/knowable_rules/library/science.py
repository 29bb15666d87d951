"""scipy, statsmodels' functions and TA-Lib."""

from knowable.behaviour import Arg, Call, Does, Table, entries
from knowable.flows import Cause

LAST_AXIS = Arg(None, "axis", -1)
PATTERNS = (
    "2CROWS 3BLACKCROWS 3INSIDE 3LINESTRIKE 3OUTSIDE 3STARSINSOUTH 3WHITESOLDIERS ABANDONEDBABY ADVANCEBLOCK "
    "BELTHOLD BREAKAWAY CLOSINGMARUBOZU CONCEALBABYSWALL COUNTERATTACK DARKCLOUDCOVER DOJI DOJISTAR DRAGONFLYDOJI "
    "ENGULFING EVENINGDOJISTAR EVENINGSTAR GAPSIDESIDEWHITE GRAVESTONEDOJI HAMMER HANGINGMAN HARAMI HARAMICROSS "
    "HIGHWAVE HIKKAKE HIKKAKEMOD HOMINGPIGEON IDENTICAL3CROWS INNECK INVERTEDHAMMER KICKING KICKINGBYLENGTH "
    "LADDERBOTTOM LONGLEGGEDDOJI LONGLINE MARUBOZU MATCHINGLOW MATHOLD MORNINGDOJISTAR MORNINGSTAR ONNECK PIERCING "
    "RICKSHAWMAN RISEFALL3METHODS SEPARATINGLINES SHOOTINGSTAR SHORTLINE SPINNINGTOP STALLEDPATTERN STICKSANDWICH "
    "TAKURI TASUKIGAP THRUSTING TRISTAR UNIQUE3RIVER UPSIDEGAP2CROWS XSIDEGAP3METHODS "
)
CANDLES = " ".join(f"CDL{pattern}" for pattern in PATTERNS.split())


def two_sided(data: Arg | None = None, axis: Arg | None = None, width: Arg | None = None) -> Call:
    return Call(Does.WHOLE, data=data, axis=axis, amount=width, cause=Cause.TWO_SIDED_FILTER)


TABLE: Table = {
    **entries("scipy", "lfilter", Call(Does.PREFIX, data=Arg(2, "x"), axis=Arg(3, "axis", -1))),
    **entries("scipy", "sosfilt", Call(Does.PREFIX, data=Arg(1, "x"), axis=Arg(2, "axis", -1))),
    **entries("scipy", "filtfilt", two_sided(Arg(2, "x"), Arg(3, "axis", -1))),
    **entries("scipy", "sosfiltfilt", two_sided(Arg(1, "x"), Arg(2, "axis", -1))),
    **entries("scipy", "cumulative_trapezoid", Call(Does.PREFIX, axis=Arg(3, "axis", -1))),
    **entries(
        "scipy", "convolve fftconvolve correlate", Call(Does.WINDOW, centred=Arg(2, "mode"), cause=Cause.CENTRED_WINDOW)
    ),
    **entries("scipy", "savgol_filter", two_sided(axis=Arg(5, "axis", -1), width=Arg(1, "window_length"))),
    **entries("scipy", "medfilt", two_sided(width=Arg(1, "kernel_size", 3))),
    **entries("scipy", "uniform_filter median_filter", two_sided(width=Arg(1, "size"))),
    **entries(
        "scipy",
        "uniform_filter1d maximum_filter1d minimum_filter1d",
        two_sided(axis=Arg(2, "axis", -1), width=Arg(1, "size")),
    ),
    **entries("scipy", "detrend", two_sided(axis=Arg(1, "axis", -1))),
    **entries("scipy", "hilbert fft ifft rfft irfft gaussian_filter1d", two_sided(axis=Arg(2, "axis", -1))),
    **entries("scipy", "dct idct resample decimate", two_sided(axis=LAST_AXIS)),
    **entries("scipy", "wiener gaussian_filter", two_sided()),
    **entries("scipy", "interp1d CubicSpline UnivariateSpline PchipInterpolator", two_sided(Arg(1, "y"))),
    **entries("scipy", "zscore", Call(Does.WHOLE, axis=Arg(1, "axis", 0))),
    **entries("scipy", "rankdata softmax", Call(Does.WHOLE, axis=Arg(None, "axis"))),
    **entries("scipy", "winsorize boxcox yeojohnson", Call(Does.WHOLE)),
    **entries("scipy", "expit logit erf ndtr gammaln boxcox1p inv_boxcox", Call(Does.ROW_WISE)),
    # The methods of distributions.
    **entries("scipy", "cdf pdf ppf sf isf logpdf logcdf", Call(Does.ROW_WISE)),
    **entries("scipy", "fit", Call(Does.REDUCE)),
    **entries(
        "scipy",
        "skew kurtosis sem gmean hmean mode variation median_abs_deviation",
        Call(Does.REDUCE, axis=Arg(1, "axis", 0)),
    ),
    **entries("scipy", "iqr logsumexp", Call(Does.REDUCE, axis=Arg(1, "axis"))),
    **entries("scipy", "entropy", Call(Does.REDUCE, axis=Arg(3, "axis", 0))),
    **entries(
        "scipy",
        "pearsonr spearmanr kendalltau ttest_ind ttest_1samp ttest_rel shapiro normaltest jarque_bera ks_2samp "
        "mannwhitneyu wilcoxon f_oneway describe percentileofscore scoreatpercentile trim_mean gaussian_kde "
        "periodogram welch pdist squareform inv pinv eig eigh svd solve cholesky det sqrtm norm",
        Call(Does.REDUCE),
    ),
    **entries("scipy", "cdist", Call(Does.PRODUCT)),
    **entries(
        "scipy",
        "minimize minimize_scalar least_squares leastsq fmin fsolve root brentq bisect newton linprog "
        "differential_evolution",
        Call(Does.APPLY),
    ),
    **entries("scipy", "csr_matrix csc_matrix coo_matrix lil_matrix csr_array", Call(Does.COPY)),
    **entries("scipy", "hstack vstack", Call(Does.CONCAT)),
    **entries("scipy", "probplot dendrogram", Call(Does.DISPLAY)),
    **entries("scipy", "issparse", Call(Does.META)),
    **entries("scipy", "linregress", Call(Does.FIT, data=Arg(0, "x"), labels=Arg(1, "y"))),
    **entries("scipy", "lstsq nnls", Call(Does.FIT, data=Arg(0, "a"), labels=Arg(1, "b"))),
    **entries("scipy", "curve_fit", Call(Does.FIT, data=Arg(1, "xdata"), labels=Arg(2, "ydata"))),
    **entries("statsmodels", "add_constant", Call(Does.MIX_COLUMNS)),
    **entries("statsmodels", "hpfilter bkfilter cffilter seasonal_decompose STL MSTL lowess detrend", two_sided()),
    **entries(
        "statsmodels", "adfuller kpss coint coint_johansen acf pacf acorr_ljungbox durbin_watson", Call(Does.REDUCE)
    ),
    **entries("statsmodels", "plot_acf plot_pacf qqplot", Call(Does.DISPLAY)),
    **entries("pywt", "wavedec waverec dwt idwt", two_sided()),
    **entries("pywt", "threshold", Call(Does.ROW_WISE)),
    **entries("talib", CANDLES, Call(Does.PREFIX)),
    **entries("talib", "Function", Call(Does.META)),
    **entries(
        "talib",
        "SMA EMA WMA DEMA TEMA TRIMA KAMA T3 MA MAMA MIDPOINT MIDPRICE BBANDS SAR HT_TRENDLINE RSI STOCH STOCHF "
        "STOCHRSI MACD MACDEXT ADX ADXR DX APO PPO AROON AROONOSC BOP CCI CMO MFI MINUS_DI PLUS_DI MINUS_DM PLUS_DM "
        "MOM ROC ROCP ROCR TRIX ULTOSC WILLR ATR NATR TRANGE AD ADOSC OBV STDDEV VAR LINEARREG LINEARREG_SLOPE "
        "TSF BETA CORREL MAX MIN SUM ROCR100 LINEARREG_ANGLE LINEARREG_INTERCEPT MINMAX MAXINDEX MININDEX MACDFIX "
        "SAREXT HT_DCPERIOD HT_DCPHASE HT_PHASOR HT_SINE HT_TRENDMODE AVGPRICE MEDPRICE TYPPRICE WCLPRICE",
        Call(Does.PREFIX),
    ),
}
