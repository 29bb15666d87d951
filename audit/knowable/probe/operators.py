"""Operators, attributes and subscripts on anything but two scalars: finds who knows the type."""

from __future__ import annotations

from types import ModuleType
from typing import Any

from . import arrays, containers, shadows, sources
from . import lanes as L
from .calls import is_users, package_of
from .rewrite_expressions import shadow
from .shadows import NOT_HANDLED, OBJECT, SCALARS, Entry, Items, kind_of
from .streams import recently_given

_SHAPE_ATTRIBUTES = frozenset("shape size ndim dtype dtypes empty name names __class__ __name__".split())


def operate(site: int, operator: str, operands: list[Entry], result: Any) -> Any:
    if operator == "product":
        return arrays.product(site, operands[0], operands[1], result)
    place = kind_of(result).operate(site, operator, operands, result)
    if place is not NOT_HANDLED:
        return place
    if any(is_users(type(value)) for value, _ in operands):
        return recently_given(result)
    return arrays.elementwise(site, operator, operands, result)


def augment(site: int, operator: str, left: Entry, right: Entry, result: Any) -> Any:
    if result is left[0] and isinstance(result, containers.SEQUENCES):
        containers.extended(site, result, right)
        return left[1]
    return operate(site, operator, [left, right], result)


def attribute(site: int, owner: Entry, name: str, result: Any) -> Any:
    value, place = owner
    if type(value) is ModuleType:
        return value.__dict__.get(shadow(name))
    if type(place) is Items:
        fields = getattr(value, "_fields", ())
        return place[fields.index(name)] if name in fields else None
    if name in _SHAPE_ATTRIBUTES and not is_users(type(value)) and package_of(type(result)) != "polars":
        return None
    found = kind_of(value).attribute(site, value, name, result)
    if found is NOT_HANDLED:
        found = containers.stored_attribute(value, name, result)
    if found is NOT_HANDLED:
        if is_users(type(value)):
            found = recently_given(result) if isinstance(getattr(type(value), name, None), property) else None
        else:
            return _part_of(site, owner, result)
    return found if type(place) is not tuple else shadows.taint((result, found), place)


def set_attribute(site: int, owner: Any, name: str, value: Entry) -> None:
    if type(owner) is ModuleType:
        if value[1] is not None or shadow(name) in owner.__dict__:
            owner.__dict__[shadow(name)] = value[1]
    elif kind_of(owner).set_attribute(site, owner, name, value) is NOT_HANDLED:
        containers.store_attribute(owner, name, value)


def foreign_item(site: int, owner: Entry, key: Entry, result: Any) -> Any:
    if is_users(type(owner[0])):
        return recently_given(result)
    return shadows.merge([shadows.flatten(_part_of(site, owner, result)), shadows.summary(key)])


def _part_of(site: int, owner: Entry, result: Any) -> Any:
    """An attribute or item of a library's object knows what the object knows."""
    value = owner[0]
    whole = shadows.summary(owner)
    if whole is None:
        foreign = kind_of(value) is OBJECT and type(value) not in SCALARS and not isinstance(value, type)
        return sources.adopt(site, result, package=package_of(type(value))) if foreign else None
    if type(result) not in SCALARS and shadows.lanes_of((result, None)) is not None:
        return owner[1]
    by_row = shadows.row_results.find(value)
    if by_row and shadows.shape_of(result)[:1] == (by_row[1],):
        return shadows.attach(result, by_row[0])
    if kind_of(value) is not OBJECT and not callable(result):
        whole = shadows.unknown(site, "this attribute", [owner]) or L.BLANK
    return shadows.attach(result, whole)
