"""From the user's text to a tree whose lines are the user's lines."""

import ast
import re
import sys
import warnings
from collections.abc import Callable

_NEWER_SYNTAX = re.compile(r"""^\s*(?:type|class|(?:async +)?def) +\w+ *[\[=]|\b[rR]?[fFtT][rR]?['"]""")


def parse(text: str, *, cell: bool = False) -> tuple[ast.Module, str]:
    """The tree, and the Python 3 that it was read from. Raises SyntaxError."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the user's invalid escapes are no concern of ours
        try:
            tree, code = _parse(text, cell)
        except (RecursionError, MemoryError):
            raise SyntaxError("an expression is nested too deeply for Python's parser") from None
        except ValueError as error:
            raise SyntaxError(str(error)) from None
    if "get_ipython" in text:
        from knowable.sources.magics import expand_exported

        expand_exported(tree.body, lambda held: parse(held, cell=True)[0])
    return tree, code


def _parse(code: str, cell: bool) -> tuple[ast.Module, str]:
    try:
        return ast.parse(code), code
    except SyntaxError as error:
        failure = error
    for repair in _repairs(cell):
        repaired = repair(code)
        if repaired != code:
            code = repaired
            try:
                return ast.parse(code), code
            except SyntaxError as error:
                failure = error
    raise failure


def _repairs(cell: bool) -> list[Callable[[str], str]]:
    from knowable.sources.magics import without_magics
    from knowable.sources.python2 import as_python3

    return [_dedented, without_magics, as_python3] if cell else [without_magics, as_python3]


def _dedented(text: str) -> str:
    """IPython removes the first line's indentation from every line of a cell."""
    indent = re.match(r"(?:[ \t]*(?:#.*)?\n)*([ \t]*)", text)
    return re.sub(f"(?m)^{indent[1]}", "", text) if indent and indent[1] else text


def reason_for(error: SyntaxError, text: str, lines_before: int = 0) -> str:
    """Why the text was not analysed."""
    if error.lineno is None:
        return error.msg
    line = error.lineno + lines_before
    if _NEWER_SYNTAX.search(error.text or "") or "f-string" in error.msg:
        import libcst  # it knows the grammars of later versions

        try:
            libcst.parse_module(text)
        except (libcst.ParserSyntaxError, libcst.CSTValidationError):
            pass
        else:
            version = "{}.{}".format(*sys.version_info)
            return f"line {line} needs a newer Python than {version}: install knowable under that Python"
    return f"syntax error on line {line}: {error.msg}"
