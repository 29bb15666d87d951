"""Python 2 as Python 3, line for line, by fissix."""

import ast
import re
from functools import cache
from itertools import zip_longest
from typing import Any

from knowable.sources.lines import logical_lines, top_level_statements

_FIXERS = ("print", "exec", "except", "raise", "repr", "ne", "numliterals", "unicode", "tuple_params")
_SIGNS = re.compile(
    r"""\b(?:print|exec)\b(?![ \t]*\(.*\)[ \t]*$)|\b(?:except|raise)\b.*,|`|<>|\b0\d|\b\d\w*l\b|\bur['"]"""
    r"|\blambda\s*\(|\bdef\b.*[(,]\s*\(",
    re.MULTILINE | re.IGNORECASE,
)
# The one fixer that adds a line: it unpacks a tuple parameter, whose names are unknown to us either way.
_ADDED_LINE = re.compile(r"^.* = xxx_todo_changeme\d*\n", re.MULTILINE)


def as_python3(text: str) -> str:
    """The converter is slow, so it is given only the statements that need it."""
    text = re.sub(r"(?m)^[ \t]+", lambda indent: indent[0].expandtabs(8), text) if "\t" in text else text
    return "".join(_converted(piece) if _needs_converting(piece) else piece for piece in top_level_statements(text))


def _needs_converting(statement: str) -> bool:
    try:
        if _SIGNS.search(statement):
            ast.parse(statement)
    except SyntaxError:
        return True
    return False


def _converted(statement: str) -> str:
    converter = _converter()
    from fissix.pgen2.parse import ParseError
    from fissix.pgen2.tokenize import TokenError

    try:
        converted = str(converter.refactor_string(statement + "\n", "<source>"))[:-1]
    except (ParseError, TokenError, SyntaxError):
        return statement
    # A fixer may join the lines of a statement, so each is padded to its old height.
    pairs = zip_longest(logical_lines(statement), logical_lines(_ADDED_LINE.sub("", converted)), fillvalue="")
    return "".join(new + "\n" * (old.count("\n") - new.count("\n")) for old, new in pairs)


@cache
def _converter() -> Any:
    try:
        from fissix.refactor import RefactoringTool
    except OSError as error:
        raise SyntaxError(f"the Python 2 converter cannot write its cache ({error}); set XDG_CACHE_HOME") from None

    return RefactoringTool([f"fissix.fixes.fix_{name}" for name in _FIXERS])
