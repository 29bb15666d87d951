"""A just-in-time compiler cannot compile the hooks, so it is given the function as the user wrote it."""

from __future__ import annotations

import functools
from types import CodeType, FunctionType
from typing import Any, Callable, Iterator

from .calls import is_users

PLAIN_CODE: dict[str, CodeType] = {}  # each rewritten file, as a plain run compiles it


def _nested(code: CodeType) -> Iterator[CodeType]:
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield constant
            yield from _nested(constant)


def unrewritten(function: Any) -> Any:
    if not isinstance(function, FunctionType) or not is_users(function):
        return function
    code = function.__code__
    module = PLAIN_CODE.get(code.co_filename)
    found = [
        each
        for each in (_nested(module) if module else ())
        if (each.co_name, each.co_firstlineno) == (code.co_name, code.co_firstlineno)
    ]
    if len(found) != 1:
        return function
    cells = dict(zip(code.co_freevars, function.__closure__ or ()))
    closure = tuple(cells[name] for name in found[0].co_freevars)
    plain = FunctionType(found[0], function.__globals__, function.__name__, function.__defaults__, closure)
    plain.__kwdefaults__ = function.__kwdefaults__
    functools.update_wrapper(plain, function)
    del plain.__dict__["__wrapped__"]
    return plain


def _given_plain_functions(name: str) -> Callable[[Any], None]:
    def adjust(module: Any) -> None:
        compiler = getattr(module, name, None)
        if compiler is None:
            return
        construct = compiler.__init__

        @functools.wraps(construct)
        def construct_from_plain(*args: Any, **kwargs: Any) -> None:
            construct(*map(unrewritten, args), **{key: unrewritten(value) for key, value in kwargs.items()})

        compiler.__init__ = construct_from_plain

    return adjust


ADJUSTMENTS = {
    "numba.core.dispatcher": _given_plain_functions("Dispatcher"),
    "numba.core.ccallback": _given_plain_functions("CFunc"),
    "numba.np.ufunc.ufuncbuilder": _given_plain_functions("UFuncDispatcher"),
}
