"""Strings that name columns and files."""

import ast
import re

from knowable.static.cells import SOME
from knowable.static.combining import as_data
from knowable.static.values import Const, Data, Value, constant

LONGEST_TEXT = 500


def some_text(template: str = SOME) -> Data:
    made = Data()
    made.text = template[:LONGEST_TEXT]
    return made


def concatenated(parts: list[Value]) -> Value:
    """Strings that are made alike are taken to name the same columns, as `f"lag{k}"` does in two loops."""
    if all(isinstance(part, Const) for part in parts):
        return Const("".join(str(constant(part)) for part in parts)[:LONGEST_TEXT])
    pieces = (str(part.value) if isinstance(part, Const) else as_data(part).text or SOME for part in parts)
    return some_text("".join(pieces))


def formatted(template: str) -> Data:
    return some_text(re.sub(r"\{[^{}]*\}|%[\d.]*[sdif]", SOME, template))


def is_text(value: Value) -> bool:
    return isinstance(value.value, str) if isinstance(value, Const) else isinstance(value, Data) and bool(value.text)


def text_operation(op: type[ast.AST], left: Value, right: Value) -> Value:
    for operand in (left, right):
        if isinstance(operand, Data) and operand.rows and operand.rows.root.real and not operand.in_loop:
            return operand.copy()  # a column of strings
    if op is ast.Div:
        return right  # of a path, only the file's own name is kept
    return formatted(str(constant(left))) if op is ast.Mod else concatenated([left, right])
