"""Rewrite expressions. A rewritten expression has its usual value, and pushes one entry on its frame's stack."""

from __future__ import annotations

import ast
import itertools
import sys
from typing import Any

from .lineage import SITES, Site

FRAME = "_@"
ENTER = "_@@enter"
OPERATORS: dict[type, str] = {
    **dict.fromkeys([ast.FloorDiv, ast.Mod, ast.LShift, ast.RShift, ast.USub, ast.UAdd], "other"),
    **dict.fromkeys([ast.BitAnd, ast.BitOr, ast.BitXor, ast.Invert, ast.Not], "signal"),
    ast.Add: "add",
    ast.Sub: "subtract",
    ast.Mult: "multiply",
    ast.Div: "divide",
    ast.Pow: "magnitude",
    ast.MatMult: "product",
}
_temporaries = itertools.count()


def shadow(name: str) -> str:
    return FRAME + name


def load(name: str) -> ast.expr:
    return ast.Name(name, ast.Load())


def store(name: str) -> Any:
    return ast.Name(name, ast.Store())


def hook(name: str, *arguments: ast.expr) -> ast.Call:
    return ast.Call(ast.Attribute(load(FRAME), name, ast.Load()), list(arguments), [])


def parameters(arguments: ast.arguments) -> tuple[list[str], ast.expr]:
    """A function's parameters, and the call that gives its frame and their shadows."""
    listed = [*arguments.posonlyargs, *arguments.args, arguments.vararg, *arguments.kwonlyargs, arguments.kwarg]
    present = [argument for argument in listed if argument]
    marks = {id(arguments.vararg): "*", id(arguments.kwarg): "**"}
    spelling: Any = tuple(marks.get(id(argument), argument.arg) for argument in present)
    names = [argument.arg for argument in present]
    return names, ast.Call(load(ENTER), [ast.Constant(spelling), *map(load, names)], [])


def _looks_ahead(key: ast.AST) -> bool:
    return any(isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add) for node in ast.walk(key))


def _clause(target: ast.expr, value: ast.expr, *conditions: ast.expr) -> ast.comprehension:
    """An assignment inside a comprehension."""
    return ast.comprehension(target, ast.Tuple([value], ast.Load()), list(conditions), 0)


class ExpressionRewriter:
    def __init__(self, path: str, cell: int | None, text: str) -> None:
        self.path, self.cell = path, cell
        self.lines = text.encode().splitlines()

    def text_of(self, node: Any) -> str:
        if not 0 < getattr(node, "lineno", 0) <= len(self.lines):
            return ""
        end = node.end_col_offset if node.end_lineno == node.lineno else None
        line: bytes = self.lines[node.lineno - 1]
        return line[node.col_offset : end].decode(errors="ignore")[:120]

    def site(self, node: Any, hint: str = "") -> ast.expr:
        line, column = getattr(node, "lineno", 0), getattr(node, "col_offset", 0)
        end = getattr(node, "end_lineno", None), getattr(node, "end_col_offset", None)
        method = getattr(node, "func", None)
        if isinstance(method, ast.Attribute) and (method.end_lineno or 0) > line:
            # In a chain over several lines, the line to change is the method's own.
            line, column = method.end_lineno or 0, max(0, (method.end_col_offset or 0) - len(method.attr))
        number = len(SITES) + 1
        SITES[number] = Site(self.path, self.cell, line, column, *end, self.text_of(node), hint)
        return ast.Constant(number)

    def temporary(self) -> str:
        return f"_@@{next(_temporaries)}"

    def plain(self, node: ast.expr) -> ast.expr:
        """Rewritten, but leaving nothing on the stack."""
        return node if isinstance(node, (ast.Name, ast.Constant)) else hook("drop", self.pushed(node))

    def pushed(self, node: ast.expr) -> ast.expr:
        rewrite = getattr(self, f"expression_{type(node).__name__}", None)
        new: ast.expr = rewrite(node) if rewrite else hook("load", node, ast.Constant(None))
        return ast.copy_location(new, node) if hasattr(node, "lineno") else new

    def operand(self, node: ast.expr) -> tuple[ast.expr, ast.expr]:
        """The expression, and one that gives its entry afterwards. Names and constants skip the stack."""
        if isinstance(node, ast.Constant):
            return node, ast.Tuple([ast.Constant(node.value), ast.Constant(None)], ast.Load())
        if isinstance(node, ast.Name):
            return node, ast.Tuple([load(node.id), load(shadow(node.id))], ast.Load())
        return self.pushed(node), hook("pop")

    def expression_Name(self, node: ast.Name) -> ast.expr:
        return hook("load", node, load(shadow(node.id)))

    def expression_Starred(self, node: ast.Starred) -> ast.expr:
        return ast.Starred(hook("spread", self.site(node), self.pushed(node.value)), ast.Load())

    def expression_NamedExpr(self, node: ast.NamedExpr) -> ast.expr:
        node.value = self.pushed(node.value)
        return hook("first", node, ast.NamedExpr(store(shadow(node.target.id)), hook("peek")))

    def expression_BinOp(self, node: ast.BinOp) -> ast.expr:
        site = self.site(node)
        node.left, left = self.operand(node.left)
        node.right, right = self.operand(node.right)
        return hook("binary", site, ast.Constant(OPERATORS[type(node.op)]), node, right, left)

    def expression_UnaryOp(self, node: ast.UnaryOp) -> ast.expr:
        if isinstance(node.operand, ast.Constant):
            return hook("load", node, ast.Constant(None))
        site = self.site(node)
        node.operand, entry = self.operand(node.operand)
        return hook("unary", site, ast.Constant(OPERATORS[type(node.op)]), node, entry)

    def expression_Compare(self, node: ast.Compare) -> ast.expr:
        site = self.site(node)
        if isinstance(node.ops[0], (ast.Is, ast.IsNot)):
            node.left, node.comparators = self.plain(node.left), [self.plain(n) for n in node.comparators]
            return hook("load", node, ast.Constant(None))
        if len(node.ops) > 1:
            node.left, node.comparators = self.pushed(node.left), [self.pushed(n) for n in node.comparators]
            return hook("merged", hook("depth"), node)
        node.left, left = self.operand(node.left)
        node.comparators[0], right = self.operand(node.comparators[0])
        if isinstance(node.ops[0], (ast.In, ast.NotIn)):
            return hook("contains", site, node, right, left)
        operator = "equal" if isinstance(node.ops[0], (ast.Eq, ast.NotEq)) else "signal"
        return hook("binary", site, ast.Constant(operator), node, right, left)

    def expression_BoolOp(self, node: ast.BoolOp) -> ast.expr:
        node.values = [self.pushed(value) for value in node.values]
        return hook("merged", hook("depth"), node)

    def expression_IfExp(self, node: ast.IfExp) -> ast.expr:
        site = self.site(node.test)
        node.test, node.body, node.orelse = map(self.pushed, (node.test, node.body, node.orelse))
        return hook("chosen", site, node)

    def expression_JoinedStr(self, node: ast.JoinedStr) -> ast.expr:
        for part in node.values:
            if isinstance(part, ast.FormattedValue):
                part.value = self.pushed(part.value)
        return hook("formatted", hook("depth"), node)

    def expression_Attribute(self, node: ast.Attribute) -> ast.expr:
        site = self.site(node)
        node.value, owner = self.operand(node.value)
        return hook("attribute", site, ast.Constant(node.attr), node, owner)

    def key(self, node: ast.Subscript) -> ast.expr:
        key: Any = node.slice
        if sys.version_info < (3, 9):
            dimensions = [getattr(part, "value", part) for part in getattr(key, "dims", ())]
            return ast.Tuple(dimensions, ast.Load()) if dimensions else getattr(key, "value", key)
        return node.slice

    def index(self, key: ast.expr) -> Any:
        return ast.Index(key) if sys.version_info < (3, 9) else key

    def expression_Slice(self, node: ast.Slice) -> ast.expr:
        bounds = [self.pushed(bound or ast.Constant(None)) for bound in (node.lower, node.upper, node.step)]
        return hook("slice", *bounds)

    def expression_Subscript(self, node: ast.Subscript) -> ast.expr:
        site = self.site(node, "ahead" if _looks_ahead(node.slice) else "")
        node.value, owner = self.operand(node.value)
        key, entry = self.operand(self.key(node))
        node.slice = self.index(key)
        return hook("item", site, node, entry, owner)

    def expression_List(self, node: ast.List | ast.Tuple | ast.Set) -> ast.expr:
        node.elts = [self.pushed(item) for item in node.elts]
        return hook("built", hook("depth"), node)

    expression_Tuple = expression_Set = expression_List

    def expression_Dict(self, node: ast.Dict) -> ast.expr:
        node.values = [
            self.pushed(value) if key else hook("spread_mapping", self.pushed(value))
            for key, value in zip(node.keys, node.values)
        ]
        node.keys = [key and self.pushed(key) for key in node.keys]
        return hook("built", hook("depth"), node)

    def clauses(self, node: Any) -> list[ast.expr]:
        """Rewrite a comprehension's loops, and return the entries of its conditions."""
        clauses, conditions = [], []
        for loop in node.generators:
            follower, item = self.temporary(), self.temporary()
            clauses.append(_clause(store(follower), hook("iterate", self.site(loop.iter), self.pushed(loop.iter))))
            source = ast.Call(ast.Attribute(load(follower), "source", ast.Load()), [], [])
            clauses.append(ast.comprehension(store(item), source, [], 0))
            follow = ast.Call(ast.Attribute(load(follower), "next", ast.Load()), [load(item)], [])
            clauses += [_clause(store(shadow(item)), follow), *self.bind(loop.target, item)]
            for condition in loop.ifs:
                asked = self.temporary()
                holds = ast.Subscript(load(asked), self.index(ast.Constant(0)), ast.Load())
                # The condition runs in an `if`, where a walrus is allowed, and its entry is bound afterwards.
                clauses[-1].ifs.append(hook("first", ast.Constant(True), self.pushed(condition)))
                clauses.append(_clause(store(asked), hook("asked", self.site(condition), ast.Constant(None)), holds))
                conditions.append(load(asked))
        node.generators = clauses
        return conditions

    def bind(self, target: ast.expr, name: str) -> list[ast.comprehension]:
        if isinstance(target, ast.Name):
            return [_clause(target, load(name)), _clause(store(shadow(target.id)), load(shadow(name)))]
        if not isinstance(target, (ast.Tuple, ast.List)):
            return [_clause(target, load(name))]
        names = [self.temporary() for _ in target.elts]
        starred = [isinstance(item, ast.Starred) for item in target.elts]
        holders = [ast.Starred(store(n), ast.Store()) if star else store(n) for n, star in zip(names, starred)]
        star = ast.Constant(starred.index(True) if any(starred) else None)
        shadows = ast.Tuple([store(shadow(each)) for each in names], ast.Store())
        clauses = [
            _clause(ast.Tuple(holders, ast.Store()), self.pushed(load(name))),
            _clause(shadows, hook("unpack", self.site(target), star, *map(load, names))),
        ]
        for each, item in zip(names, target.elts):
            clauses += self.bind(item.value if isinstance(item, ast.Starred) else item, each)
        return clauses

    def element(self, node: ast.expr, conditions: list[ast.expr]) -> ast.expr:
        return hook("kept", self.pushed(node), *conditions) if conditions else self.pushed(node)

    def expression_ListComp(self, node: Any) -> ast.expr:
        if any(loop.is_async for loop in node.generators):
            return hook("load", node, ast.Constant(None))
        conditions = self.clauses(node)
        if isinstance(node, ast.DictComp):
            node.key, node.value = self.pushed(node.key), self.element(node.value, conditions)
        else:
            node.elt = self.element(node.elt, conditions)
        if isinstance(node, ast.GeneratorExp):
            node.elt = hook("emit", node.elt)
            return hook("load", node, ast.Constant(None))
        return hook("built", hook("depth"), node)

    expression_SetComp = expression_DictComp = expression_GeneratorExp = expression_ListComp

    def expression_Yield(self, node: ast.Yield) -> ast.expr:
        node.value = hook("emit", self.pushed(node.value or ast.Constant(None)))
        return hook("load", node, ast.Constant(None))

    def expression_Await(self, node: ast.Await | ast.YieldFrom) -> ast.expr:
        node.value = self.plain(node.value)
        return hook("received", node)

    expression_YieldFrom = expression_Await

    def keep_defaults(self, arguments: ast.arguments) -> None:
        def kept(default: Any) -> Any:
            return hook("default", default, load(shadow(default.id))) if isinstance(default, ast.Name) else default

        arguments.defaults, arguments.kw_defaults = (
            [*map(kept, arguments.defaults)],
            [*map(kept, arguments.kw_defaults)],
        )

    def expression_Lambda(self, node: ast.Lambda) -> ast.expr:
        self.keep_defaults(node.args)
        names, enter = parameters(node.args)
        inner = ast.arguments([], [ast.arg(name) for name in [FRAME, *map(shadow, names)]], None, [], [], None, [])
        body = ast.Lambda(inner, hook("give", self.pushed(node.body)))
        node.body = ast.Call(body, [ast.Starred(enter, ast.Load())], [])
        return hook("load", node, ast.Constant(None))

    def expression_Call(self, node: ast.Call) -> ast.expr:
        site = self.site(node)
        function = node.func
        if isinstance(function, ast.Name) and function.id in ("locals", "vars", "dir") and not node.args:
            return hook("visible", node)
        if isinstance(function, ast.Name) and function.id == "super" and not node.args:
            return hook("load", node, ast.Constant(None))
        if isinstance(function, ast.Attribute):
            function.value = self.pushed(function.value)
            name = ast.Constant(function.attr)
        else:
            function, name = self.pushed(function), ast.Constant(None)
        arguments = [self.pushed(argument) for argument in node.args]
        for keyword in node.keywords:
            value = self.pushed(keyword.value)
            keyword.value = value if keyword.arg else hook("spread_keywords", value)
        begin = hook("begin", site, name, function, *arguments)
        begin.keywords = node.keywords
        real = ast.Call(
            ast.copy_location(begin, node),
            [ast.Starred(ast.Attribute(load(FRAME), "args", ast.Load()), ast.Load())],
            [ast.keyword(None, ast.Attribute(load(FRAME), "kwargs", ast.Load()))],
        )
        return hook("end", ast.copy_location(real, node))
