"""The schema of the table of library behaviour: how a call moves information between rows.

A function's key is its top-level package and its own name (`sklearn.train_test_split`, `scipy.filtfilt`), so that
every import path finds it. A method's key is its owner and its name. The owners are `pandas.Frame` (frames, series
and indexes), `pandas.Window`, `pandas.Accessor` (`.dt`, `.str`, `.cat`), `polars.Frame`, `polars.Expr` (series too),
`numpy` (arrays share the functions' entries), `torch` (tensors too) and `Estimator` (anything that can be fitted).
On a group or a resampler, a `pandas.Frame` entry applies per group.
"""

from enum import StrEnum, auto
from typing import Literal, NamedTuple

from knowable.flows import Cause


class Does(StrEnum):
    COPY = auto()  # the same cells in another type or under other names
    ROW_WISE = auto()  # each cell is computed from the cells at its own position
    MIX_COLUMNS = auto()  # each row is computed from the whole of that row
    SELECT = auto()  # keeps, drops or reorders rows or columns
    RESHAPE = auto()
    CONCAT = auto()
    JOIN = auto()
    SHIFT = auto()
    WINDOW = auto()  # trailing, unless its `centred` argument says otherwise
    PREFIX = auto()  # reads all earlier rows
    SUFFIX = auto()  # reads all later rows
    FILL = auto()  # replaces missing cells, from rows in `direction`
    WHOLE = auto()  # one result for each row, read from the whole column
    REDUCE = auto()  # one result for the whole column
    PRODUCT = auto()  # a matrix product
    GROUP = auto()
    PERIOD = auto()  # groups by calendar period
    APPLY = auto()  # calls the user's function
    ITERATE = auto()
    CATEGORIES = auto()  # learns only the set of values
    META = auto()  # carries nothing from the cells: a shape, a calendar, whether a value is missing
    DISPLAY = auto()  # prints or plots
    LOAD = auto()
    GENERATE = auto()  # makes random data
    SAVE = auto()

    # Classes, by what their instances do.
    TRANSFORMER = auto()  # learns from the rows that it is fitted on
    STATELESS = auto()  # learns nothing, or only the set of categories
    MODEL = auto()  # with `data`, the constructor takes the training rows
    PIPELINE = auto()
    SEARCH = auto()
    FOLDS = auto()
    RESAMPLER = auto()
    DATASET = auto()  # holds features and labels for a later fit

    FIT = auto()
    TRANSFORM = auto()
    FIT_TRANSFORM = auto()
    PREDICT = auto()
    FORECAST = auto()  # continues from the last row that the model was given
    EVALUATE = auto()  # predicts and scores
    CROSS_VALIDATE = auto()
    SPLIT = auto()
    RESAMPLE = auto()  # copies or synthesises rows
    SCORE = auto()
    TRADE = auto()  # hands signals to a backtesting framework


class Arg(NamedTuple):
    """One parameter, by position (not counting `self`) and by keyword, with the library's default."""

    position: int | None
    keyword: str | None = None
    default: int | str | None = None


class Call(NamedTuple):
    does: Does
    data: Arg | None = None  # the rows that it works on; by default the receiver, or else the first argument
    labels: Arg | None = None  # the outcomes of a fit or a score
    amount: Arg | None = None  # the rows of a shift or a window
    axis: Arg | None = None
    centred: Arg | None = None
    shuffle: Arg | None = None
    folds: Arg | None = None
    evaluation: Arg | None = None  # rows that a fit watches for early stopping
    target: Arg | None = None  # the file, table or query of a load or a save
    direction: int = -1  # the rows that it reads: -1 earlier, 1 later, 0 both
    # What the result means, which tells P&L and hand-written metrics from other arithmetic.
    yields: Literal["change", "signal", "magnitude", "total", "choice"] | None = None
    cause: Cause | None = None  # what to call a look-ahead, where `does` leaves it open


Table = dict[str, Call]


def entries(owner: str, names: str, call: Call) -> Table:
    """One entry for each of the space-separated names."""
    return {f"{owner}.{name}": call for name in names.split()}
