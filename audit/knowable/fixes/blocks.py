"""Questions about a run of statements, for fixers that move code."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import libcst as cst

from knowable.fixes.syntax import Site, argument, called, names, receiver, replaced, walk

MUTATORS = {"append", "extend", "insert", "pop", "remove", "sort", "reverse", "update", "resize", "fill", "set_params"}


class Block(NamedTuple):
    """The statements around the one that holds a node."""

    owner: cst.Module | cst.IndentedBlock
    before: Sequence[cst.BaseStatement]
    line: cst.SimpleStatementLine
    after: Sequence[cst.BaseStatement]

    def rewritten(self, site: Site, statements: Sequence[cst.BaseStatement]) -> cst.Module:
        return replaced(site.module, self.owner, self.owner.with_changes(body=statements))


def block_of(site: Site, node: cst.CSTNode) -> Block | None:
    line = next((above for above in site.ancestors(node) if isinstance(above, cst.BaseStatement)), None)
    if not isinstance(line, cst.SimpleStatementLine) or len(line.body) != 1:
        return None
    owner = site.parent(line)
    assert isinstance(owner, cst.Module | cst.IndentedBlock)
    position = owner.body.index(line)
    return Block(owner, owner.body[:position], line, owner.body[position + 1 :])


def assignment(statement: cst.CSTNode) -> tuple[cst.BaseExpression, cst.BaseExpression] | None:
    """The target and the value of a line that is one assignment."""
    match statement:
        case cst.SimpleStatementLine(body=[cst.Assign(targets=[only], value=value)]):
            return only.target, value
    return None


def root(value: cst.BaseExpression) -> cst.BaseExpression:
    """The `df` of `df.loc[rows].x`."""
    while isinstance(value, cst.Attribute | cst.Subscript):
        value = value.value
    return value


def changed(statements: Sequence[cst.CSTNode]) -> set[str]:
    """The variables that these statements may assign or modify."""
    return names(*(target for statement in statements for node in walk(statement) for target in _targets(node)))


def _targets(node: cst.CSTNode) -> Iterator[cst.CSTNode]:
    match node:
        case cst.AssignTarget() | cst.AugAssign() | cst.AnnAssign() | cst.For() | cst.NamedExpr() | cst.Del():
            yield root(node.target)
        case cst.AsName():
            yield node.name
        case cst.Call() if called(node) == "shuffle":
            yield from node.args
        case cst.Call() if (owner := receiver(node)) and (called(node) in MUTATORS or argument(node, "inplace")):
            yield root(owner)


def bare(line: cst.SimpleStatementLine) -> cst.SimpleStatementLine:
    """The line without the comments and blank lines around it."""
    return cst.SimpleStatementLine(line.body)
