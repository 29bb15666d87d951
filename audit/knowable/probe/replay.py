"""The probe's side of an experiment: keep downloads, change the cells that the parent names, and report the effect."""

from __future__ import annotations

import hashlib
import os
import pickle
from collections import Counter
from contextlib import suppress
from typing import Any

import numpy as np

from . import channel, containment, lineage, shadows, sources, watching
from . import lanes as L
from .calls import Call, replaying
from .channel import settings

FEWEST_AMOUNTS = 20  # integers with fewer values than this are codes, which scaling would break
_runs: Counter[str] = Counter()
_loaded: list[int] = []


def start() -> None:
    if settings["replay"]["folder"]:
        containment.enter(settings["replay"]["folder"])
        watching.BEFORE_CALL.append(containment.redirect)
    watching.BEFORE_CALL.append(_before)
    watching.AFTER_LOAD.append(lambda source, *_: _loaded.append(source))
    watching.AFTER_CALL.append(_after)


def finish() -> None:
    _loaded.clear()


def _kept_download(call: Call) -> tuple[str, str]:
    """The file for this run of the call, and the name that its runs are counted under."""
    site = lineage.SITES[call.site]
    name = f"{os.path.basename(site.path)}-{site.cell}-{site.line}-{site.column}-{call.name}"
    return os.path.join(settings["replay"]["downloads"], f"{name}-{_runs[name]}"), name


def _before(call: Call) -> None:
    if settings["replay"]["folder"] and not call.users_own:
        path, _ = _kept_download(call)
        if os.path.exists(path):
            with open(path, "rb") as file:
                table = pickle.load(file)  # written by this audit's own first run, in a private folder
            call.function = lambda *args, **kwargs: table


def _is_download(call: Call) -> bool:
    if call.spec and call.spec.does == "load":
        path = sources.target_of(call)["path"]
        return call.package not in ("csv", "_csv") and not (path and os.path.exists(path))
    return call.spec is None and not call.users_own


def _after(call: Call, place: Any) -> None:
    if _loaded and _is_download(call):
        path, name = _kept_download(call)
        _runs[name] += 1
        if not settings["replay"]["folder"]:
            with suppress(Exception):
                data = pickle.dumps(call.result)
                with open(path, "wb") as file:
                    file.write(data)
    if _loaded:
        _change_sources(call)
    if call.spec and settings["replay"]["folder"]:
        with suppress(Exception):
            _observe(call, place)


def _change_sources(call: Call) -> None:
    tables = call.result if isinstance(call.result, tuple) and len(_loaded) > 1 else [call.result]
    for source, table in zip(_loaded, tables):
        cells = settings["replay"]["changes"].get(str(source))
        try:
            with replaying():
                count = sum(_change_column(table, int(number), rows, source) for number, rows in (cells or {}).items())
        except Exception as error:
            shadows.fault(call.site, error, None)
            count = 0
        channel.send("changed", source=source, cells=count)
    _loaded.clear()


def _change_column(table: Any, number: int, rows: Any, source: int) -> int:
    """Give other values of the same type to some rows of one column, in place. Returns how many."""
    is_pandas, is_polars = hasattr(table, "iloc"), hasattr(table, "replace_column")
    if is_pandas:
        old = (table.iloc[:, number] if table.ndim > 1 else table).to_numpy()
    else:
        old = table.to_series(number).to_numpy() if is_polars else table.reshape(len(table), -1)[:, number]
    if old.dtype.kind not in "iuf" or len(old) != len(rows):
        return 0
    random, new = np.random.default_rng(source), old.copy()
    if old.dtype.kind == "f" or len(np.unique(old)) >= FEWEST_AMOUNTS:
        # One factor for each row keeps a bar's high above its low.
        new[rows] = (old * random.uniform(1.05, 1.5, len(old)) ** settings["replay"]["direction"]).astype(old.dtype)[
            rows
        ]
    elif len(np.unique(old)) == 2:
        new[rows] = random.permutation(old[rows])
    count = int(np.count_nonzero((new != old) & (old == old)))
    if is_pandas:
        table.iloc[(slice(None), number) if table.ndim > 1 else slice(None)] = new
    elif is_polars:
        column = table.to_series(number)
        table.replace_column(number, type(column)(column.name, new, nan_to_null=True).cast(column.dtype))
    else:
        table[(slice(None), number) if table.ndim == 2 else ...] = new
    return count


def _observe(call: Call, place: Any) -> None:
    site = lineage.SITES[call.site]
    if call.spec.does in ("predict", "forecast"):
        values = np.asarray(call.result, dtype=float)
        rows = L.combine_all(shadows.parts_of((call.result, place)))
        last = values.reshape(len(values), -1)[:, -1]
        channel.send("predicted", flush=False, site=site, values=last, identities=rows[L.IDENTITY], rows=rows[L.ROW])
    elif call.spec.does in ("fit", "fit_transform", "reduce", "whole"):
        digest = hashlib.sha256()
        inputs = [entry for entry in call.inputs if shadows.shape_of(entry[0])]
        for value, _ in inputs:
            digest.update(
                repr(np.asarray(value).tolist()).encode()
                if np.asarray(value).dtype.hasobject
                else np.asarray(value).tobytes()
            )
        last_row = L.top(L.combine_all(shadows.parts_of(inputs[0]))[L.ROW])
        channel.send("fitted", flush=False, site=site, last_row=last_row, digest=digest.hexdigest())
