"""pandas, and the packages that download tables into it."""

from knowable.behaviour import Arg, Call, Does, Table, entries

FRAME = "pandas.Frame"
AXIS = Arg(0, "axis", 0)
PERIODS = Arg(0, "periods", 1)

TABLE: Table = {
    **entries("pandas", "DataFrame Series from_dict from_records", Call(Does.COPY, data=Arg(0, "data"))),
    **entries("pandas", "to_numeric to_datetime to_timedelta Index DatetimeIndex", Call(Does.COPY)),
    **entries(
        FRAME,
        "copy astype convert_dtypes infer_objects rename rename_axis add_prefix add_suffix set_axis to_frame "
        "to_numpy as_matrix tolist to_list to_dict to_series squeeze item ravel set_index reset_index droplevel "
        "swaplevel tz_localize tz_convert to_period to_timestamp to_records reorder_levels",
        Call(Does.COPY),
    ),
    **entries(
        FRAME,
        "add radd sub rsub subtract mul rmul multiply div rdiv divide truediv rtruediv floordiv rfloordiv mod rmod "
        "round clip replace where mask combine combine_first case_when assign insert update eval",
        Call(Does.ROW_WISE),
    ),
    **entries(FRAME, "abs pow rpow", Call(Does.ROW_WISE, yields="magnitude")),
    **entries(FRAME, "gt ge lt le eq ne between isin", Call(Does.ROW_WISE, yields="signal")),
    **entries(
        "pandas.Accessor",
        "lower upper strip lstrip rstrip title capitalize replace contains startswith endswith len slice split get "
        "extract count find zfill match isdigit isnumeric strftime normalize floor ceil round to_period to_timestamp "
        "tz_localize tz_convert total_seconds day_name month_name isocalendar add_categories",
        Call(Does.ROW_WISE),
    ),
    **entries("pandas", "get_dummies factorize Categorical unique", Call(Does.CATEGORIES)),
    **entries(FRAME, "unique nunique factorize", Call(Does.CATEGORIES)),
    **entries(
        FRAME,
        "head tail drop dropna drop_duplicates sort_values sort_index query filter select_dtypes take truncate xs "
        "get pop first last nth nlargest nsmallest between_time at_time get_group asof",
        Call(Does.SELECT),
    ),
    **entries(FRAME, "sample", Call(Does.SELECT, shuffle=Arg(None, None, True))),
    **entries(FRAME, "pivot pivot_table stack unstack melt transpose explode repeat", Call(Does.RESHAPE)),
    **entries("pandas", "pivot pivot_table melt", Call(Does.RESHAPE)),
    **entries("pandas", "concat", Call(Does.CONCAT, data=Arg(0, "objs"), axis=Arg(1, "axis", 0))),
    **entries(FRAME, "append", Call(Does.CONCAT)),
    **entries("pandas", "merge merge_asof merge_ordered", Call(Does.JOIN, data=Arg(0, "left"))),
    **entries(FRAME, "merge join reindex reindex_like asfreq align", Call(Does.JOIN)),
    **entries(FRAME, "shift", Call(Does.SHIFT, amount=PERIODS, axis=Arg(2, "axis", 0))),
    **entries(FRAME, "diff", Call(Does.SHIFT, amount=PERIODS, axis=Arg(1, "axis", 0), yields="change")),
    **entries(FRAME, "pct_change", Call(Does.SHIFT, amount=PERIODS, axis=Arg(None, "axis", 0), yields="change")),
    **entries(FRAME, "rolling", Call(Does.WINDOW, amount=Arg(0, "window"), centred=Arg(2, "center", False))),
    **entries(
        "pandas",
        "rolling_mean rolling_std rolling_var rolling_sum rolling_min rolling_max rolling_median rolling_apply",
        Call(Does.WINDOW, amount=Arg(1, "window"), centred=Arg(None, "center", False)),
    ),
    **entries(FRAME, "expanding ewm", Call(Does.PREFIX)),
    **entries("pandas", "ewma ewmstd expanding_mean expanding_max expanding_min", Call(Does.PREFIX)),
    **entries("pandas.Window", "sum mean", Call(Does.REDUCE, yields="total")),
    **entries("pandas.Window", "std var min max median quantile skew kurt sem count rank corr cov", Call(Does.REDUCE)),
    **entries("pandas.Window", "apply agg aggregate", Call(Does.APPLY)),
    **entries(FRAME, "cumsum cumprod", Call(Does.PREFIX, axis=AXIS, yields="total")),
    **entries(FRAME, "cummax cummin", Call(Does.PREFIX, axis=AXIS)),
    **entries(FRAME, "fillna ffill pad", Call(Does.FILL)),
    **entries(FRAME, "bfill backfill", Call(Does.FILL, direction=1)),
    **entries(FRAME, "interpolate nearest", Call(Does.FILL, direction=0)),
    **entries(FRAME, "rank argsort", Call(Does.WHOLE, axis=AXIS, yields="signal")),
    **entries("pandas", "qcut cut", Call(Does.WHOLE, data=Arg(0, "x"), yields="signal")),
    **entries(FRAME, "sum mean prod product", Call(Does.REDUCE, axis=AXIS, yields="total")),
    **entries(
        FRAME,
        "std var median min max mode sem skew kurt kurtosis mad count any all",
        Call(Does.REDUCE, axis=AXIS),
    ),
    **entries(FRAME, "idxmax idxmin argmax argmin", Call(Does.REDUCE, axis=AXIS, yields="choice")),
    **entries(FRAME, "quantile", Call(Does.REDUCE, axis=Arg(1, "axis", 0))),
    **entries(
        FRAME, "corr cov corrwith autocorr describe value_counts size ohlc equals searchsorted", Call(Does.REDUCE)
    ),
    **entries("pandas", "crosstab value_counts", Call(Does.REDUCE)),
    **entries(FRAME, "dot", Call(Does.PRODUCT)),
    **entries(FRAME, "groupby", Call(Does.GROUP)),
    **entries(FRAME, "resample", Call(Does.PERIOD, amount=Arg(0, "rule"))),
    **entries(FRAME, "apply agg aggregate transform", Call(Does.APPLY, axis=Arg(1, "axis", 0))),
    **entries(FRAME, "map applymap pipe", Call(Does.APPLY)),
    **entries(FRAME, "iterrows itertuples items iteritems", Call(Does.ITERATE)),
    **entries(
        FRAME,
        "isna isnull notna notnull duplicated keys first_valid_index last_valid_index memory_usage cumcount ngroup",
        Call(Does.META),
    ),
    **entries(
        "pandas",
        "isna isnull notna notnull date_range bdate_range period_range Grouper set_option infer_freq",
        Call(Does.META),
    ),
    **entries("pandas", "scatter_matrix autocorrelation_plot lag_plot", Call(Does.DISPLAY)),
    **entries(FRAME, "plot hist boxplot info to_string to_markdown to_html to_latex", Call(Does.DISPLAY)),
    **entries(
        "pandas", "read_csv read_table read_fwf read_pickle", Call(Does.LOAD, target=Arg(0, "filepath_or_buffer"))
    ),
    **entries("pandas", "read_parquet read_feather read_orc", Call(Does.LOAD, target=Arg(0, "path"))),
    **entries("pandas", "read_json read_hdf", Call(Does.LOAD, target=Arg(0, "path_or_buf"))),
    **entries("pandas", "read_excel read_html", Call(Does.LOAD, target=Arg(0, "io"))),
    **entries("pandas", "read_sql read_sql_query", Call(Does.LOAD, target=Arg(0, "sql"))),
    **entries("pandas", "read_sql_table", Call(Does.LOAD, target=Arg(0, "table_name"))),
    **entries(FRAME, "to_csv to_json to_hdf", Call(Does.SAVE, target=Arg(0, "path_or_buf"))),
    **entries(FRAME, "to_parquet to_pickle to_feather", Call(Does.SAVE, target=Arg(0, "path"))),
    **entries(FRAME, "to_excel", Call(Does.SAVE, target=Arg(0, "excel_writer"))),
    **entries(FRAME, "to_sql", Call(Does.SAVE, target=Arg(0, "name"))),
    **entries("yfinance", "download history", Call(Does.LOAD)),
    **entries("pandas_datareader", "DataReader get_data_yahoo get_data_fred", Call(Does.LOAD)),
    **entries("quandl", "get", Call(Does.LOAD)),
}
