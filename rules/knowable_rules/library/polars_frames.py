"""polars. Eager and lazy frames share `polars.Frame`; expressions and series share `polars.Expr`."""

from knowable.behaviour import Arg, Call, Does, Table, entries

FRAME = "polars.Frame"
EXPR = "polars.Expr"
STEPS = Arg(0, "n", 1)
CENTRED = Arg(None, "center", False)

TABLE: Table = {
    **entries(
        "polars",
        "DataFrame LazyFrame Series from_pandas from_numpy from_dict from_dicts from_records collect_all",
        Call(Does.COPY),
    ),
    **entries(
        "polars",
        "read_csv scan_csv read_parquet scan_parquet read_ipc scan_ipc read_json read_ndjson scan_ndjson read_excel",
        Call(Does.LOAD, target=Arg(0, "source")),
    ),
    **entries("polars", "read_database read_database_uri", Call(Does.LOAD, target=Arg(0, "query"))),
    **entries("polars", "col all exclude nth", Call(Does.SELECT)),
    **entries("polars", "lit when date datetime duration from_epoch", Call(Does.ROW_WISE)),
    **entries(
        "polars",
        "sum_horizontal mean_horizontal min_horizontal max_horizontal all_horizontal any_horizontal coalesce struct "
        "concat_list concat_str format",
        Call(Does.MIX_COLUMNS),
    ),
    **entries("polars", "sum mean", Call(Does.REDUCE, yields="total")),
    **entries("polars", "std var median min max quantile corr cov count", Call(Does.REDUCE)),
    **entries("polars", "rolling_corr rolling_cov", Call(Does.WINDOW, amount=Arg(None, "window_size"))),
    **entries("polars", "cum_sum", Call(Does.PREFIX, yields="total")),
    **entries("polars", "first last", Call(Does.SELECT)),
    **entries("polars", "concat", Call(Does.CONCAT, data=Arg(0, "items"))),
    **entries("polars", "len date_range datetime_range int_range arange set_random_seed", Call(Does.META)),
    **entries(
        FRAME,
        "lazy collect clone cast rename rechunk to_pandas to_numpy to_series to_dict to_dicts to_torch item "
        "set_sorted with_row_index cache unnest shrink_to_fit",
        Call(Does.COPY),
    ),
    **entries(
        FRAME,
        "with_columns with_columns_seq select select_seq hstack insert_column replace_column",
        Call(Does.ROW_WISE),
    ),
    **entries(FRAME, "sum_horizontal mean_horizontal min_horizontal max_horizontal", Call(Does.MIX_COLUMNS)),
    **entries(
        FRAME,
        "filter head tail limit slice drop drop_nulls drop_nans sort reverse unique get_column row gather_every "
        "gather remove top_k bottom_k first last",
        Call(Does.SELECT),
    ),
    **entries(FRAME, "sample", Call(Does.SELECT, shuffle=Arg(None, None, True))),
    **entries(FRAME, "pivot unpivot melt explode transpose", Call(Does.RESHAPE)),
    **entries(FRAME, "vstack extend", Call(Does.CONCAT)),
    **entries(FRAME, "join join_asof upsample", Call(Does.JOIN)),
    **entries(FRAME, "group_by partition_by", Call(Does.GROUP)),
    **entries(FRAME, "group_by_dynamic", Call(Does.PERIOD, amount=Arg(None, "every"))),
    **entries(FRAME, "rolling", Call(Does.WINDOW, amount=Arg(None, "period"))),
    **entries(FRAME, "agg pipe", Call(Does.APPLY)),
    **entries(FRAME, "iter_rows rows iter_columns get_columns iter_slices", Call(Does.ITERATE)),
    **entries(FRAME, "to_dummies", Call(Does.CATEGORIES)),
    **entries(FRAME, "describe corr", Call(Does.REDUCE)),
    **entries(
        FRAME,
        "collect_schema explain estimated_size is_empty null_count n_unique get_column_index "
        "is_duplicated is_unique equals",
        Call(Does.META),
    ),
    **entries(FRAME, "glimpse show", Call(Does.DISPLAY)),
    **entries(
        FRAME, "write_csv write_parquet write_ipc write_json write_ndjson", Call(Does.SAVE, target=Arg(0, "file"))
    ),
    **entries(FRAME, "sink_csv sink_parquet sink_ipc", Call(Does.SAVE, target=Arg(0, "path"))),
    **entries(
        EXPR,
        "alias cast clone rename to_numpy to_list to_pandas to_frame to_torch item rechunk set_sorted to_physical",
        Call(Does.COPY),
    ),
    **entries(
        EXPR,
        "add sub mul truediv floordiv mod neg log log1p log10 exp sqrt tanh sin cos round floor ceil clip "
        "replace replace_strict then otherwise when tan arctan cbrt round_sig_figs zip_with set scatter",
        Call(Does.ROW_WISE),
    ),
    **entries(EXPR, "abs pow", Call(Does.ROW_WISE, yields="magnitude")),
    **entries(
        EXPR,
        "sign gt ge lt le eq ne is_between is_in and_ or_ not_ xor eq_missing ne_missing cut bin_intervals",
        Call(Does.ROW_WISE, yields="signal"),
    ),
    **entries(
        EXPR,
        "filter head tail slice drop_nulls drop_nans gather reverse first last limit gather_every get sort sort_by",
        Call(Does.SELECT),
    ),
    **entries(EXPR, "sample shuffle", Call(Does.SELECT, shuffle=Arg(None, None, True))),
    **entries(EXPR, "append extend", Call(Does.CONCAT)),
    **entries(EXPR, "diff pct_change", Call(Does.SHIFT, amount=STEPS, yields="change")),
    **entries(
        EXPR,
        "rolling_mean rolling_sum rolling_std rolling_var rolling_min rolling_max rolling_median rolling_skew "
        "rolling_kurtosis rolling_rank",
        Call(Does.WINDOW, amount=Arg(0, "window_size"), centred=CENTRED),
    ),
    **entries(EXPR, "rolling_quantile", Call(Does.WINDOW, amount=Arg(2, "window_size", 2), centred=CENTRED)),
    **entries(EXPR, "rolling_map", Call(Does.WINDOW, amount=Arg(1, "window_size"), centred=CENTRED)),
    **entries(
        EXPR,
        "rolling_mean_by rolling_sum_by rolling_std_by rolling_var_by rolling_min_by rolling_max_by rolling_median_by "
        "rolling_quantile_by rolling_rank_by",
        Call(Does.WINDOW, amount=Arg(1, "window_size")),
    ),
    **entries(EXPR, "rolling", Call(Does.WINDOW, amount=Arg(None, "period"))),
    **entries(EXPR, "peak_max peak_min", Call(Does.WINDOW, centred=Arg(None, None, True))),
    **entries(EXPR, "cum_sum cum_prod", Call(Does.PREFIX, yields="total")),
    **entries(EXPR, "cum_min cum_max cum_count ewm_mean ewm_std ewm_var ewm_mean_by rle_id", Call(Does.PREFIX)),
    **entries(EXPR, "forward_fill", Call(Does.FILL)),
    **entries(EXPR, "backward_fill", Call(Does.FILL, direction=1)),
    **entries(EXPR, "interpolate_by", Call(Does.FILL, direction=0)),
    **entries(EXPR, "rank arg_sort qcut bin_quantiles bin_ranks", Call(Does.WHOLE, yields="signal")),
    **entries(EXPR, "arg_min arg_max", Call(Does.REDUCE, yields="choice")),
    **entries(EXPR, "skew kurtosis any all nan_min nan_max max_by min_by", Call(Does.REDUCE)),
    **entries(EXPR, "describe value_counts mode top_k bottom_k", Call(Does.REDUCE)),
    **entries(EXPR, "implode", Call(Does.RESHAPE)),
    **entries(EXPR, "dot", Call(Does.REDUCE, yields="total")),
    **entries(EXPR, "over", Call(Does.GROUP)),
    **entries(EXPR, "map_elements map_batches pipe", Call(Does.APPLY)),
    **entries(EXPR, "unique n_unique to_dummies", Call(Does.CATEGORIES)),
    **entries(
        EXPR,
        "is_null is_not_null is_nan is_not_nan is_finite is_infinite is_empty has_nulls is_sorted "
        "is_first_distinct is_duplicated "
        "is_unique len null_count",
        Call(Does.META),
    ),
}

for owner in (FRAME, EXPR):
    TABLE |= {
        **entries(owner, "shift", Call(Does.SHIFT, amount=STEPS)),
        **entries(owner, "fill_null fill_nan", Call(Does.FILL)),
        **entries(owner, "interpolate", Call(Does.FILL, direction=0)),
        **entries(owner, "sum mean product", Call(Does.REDUCE, yields="total")),
        **entries(owner, "std var median min max quantile count", Call(Does.REDUCE)),
    }
