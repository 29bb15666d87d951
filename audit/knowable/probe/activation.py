"""The hooks that rewritten code calls. Each running function has one `Activation`, so threads and generators never mix.

A hook hands back the value that it was given, and never raises: a fault makes the value's shadow unknown.
"""

from __future__ import annotations

import os
import sys
from importlib.util import resolve_name
from typing import Any

from . import arithmetic, calls, claims, containers, decisions, lineage, operators, shadows, tracebacks
from . import lanes as L
from .calls import Call, thread
from .channel import settings
from .lineage import SITES
from .rewrite_expressions import ENTER, FRAME, shadow
from .shadows import NOT_HANDLED, SCALARS, Entry, Items, fault, is_number, kind_of
from .streams import Follower, follow, recently_given
from .watching import AFTER_CALL, AFTER_LOAD, AFTER_OPERATOR, BEFORE_CALL

_KEEP_MEANING = frozenset(["add", "subtract", "multiply", "divide", "other"])  # when the other operand is a constant


class Activation:
    __slots__ = ("args", "caller", "condition", "kwargs", "pop", "push", "stack")

    def __init__(self, caller: Call | None = None) -> None:
        self.stack: list[Any] = []
        self.push, self.pop = self.stack.append, self.stack.pop
        self.caller = caller
        self.condition: Any = caller.condition if caller else None
        self.args: Any = None
        self.kwargs: Any = None

    def __reduce__(self) -> Any:
        return _in_worker("activation.Activation()")

    def declare(self, names: tuple[str, ...]) -> None:
        namespace = sys._getframe(1).f_globals
        for name in names:
            namespace.setdefault(shadow(name), None)

    def imported(self, module: str, name: str, importer: str) -> Any:
        package = getattr(sys.modules.get(importer), "__package__", None)
        found = sys.modules.get(resolve_name(module, package) if package else module)
        return getattr(found, "__dict__", {}).get(shadow(name))

    def visible(self, names: Any) -> Any:
        """`locals()` or `dir()` without the probe's own variables."""
        if isinstance(names, list):
            names = [name for name in names if not name.startswith(FRAME)]
        elif names is not sys._getframe(1).f_globals:
            names = {name: value for name, value in names.items() if not name.startswith(FRAME)}
        return self.load(names, None)

    def load(self, value: Any, place: Any) -> Any:
        self.push((value, place))
        return value

    def drop(self, value: Any) -> Any:
        self.pop()
        return value

    def first(self, value: Any, _: Any) -> Any:
        return value

    def peek(self) -> Any:
        return self.stack[-1][1]

    def peel(self) -> Any:
        return self.pop()[1]

    def depth(self) -> int:
        return len(self.stack)

    def above(self, depth: int) -> list[Entry]:
        entries = self.stack[depth:]
        del self.stack[depth:]
        return entries

    def recover(self, condition: Any) -> None:
        """An exception was caught, so the operands of whatever it interrupted are dead."""
        self.stack.clear()
        tracebacks.hide(sys.exc_info()[1])
        self.condition, thread.call = condition, self.caller
        self.args = self.kwargs = None

    def binary(self, site: int, operator: str, result: Any, right: Entry, left: Entry) -> Any:
        try:
            if type(left[0]) in SCALARS and type(right[0]) in SCALARS:
                a, b = left[1], right[1]
                place = a or b
                if place and ((a and b) or self.condition or operator not in _KEEP_MEANING):
                    place = arithmetic.on_scalars(site, operator, a, b, self.condition)
            else:
                place = operators.operate(site, operator, [left, right], result)
        except Exception as error:
            place = fault(site, error, result)
        for watch in AFTER_OPERATOR:
            watch(site, operator, left, right, (result, place))
        self.push((result, place))
        return result

    def unary(self, site: int, operator: str, result: Any, operand: Entry) -> Any:
        return self.binary(site, operator, result, (0, None), operand)

    def contains(self, site: int, result: Any, collection: Entry, member: Entry) -> Any:
        return self.load(result, _safely(site, result, containers.membership, site, member, collection))

    def augmented(self, site: int, operator: str, result: Any) -> Any:
        right, left = self.pop(), self.pop()
        if type(result) not in SCALARS:
            place = _safely(site, result, operators.augment, site, operator, left, right, result)
            return self.reached(place)
        self.binary(site, operator, result, right, left)
        place = self.pop()[1]
        if place is None:
            return self.reached(None)
        return self.reached(_safely(site, result, arithmetic.booked, site, place, right[1], self.condition))

    def merged(self, depth: int, result: Any) -> Any:
        """The result of `and`, `or` or a chain of comparisons: each operand that was evaluated had a say."""
        *earlier, (last, place) = self.above(depth)
        condition = shadows.merge(shadows.flatten(entry[1]) for entry in earlier)
        if last is not result:
            return self.load(result, shadows.merge([condition, shadows.flatten(place)]))
        return self.load(result, shadows.taint((result, place), condition) if condition else place)

    def formatted(self, depth: int, text: Any) -> Any:
        return self.load(text, shadows.merge(shadows.flatten(entry[1]) for entry in self.above(depth)))

    def chosen(self, site: int, result: Any) -> Any:
        (_, place), condition = self.pop(), self.asked(site, None)[1]
        return self.load(result, _safely(site, result, self._selected, site, (result, place), condition))

    def _selected(self, site: int, entry: Entry, condition: Any) -> Any:
        if condition is None:
            return entry[1]
        value, place = entry
        return shadows.taint((value, claims.held(site, condition, place) if is_number(entry) else place), condition)

    def asked(self, site: int, _: Any) -> Entry:
        value, place = self.pop()
        if place is None and type(value) in SCALARS:
            return value, None
        return value, _safely(site, None, arithmetic.condition_of, site, (value, place))

    def kept(self, value: Any, *conditions: Entry) -> Any:
        condition = shadows.merge(place for _, place in conditions)
        return self.load(value, self._selected(0, self.pop(), condition))

    def test(self, site: int, value: Any) -> Any:
        condition = self.asked(site, None)[1]
        if condition is not None:
            outer = self.condition
            self.condition = condition if outer is None else L.combine_scalars(outer, condition)
        return value

    def reached(self, place: Any) -> Any:
        if self.condition is None or type(place) is Items:
            return place
        return shadows.taint((None, place), self.condition)

    def store(self, site: int, name: str) -> Any:
        entry = self.pop()
        if SITES[site].hint or name in settings["decisions"]:
            entry = entry[0], _safely(site, entry[0], self._noted, site, name, entry)
        return entry[1] if self.condition is None else _safely(site, None, self._selected, site, entry, self.condition)

    def _noted(self, site: int, name: str, entry: Entry) -> Any:
        value, place = entry
        if name in settings["decisions"]:
            decisions.declared(site, name, (value, self.reached(place)))
        if SITES[site].hint == "books" and type(place) is tuple and type(value) in SCALARS:
            return arithmetic.booked(site, place, place, self.condition)
        if SITES[site].hint == "alias" and place is None and shadows.shape_of(value) and shadows.lanes_of(entry):
            return L.through(L.BLANK, lineage.step(site, "name", name))
        return place

    def attribute(self, site: int, name: str, result: Any, owner: Entry) -> Any:
        return self.load(result, _safely(site, result, operators.attribute, site, owner, name, result))

    def set_attribute(self, site: int, name: str) -> None:
        owner = self.pop()[0]
        entry = self.stack[-1][0], self.store(site, name)
        _safely(site, owner, operators.set_attribute, site, owner, name, entry)

    def slice(self, start: Any, stop: Any, step: Any) -> Any:
        c, b, a = self.pop()[1], self.pop()[1], self.pop()[1]
        return self.load(slice(start, stop, step), (a or b or c) and shadows.merge(map(shadows.flatten, (a, b, c))))

    def item(self, site: int, result: Any, key: Entry, owner: Entry) -> Any:
        try:
            place = kind_of(owner[0]).item(site, owner, key, result)
            if place is NOT_HANDLED:
                place = operators.foreign_item(site, owner, key, result)
        except Exception as error:
            place = fault(site, error, result)
        self.push((result, place))
        return result

    def set_item(self, site: int) -> None:
        key, owner, value = self.pop(), self.pop(), self.pop()
        try:
            value = value[0], self._selected(site, value, self.condition)
            kind_of(owner[0]).set_item(site, owner, key, value)
        except Exception as error:
            fault(site, error, getattr(owner[0], "obj", owner[0]))

    def delete_item(self, site: int) -> None:
        key, owner = self.pop()[0], self.pop()[0]
        _safely(site, owner, kind_of(owner).delete_item, site, owner, key)

    def built(self, depth: int, result: Any) -> Any:
        return self.load(result, containers.built(result, self.above(depth)))

    def unpack(self, site: int, star: int | None, *values: Any) -> Any:
        entry = self.pop()
        if star is None and type(entry[1]) is Items and len(entry[1]) == len(values):
            return entry[1]
        try:
            return containers.unpack(follow(site, entry), star, values)
        except Exception as error:
            return [fault(site, error, value) for value in values]

    def iterate(self, site: int, _: Any) -> Follower:
        return Follower(site, self.pop())

    def spread(self, site: int, values: Any) -> Any:
        follower, items = Follower(site, self.pop()), []
        for item in values:
            items.append(self.load(item, follower.next(item)))
        return items

    def spread_keywords(self, mapping: Any) -> Any:
        self.stack += containers.mapping_entries(self.pop(), with_keys=False)
        return mapping

    def spread_mapping(self, mapping: Any) -> Any:
        self.stack += containers.mapping_entries(self.pop(), with_keys=True)
        return mapping

    def default(self, value: Any, place: Any) -> Any:
        calls.remember((value, place))
        return value

    def emit(self, value: Any) -> Any:
        entry = self.pop()
        thread.given.append((id(value), entry[1] if self.condition is None else shadows.taint(entry, self.condition)))
        return value

    def give(self, value: Any) -> Any:
        self.emit(value)
        if self.caller is not None:
            self.caller.returned((value, thread.given[-1][1]))
        return value

    def received(self, value: Any) -> Any:
        return self.load(value, recently_given(value))

    def begin(self, site: int, name: str | None, function: Any, /, *args: Any, **kwargs: Any) -> Any:
        entries = self.above(len(self.stack) - len(args) - len(kwargs) - 1)
        call = Call(site, name, function, entries, list(args), kwargs, self.condition)
        try:
            calls.prepare(call)
        except RecursionError:
            raise  # the script's own; Python 3.8 aborts if it is swallowed
        except Exception as error:
            call.error = error
        for watch in BEFORE_CALL:
            watch(call)
        self.push(call)
        thread.call, self.args, self.kwargs = call, call.args, call.kwargs
        return call.function

    def end(self, result: Any) -> Any:
        call = self.pop()
        while type(call) is not Call:
            call = self.pop()
        thread.call, self.args, self.kwargs = call.outer, None, None
        place = _safely(call.site, result, calls.finish, call, result)
        for watch in AFTER_CALL:
            watch(call, place)
        return self.load(result, place)


def _safely(site: int, result: Any, function: Any, *arguments: Any) -> Any:
    try:
        return function(*arguments)
    except Exception as error:
        return fault(site, error, result)


class _Enter:
    """Starts a function's activation, and gives its parameters their shadows."""

    def __call__(self, names: tuple[str, ...], /, *values: Any) -> list[Any]:
        call = thread.call
        try:
            places = calls.bind(call, names, values)
        except RecursionError:
            raise
        except Exception as error:
            places = [fault(call.site if call else 0, error, None)] * len(values)
        return [Activation(call), *places]

    def __reduce__(self) -> Any:
        return _in_worker("activation.enter")


enter = _Enter()


def _in_worker(expression: str) -> Any:
    """A rewritten function that is pickled by value, as joblib does, must find its hooks in the worker."""
    boot = os.path.join(os.path.dirname(__file__), "boot.py")
    return eval, (f"__import__('runpy').run_path({boot!r})['load_probe']().{expression}",)


def install(namespace: dict[str, Any]) -> None:
    """Make a module's namespace ready for rewritten code."""
    namespace[FRAME], namespace[ENTER] = Activation(), enter
    if settings.get("measures") and not AFTER_OPERATOR:
        from . import measures

        AFTER_OPERATOR.append(measures.operated)
        AFTER_CALL.append(measures.called)
        AFTER_LOAD.append(measures.loaded)
