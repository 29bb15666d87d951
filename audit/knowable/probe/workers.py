"""Work that the script hands over. Threads are followed. Other processes are not, so each leaves a gap."""

from __future__ import annotations

import os
from typing import Any

from . import calls, claims, containers, shadows
from .calls import Call, Handler, is_users, thread
from .shadows import NOT_HANDLED, Entry
from .streams import Stream

MOST_HANDED = 100_000
IN_OTHER_PROCESSES = (
    "Work that is done in other processes is not followed. To verify it, trace a run with one job, or with threads."
)
UNSEEN_TASK = "The tracer could not follow a library function that workers ran. Call it from a function of your own."
_RUNNERS = ["map", "map_async", "imap", "imap_unordered", "starmap", "starmap_async", "apply", "apply_async", "submit"]
_handed: dict[int, Entry] = {}  # single values on their way between threads, by identity
_users_tasks = [0]  # how many of the user's functions workers have begun in this process


def _hand(entry: Entry, site: int) -> None:
    value, place = entry
    earlier = _handed.get(id(value))
    if (isinstance(value, int) and -5 <= value <= 256) or (earlier is not None and earlier[1] != place):
        # `True` and small integers are shared objects, so there is no telling which result is which.
        place = shadows.unknown(site, "equal values that were passed between threads", [earlier or entry, entry])
    if place is not None and value is not None:
        if len(_handed) >= MOST_HANDED:
            _handed.clear()
            claims.gap(site, "More values were passed between threads than the tracer could keep.")
        _handed[id(value)] = value, place


def _received(value: Any) -> Any:
    return _handed.get(id(value), calls.NO_ENTRY)[1]


def _feed(values: tuple[Any, ...]) -> list[Any]:
    _users_tasks[0] += 1
    return [*map(_received, values)]


class _Handover(Call):
    """Stands as the caller of whatever a thread begins with."""

    def __init__(self) -> None:
        super().__init__(0, None, None, [calls.NO_ENTRY], [], {}, None)
        self.feed = _feed

    def returned(self, entry: Entry) -> None:
        _hand(entry, self.site)


def install() -> None:
    type(thread).call, thread.call = _Handover(), None
    os.register_at_fork(before=_forking)


def _forking() -> None:
    call = thread.call
    if call is not None and call.site and call.spec is None:  # a call in the table is followed by its own handler
        claims.gap(call.site, IN_OTHER_PROCESSES)


def handler_for(call: Call) -> Handler | None:
    owner = call.receiver[0]
    family = " ".join(base.__name__ for base in type(owner).__mro__)
    if call.name == "delayed":
        return _delayed
    if "Parallel" in family.split():
        return _parallel
    if hasattr(call.function, "knowable_delays"):
        return _give
    if "Thread" not in family and (
        (call.name in _RUNNERS and ("Pool" in family or "Executor" in family))
        or (call.name == "start" and "Process" in family)
    ):
        return _in_processes
    if call.name in _RUNNERS:
        return _in_threads
    if call.name in ("result", "get", "get_nowait"):
        return _collect
    return _give if call.name in ("Thread", "put", "put_nowait", "as_completed", "wait") else None


def _give(call: Call) -> None:
    for value, place in call.arguments:
        _hand((value, place), call.site)
        if isinstance(value, (list, tuple)):
            for entry in zip(value, place) if type(place) is shadows.Items else containers.entries(value):
                _hand(entry, call.site)


def _delayed(call: Call) -> None:
    call.result.__module__, call.result.knowable_delays = "joblib", True  # it copied the module of the user's function


def _collect(call: Call) -> Any:
    result = call.result
    if type(result) is list and _received(result) is None and any(map(_received, result)):
        return containers.built(result, [(item, _received(item)) for item in result])
    if hasattr(result, "__next__"):
        return Stream(_received, [])
    return _received(result)


def _in_processes(call: Call) -> Any:
    claims.gap(call.site, IN_OTHER_PROCESSES)
    return NOT_HANDLED


def _in_threads(call: Call) -> Any:
    _give(call)
    yield
    task = call.arguments[0][0]
    if not is_users(getattr(task, "func", task)):
        claims.gap(call.site, UNSEEN_TASK)
        return NOT_HANDLED
    return _collect(call)


def _parallel(call: Call) -> Any:
    """joblib chooses between processes, threads and a plain loop."""
    call.feed, call.returns, before = _feed, [], _users_tasks[0]
    yield
    parallel = call.receiver[0]
    if not getattr(parallel._backend, "supports_sharedmem", False) and parallel._effective_n_jobs() != 1:
        return _in_processes(call)
    if type(call.result) is not list or (call.result and _users_tasks[0] == before):
        claims.gap(call.site, UNSEEN_TASK)
        return NOT_HANDLED
    if len(call.returns) == len(call.result) and all(e[0] is item for e, item in zip(call.returns, call.result)):
        return containers.built(call.result, call.returns)
    for entry in call.returns:
        _hand(entry, call.site)
    return _collect(call)
