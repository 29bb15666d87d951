"""Lists, dicts, deques, sets and the attributes of objects: the places that hold scalars' shadows.

A container with a traced scalar in it has a record of its entries. Code that is not rewritten may change the container
behind the record's back, so a read checks that the entry is still the same object, and otherwise finds it by identity.
"""

from __future__ import annotations

import sys
from collections import deque
from collections.abc import Hashable
from typing import Any, Callable

from . import claims, lineage, shadows, streams
from . import lanes as L
from .calls import Call
from .shadows import NOT_HANDLED, SCALARS, Entry, Items, Kind, SideTable

SEQUENCES = (list, deque)
_records: dict[int, tuple[Any, Any]] = {}
_sweep_at = [64]
_attributes = SideTable()


def _keep(container: Any, record: Any) -> Any:
    # These types take no weak reference, so the table holds them and lets go of those that nothing else holds.
    if len(_records) > _sweep_at[0]:
        for key in [key for key, pair in _records.items() if sys.getrefcount(pair[0]) <= 2]:
            del _records[key]
        _sweep_at[0] = 2 * len(_records) + 64
    _records[id(container)] = (container, record)
    return record


def _record(container: Any) -> Any:
    found = _records.get(id(container))
    return found and found[1]


def entries(values: Any) -> list[Entry]:
    """The entries of a list, deque or set, in its present order."""
    record: list[Entry] | None = _record(values)
    if record is None:
        return [(value, None) for value in values]
    if len(record) != len(values) or any(entry[0] is not value for entry, value in zip(record, values)):
        record[:] = rematched(values, record)
    return record


def rematched(values: Any, old: list[Entry]) -> list[Entry]:
    waiting: dict[int, deque[Any]] = {}
    for value, place in old:
        waiting.setdefault(id(value), deque()).append(place)
    found = [(value, waiting.get(id(value))) for value in values]
    return [(value, places and (places.popleft() if len(places) > 1 else places[0])) for value, places in found]


def _in_order(values: Any, given: list[Entry]) -> list[Entry]:
    return [(value, entry[1]) for value, entry in zip(values, given)]


def built(container: Any, given: list[Entry]) -> Any:
    """Record the entries of a new container; for a dict, its keys and values in turn."""
    if not any(place is not None for _, place in given):
        _records.pop(id(container), None)
    elif isinstance(container, tuple):
        return Items(place for _, place in given)
    elif isinstance(container, dict):
        _keep(container, {key[0]: (*value, key[1]) for key, value in zip(given[::2], given[1::2])})
    else:
        # Iterating an array makes new number objects each time, so where the order is the same it decides.
        in_order = len(given) == len(container) and isinstance(container, SEQUENCES)
        _keep(container, _in_order(container, given) if in_order else rematched(container, given))
    return None


def constructed(instance: Any, arguments: list[Entry]) -> Any:
    """A dataclass or a named tuple, whose generated constructor was not rewritten."""
    if isinstance(instance, tuple):
        return built(instance, rematched(instance, arguments))
    fields = getattr(instance, "__dict__", None) or {
        n: getattr(instance, n, None) for n in getattr(instance, "__slots__", ())
    }
    for name, entry in zip(fields, rematched(fields.values(), arguments)):
        store_attribute(instance, name, entry)
    return None


def unpack(next_place: streams.Next, star: int | None, values: tuple[Any, ...]) -> list[Any]:
    if next_place is None:
        return [None] * len(values)
    return [
        built(value, [(item, next_place(item)) for item in value]) if position == star else next_place(value)
        for position, value in enumerate(values)
    ]


def _held(record: Any, key: Any, value: Any) -> Any:
    found = record and record.get(key)
    return found[1] if found and found[0] is value else None


def mapping_entries(entry: Entry, with_keys: bool) -> list[Entry]:
    mapping, whole = entry[0], shadows.flatten(entry[1])
    record, result = _record(mapping), []
    for key in mapping.keys() if hasattr(mapping, "keys") else ():
        value = dict.get(mapping, key) if isinstance(mapping, dict) else None
        if with_keys:
            result.append((key, record[key][2] if record and key in record else None))
        place = _held(record, key, value) if isinstance(mapping, dict) else shadows.summary(entry)
        result.append((value, shadows.taint((value, place), whole) if whole else place))
    return result


def stored_attribute(owner: Any, name: str, value: Any) -> Any:
    record = _attributes.find(owner) or (None if isinstance(owner, (*SEQUENCES, dict, set)) else _record(owner))
    return _held(record, name, value) if record and name in record else NOT_HANDLED


def store_attribute(owner: Any, name: str, entry: Entry) -> None:
    weak = type(owner).__weakrefoffset__
    record = _attributes.find(owner) if weak else _record(owner)
    if entry[1] is None:
        if record:
            record.pop(name, None)
    elif record is not None:
        record[name] = entry
    elif weak:
        _attributes.keep(owner, {name: entry})
    else:
        _keep(owner, {name: entry})


def extended(site: int, values: Any, added: Entry) -> None:
    new = streams.entries_of(site, added) if hasattr(added[0], "__len__") else []
    record = _record(values)
    if record is not None or any(place is not None for _, place in new):
        old = record or [(value, None) for value in list(values)[: len(values) - len(new)]]
        old += _in_order([values[n] for n in range(-len(new), 0)], new) if type(values) is list else new
        del old[: max(0, len(old) - len(values))]
        _keep(values, old)


def membership(site: int, member: Entry, collection: Entry) -> Any:
    value, values = member[0], collection[0]
    if isinstance(values, (*SEQUENCES, set, tuple)) and (collection[1] or _record(values)) and type(value) in SCALARS:
        found = [
            place for item, place in streams.entries_of(site, collection) if type(item) in SCALARS and item == value
        ]
        read = shadows.flatten(found[0]) if found else None
    else:
        read = shadows.flatten(collection[1])
    return shadows.merge([shadows.summary(member), read])


def indexed_by(entry: Entry, *conditions: Any) -> Any:
    """The place shadow of an item that an index, or a branch before it, picked."""
    condition = shadows.merge(map(shadows.flatten, conditions))
    return entry[1] if condition is None else shadows.taint(entry, L.influence(condition) if entry[1] else condition)


class Sequence(Kind):
    def lanes(self, value: Any) -> L.Lanes | None:
        if _record(value) is None and SCALARS.issuperset(map(type, value)):
            return None
        return shadows.stacked(entries(value))

    def shape(self, value: Any) -> tuple[int, ...]:
        inner = {shadows.shape_of(item) for item in value} if value and type(next(iter(value))) not in SCALARS else ()
        return (len(value), *(next(iter(inner)) if len(inner) == 1 else ()))

    def summary(self, value: Any) -> L.Lanes | None:
        if _record(value) is None and SCALARS.issuperset(map(type, value)):
            return None
        return shadows.merge(map(shadows.summary, entries(value)))

    def attach(self, value: Any, lanes: L.Lanes) -> Any:
        by_row = all(type(lane) is int or len(lane) in (1, len(value)) for lane in lanes)
        if not by_row or all(type(lane) is int for lane in lanes):
            whole = L.latest(lanes)
            return built(value, [(item, shadows.attach(item, whole)) for item in value])
        if all(type(lane) is int or lane.ndim == 1 for lane in lanes) and SCALARS.issuperset(map(type, value)):
            return built(value, list(zip(value, L.scalars(lanes, len(value)))))
        return built(value, [(item, shadows.attach(item, L.row(lanes, number))) for number, item in enumerate(value)])

    def item(self, site: int, owner: Entry, key: Entry, result: Any) -> Any:
        (values, outer), position = owner, key[0]
        if type(outer) is Items:
            place, outer = outer[position], None
            place = Items(place) if type(position) is slice else place
        else:
            record, place = _record(values), None
            if type(position) is slice and record is not None:
                chosen = record[position] if len(record) == len(values) else entries(values)[position]
                if any(entry[0] is not item for entry, item in zip(chosen, result)):
                    chosen = entries(values)[position]
                if lineage.SITES[site].hint:
                    step = lineage.step(site, "read")
                    chosen = [(v, L.through(p, step) if type(p) is tuple else p) for v, p in chosen]
                built(result, chosen)
            elif record is not None:
                fresh = len(record) == len(values) and record[position][0] is result
                place = (record if fresh else entries(values))[position][1]
        if type(place) is tuple and lineage.SITES[site].hint:
            place = L.through(place, lineage.step(site, "read"))
        return place if outer is None and key[1] is None else indexed_by((result, place), outer, key[1])

    def set_item(self, site: int, owner: Entry, key: Entry, value: Entry) -> Any:
        values, position = owner[0], key[0]
        record = _record(values)
        if type(position) is slice:
            return built(values, rematched(values, streams.entries_of(site, value) + (record or [])))
        value = value[0], indexed_by(value, key[1])
        if record is None and value[1] is None:
            return None
        if record is None or len(record) != len(values):
            record = _keep(values, entries(values))
        record[position] = value

    def delete_item(self, site: int, owner: Any, key: Any) -> None:
        if _record(owner):
            del _record(owner)[key]

    def operate(self, site: int, operator: str, operands: list[Entry], result: Any) -> Any:
        pieces = [entry for entry in operands if isinstance(entry[0], (*SEQUENCES, tuple, set))]
        given = [entry for piece in pieces for entry in streams.entries_of(site, piece)]
        return built(result, given if len(given) == len(result) else rematched(result, given))

    def items(self, site: int, value: Any) -> Callable[[Any], Any] | None:
        if _record(value) is None:
            return None
        record = iter(entries(value))
        return lambda _: next(record, (None, None))[1]

    def prepare(self, call: Call) -> None:
        if hasattr(list, call.name) or hasattr(deque, call.name) or hasattr(set, call.name):
            call.handler = _append if call.name in ("append", "add") else _sequence_method


def _added(call: Call) -> Entry:
    value, place = call.positional[-1]
    if type(place) is tuple:
        place = L.through(place, lineage.step(call.site, "append"))
    if call.condition is None:
        return value, place
    place = claims.held(call.site, call.condition, place) if shadows.is_number((value, place)) else place
    return value, shadows.taint((value, place), call.condition)


def _append(call: Call) -> None:
    values, entry = call.receiver[0], _added(call)
    record = _record(values)
    if record is None:
        if entry[1] is None:
            return
        record = _keep(values, [(value, None) for value in list(values)[:-1]])
    record.append(entry)
    if len(record) > len(values) and isinstance(values, deque):
        del record[0]


def _sequence_method(call: Call) -> Any:
    (values, outer), name = call.receiver, call.name
    if name in ("extend", "update"):
        if not hasattr(call.args[0], "__len__"):
            return built(values, rematched(values, _record(values) or []))
        added = call.positional[0]
        return extended(
            call.site, values, (added[0], shadows.taint(added, call.condition)) if call.condition else added
        )
    if name in ("insert", "appendleft"):
        entry, old = _added(call), _record(values)
        if old is None:
            return built(values, rematched(values, [entry]))
        return old.insert(call.args[0] if name == "insert" else 0, entry)
    record = _record(values)
    if record is None:
        return outer
    if name in ("pop", "popleft") and isinstance(values, SEQUENCES) and len(record) == len(values) + 1:
        return record.pop(*(call.args if name == "pop" else [0]))[1]
    if name in ("reverse", "clear"):
        return getattr(record, name)()
    if name in ("copy", "union", "intersection", "difference"):
        return SEQUENCE.operate(call.site, name, call.inputs, call.result)
    read = shadows.merge(map(shadows.summary, [*call.inputs, call.last_returned or (None, None)]))
    if name == "sort" and read:
        record[:] = [(entry[0], indexed_by(entry, read)) for entry in entries(values)]
    return None if call.result is None else read


class Mapping(Kind):
    def lanes(self, value: Any) -> L.Lanes | None:
        return shadows.merge(map(shadows.summary, mapping_entries((value, None), with_keys=True)))

    def attach(self, value: Any, lanes: L.Lanes) -> Any:
        whole = L.latest(lanes)
        pairs = [((key, None), (item, shadows.attach(item, whole))) for key, item in value.items()]
        return built(value, [entry for pair in pairs for entry in pair])

    def attribute(self, site: int, owner: Any, name: str, result: Any) -> Any:
        return _held(_record(owner), name, result) if name in owner else NOT_HANDLED

    def item(self, site: int, owner: Entry, key: Entry, result: Any) -> Any:
        return indexed_by((result, _held(_record(owner[0]), key[0], result)), owner[1], key[1])

    def set_item(self, site: int, owner: Entry, key: Entry, value: Entry) -> Any:
        record = _record(owner[0])
        if record is not None or value[1] is not None or key[1] is not None:
            (_keep(owner[0], {}) if record is None else record)[key[0]] = (*value, key[1])

    def operate(self, site: int, operator: str, operands: list[Entry], result: Any) -> Any:
        mappings = [entry for entry in operands if isinstance(entry[0], dict)]
        return built(result, [entry for mapping in mappings for entry in mapping_entries(mapping, with_keys=True)])

    def items(self, site: int, value: Any) -> Callable[[Any], Any] | None:
        record = _record(value)
        return record and (lambda key: record[key][2] if key in record else None)

    def prepare(self, call: Call) -> None:
        if hasattr(dict, call.name):
            call.handler = _mapping_method


def _mapping_method(call: Call) -> Any:
    mapping, name = call.receiver[0], call.name
    if name in ("get", "pop", "setdefault") and isinstance(call.args[0], Hashable):
        key, default = call.positional[0], call.entry(1)
        place = MAPPING.item(call.site, call.receiver, key, call.result)
        if place is None and default[0] is call.result:
            if name == "setdefault":
                MAPPING.set_item(call.site, call.receiver, key, default)
            return default[1]
        return place
    if name in ("copy", "update"):
        keywords = [entry for key, value in call.keywords.items() for entry in ((key, None), value)]
        given = [
            entry for source in call.inputs if isinstance(source[0], dict) for entry in mapping_entries(source, True)
        ]
        return built(call.result if name == "copy" else mapping, given + keywords)
    if name not in ("keys", "values", "items"):
        return None
    given = mapping_entries(call.receiver, with_keys=True)
    keys, values = [place for _, place in given[::2]], [place for _, place in given[1::2]]
    if not any(keys) and not any(values):
        return None
    return Items({"keys": keys, "values": values, "items": [Items(pair) for pair in zip(keys, values)]}[name])


SEQUENCE, MAPPING = Sequence(), Mapping()
_VIEWS: tuple[type, ...] = (type({}.values()), type({}.items()), type({}.keys()))


def kind_for(base: type) -> Kind | None:
    return SEQUENCE if base in (*SEQUENCES, tuple, set, frozenset, *_VIEWS) else MAPPING if base is dict else None
