"""The half of the soundness experiment that runs beside the probe, in the traced interpreter (Python 3.8 and later).

Each case runs once under the probe, and then plainly on sources whose cells after a cut have been changed.
"""

# ruff: noqa: B905 (Python 3.8 has no `strict`)

import json
import sys
import warnings

import numpy as np
import pandas as pd

CUTS = (9, 22, 38)
shadows, lineage, lanes, streams, channel = (
    sys.modules[f"_knowable_probe.{name}"] for name in ("shadows", "lineage", "lanes", "streams", "channel")
)


class WatchedTable(dict):
    def __init__(self, entries):
        super().__init__(entries)
        self.used = set()

    def get(self, key, default=None):
        self.used.add(key)
        return super().get(key, default)


def changed_after(table, day, seed):
    table, random = table.copy(), np.random.default_rng(seed)
    later = (table["date"] > day).to_numpy()
    for name in table.select_dtypes("float"):
        table.loc[later, name] *= random.uniform(0.5, 1.6, later.sum())
    if "kind" in table:
        table.loc[later, "kind"] = random.permutation(table["kind"].to_numpy()[later])
    return table


def leaves(entry, others):
    """Each table, array or scalar in a result, with its counterparts in the other runs."""
    value = entry[0]
    if isinstance(value, dict):
        entries = sys.modules["_knowable_probe.containers"].mapping_entries(entry, with_keys=False)
        for key, item in zip(value, entries):
            yield from leaves(item, [other.get(key) if other else None for other in others])
    elif isinstance(value, (tuple, list)) and not all(map(np.isscalar, value)):
        for number, item in enumerate(streams.entries_of(0, entry)):
            yield from leaves(item, [other[number] if other and number < len(other) else None for other in others])
    else:
        yield entry, others


def differences(value, other):
    """Which cells differ: by label where rows have unique ones, and otherwise by position."""
    if (
        isinstance(value, (pd.Series, pd.DataFrame))
        and value.index.is_unique
        and type(other) is type(value)
        and other.index.is_unique
    ):
        other = other.reindex(value.index)
    a, b = np.atleast_1d(np.asarray(value), np.asarray(other))
    if a.ndim != b.ndim:
        return np.ones(a.shape, bool)
    common = tuple(slice(min(pair)) for pair in zip(a.shape, b.shape))
    differs = np.ones(a.shape, bool)
    if a.dtype.kind in "iufc" and b.dtype.kind in "iufc":
        differs[common] = ~np.isclose(a[common], b[common], rtol=1e-9, atol=1e-9, equal_nan=True)
    else:
        differs[common] = a[common].astype(str) != b[common].astype(str)
    return differs


def unknown_steps(mark):
    found = lineage.LINEAGES[mark]
    labels = {lineage.STEPS[n].label for n in lineage.bits(found.steps) if lineage.STEPS[n].kind == "unknown"}
    readings = [each for fit in found.fits for each in lineage.FITS[fit]["features"] + lineage.FITS[fit]["labels"]]
    return labels.union(*(unknown_steps(reading["mark"]) for reading in readings))


def own_days(value, days):
    """The latest day that each row can stand for: its label, or else its place counted from the end."""
    if isinstance(value, (pd.Series, pd.DataFrame)):
        labels = [value.index.get_level_values(level) for level in range(value.index.nlevels)]
        for candidate in [*labels, *([value["date"]] if "date" in getattr(value, "columns", ()) else [])]:
            if candidate.dtype.kind == "M":
                return days.searchsorted(pd.DatetimeIndex(candidate).tz_localize(None), side="right") - 1
    step = -(-len(value) // len(days))
    return len(days) - 1 - np.arange(len(value))[::-1] // step


def faults(entry, others, lead, days, day_ends):
    value, shadow = entry[0], shadows.lanes_of(entry) or lanes.BLANK
    for label in unknown_steps(lanes.whole_mark(shadow[lanes.MARK])):
        yield f"unknown: {label}"
        return
    shape = np.shape(value)
    known, rows = (np.broadcast_to(shadow[lane], shape) for lane in (lanes.KNOWN, lanes.ROW))
    for cut, other in zip(CUTS, others):
        wrong = (
            [] if other is None else np.argwhere(np.atleast_1d(differences(value, other) & (known <= day_ends[cut])))
        )
        if len(wrong):
            yield f"unsound: cell {wrong[0].tolist()} changed with the days after day {cut}"
            return
    if lead is not None and shape and shape[0]:
        if lead != "own":
            rows = day_ends[np.clip(own_days(value, days) + lead, 0, len(days) - 1)]
            rows = rows.reshape((-1,) + (1,) * (len(shape) - 1))
        if (known > rows).any():
            yield f"late: cell {np.argwhere(known > rows)[0].tolist()}"


def run(traced, folder):
    warnings.simplefilter("ignore")
    table = channel.settings["table"] = WatchedTable(channel.settings["table"])
    with open(f"{folder}/job.json") as file:
        job = json.load(file)
    plain = {"__name__": "plain"}
    exec(job["source"], plain)
    sources, untraced = traced["load"](), plain["load"]()
    days = pd.DatetimeIndex(untraced[0]["date"])
    day_ends = shadows.lanes_of((sources[0], None))[lanes.ROW].max(axis=1)
    variants = [[changed_after(each, days[cut], cut) for each in untraced] for cut in CUTS]

    def attempt(namespace, name, tables):
        np.random.seed(0)
        try:
            return namespace[name](*tables), None
        except Exception as error:
            return None, f"{type(error).__name__}: {error}"

    outcomes = []
    for number, lead in enumerate(job["leads"]):
        name = f"case_{number}"
        results = [attempt(plain, name, tables) for tables in variants]
        if results[-1][1]:
            outcomes.append({"skipped": results[-1][1]})
            continue
        result, error = attempt(traced, name, sources)
        if error:
            outcomes.append({"faults": [error]} if attempt(plain, name, untraced)[0] else {"skipped": error})
            continue
        found = leaves(streams.entries_of(0, (result, None))[0], [other and other[0] for other, _ in results])
        try:
            outcomes.append({"faults": [fault for leaf in found for fault in faults(*leaf, lead, days, day_ends)]})
        except ValueError as error:
            outcomes.append({"faults": [f"misshapen: {error}"]})
    with open(f"{folder}/outcomes.json", "w") as file:
        json.dump({"outcomes": outcomes, "used": sorted(table.used)}, file)
