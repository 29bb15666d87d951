"""Where a cell came from. Each distinct lineage is stored once, and cells carry its number: their mark."""

from __future__ import annotations

import operator
from collections import defaultdict
from functools import lru_cache, reduce
from typing import Any, Iterator, NamedTuple, Sequence

from . import channel

MOST_FITS = 48


class Site(NamedTuple):
    """A span of the user's source."""

    path: str = ""
    cell: int | None = None
    line: int = 0
    column: int = 0
    end_line: int | None = None
    end_column: int | None = None
    text: str = ""
    hint: str = ""  # what the syntax suggests: "ahead" for x[i + 1], "books" for cash -= cost


class Step(NamedTuple):
    """Something that a line did to the cells, however many times it ran."""

    site: int
    kind: str
    label: str = ""
    cause: str | None = None  # set where the step reads later rows


class Lineage(NamedTuple):
    """The integers are bit sets."""

    steps: int = 0
    columns: int = 0  # the source columns read
    fresh: int = 0  # those of them that were read at the cell's latest event time
    fits: frozenset[int] = frozenset()
    differences: int = 0  # claims that become errors if they are squared or made absolute
    stakes: int = 0  # claims that become results if they are summed
    direct: bool = False  # false for a pure statistic or coefficient
    quoted: bool = False  # a price that could be traded at, and not an average or a comparison of prices


SITES: dict[int, Site] = defaultdict(Site)
STEPS: list[Step] = []
FITS: list[dict[str, Any]] = []
LINEAGES: list[Lineage] = [Lineage()]
_marks = {Lineage(): 0}
_step_numbers: dict[Step, int] = {}
_earlier_steps: dict[int, int] = defaultdict(int)
_exported_marks = {0}
_exported_fits: set[int] = set()
_exported_steps: set[int] = set()


def bits(mask: int) -> Iterator[int]:
    while mask:
        lowest = mask & -mask
        yield lowest.bit_length() - 1
        mask ^= lowest


def mark_of(lineage: Lineage) -> int:
    mark = _marks.get(lineage)
    if mark is None:
        mark = _marks[lineage] = len(LINEAGES)
        LINEAGES.append(lineage)
    return mark


@lru_cache(maxsize=None)
def step(site: int, kind: str, label: str = "", cause: str | None = None) -> int:
    made = Step(site, kind, label, cause)
    if made not in _step_numbers:
        _step_numbers[made] = len(STEPS)
        STEPS.append(made)
    return _step_numbers[made]


@lru_cache(maxsize=2**16)
def join(first: int, second: int) -> int:
    if first == second or not second:
        return first
    if not first:
        return second
    both = Lineage._make(map(operator.or_, LINEAGES[first], LINEAGES[second]))
    if len(both.fits) > MOST_FITS:
        both = both._replace(fits=_outermost(both.fits))
    return mark_of(both)


def join_stale(marks: Sequence[int]) -> int:
    """Many lineages, seen from a later row, without storing each one on the way."""
    fields = zip(*(LINEAGES[mark] for mark in marks))
    return mark_of(Lineage._make(reduce(operator.or_, field) for field in fields)._replace(fresh=0))


def _outermost(fits: frozenset[int]) -> frozenset[int]:
    """The first and last fit of each line, so that an accumulator's lineage does not grow with its loop."""
    by_step = defaultdict(list)
    for fit in fits:
        by_step[FITS[fit]["step"]].append(fit)
    return frozenset(pick(group) for group in by_step.values() for pick in (min, max))


@lru_cache(maxsize=2**16)
def through(mark: int, number: int) -> int:
    lineage = LINEAGES[mark]
    _earlier_steps[number] |= lineage.steps
    return mark_of(lineage._replace(steps=lineage.steps | 1 << number))


@lru_cache(maxsize=2**16)
def stale(mark: int) -> int:
    """The same lineage, seen from a later row."""
    return mark_of(LINEAGES[mark]._replace(fresh=0))


@lru_cache(maxsize=2**16)
def settled(mark: int) -> int:
    """The same lineage, in a value that can no longer be an error, a profit or a price."""
    return mark_of(LINEAGES[mark]._replace(differences=0, stakes=0, quoted=False))


def changed(mark: int, **fields: Any) -> int:
    return mark_of(LINEAGES[mark]._replace(**fields))


@lru_cache(maxsize=2**16)
def step_kinds(mark: int) -> frozenset[str]:
    return frozenset(STEPS[number].kind for number in bits(LINEAGES[mark].steps))


def looks_ahead(mark: int) -> bool:
    return _any_cause(LINEAGES[mark].steps)


@lru_cache(maxsize=2**12)
def _any_cause(steps: int) -> bool:
    return any(STEPS[number].cause for number in bits(steps))


def export(mark: int) -> None:
    """Tell the parent of a mark, and of the steps and fits that it names. Most marks never need to be sent."""
    waiting = [mark]
    while waiting:
        mark = waiting.pop()
        if mark in _exported_marks:
            continue
        _exported_marks.add(mark)
        lineage = LINEAGES[mark]
        for number in bits(lineage.steps):
            export_step(number)
        for number in lineage.fits - _exported_fits:
            _exported_fits.add(number)
            fit = FITS[number]
            for each in (fit["step"], *fit.get("callers", ())):
                export_step(each)
            channel.send("fit", flush=False, number=number, **fit)
            waiting += [reading["mark"] for reading in fit["features"] + fit["labels"]]
        masks = {name: f"{getattr(lineage, name):x}" for name in ("steps", "columns", "fresh")}
        channel.send("mark", flush=False, number=mark, fits=sorted(lineage.fits), **masks)


def export_step(number: int) -> None:
    if number not in _exported_steps:
        _exported_steps.add(number)
        site, kind, label, cause = STEPS[number]
        fields = {"does": kind, "label": label, "cause": cause, "after": f"{_earlier_steps[number]:x}"}
        channel.send("step", flush=False, number=number, site=SITES[site], **fields)
