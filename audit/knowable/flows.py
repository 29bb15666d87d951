"""Flow facts: what both analyses report, and what rules read."""

from enum import StrEnum, auto
from typing import NamedTuple


class Place(NamedTuple):
    """A span of source. In a notebook `cell` counts from 1 and lines are within the cell."""

    path: str
    line: int
    cell: int | None = None
    column: int = 0  # from 0, in UTF-8 bytes, as `ast` counts
    end_line: int | None = None
    end_column: int | None = None
    note: str = ""


class Cause(StrEnum):
    """The operation that let information through."""

    FIT = auto()  # a transformer, or a model whose output is a feature, read rows that it must not see
    STATISTIC = auto()  # so did a hand-written mean, quantile, rank or group aggregate
    FORWARD_OFFSET = auto()  # shift(-n), x[i + 1], a lag over rows that are not in time order
    CENTRED_WINDOW = auto()
    BACKFILL = auto()  # also interpolation
    TWO_SIDED_FILTER = auto()  # filtfilt, FFT, decomposition, smoothing over the whole sequence
    FORWARD_JOIN = auto()
    UNFINISHED_PERIOD = auto()  # a period's value is used before the period has ended
    SURVIVORSHIP = auto()  # rows or entities are kept because of what came later
    SAME_BAR = auto()  # a decision earns, or is scored against, something that it has seen
    SHUFFLED_SPLIT = auto()
    TRAINING_ROWS = auto()  # the model was trained on later rows, or on the rows that it is scored on
    IMMATURE_LABEL = auto()
    RESAMPLING = auto()  # rows were copied or synthesised before the split
    SHARED_ENTITY = auto()  # the goal is new entities, and one is on both sides of the split
    SELECTION = auto()  # a score on the test rows chose the model, a threshold or when to stop
    TARGET = auto()  # the label is among the features
    PUBLICATION = auto()  # the ledger says that the value had not arrived
    REVISION = auto()  # the ledger says that this version of the value had not been published
    RETRAIN = auto()  # the model is fresher than production's schedule allows
    MULTI_STEP = auto()  # a step of a run that is issued at once reads real values from within the run


class Breach(StrEnum):
    """What the information reached."""

    FUTURE = auto()  # a decision whose origin is earlier than the information
    HELD_OUT = auto()  # the evaluation of the very rows that it came from
    TRAINING_ONLY = auto()  # only the features of training rows: a warning
    SAVED = auto()  # only a file or table: a warning
    IN_SAMPLE = auto()  # a model's only evaluation, on its own training rows: a warning


class Record(NamedTuple):
    """The source cell that should not be there. Times are ISO 8601, or "row N" where row order is the clock."""

    source: str
    column: str | None
    event_time: str
    available_at: str
    origin: str


class Evidence(NamedTuple):
    """What a run measured."""

    affected: int
    decisions: int
    noun: str = "forecasts"  # what the decisions are, in the plural
    worst_lead: str | None = None  # "15 years 10 months", "3 rows"
    record: Record | None = None
    details: tuple[str, ...] = ()  # further facts, one sentence each


class Flow(NamedTuple):
    """Information that travels from a cause to somewhere that it must not be."""

    cause: Cause
    breach: Breach
    subject: str  # the cause as the user would name it: "StandardScaler", "mean()", "shift(-1)"
    place: Place  # the line to change
    related: tuple[Place, ...] = ()  # the short path from there to the fit and the decision
    evidence: Evidence | None = None
