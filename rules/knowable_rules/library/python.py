"""Builtins and the standard library."""

from knowable.behaviour import Arg, Call, Does, Table, entries

TABLE: Table = {
    **entries("builtins", "float int bool complex str", Call(Does.COPY)),
    **entries("builtins", "list tuple set frozenset dict", Call(Does.COPY)),
    **entries("builtins", "round divmod", Call(Does.ROW_WISE)),
    **entries("builtins", "abs pow", Call(Does.ROW_WISE, yields="magnitude")),
    **entries("builtins", "sum", Call(Does.REDUCE, yields="total")),
    **entries("builtins", "min max", Call(Does.REDUCE, yields="choice")),
    **entries("builtins", "any all", Call(Does.REDUCE, yields="signal")),
    **entries("builtins", "sorted reversed filter", Call(Does.SELECT)),
    **entries("builtins", "zip enumerate iter next", Call(Does.ITERATE)),
    **entries("builtins", "map", Call(Does.APPLY)),
    **entries("builtins", "len type isinstance issubclass hasattr callable id dir open super", Call(Does.META)),
    **entries("builtins", "print repr format display", Call(Does.DISPLAY)),
    **entries(
        "math",
        "sqrt exp expm1 log log1p log2 log10 floor ceil trunc sin cos tan tanh atan atan2 erf hypot radians degrees",
        Call(Does.ROW_WISE),
    ),
    **entries("math", "fabs pow", Call(Does.ROW_WISE, yields="magnitude")),
    **entries("math", "copysign isclose", Call(Does.ROW_WISE, yields="signal")),
    **entries("math", "isnan isinf isfinite", Call(Does.META)),
    **entries("math", "fsum prod", Call(Does.REDUCE, yields="total")),
    **entries("statistics", "mean fmean geometric_mean", Call(Does.REDUCE, yields="total")),
    **entries(
        "statistics",
        "median mode stdev pstdev variance pvariance quantiles correlation covariance linear_regression",
        Call(Does.REDUCE),
    ),
    **entries("copy", "copy deepcopy", Call(Does.COPY)),
    **entries("collections", "deque OrderedDict defaultdict", Call(Does.COPY)),
    **entries("collections", "Counter", Call(Does.REDUCE)),
    **entries("itertools", "accumulate", Call(Does.PREFIX, yields="total")),
    **entries("tqdm", "tqdm tqdm_notebook", Call(Does.ITERATE)),
    **entries("pprint", "pprint", Call(Does.DISPLAY)),
    **entries("csv", "reader DictReader", Call(Does.LOAD)),
    **entries("sqlite3", "fetchall", Call(Does.LOAD)),
    **entries("pickle", "dump", Call(Does.SAVE, data=Arg(0, "obj"), target=Arg(1, "file"))),
    **entries("pickle", "load", Call(Does.LOAD, target=Arg(0, "file"))),
    **entries("joblib", "dump", Call(Does.SAVE, data=Arg(0, "value"), target=Arg(1, "filename"))),
    **entries("joblib", "load", Call(Does.LOAD, target=Arg(0, "filename"))),
}

# Every call into these packages only shows or logs what it is given.
DISPLAY_PACKAGES = frozenset(
    {
        *("matplotlib", "pylab", "seaborn", "plotly", "bokeh", "altair", "mplfinance", "missingno"),
        *("logging", "warnings", "tabulate", "rich", "IPython"),
    }
)
