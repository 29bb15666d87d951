"""Fits and statistics: what each one read. Its result carries only the fit's number, and the parent looks inside."""

from __future__ import annotations

from collections import Counter
from functools import reduce
from typing import Any

import numpy as np

from . import claims, columns, lineage
from . import lanes as L
from .lanes import BLANK, DUE, EVENT, IDENTITY, KNOWN, LEVEL, MARK, MEANING, ROW, Lanes
from .lineage import FITS, LINEAGES
from .streams import thread
from .ticks import NEVER

# After this many runs of one line, a statistic of a short slice is a moving window and gets no record of its own.
MOST_WINDOW_FITS = 200
MOST_PARTS_KEPT_APART = 4
_runs: Counter[int] = Counter()


def times_key(part: Lanes) -> tuple[Any, ...]:
    return tuple(lane if type(lane) is int else (id(lane),) for lane in part[:MEANING])


def merged_parts(parts: list[Lanes]) -> list[Lanes]:
    """Join the parts whose times are the very same arrays."""
    groups: dict[Any, Lanes] = {}
    for part in parts:
        key = times_key(part)
        groups[key] = (*part[:MARK], L.join_marks(part[MARK], groups[key][MARK])) if key in groups else part
    return list(groups.values())


def fewest_parts(parts: list[Lanes]) -> list[Lanes]:
    """As `merged_parts`, and a long run of plain lags as one part: a walk-forward repeats them at every origin."""
    parts = merged_parts(parts)
    if len(parts) <= MOST_PARTS_KEPT_APART:
        return parts
    lags: list[Lanes] = []
    others: list[Lanes] = []
    for part in parts:
        (lags if _is_plain_lag(part) else others).append(part)
    if len(lags) <= MOST_PARTS_KEPT_APART:
        return parts
    *times, marks = zip(*lags)
    return [*others, (*(reduce(L.later, lane) for lane in times), lineage.join_stale(marks))]


def _is_plain_lag(part: Lanes) -> bool:
    mark, due = part[MARK], part[DUE]
    if type(mark) is not int or type(due) is not int or due != NEVER or lineage.looks_ahead(mark):
        return False
    return L.typical(part[EVENT]) < L.typical(part[ROW])


def row_set(identities: Any) -> dict[str, Any]:
    """Source rows as a range, with a bitmap where the range has holes."""
    if type(identities) is int:
        return {"first": identities, "last": identities, "bitmap": None, "count": int(identities != NEVER)}
    identities = identities.ravel()
    first = int(identities.min()) if identities.size else NEVER
    if first == NEVER:
        return row_set(identities[identities != NEVER]) if L.top(identities) != NEVER else row_set(NEVER)
    present = np.zeros(int(identities.max()) - first + 1, bool)
    present[identities - first] = True
    count = int(np.count_nonzero(present))
    bitmap = None if count == len(present) else np.packbits(present)
    return {"first": first, "last": first + len(present) - 1, "bitmap": bitmap, "count": count}


def _reading(part: Lanes) -> dict[str, Any]:
    event = L.top(part[EVENT])
    known = event if part[KNOWN] is part[EVENT] else L.top(part[KNOWN])
    return {"mark": L.whole_mark(part[MARK]), "event": event, "known": known, "due": L.top(part[DUE])}


def _worst_lead(part: Lanes, rows: Any) -> list[int] | None:
    """The training row whose feature is furthest ahead of it, as (row, event, known, due)."""
    if type(rows) is int or (part[EVENT] is rows and L.top(part[DUE]) == NEVER):
        return None
    reach = L.later(np.minimum(part[EVENT], part[KNOWN]) if L.top(part[KNOWN]) != NEVER else NEVER, part[DUE])
    if type(reach) is int or not rows.size:
        return None
    lead = np.where((reach == NEVER) | (rows == NEVER), NEVER, (reach >> 1) - (rows >> 1))
    worst = int(lead.argmax())
    return [int(rows[worst]), *L.cell(part, worst)[EVENT:MEANING]]


def _holds_label(part: Lanes, label: Lanes) -> bool:
    wanted = LINEAGES[L.whole_mark(label[MARK])].fresh
    if (
        not wanted
        or wanted & (wanted - 1)
        or wanted & ~LINEAGES[L.whole_mark(part[MARK])].fresh
        or wanted & columns.ROLES["generated"]
    ):
        return False
    return bool(np.mean((part[EVENT] == label[EVENT]) & (part[EVENT] != NEVER)) > 0.5)


def learn(site: int, role: str, name: str, features: list[Lanes], labels: list[Lanes], **notes: Any) -> Lanes:
    """Record a fit, and return the shadow of what it learned.

    `role` is "statistic", "transformer", "model" or "score". Features and labels are parts: one cell for each row.
    """
    features, labels = fewest_parts(features), merged_parts(labels)
    memo: L.Memo = {}
    rows: Any = NEVER
    identities: Any = NEVER
    for part in features if any(L.top(part[ROW]) != NEVER for part in features) else labels:
        rows, identities = L.later(rows, part[ROW], memo), L.later(identities, part[IDENTITY], memo)
    readings, outcomes = [*map(_reading, features)], [*map(_reading, labels)]
    if role == "model":
        for reading, part in zip(readings, features):
            reading["lead"] = _worst_lead(part, rows)
            reading["holds_label"] = len(labels) == 1 and _holds_label(part, labels[0])
        for label in labels:
            same_table = any(_sources(label) & _sources(part) for part in features)
            if same_table and L.top(label[IDENTITY]) != NEVER and np.mean(label[IDENTITY] > identities) > 0.9:
                columns.note_order(L.whole_mark(label[MARK]))
        if labels and type(rows) is not int and rows.size:
            notes["label_rows"] = _latest_rows(rows, L.combine_all(labels))
    notes["callers"] = _callers(site)
    step = lineage.step(site, "score" if role == "score" else "fit", name)
    first = rows if type(rows) is int else int(np.min(rows, initial=L.SIGNAL, where=rows != NEVER))
    FITS.append(
        {
            **{"step": step, "role": role, "name": name, "rows": row_set(identities), "length": int(np.size(rows))},
            **{"first_row": first, "last_row": L.top(rows), "features": readings, "labels": outcomes, **notes},
        }
    )
    read = readings + outcomes
    seen = 0
    for reading in read:
        seen |= LINEAGES[reading["mark"]].columns
    mark = lineage.mark_of(lineage.Lineage(steps=1 << step, columns=seen, fits=frozenset([len(FITS) - 1])))
    known, due = (max((reading[lane] for reading in read), default=NEVER) for lane in ("known", "due"))
    return (NEVER, NEVER, NEVER, known, due, LEVEL, mark)


def _sources(part: Lanes) -> frozenset[int]:
    return columns.sources_of(LINEAGES[L.whole_mark(part[MARK])].columns)


def _callers(site: int) -> list[int]:
    """The lines of the user's that led here: a helper's leak often lies in what it was given."""
    found: list[int] = []
    call = thread.call
    while call is not None and len(found) < 3:
        if call.users_own and call.site != site:
            found.append(lineage.step(call.site, "call"))
        call = call.outer
    return found


def _latest_rows(rows: Any, label: Lanes) -> list[Any]:
    """The end of the training set, from which the parent finds the last row whose label had matured."""
    chosen = slice(-64, None) if L.ascending(rows) else np.argsort(rows, kind="stable")[-64:]
    return [np.array(L.spread(lane, rows.shape)[chosen]) for lane in (rows, label[KNOWN], label[DUE])]


def statistic(site: int, name: str, parts: list[Lanes], yields: str | None = None, role: str = "statistic") -> Lanes:
    """The shadow of one number computed from all these cells."""
    read = L.latest(parts[0]) if len(parts) == 1 else L.combine_all(map(L.latest, parts))
    lineage_read = LINEAGES[read[MARK]]
    compounds = "prod" in name
    if "max" in name or "min" in name or "largest" in name or "smallest" in name:
        claims.chose(site, read[MARK])
    total = claims.total(site, name, read[MARK], compounds, parts[0][ROW]) if yields == "total" else None
    if lineage_read.stakes and claims.are_profits(lineage_read.stakes):
        role = "score"  # a spread or an extreme of the results
    meaning = L.SIGNAL if read[MEANING] == L.SIGNAL else LEVEL
    if read[ROW] == NEVER or (total is None and all(np.size(part[IDENTITY]) == 1 for part in parts)):
        # A statistic of statistics, or of the cells of one row, learns nothing new.
        mark = lineage.settled(read[MARK])
        return (*read[:MEANING], meaning, mark if total is None else lineage.through(mark, total))
    _runs[site] += 1
    cells = max(np.shape(part[IDENTITY])[0] if np.ndim(part[IDENTITY]) else 1 for part in parts)
    is_window = total is None and role == "statistic" and 2 * cells < columns.source_length(read[MARK])
    if is_window and _runs[site] > MOST_WINDOW_FITS and columns.is_ordered(read[MARK]):
        mark = lineage.changed(read[MARK], direct=False, differences=0, stakes=0, quoted=False)
        return (*read[:MEANING], meaning, lineage.through(mark, lineage.step(site, "window", name)))
    flat = [L.moved(part, np.ravel) for part in parts]
    if len(flat) > 1 and len({np.size(part[ROW]) for part in flat} - {1}) > 1:
        flat = [L.concatenate(flat, [(max(map(np.size, part)),) for part in flat])]
    learned = learn(site, "score" if total is not None else role, name, flat, [])
    mark = learned[MARK] if total is None else lineage.through(learned[MARK], total)
    if not is_window:
        return (*learned[:MEANING], meaning, mark)
    mark = lineage.through(lineage.changed(mark, fresh=lineage_read.fresh), lineage.step(site, "window", name))
    return (*read[:MEANING], meaning, mark)


def per_group(
    site: int, name: str, lanes: Lanes, codes: Any, count: int, yields: str | None, memo: L.Memo = None
) -> Lanes:
    """One statistic for each group of rows. Across entities at one time, it is no more than row-wise arithmetic."""
    result = L.grouped(lanes, codes, count, memo)
    rows, mark = lanes[ROW], result[MARK]
    if type(rows) is int or (result[ROW][codes] == rows)[codes >= 0].all():
        if yields == "total":
            return L.through(result, lineage.step(site, "compute", name))
        return L.through(L.remarked(result, lineage.settled), lineage.step(site, "compute", name))
    total = claims.total(site, name, mark, "prod" in name, rows) if yields == "total" else None
    learned = learn(site, "statistic" if total is None else "score", name, [lanes], [])
    mark = learned[MARK] if total is None else lineage.through(learned[MARK], total)
    return (*BLANK[:KNOWN], result[KNOWN], result[DUE], LEVEL, mark)
