"""Following an iteration, item by item, beside the real one."""

from __future__ import annotations

import threading
from collections import deque
from types import GeneratorType
from typing import Any, Callable, Iterator, Optional

from . import shadows
from .lanes import Lanes
from .shadows import Entry, Items, kind_of

Next = Optional[Callable[[Any], Any]]


class _Thread(threading.local):
    call: Any = None  # the innermost call that rewritten code is making

    def __init__(self) -> None:
        self.given: deque[tuple[int, Any]] = deque(maxlen=8)  # what was last returned or yielded


thread = _Thread()


class Stream:
    """The place shadow of an iterator such as `zip(...)`."""

    def __init__(self, next_place: Callable[[Any], Any], inputs: list[Entry]) -> None:
        self.next, self.inputs = next_place, inputs

    def summary(self) -> Lanes | None:
        return shadows.merge(map(shadows.summary, self.inputs))


def recently_given(value: Any) -> Any:
    return next((place for identity, place in reversed(thread.given) if identity == id(value)), None)


def follow(site: int, entry: Entry) -> Next:
    value, place = entry
    if type(place) is Stream:
        return place.next
    if type(place) is Items:
        places = iter(place)
        return lambda _: next(places, None)
    own = recently_given if type(value) is GeneratorType else kind_of(value).items(site, value)
    whole = shadows.merge([place, shadows.objects.find(value)])
    if whole is None:
        return own
    if own is None:
        return lambda item: shadows.attach(item, whole) if shadows.lanes_of((item, None)) is None else whole
    return lambda item: shadows.taint((item, own(item)), whole)


class Follower:
    """What a rewritten loop holds."""

    __slots__ = ("follow", "site", "value")

    def __init__(self, site: int, entry: Entry) -> None:
        self.site, self.value = site, entry[0]
        try:
            self.follow = follow(site, entry)
        except Exception as error:
            lost = shadows.fault(site, error, None)
            self.follow = lambda _: lost

    def source(self) -> Any:
        value, self.value = self.value, None
        return value

    def next(self, item: Any) -> Any:
        try:
            return self.follow and self.follow(item)
        except Exception as error:
            return shadows.fault(self.site, error, item)


def recording(site: int, entry: Entry, values: list[Any], places: Items) -> Iterator[Any]:
    """The same items, noted as a library call consumes them."""
    follower = Follower(site, entry)
    for item in entry[0]:
        values.append(item)
        places.append(follower.next(item))
        yield item


def entries_of(site: int, entry: Entry) -> list[Entry]:
    """The items of a value that can be iterated twice."""
    follower = Follower(site, entry)
    return [(item, follower.next(item)) for item in entry[0]]
