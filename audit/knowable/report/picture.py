"""The geometry of the timeline: the whole history beside a close-up of each origin."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from knowable.probe import ticks
from knowable.probe.ticks import FIRST_DATE
from knowable.report.model import Spans, Timeline
from knowable.report.times import stamp
from knowable.tracing.origins import lead_between

MOST_ROWS = 24  # so the picture has one size, however many origins there are
WIDTH, TOP, ROW_HEIGHT = 900, 46, 14
HISTORY, CLOSE_UP = (112, 590), (630, 892)
# Drawn in this order, each with a height of its own so that no mark is told apart by colour alone.
_HEIGHTS = {"training": 8, "gap": 1.5, "immature": 8, "beyond": 10, "forecast": 2.5}
_THINNEST = 2.5
_CALENDAR_STEPS = [
    (unit, count)
    for unit, counts in (
        ("m", (1, 5, 15, 30)),
        ("h", (1, 3, 6, 12)),
        ("D", (1, 2, 7, 14)),
        ("M", (1, 3, 6)),
        ("Y", (1, 2, 5, 10, 20, 50, 100, 1000)),
    )
    for count in counts
]


class Mark(NamedTuple):
    kind: str
    x: float
    width: float
    height: float


class Row(NamedTuple):
    origin: int  # its position among all the origins
    label: str
    y: float
    marks: list[Mark]
    origins: list[float]
    outcomes: list[float]


class Label(NamedTuple):
    x: float
    text: str
    anchor: str = "middle"


class Picture(NamedTuple):
    rows: list[Row]
    labels: list[Label]
    kinds: set[str]
    width: int = WIDTH
    top: int = TOP
    row_height: int = ROW_HEIGHT
    panels: tuple[tuple[int, int], ...] = (HISTORY, CLOSE_UP)

    @property
    def height(self) -> int:
        return TOP + ROW_HEIGHT * len(self.rows) + 4


def picture_of(timeline: Timeline) -> Picture:
    chosen = sample(timeline)
    drawn = [timeline.spans[number] for number in chosen]
    times = [time for spans in drawn for _, span in _present(spans) for time in span] + [s.origin for s in drawn]
    reach = _reach(drawn)
    start, end = min(times), max(max(times), min(times) + reach)
    whole = _scale(start, end, HISTORY)
    rows = []
    for position, (number, spans) in enumerate(zip(chosen, drawn, strict=True)):
        scales = whole, _scale(spans.origin - reach, spans.origin + reach, CLOSE_UP)
        marks = [mark for scale in scales for mark in _marks(spans, scale)]
        outcomes = (
            [scales[1](spans.forecast[1])] if spans.forecast and spans.forecast[1] - spans.origin <= reach else []
        )
        y = TOP + ROW_HEIGHT * (position + 0.5)
        rows.append(Row(number, stamp(spans.origin), y, marks, [scale(spans.origin) for scale in scales], outcomes))
    distance = lead_between(drawn[0].origin, drawn[0].origin + reach)
    labels = [Label(whole(time), text) for time, text in _axis(start, end)]
    labels += [Label(CLOSE_UP[0], f"\N{MINUS SIGN}{distance}", "start"), Label(sum(CLOSE_UP) / 2, "origin")]
    labels.append(Label(CLOSE_UP[1], f"+{distance}", "end"))
    return Picture(rows, labels, {kind for spans in drawn for kind, _ in _present(spans)})


def sample(timeline: Timeline) -> list[int]:
    """Evenly spaced origins. One that leaks stands for its neighbours, so that a rare leak is never lost."""
    affected = np.array([origin.affected > 0 for origin in timeline.origins])
    even = np.linspace(0, len(affected) - 1, min(MOST_ROWS, len(affected))).round().astype(int)
    neighbours = np.split(np.arange(len(affected)), (even[:-1] + even[1:]) // 2 + 1)
    return [
        int(group[affected[group].argmax()] if affected[group].any() and not affected[middle] else middle)
        for middle, group in zip(even, neighbours, strict=True)
    ]


def _present(spans: Spans) -> Iterator[tuple[str, tuple[int, int]]]:
    return ((kind, getattr(spans, kind)) for kind in _HEIGHTS if getattr(spans, kind))


def _reach(drawn: Sequence[Spans]) -> int:
    """How far the close-up extends each way: past the narrowest gap, the immature labels and the usual forecast."""

    def lengths(kind: str) -> list[int]:
        return sorted(end - start for spans in drawn for each, (start, end) in _present(spans) if each == kind) or [0]

    forecasts = lengths("forecast")
    longest = max(lengths("gap")[0], lengths("immature")[0], forecasts[len(forecasts) // 2])
    one_row = (2 if drawn[0].origin < FIRST_DATE else 86_400_000_000) << ticks.TAG_BITS
    return 2 * longest if longest >> ticks.TAG_BITS else 2 * one_row


def _scale(start: int, end: int, panel: tuple[int, int]) -> Callable[[int], float]:
    left, right = panel
    return lambda time: round(left + (right - left) * (min(max(time, start), end) - start) / (end - start), 1)


def _marks(spans: Spans, scale: Callable[[int], float]) -> Iterator[Mark]:
    for kind, (start, end) in _present(spans):
        width = round(scale(end) - scale(start), 1)
        if width or kind == "beyond":
            yield Mark(kind, scale(start), max(width, _THINNEST), _HEIGHTS[kind])


def _axis(start: int, end: int, most: int = 6) -> list[tuple[int, str]]:
    """Round dates, or round row numbers."""
    if start < FIRST_DATE:
        first, last = int(ticks.row_number(start)), int(ticks.row_number(end))
        step = next(n * 10**power for power in range(12) for n in (1, 2, 5) if (last - first) / (n * 10**power) < most)
        rows = range(-(-first // step) * step, last + 1, step)
        return [(start + (2 * (row - first) << ticks.TAG_BITS), f"row {row:,}") for row in rows]
    for unit, count in _CALENDAR_STEPS:
        first, last = ticks.to_times([start, end]).astype(f"datetime64[{unit}]").astype(np.int64).tolist()
        if (last - first) / count < (most - 2 if unit in "mh" else most):
            break
    times = np.arange(first // count * count, last + 1, count).astype(f"datetime64[{unit}]")
    texts = times.astype("datetime64[m]" if unit == "h" else times.dtype).astype(str).tolist()
    labels = zip(ticks.from_times(times).tolist(), texts, strict=True)
    return [(time, text.replace("T", " ")) for time, text in labels if time >= start]
