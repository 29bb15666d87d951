"""What only a report needs: the values that were scored, seeds, library versions and digests of the data.

The hooks are called only when the parent's settings ask for "measures". A fault in one costs a figure in the report,
and never reaches the script or the verdict.
"""

from __future__ import annotations

import hashlib
import platform
import sys
from collections import Counter
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import numpy as np

from . import arithmetic, channel, claims, lineage, shadows
from . import lanes as L
from .calls import Call, is_users, replaying
from .lanes import MARK, MEANING, Lanes
from .shadows import Entry

if TYPE_CHECKING:
    from .sources import Loaded

MOST_PAIRS = 1_000_000  # from one line
MOST_KEPT_CELLS = 20_000_000
_CLAIMS = {"subtract": "error", "multiply": "position"}
_OPERATORS = {"sub": "subtract", "subtract": "subtract", "mul": "multiply", "multiply": "multiply"}
_SEEDERS = frozenset(["seed", "manual_seed", "set_seed", "default_rng", "RandomState", "Random", "set_random_seed"])
_SEED_KEYWORDS = frozenset(["seed", "random_state", "random_seed"])

_sent: Counter[int] = Counter()
_said: set[tuple[Any, ...]] = set()
_histories: dict[int, dict[str, Any]] = {}  # the numeric source columns, by bit, until one proves to be an outcome
_kept_cells = [0]


def operated(site: int, operator: str, left: Entry, right: Entry, result: Entry) -> None:
    """After an operator: if it made an error or a profit, send its operands."""
    if operator not in _CLAIMS:
        return
    with suppress(Exception):
        lanes = shadows.lanes_of(result)
        if lanes is not None:
            made = lineage.LINEAGES[L.whole_mark(lanes[MARK])]
            steps = (lineage.STEPS[number] for number in lineage.bits(made.differences | made.stakes))
            if any(step.site == site and step.kind == _CLAIMS[operator] for step in steps):
                _send_pairs(site, _CLAIMS[operator], _side(left), _side(right, like=left[0]))


def called(call: Call, place: Any) -> None:
    """After any call."""
    if call.users_own:
        return
    with suppress(Exception):
        _note_versions(call.package)
        _note_seeds(call)
        if call.spec and call.spec.does == "score":
            predicted = call.field("data") if call.field("data")[0] is not None else call.arguments[1]
            _send_pairs(call.site, "metric", _side(predicted), _side(call.field("labels")))
        elif call.spec and call.spec.does == "evaluate" and call.name == "score":
            _predict_again(call)
        elif call.name in _OPERATORS:
            left, right = (call.inputs if call.is_method else call.arguments)[:2]
            operated(call.site, _OPERATORS[call.name], left, right, (call.result, place))


def _predict_again(call: Call) -> None:
    """`model.score` keeps its predictions to itself. Asking again is harmless unless it runs the user's own code."""
    model = call.receiver[0]
    if any(is_users(part) or is_users(type(part)) for part in (model, *model.get_params(deep=True).values())):
        return
    with replaying():
        predicted = model.predict(call.data[0])
    lanes = L.combine_all([*shadows.parts_of(call.data), shadows.summary(call.receiver) or L.BLANK])
    _send_pairs(call.site, "metric", (np.asarray(predicted, dtype=float).ravel(), lanes), _side(call.field("labels")))


def loaded(source: int, table: Loaded, values: list[Any], columns: list[Lanes]) -> None:
    """After a load: send a digest of its cells, and keep its numbers for the baselines."""
    with suppress(Exception):
        digest = hashlib.sha256()
        for column in values:
            digest.update(column.tobytes() if _is_of(column, "biufM") else "\0".join(map(str, column)).encode())
        channel.send("digest", flush=False, source=source, sha256=digest.hexdigest())
        entities = _entities(table, values, columns[0][L.ROW])
        for column, lanes in zip(values, columns):
            if _is_of(column, "biuf") and _kept_cells[0] + table.length <= MOST_KEPT_CELLS:
                _kept_cells[0] += table.length
                bit = lineage.LINEAGES[L.whole_mark(lanes[MARK])].fresh
                _histories[bit] = {"values": column.astype(float), "lanes": lanes, "entities": entities}


def _is_of(values: Any, kinds: str) -> bool:
    return isinstance(values, np.ndarray) and values.dtype.kind in kinds


def _entities(table: Loaded, values: list[Any], rows: Any) -> Any:
    """In a panel, the codes of the first column that tells the rows of one time apart."""
    times = np.unique(rows, return_inverse=True)[1]
    if times.max() + 1 == table.length or table.factorize is None:
        return None
    for column in values:
        if not _is_of(column, "fM"):
            codes = np.unique(column, return_inverse=True)[1] if _is_of(column, "biu") else table.factorize(column)[0]
            codes = np.asarray(codes, dtype=np.int64)
            if 2 * codes.max() < table.length == len(np.unique(codes * table.length + times)):
                return codes
    return None


def _side(entry: Entry, like: Any = None) -> tuple[Any, Lanes]:
    """An operand's numbers and shadow, in the order of `like` where pandas would align the two."""
    value, lanes = entry[0], shadows.lanes_of(entry) or L.BLANK
    numbers = np.asarray(value.detach().cpu() if hasattr(value, "detach") else value, dtype=float)
    if hasattr(value, "reindex") and hasattr(like, "reindex") and not value.index.equals(like.index):
        positions = value.index.get_indexer(like.index)
        numbers, lanes = numbers[positions], L.take(lanes, positions)
        numbers[positions < 0] = np.nan
    if hasattr(value, "reindex_like") and numbers.ndim == np.ndim(like) == 2 and hasattr(like, "reindex_like"):
        positions = value.columns.get_indexer(like.columns)
        numbers = np.where(positions < 0, np.nan, numbers[:, positions])
        lanes = L.moved(lanes, lambda lane: L.spread(lane, (len(lane), value.shape[1]))[:, positions])
    if numbers.shape[1:] == (1,):
        return numbers[:, 0], L.moved(lanes, np.ravel)
    return numbers, lanes


def _is_outcome(kind: str, one: Lanes, other: Lanes) -> bool:
    if kind == "position":
        ours, theirs = L.typical(one[MEANING]), L.typical(other[MEANING])
        return claims.is_change(ours) and (not claims.is_change(theirs) or ours < theirs)
    if kind == "error" and arithmetic.is_forecast_of(one, other) and arithmetic.is_forecast_of(other, one):
        return L.typical(one[L.EVENT]) > L.typical(other[L.EVENT])
    return not arithmetic.is_forecast_of(one, other)


def _send_pairs(site: int, kind: str, decision: tuple[Any, Lanes], outcome: tuple[Any, Lanes]) -> None:
    if _is_outcome(kind, decision[1], outcome[1]):
        decision, outcome = outcome, decision
    both = np.broadcast(decision[0], outcome[0])
    _sent[site] += max(both.size, 5)  # a message costs more than a cell
    if _sent[site] > MOST_PAIRS:
        _say_once("too_many_values", site=lineage.SITES[site])
        return

    def flat(lane: Any) -> Any:
        return np.broadcast_to(lane, both.shape).ravel()

    claims.export(decision[1], outcome[1])
    for mark in L.marks_in(outcome[1][MARK]):
        column = lineage.LINEAGES[mark].fresh
        if column in _histories:
            channel.send("history", flush=False, column=f"{column:x}", **_histories.pop(column))
    channel.send(
        "values",
        flush=False,
        site=lineage.SITES[site],
        count=both.size,
        width=int(np.prod(both.shape[1:])),
        values=[flat(decision[0]), flat(outcome[0])],
        decision=L.moved(decision[1], flat),
        outcome=L.moved(outcome[1], flat),
    )


def _say_once(kind: str, **fields: Any) -> None:
    key = (kind, *fields.values())
    if key not in _said:
        _said.add(key)
        channel.send(kind, flush=False, **fields)


def _note_versions(package: str) -> None:
    if not _said:
        _say_once("version", name="Python", version=platform.python_version())
    module = sys.modules.get(package)
    version = getattr(module, "__dict__", {}).get("__version__")
    if isinstance(version, str) and "-packages" in str(getattr(module, "__file__", "")):
        _say_once("version", name=package, version=version)


def _note_seeds(call: Call) -> None:
    given = [(f"{name}=", value) for name, value in call.kwargs.items() if name in _SEED_KEYWORDS]
    if call.name in _SEEDERS and call.args:
        given.append(("", call.args[0]))
    for keyword, value in given:
        if isinstance(value, (int, np.integer)):
            _say_once("seed", site=lineage.SITES[call.site], text=f"{call.name}({keyword}{value})")
