"""numpy. An array's methods share the entries of the functions, with the array as the first argument."""

from knowable.behaviour import Arg, Call, Does, Table, entries
from knowable.flows import Cause

AXIS = Arg(1, "axis")

TABLE: Table = {
    **entries(
        "numpy",
        "array asarray asanyarray ascontiguousarray asmatrix matrix copy astype tolist item view "
        "float16 float32 float64 uint8 int8 int16 int32 int64 bool_ real nan_to_num "
        "fromiter masked_invalid filled poly1d",
        Call(Does.COPY),
    ),
    **entries(
        "numpy",
        "add subtract multiply divide true_divide floor_divide mod remainder negative positive reciprocal "
        "sqrt cbrt exp expm1 exp2 log log1p log2 log10 sin cos tan arcsin arccos arctan arctan2 sinh cosh tanh "
        "arcsinh arctanh hypot floor ceil rint trunc round around imag angle conj conjugate deg2rad rad2deg "
        "radians degrees maximum minimum fmax fmin clip logaddexp fmod full_like",
        Call(Does.ROW_WISE),
    ),
    **entries("numpy", "abs absolute fabs square power float_power", Call(Does.ROW_WISE, yields="magnitude")),
    **entries(
        "numpy",
        "sign heaviside greater greater_equal less less_equal equal not_equal isclose logical_and logical_or "
        "logical_not logical_xor bitwise_and bitwise_or invert where select choose digitize isin signbit copysign",
        Call(Does.ROW_WISE, yields="signal"),
    ),
    **entries("numpy", "polyval interp searchsorted", Call(Does.ROW_WISE)),
    **entries("numpy", "copyto putmask place put at fill fill_diagonal", Call(Does.ROW_WISE)),
    **entries("numpy", "compress extract", Call(Does.SELECT, data=Arg(1, "a"))),
    **entries("numpy", "take take_along_axis delete flip flipud fliplr shuffle permutation choice", Call(Does.SELECT)),
    **entries("numpy", "nonzero flatnonzero argwhere", Call(Does.SELECT)),
    **entries(
        "numpy",
        "reshape ravel flatten squeeze expand_dims transpose swapaxes moveaxis rollaxis atleast_1d atleast_2d "
        "atleast_3d repeat tile broadcast_to sliding_window_view as_strided diag diagonal triu tril pad "
        "split array_split hsplit vsplit",
        Call(Does.RESHAPE),
    ),
    **entries("numpy", "concatenate stack hstack vstack dstack column_stack append insert", Call(Does.CONCAT)),
    **entries("numpy", "roll", Call(Does.SHIFT, amount=Arg(1, "shift"), axis=Arg(2, "axis"))),
    **entries("numpy", "diff", Call(Does.SHIFT, amount=Arg(1, "n", 1), axis=Arg(2, "axis", -1), yields="change")),
    **entries(
        "numpy", "ediff1d", Call(Does.SHIFT, amount=Arg(None, None, 1), axis=Arg(None, None, 0), yields="change")
    ),
    **entries("numpy", "gradient", Call(Does.WINDOW, direction=0, cause=Cause.CENTRED_WINDOW)),
    **entries("numpy", "convolve correlate", Call(Does.WINDOW, centred=Arg(2, "mode"), cause=Cause.CENTRED_WINDOW)),
    **entries("numpy", "cumsum cumprod nancumsum nancumprod", Call(Does.PREFIX, axis=AXIS, yields="total")),
    **entries("numpy", "accumulate", Call(Does.PREFIX, axis=Arg(1, "axis", 0))),
    **entries(
        "numpy",
        "fft ifft rfft irfft",
        Call(Does.WHOLE, axis=Arg(2, "axis", -1), cause=Cause.TWO_SIDED_FILTER),
    ),
    **entries("numpy", "sort argsort", Call(Does.WHOLE, axis=Arg(1, "axis", -1), yields="choice")),
    **entries("numpy", "partition argpartition", Call(Does.WHOLE, axis=Arg(2, "axis", -1), yields="choice")),
    **entries("numpy", "reduce", Call(Does.REDUCE, axis=Arg(1, "axis", 0))),
    **entries("numpy", "sum mean prod nansum nanmean nanprod average", Call(Does.REDUCE, axis=AXIS, yields="total")),
    **entries(
        "numpy",
        "std var median min max amin amax ptp nanstd nanvar nanmedian nanmin nanmax count_nonzero any all",
        Call(Does.REDUCE, axis=AXIS),
    ),
    **entries("numpy", "argmin argmax nanargmin nanargmax", Call(Does.REDUCE, axis=AXIS, yields="choice")),
    **entries("numpy", "quantile percentile nanquantile nanpercentile norm", Call(Does.REDUCE, axis=Arg(2, "axis"))),
    **entries(
        "numpy",
        "cov corrcoef histogram bincount trace allclose array_equal trapz trapezoid "
        "inv pinv det slogdet eig eigh eigvals eigvalsh svd qr cholesky solve matrix_rank cond "
        "matrix_power multi_dot kron lexsort",
        Call(Does.REDUCE),
    ),
    **entries("numpy", "lstsq", Call(Does.FIT, data=Arg(0, "a"), labels=Arg(1, "b"))),
    **entries("numpy", "polyfit", Call(Does.FIT, data=Arg(0, "x"), labels=Arg(1, "y"))),
    **entries("numpy", "dot vdot matmul inner outer tensordot einsum", Call(Does.PRODUCT)),
    **entries("numpy", "apply_along_axis", Call(Does.APPLY, data=Arg(2, "arr"), axis=AXIS)),
    **entries("numpy", "unique setdiff1d intersect1d union1d", Call(Does.CATEGORIES)),
    **entries(
        "numpy",
        "isnan isinf isfinite isnat isscalar shape ndim size zeros ones empty eye identity "
        "zeros_like ones_like empty_like fftfreq rfftfreq seed default_rng RandomState set_printoptions errstate "
        "vectorize triu_indices_from tril_indices_from",
        Call(Does.META),
    ),
    **entries(
        "numpy",
        "normal standard_normal standard_t randn rand random uniform lognormal poisson binomial exponential "
        "gamma laplace multivariate_normal integers randint",
        Call(Does.GENERATE),
    ),
    **entries("numpy", "load", Call(Does.LOAD, target=Arg(0, "file"))),
    **entries("numpy", "loadtxt genfromtxt", Call(Does.LOAD, target=Arg(0, "fname"))),
    **entries("numpy", "save savez savez_compressed", Call(Does.SAVE, data=Arg(1, "arr"), target=Arg(0, "file"))),
    **entries("numpy", "savetxt", Call(Does.SAVE, data=Arg(1, "X"), target=Arg(0, "fname"))),
}
