"""The fixer for a position that earns the return of the bar that it was computed from."""

import re
from functools import partial

import libcst as cst

from knowable.fixes.syntax import Site, called, positional, receiver, replaced, slot, text, walk

CHANGES = {"pct_change", "diff"}
# These keep a return a return, and a pandas or polars column a column.
TIDYING = {"fillna", "fill_null", "dropna", "astype", "cast", "copy", "alias", "ffill", "replace", "clip"}
COLUMN_MAKERS = CHANGES | {"Series", "rolling", "ewm", "expanding", "shift", "col"}
GROUPING = {"groupby", "group_by", "over"}
RETURN_NAME = re.compile(r"(?i)(^|[\W_])(log)?(ret|rets|return|returns)($|[\W_])")


def lagged_position(site: Site) -> cst.Module | None:
    if any(called(node) in GROUPING for node in site.nodes):
        return None  # in a panel, a plain shift would carry one entity's position into the next
    suits = partial(_position, site)
    for span in site.spans:
        product = site.find(cst.BinaryOperation, suits, span) or site.find(cst.Call, suits, span)
        if product and (position := suits(product)):
            lagged = cst.Call(cst.Attribute(position, cst.Name("shift")), [cst.Arg(cst.Integer("1"))])
            return replaced(site.module, position, lagged)
    return None


def _position(site: Site, product: cst.CSTNode) -> cst.BaseExpression | None:
    """The position in `position * returns`, if the code shows which is which and that it has a `shift` method."""
    match product:
        case cst.BinaryOperation(left=left, operator=cst.Multiply(), right=right):
            factors = [left, right]
        case cst.Call(func=cst.Attribute(value=left, attr=cst.Name("mul" | "multiply")), args=[first, *_]):
            factors = [left, first.value]
        case _:
            return None
    others = [factor for factor in factors if not _is_return(site, factor)]
    if len(others) != 1 or "shift" in map(called, walk(others[0])):
        return None
    is_atom = others[0].lpar or isinstance(others[0], cst.Name | cst.Attribute | cst.Subscript | cst.Call)
    return others[0] if is_atom and _is_column(site, others[0]) else None


def _is_return(site: Site, value: cst.BaseExpression) -> bool:
    name = called(value)
    if name in TIDYING and (owner := receiver(value)):
        return _is_return(site, owner)
    if name in CHANGES:
        return True
    match value:
        case cst.Call(args=[first]) if name in {"log", "log1p"}:
            return _is_return(site, first.value)
        case cst.Call(args=[first]) if name == "col":
            return bool(RETURN_NAME.search(text(first.value) or ""))
        case cst.BinaryOperation(left=left, operator=cst.Subtract(), right=cst.Integer("1")):
            return _is_return(site, left)
        case cst.BinaryOperation(operator=cst.Divide() | cst.Subtract(), right=right):
            return called(right) == "shift" or (called(right) == "log" and "shift" in map(called, walk(right)))
        case cst.Name() | cst.Attribute() | cst.Subscript():
            definitions = site.definitions(value)
            if definitions and _is_return(site, definitions[0]):
                return True
            # Other ratios, such as open to close, look like any indicator, so there the name decides.
            may_be = not definitions or isinstance(definitions[0], cst.BinaryOperation)
            return may_be and bool(RETURN_NAME.search(slot(value)))
    return False


def _is_column(site: Site, value: cst.BaseExpression) -> bool:
    match value:
        case cst.Subscript(slice=[cst.SubscriptElement(slice=cst.Index(value=key))]) if text(key):
            return not _holds_single_values(site, value.value)
        case cst.Attribute(value=cst.Name() as owner) if owner.value != "self":
            return value.attr.value != "values" and not _holds_single_values(site, owner)
        case cst.Comparison(left=left) | cst.BinaryOperation(left=left) | cst.UnaryOperation(expression=left):
            return _is_column(site, left)
        case cst.Call() if called(value) == "sign":
            return any(_is_column(site, operand) for operand in positional(value))
        case cst.Call() if called(value) in COLUMN_MAKERS:
            return receiver(value) is None or slot(receiver(value) or value) not in {"np", "numpy"}
        case cst.Call(func=cst.Attribute(value=owner)) if called(value) not in {"to_numpy", "tolist", "to_list"}:
            return _is_column(site, owner)
        case cst.Name() | cst.Attribute():
            return any(_is_column(site, definition) for definition in site.definitions(value)[:1])
    return False


def _holds_single_values(site: Site, owner: cst.BaseExpression) -> bool:
    """Whether `owner["x"]` is a cell of one row, or an item of a dictionary, rather than a column."""
    if any(_is_row(value) for value in site.definitions(owner)[:1]):
        return True
    loops = (node for node in site.ancestors(owner) if isinstance(node, cst.For | cst.Lambda))
    bound = (loop.target if isinstance(loop, cst.For) else loop.params for loop in loops)
    return _is_row(owner) or any(part.deep_equals(owner) for target in bound for part in walk(target))


def _is_row(value: cst.BaseExpression) -> bool:
    match value:
        case cst.Subscript(value=cst.Attribute(attr=cst.Name("iloc" | "loc")), slice=[only]):
            return isinstance(only.slice, cst.Index)
    return isinstance(value, cst.Dict)
