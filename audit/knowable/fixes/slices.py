"""Narrows a fit to the training rows where the split is a pair of slices: `data[:n]` and `data[n:]`."""

from collections.abc import Iterator, Sequence

import libcst as cst
import libcst.matchers as m

from knowable.fixes.blocks import Block, assignment, changed
from knowable.fixes.syntax import Site, called, code, names, renamed, replaced, slot, substituted, walk


def fit_on_first_rows(
    site: Site, block: Block, fit: cst.Call, result: cst.BaseExpression, rest: Sequence[cst.BaseStatement]
) -> cst.Module | None:
    """`result` is the variable that the transformed data goes to, and `rest` is what runs after that."""
    slices = list(_row_slices(rest, result))
    heads = [
        (index, rows.upper) for index, rows in slices if rows.upper and code(rows.lower or cst.Integer("0")) == "0"
    ]
    if len({code(end) for _, end in heads}) != 1:
        return None
    index, end = heads[0]
    if not any(node.deep_equals(end) for _, rows in slices if rows.lower for node in walk(rows.lower)):
        return None

    # The boundary is usually computed from the transformed data's length, so it has to move up.
    between = rest[:index]
    needed = [line for line in between if changed([line]) & names(end)]
    crossed = [line for line in between if line not in needed]
    if (
        not all(assignment(line) for line in needed)
        or changed(crossed) & names(result, end, *needed)
        or changed(needed) & names(block.line, result)
        or any(changed([line]) & names(*between[: between.index(line)]) for line in needed)
        or not all(_reads_only_length(node, result) for node in (end, *needed))
    ):
        return None
    data = fit.args[0].value
    raw = result if names(result) <= names(data) else data
    hoisted = [substituted(line, result, raw) for line in needed]
    head = cst.SubscriptElement(cst.Slice(None, substituted(end, result, raw)))
    args = [arg.with_changes(value=cst.Subscript(_atom(arg.value), [head])) for arg in fit.args]
    narrowed = renamed(fit, "fit").with_changes(args=args)
    if called(fit) == "fit_transform":
        narrowed = cst.Call(cst.Attribute(narrowed, cst.Name("transform")), [cst.Arg(data)])
    after = [line for line in block.after if line not in needed]
    return block.rewritten(site, [*block.before, *hoisted, replaced(block.line, fit, narrowed), *after])


def _row_slices(statements: Sequence[cst.BaseStatement], table: cst.BaseExpression) -> Iterator[tuple[int, cst.Slice]]:
    """Slices of the table's rows that plain assignments take. One inside a loop is no fixed split."""
    for index, line in enumerate(statements):
        for node in walk(line) if assignment(line) else ():
            match node:
                case cst.Subscript(value=owner, slice=[cst.SubscriptElement(slice=cst.Slice(step=None) as rows), *_]):
                    if slot(owner) in {slot(table), f"{slot(table)}.iloc"}:
                        yield index, rows


def _reads_only_length(node: cst.CSTNode, table: cst.BaseExpression) -> bool:
    name = m.Name(slot(table))
    length = m.Call(m.Name("len"), [m.Arg(name)]) | m.Subscript(
        m.Attribute(name, m.Name("shape")), [m.SubscriptElement(m.Index(m.Integer("0")))]
    )
    return len(m.findall(node, name)) == len(m.findall(node, length))


def _atom(value: cst.BaseExpression) -> cst.BaseExpression:
    if value.lpar or isinstance(value, cst.Name | cst.Attribute | cst.Subscript | cst.Call):
        return value
    return value.with_changes(lpar=[cst.LeftParen()], rpar=[cst.RightParen()])
