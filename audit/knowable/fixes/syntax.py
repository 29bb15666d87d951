"""What every fixer needs: finding the code that a finding points at, and editing calls in their own style."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, TypeVar, cast

import libcst as cst
import libcst.matchers as m
from libcst.metadata import CodeRange, MetadataWrapper, ParentNodeProvider, PositionProvider

Node = TypeVar("Node", bound=cst.CSTNode)

TIGHT_EQUALS = cst.AssignEqual(cst.SimpleWhitespace(""), cst.SimpleWhitespace(""))


class Span(NamedTuple):
    """Lines of a module. The last column counts characters."""

    line: int
    end_line: int
    end_column: int | None


@dataclass
class Site:
    """A module, and where in it a finding lies: the line to change, then its related places."""

    tree: MetadataWrapper
    spans: Sequence[Span]

    @property
    def module(self) -> cst.Module:
        return self.tree.module

    @cached_property
    def nodes(self) -> list[cst.CSTNode]:
        return list(walk(self.module))

    def position(self, node: cst.CSTNode) -> CodeRange:
        return self.tree.resolve(PositionProvider)[node]

    def parent(self, node: cst.CSTNode) -> cst.CSTNode:
        return self.tree.resolve(ParentNodeProvider)[node]

    def ancestors(self, node: cst.CSTNode) -> Iterator[cst.CSTNode]:
        while node is not self.module:
            node = self.parent(node)
            yield node

    def find(self, kind: type[Node], suits: Callable[[Node], object], span: Span | None = None) -> Node | None:
        """The one suitable node on the span's lines. Where there are several, the one that ends with the span."""
        span = span or self.spans[0]
        found = [
            node
            for node in self.nodes
            if isinstance(node, kind)
            and self.position(node).start.line <= span.end_line
            and self.position(node).end.line >= span.line
            and suits(node)
        ]
        if len(found) > 1:
            ends = {node: self.position(node).end for node in found}
            found = [node for node, end in ends.items() if (end.line, end.column) == (span.end_line, span.end_column)]
        return found[0] if len(found) == 1 else None

    def call(self, *names: str) -> cst.Call | None:
        """The call of one of these functions or methods, unless `*` or `**` hides its arguments."""
        return self.find(cst.Call, lambda call: called(call) in names and not any(arg.star for arg in call.args))

    def definitions(self, place: cst.BaseExpression) -> list[cst.BaseExpression]:
        """The values that earlier lines assign to this variable or column, the latest first."""
        return [
            node.value
            for node in reversed(self.nodes)
            if isinstance(node, cst.Assign)
            and self.position(node).end.line < self.position(place).start.line
            and any(slot(target.target) == slot(place) for target in node.targets)
        ]


def walk(node: cst.CSTNode) -> Iterator[cst.CSTNode]:
    pending = [node]
    while pending:
        yield (node := pending.pop())
        pending.extend(reversed(node.children))


def code(node: cst.CSTNode) -> str:
    return cst.Module(()).code_for_node(node)


def text(node: cst.CSTNode | None) -> str | None:
    """The value of a string literal."""
    value = node.evaluated_value if isinstance(node, cst.SimpleString) else None
    return value if isinstance(value, str) else None


def slot(node: cst.BaseExpression) -> str:
    """One spelling for `df.x`, `df['x']` and `df["x"]`."""
    match node:
        case cst.Attribute(value=owner, attr=cst.Name(value=name)):
            return f"{slot(owner)}.{name}"
        case cst.Subscript(value=owner, slice=[cst.SubscriptElement(slice=cst.Index(value=key))]) if text(key):
            return f"{slot(owner)}.{text(key)}"
        case cst.Name(value=name):
            return name
    return code(node)


def called(node: cst.CSTNode | None) -> str | None:
    """The last name of what a call calls."""
    match node:
        case cst.Call(func=cst.Name(value=name) | cst.Attribute(attr=cst.Name(value=name))):
            return name
    return None


def receiver(node: cst.CSTNode) -> cst.BaseExpression | None:
    return node.func.value if isinstance(node, cst.Call) and isinstance(node.func, cst.Attribute) else None


def renamed(call: cst.Call, name: str) -> cst.Call:
    if isinstance(call.func, cst.Attribute):
        return call.with_changes(func=call.func.with_changes(attr=cst.Name(name)))
    return call.with_changes(func=cst.Name(name))


def replaced(root: Node, old: cst.CSTNode, new: cst.CSTNode) -> Node:
    return cast(Node, root.deep_replace(old, new))


def substituted(root: Node, old: cst.BaseExpression, new: cst.BaseExpression) -> Node:
    """Replaces every use of an expression, leaving alone attributes and keywords that are spelled the same."""
    labels = _labels(root)
    same: m.MatchIfTrue[cst.CSTNode] = m.MatchIfTrue(lambda node: node not in labels and node.deep_equals(old))
    return cast(Node, m.replace(root, same, new))


def names(*nodes: cst.CSTNode) -> set[str]:
    """The variables that this code mentions."""
    labels = {label for node in nodes for label in _labels(node)}
    return {part.value for node in nodes for part in walk(node) if isinstance(part, cst.Name) and part not in labels}


def _labels(root: cst.CSTNode) -> set[cst.CSTNode | None]:
    return {
        node.attr if isinstance(node, cst.Attribute) else node.keyword
        for node in walk(root)
        if isinstance(node, cst.Attribute | cst.Arg)
    }


def positional(call: cst.Call) -> list[cst.BaseExpression]:
    return [arg.value for arg in call.args if not arg.keyword]


def argument(call: cst.Call, keyword: str, position: int | None = None) -> cst.Arg | None:
    for index, arg in enumerate(call.args):
        if arg.keyword.value == keyword if arg.keyword else index == position:
            return arg
    return None


def with_argument(call: cst.Call, keyword: str, value: str, position: int | None = None) -> cst.Call:
    """Sets an argument. A new one goes last, on a line of its own if the others have theirs."""
    expression = cst.parse_expression(value)
    if old := argument(call, keyword, position):
        return replaced(call, old.value, expression)
    new = cst.Arg(expression, cst.Name(keyword), TIGHT_EQUALS)
    if not call.args:
        return call.with_changes(args=[new])
    *others, last = call.args
    opening = call.whitespace_before_args
    if (
        isinstance(last.comma, cst.Comma)
        and isinstance(closing := last.comma.whitespace_after, cst.ParenthesizedWhitespace)
        and isinstance(opening, cst.ParenthesizedWhitespace)
    ):
        new = new.with_changes(comma=cst.Comma(whitespace_after=_line_break(closing)))
        last = last.with_changes(comma=cst.Comma(whitespace_after=closing.with_changes(last_line=opening.last_line)))
    else:
        new = new.with_changes(comma=last.comma, whitespace_after_arg=last.whitespace_after_arg)
        last = cst.Arg(last.value, last.keyword, last.equal)
    return call.with_changes(args=[*others, last, new])


def _line_break(like: cst.ParenthesizedWhitespace) -> cst.ParenthesizedWhitespace:
    return cst.ParenthesizedWhitespace(indent=like.indent, last_line=like.last_line)


def with_default(call: cst.Call, keyword: str, default: str, position: int | None = None) -> cst.Call:
    """Drops an argument, or spells out its default where dropping it would move another or lose a comment."""
    old = argument(call, keyword, position)
    if old is None:
        return call
    if not old.keyword or m.findall(call.with_changes(func=cst.Name("_")), m.Comment()):
        return with_argument(call, keyword, default, position)
    kept = [arg for arg in call.args if arg is not old]
    if kept and old is call.args[-1]:
        kept[-1] = kept[-1].with_changes(comma=old.comma, whitespace_after_arg=old.whitespace_after_arg)
    return call.with_changes(args=kept)
