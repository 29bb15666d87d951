"""Calls: into the user's own functions, into calls that the library table knows, and into the unknown.

A handler takes a `Call` and returns the place shadow of its result. One that must also look before the call is a
generator that yields once.
"""

from __future__ import annotations

import contextlib
import inspect
import sys
import time
from collections.abc import Iterator
from importlib import import_module
from types import BuiltinFunctionType, FunctionType, GeneratorType, ModuleType, SimpleNamespace
from typing import Any, Callable

import numpy as np

from . import lanes as L
from . import lineage, shadows, streams
from .channel import settings
from .quiet import quiet
from .rewrite_expressions import ENTER, FRAME
from .shadows import NOT_HANDLED, SCALARS, Entry, Items, kind_of
from .streams import thread as thread

Handler = Callable[["Call"], Any]
NO_ENTRY: Entry = (None, None)
# Where the handlers are: by what the call does, or else by its package. Each module has `handler_for(call)`.
_BY_ROLE = {
    "load": ".sources",
    "generate": ".sources",
    "save": ".saving",
    **dict.fromkeys(
        "transformer stateless model pipeline search folds resampler dataset fit transform fit_transform predict "
        "forecast evaluate cross_validate split resample score trade".split(),
        ".learners",
    ),
}
_BY_PACKAGE = {
    "pandas": ".frames",
    **dict.fromkeys("builtins math statistics copy collections itertools tqdm".split(), ".builtin_calls"),
}
_WHOLLY = {
    "csv": ".text_rows",
    "_csv": ".text_rows",
    "sqlite3": ".text_rows",
    "polars": ".polars_frames",
    "torch": ".tensors",
    "knowable": ".ledger_calls",
}
_WORKERS = ("joblib", "multiprocessing", "concurrent", "threading", "queue")
_NEUTRAL = ("meta", "display")
_remembered: dict[int, Entry] = {}
_specs: dict[str, Any] = {}


class Call:
    handler: Any = None
    spec: Any = None  # its entry in the library table
    package = ""
    result: Any = None
    error: Exception | None = None
    last_returned: Entry | None = None
    returns: list[Entry] | None = None  # set to a list to collect what the user's callbacks return
    feed: Callable[[tuple[Any, ...]], list[Any]] | None = None  # gives shadows to a callback's arguments
    users_own = entered = False
    started = 0.0

    def __init__(
        self,
        site: int,
        name: str | None,
        function: Any,
        entries: list[Entry],
        args: list[Any],
        kwargs: dict[str, Any],
        condition: Any,
    ) -> None:
        self.site, self.function, self.args, self.kwargs, self.condition = site, function, args, kwargs, condition
        self.name: str = name or ""
        self.receiver = entries[0]
        self.positional = entries[1 : len(args) + 1]
        self.keywords = dict(zip(kwargs, entries[len(args) + 1 :]))
        self.outer = thread.call
        self.is_method = name is not None and not isinstance(entries[0][0], (ModuleType, type))

    @property
    def arguments(self) -> list[Entry]:
        return [*self.positional, *self.keywords.values()]

    @property
    def inputs(self) -> list[Entry]:
        return [self.receiver, *self.arguments]

    def entry(self, position: int | None, keyword: str | None = None, default: Any = None) -> Entry:
        """One argument, however it was passed. `call.entry(*call.spec.axis)` reads a field of the table."""
        if position is not None and position < len(self.positional):
            return self.positional[position]
        return self.keywords.get(keyword or "", (default, None))

    def value(self, position: int | None, keyword: str | None = None, default: Any = None) -> Any:
        return self.entry(position, keyword, default)[0]

    def field(self, name: str) -> Entry:
        arg = getattr(self.spec, name)
        return self.entry(*arg) if arg else NO_ENTRY

    @property
    def data(self) -> Entry:
        if self.spec and self.spec.data:
            return self.field("data")
        return self.receiver if self.is_method else next(iter(self.arguments), NO_ENTRY)

    def step(self, kind: str, label: str | None = None, cause: str | None = None) -> int:
        return lineage.step(self.site, kind, f"{self.name}()" if label is None else label, cause)

    def returned(self, entry: Entry) -> None:
        self.last_returned = entry
        if self.returns is not None:
            self.returns.append(entry)

    def parameters_read(self, *data: Entry) -> L.Lanes:
        """What the other arguments knew, such as a window length that was tuned."""
        others = (entry for entry in self.arguments if all(entry is not used for used in data))
        read = shadows.merge(map(shadows.summary, others))
        return L.influence(read) if read else L.BLANK


def spec_of(key: str) -> Any:
    if key not in _specs:
        fields = settings["table"].get(key)
        _specs[key] = fields and SimpleNamespace(**fields)
    return _specs[key]


def is_users(function: Any) -> bool:
    code = getattr(getattr(function, "__func__", function), "__code__", None)
    if code is not None:
        return ENTER in getattr(code, "co_names", ())
    if not isinstance(function, type) or function.__module__ == "builtins":
        return False
    return FRAME in getattr(sys.modules.get(function.__module__), "__dict__", ())


def package_of(thing: Any) -> str:
    module = thing.__name__ if isinstance(thing, ModuleType) else getattr(thing, "__module__", None)
    return str(module or type(thing).__module__).partition(".")[0]


@contextlib.contextmanager
def replaying() -> Any:
    """Run library code for the probe's own ends, unseen and leaving the random stream as it was."""
    state, call, thread.call = np.random.get_state(), thread.call, None
    try:
        with quiet():
            yield
    finally:
        np.random.set_state(state)
        thread.call = call


def prepare(call: Call) -> None:
    function, owner = call.function, call.receiver[0]
    if is_users(function):
        call.users_own = True
        if not call.is_method and type(call.receiver[1]) is tuple:  # a branch chose the function
            call.condition = shadows.merge([call.condition, call.receiver[1]])
        return
    if call.is_method:
        kind = kind_of(owner)
        kind.prepare(call)
        if call.handler is None:
            table_owner = kind.table_owner(owner)
            call.package = table_owner.partition(".")[0] if table_owner else package_of(type(owner))
            call.spec = spec_of(f"{table_owner or call.package}.{call.name}")
            if call.spec is None and table_owner is None and type(owner) not in SCALARS:
                # The user's subclass inherits the entries of its library.
                call.spec = spec_of(f"{package_of(function)}.{call.name}") or spec_of(f"Estimator.{call.name}")
    else:
        if not isinstance(function, (type, FunctionType, BuiltinFunctionType)):
            kind_of(function).prepare(call)  # an object that is called, such as a spline
        call.package = package_of(owner if call.name else function)
        call.name = call.name or getattr(function, "__name__", type(function).__name__)
        bound_to = getattr(function, "__self__", None)
        call.spec = spec_of(f"{call.package}.{call.name}") or spec_of(f"{package_of(bound_to or function)}.{call.name}")
        if call.spec is None and isinstance(owner, type):
            call.spec = spec_of(f"{kind_of(owner).table_owner(owner) or 'Estimator'}.{call.name}")
    if call.handler is None:
        if call.package in settings["display"] or (call.spec and call.spec.does in _NEUTRAL):
            call.handler = _nothing
        elif call.spec:
            module = (
                _WHOLLY.get(call.package)
                or _BY_ROLE.get(call.spec.does)
                or _BY_PACKAGE.get(call.package, ".array_calls")
            )
            call.handler = _support(module).handler_for(call)
    if call.handler is None and call.package in _WORKERS:
        call.handler = _support(".workers").handler_for(call)
    if call.handler is not None and call.handler is not _nothing:
        if call.spec and call.spec.does not in ("iterate", "apply"):
            _record_iterators(call)
        if call.handler.__code__.co_flags & inspect.CO_GENERATOR:
            call.handler = call.handler(call)
            next(call.handler)
        call.started = time.perf_counter()


def _support(module: str) -> Any:
    return sys.modules.get(f"{__package__}{module}") or import_module(module, __package__)


def _nothing(call: Call) -> None:
    return None


def _record_iterators(call: Call) -> None:
    for position, (value, place) in enumerate(call.positional):
        if (type(place) is streams.Stream and isinstance(value, Iterator)) or type(value) is GeneratorType:
            seen: tuple[list[Any], Items] = ([], Items())
            call.args[position], call.positional[position] = streams.recording(call.site, (value, place), *seen), seen


def finish(call: Call, result: Any) -> Any:
    if call.error is not None:
        raise call.error
    call.result, handler = result, call.handler
    if handler is _nothing:
        return None
    if call.users_own:
        return _from_users_code(call)
    place = NOT_HANDLED
    if type(handler) is GeneratorType:
        try:
            next(handler)
        except StopIteration as stop:
            place = stop.value
    elif handler is not None:
        place = handler(call)
    return _unfollowed(call) if place is NOT_HANDLED else place


def _from_users_code(call: Call) -> Any:
    result, returned = call.result, call.last_returned
    if returned is not None and returned[0] is result:
        return returned[1]
    if type(result) is GeneratorType or inspect.iscoroutine(result):
        for entry in call.arguments:  # its body has not started yet
            remember(entry)
    elif isinstance(call.function, type) and not call.entered:
        return _support(".containers").constructed(result, call.arguments)
    return None


def _unfollowed(call: Call) -> Any:
    result, returned = call.result, call.last_returned
    if returned is not None and returned[0] is result:  # a wrapper around the user's function
        remember(returned)
        return returned[1]
    if hasattr(type(call.function), "cache_info"):
        return remembered(result)
    inputs = [*call.inputs, returned] if returned else call.inputs
    if call.package == "functools" and call.name == "partial":  # a partial passes its numbers on later
        for entry in call.arguments:
            remember(entry)
        return None
    traced = [entry for entry in inputs if shadows.summary(entry)]
    if not traced:
        return _support(".sources").adopt(call.site, result, call)
    if not any(map(_has_rows, (value for value, _ in traced))):
        # Whatever it does with single numbers and fitted objects, it can know no more than they do.
        lanes = shadows.merge(map(shadows.summary, traced))
    else:
        lanes = shadows.unknown(call.site, f"{call.name}()", traced)
        for value, _ in call.arguments if result is None else ():
            if type(value).__name__ == "ndarray":  # a call that returns nothing fills its arrays
                shadows.attach(value, lanes)
    owner = call.receiver[0]
    if call.is_method and type(owner) not in SCALARS and kind_of(owner) is shadows.OBJECT:
        shadows.attach(owner, shadows.merge([shadows.objects.find(owner), lanes]))
    if result is None or (result is owner and not _has_rows(owner)):
        return None
    return shadows.attach(result, lanes)


def _has_rows(value: Any) -> bool:
    if isinstance(value, dict):
        return any(map(_has_rows, value.values()))
    return bool(shadows.shape_of(value))


def remembered(value: Any) -> Any:
    return _remembered.get(id(value), NO_ENTRY)[1]


def remember(entry: Entry) -> None:
    """Keep the shadow of a number that will reach a function later: a default, or a generator's argument."""
    value, place = entry
    if type(place) is tuple and not isinstance(value, (int, str, type(None))) and type(value).__name__[:4] != "bool":
        if len(_remembered) > 10_000:
            del _remembered[next(iter(_remembered))]
        _remembered[id(value)] = entry


def bind(call: Call | None, names: tuple[str, ...], values: tuple[Any, ...]) -> list[Any]:
    """Match parameters to arguments by identity, which also sees through `self`, decorators and partials."""
    if call is None:
        return [remembered(value) for value in values]
    call.entered = True
    if call.feed is not None:
        return call.feed(values)
    waiting = [call.receiver, *call.positional] if call.is_method else list(call.positional)

    def place_of(value: Any, name: str = "") -> Any:
        if name in call.keywords and call.keywords[name][0] is value:
            return call.keywords[name][1]
        for position, entry in enumerate(waiting):
            if entry[0] is value:
                return waiting.pop(position)[1]
        return remembered(value)

    places = []
    for name, value in zip(names, values):
        if name == "*":
            places.append(Items(map(place_of, value)))
        elif name == "**":
            pairs = [entry for key, item in value.items() for entry in ((key, None), (item, place_of(item, key)))]
            places.append(_support(".containers").built(value, pairs))
        else:
            places.append(place_of(value, name))
    return places
