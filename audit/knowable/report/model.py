"""The content of a report, already in words and figures. Each format lays out these records and adds nothing."""

from typing import Literal, NamedTuple

from knowable.findings import Finding, Result
from knowable.flows import Place

WITNESS = "Replay: "  # how the details of a finding begin when an experiment gave them

# Who found a leak. "contradicted": reading the code found it, and a fully verified run through that line did not.
Basis = Literal["both", "trace", "static", "contradicted"]


class Leak(NamedTuple):
    finding: Finding
    basis: Basis
    remark: str


class FitEntry(NamedTuple):
    """What one fit, transform or statistic read."""

    name: str
    role: str
    location: str
    rows: int
    first_row: str
    last_row: str
    latest_feature: str
    features_known: str
    latest_label: str
    labels_known: str


class Origin(NamedTuple):
    """The information ledger of one origin."""

    time: str
    decisions: int
    affected: int
    latest_input: str
    known: str  # when the last thing behind its decisions was available
    outcome: str
    fits: tuple[int, ...]  # positions in `Timeline.fits`
    late_fits: tuple[int, ...]  # those that read beyond this origin


class Spans(NamedTuple):
    """An origin on the time axis, in ticks. A span is None where there is nothing to draw."""

    origin: int
    training: tuple[int, int] | None
    immature: tuple[int, int] | None
    gap: tuple[int, int] | None
    forecast: tuple[int, int] | None
    beyond: tuple[int, int] | None


class Timeline(NamedTuple):
    origins: tuple[Origin, ...] = ()
    fits: tuple[FitEntry, ...] = ()
    spans: tuple[Spans, ...] = ()


class Fact(NamedTuple):
    name: str
    text: str


class Dataset(NamedTuple):
    name: str
    rows: int
    columns: int
    period: str
    sha256: str | None  # of the cells as they were loaded


class Protocol(NamedTuple):
    facts: tuple[Fact, ...]
    remarks: tuple[str, ...]
    data: tuple[Dataset, ...]
    versions: dict[str, str]


class Score(NamedTuple):
    """One forecaster at one horizon. Errors are None for positions and classes, which have only a direction."""

    name: str
    scored: int
    mae: float | None = None
    mse: float | None = None
    rmse: float | None = None
    mae_se: float | None = None
    mse_se: float | None = None
    direction: float | None = None
    direction_se: float | None = None
    direction_count: int = 0
    hac_lags: int = 0


class Horizon(NamedTuple):
    steps: int | None  # None without a clock, and where horizons are pooled
    label: str
    origins: int
    first_origin: str
    last_origin: str
    missing: int
    scores: tuple[Score, ...]  # the script's own first, then the baselines


class Scoreboard(NamedTuple):
    name: str
    kind: Literal["forecasts", "classes", "positions"]
    place: Place
    horizons: tuple[Horizon, ...]
    notes: tuple[str, ...]


class Script(NamedTuple):
    """A line of the index of a static audit."""

    path: str
    errors: int
    warnings: int
    skipped: tuple[str, ...]


class Report(NamedTuple):
    subject: str
    command: str
    created: str
    tool_version: str
    result: Result
    headline: str
    summary: tuple[str, ...]
    leaks: tuple[Leak, ...]
    scripts: tuple[Script, ...] = ()
    timeline: Timeline | None = None
    protocol: Protocol | None = None
    scores: tuple[Scoreboard, ...] = ()
    score_notes: tuple[str, ...] = ()
