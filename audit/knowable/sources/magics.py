"""IPython's syntax as plain Python, line for line. Magics that only time or capture code leave that code behind."""

import ast
import re
from collections.abc import Callable

from knowable.sources.lines import end_of_logical_line

_WRAPPERS = ("time", "timeit", "capture", "prun", "memit", "px", "debug")
_OPTIONS = r"(?:[ \t]+(?:-[nrplsTD][ \t]*\w+|--?[a-zA-Z][\w-]*)(?=\s))*"
_TARGET = r"(?P<target>[\w.,()\[\] \t]+=[ \t]*)?"
_WRAPPED = re.compile(rf"(?P<indent>[ \t]*){_TARGET}%%?(?:time|timeit|prun|memit){_OPTIONS}[ \t]+(?=[^\s#])")
_MAGIC = re.compile(
    rf"""(?P<indent>[ \t]*+)
    (?: {_TARGET}(?P<command>(?:%|!(?!=))(?:\\\n|.)*)
      | \?.* | [\w.*]+(?:\(\))?\?\??[ \t]*$
      | (?P<automatic>(?:pip3?|conda|cd|ls|cat|mkdir|rm|cp|mv|run|matplotlib|load_ext)
          [ \t]+(?!(?:in|is|if|and|or|not)\b)(?:[\w~"']|-\w|\.\.|\.?/\w).*)
    )""",
    re.VERBOSE | re.MULTILINE,
)
_CELL_MAGIC = re.compile(r"(?:[ \t]*(?:#.*)?\n)*[ \t]*%%(\w+)")
_COMPOUND = re.compile(r"(?:for|while|with|if)\b")


def is_foreign(text: str) -> bool:
    """Whether a cell is not Python at all, as under `%%bash` or `%%writefile`."""
    magic = _CELL_MAGIC.match(text)
    return magic[1] not in _WRAPPERS if magic else text.strip() in ("ls", "pwd")


def without_magics(text: str) -> str:
    pieces, start = [], 0
    while start < len(text):
        if wrapped := _WRAPPED.match(text, start):
            end = end_of_logical_line(text, wrapped.end())
            pieces.append(_unwrapped(wrapped, text[wrapped.end() : end]))
        elif magic := _MAGIC.match(text, start):
            end = magic.end() + 1
            command = (magic["command"] or magic["automatic"] or "").lstrip("%")
            statement = f"{magic['target']}[]" if magic["target"] else _equivalent(command)
            pieces.append(magic["indent"] + statement + "\n" * (magic[0].count("\n") + 1))
        else:
            end = end_of_logical_line(text, start)
            pieces.append(text[start:end])
        start = end
    return "".join(pieces)


def _unwrapped(magic: re.Match[str], code: str) -> str:
    """The code that a magic wraps, in the columns where the user wrote it when Python allows that."""
    if not magic["target"] and _COMPOUND.match(code):
        return magic["indent"] + code
    return (magic["indent"] + (magic["target"] or "pass;")).ljust(len(magic[0])) + code


def _equivalent(command: str) -> str:
    """One line of Python for the few magics that change what later code means."""
    name, _, argument = command.strip().partition(" ")
    argument = argument.strip().strip("'\"")
    if name == "cd" and argument:
        return f"__import__('os').path.isdir({argument!r}) and __import__('os').chdir({argument!r})"
    if name == "run" and (script := re.fullmatch(r"(?:-i +)?(?:\./)?((?:[^\W\d]\w*/)*[^\W\d]\w*)\.py", argument)):
        return f"from {script[1].replace('/', '.')} import *"
    if name == "pylab":
        return "from pylab import *; import numpy as np, matplotlib.pyplot as plt"
    return "pass"


def expand_exported(body: list[ast.stmt], parse: Callable[[str], ast.Module]) -> None:
    """Replace nbconvert's `get_ipython().run_cell_magic(...)` statements by the code that they hold."""
    for index in reversed(range(len(body))):
        statement = body[index]
        for field in ("body", "orelse"):
            if inner := getattr(statement, field, None):
                expand_exported(inner, parse)
        match statement:
            case ast.Expr(ast.Call(ast.Attribute(ast.Call(ast.Name("get_ipython")), method), arguments)):
                body[index : index + 1] = _held_code(method, arguments, parse) or [
                    ast.copy_location(ast.Pass(), statement)
                ]
            case ast.Assign(value=ast.Call(ast.Attribute(ast.Call(ast.Name("get_ipython")), method), arguments)):
                match _held_code(method, arguments, parse):
                    case [*_, ast.Expr(value)]:
                        statement.value = value


def _held_code(method: str, arguments: list[ast.expr], parse: Callable[[str], ast.Module]) -> list[ast.stmt]:
    texts = [arg.value for arg in arguments if isinstance(arg, ast.Constant) and isinstance(arg.value, str)]
    match method, texts:
        case "run_cell_magic", [name, _, code] if name in _WRAPPERS:
            pass
        case "run_line_magic" | "magic", _ if wrapped := _WRAPPED.match("%" + " ".join(texts).lstrip("%")):
            code = wrapped.string[wrapped.end() :]
        case _:
            return []
    try:
        tree = parse(code)
    except SyntaxError:
        return []  # it failed in the notebook too
    _place_within(tree, code, arguments[-1])
    return tree.body


def _place_within(tree: ast.Module, code: str, literal: ast.expr) -> None:
    """Move the nodes onto the string literal that holds their code."""
    starts = [literal.col_offset + 1]
    for line in code.split("\n"):
        starts.append(starts[-1] + len(repr(line)))  # its quotes count for the escaped line break
    for node in ast.walk(tree):
        if isinstance(node, ast.stmt | ast.expr | ast.arg | ast.keyword | ast.excepthandler | ast.alias | ast.pattern):
            node.end_col_offset = starts[(node.end_lineno or node.lineno) - 1] + (node.end_col_offset or 0)
            node.col_offset += starts[node.lineno - 1]
            node.lineno = node.end_lineno = literal.lineno
