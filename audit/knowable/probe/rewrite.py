"""Compile the user's code so that it reports to the probe, with its file names and line numbers kept.

Beside each variable `x` lives `_@x`, its shadow; no name of the user's can contain `@`. Every operation still runs in
the user's own frame, so tracebacks, warnings and calls that inspect their caller behave as in a plain run.
"""

from __future__ import annotations

import ast
import re
from types import CodeType
from typing import Any, Iterator

from .rewrite_expressions import FRAME, OPERATORS, ExpressionRewriter, hook, load, parameters, shadow, store

_COMPILERS = re.compile(r"\b(n?jit|(gu)?vectorize|stencil|cfunc|script|function|compile)\b")
_BOOKS = re.compile(r"cash|capital|balance|money|equity|shares|holding|portfolio|wallet|funds", re.IGNORECASE)
_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.Lambda)
_LOOPS = (ast.For, ast.AsyncFor, ast.While)


def compile_traced(tree: ast.Module, text: str, filename: str, path: str, cell: int | None = None) -> CodeType:
    """`filename` is what tracebacks show, and `path` what findings show. The code needs `activation.install`."""
    rewriter = Rewriter(path, cell, text)
    names = tuple(sorted({node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}))
    head, rest = _preamble(tree.body)
    start = ast.Expr(hook("declare", ast.Constant(names)))  # type: ignore[arg-type]
    tree.body = [*head, start, *rewriter.block(rest)]
    return compile(ast.fix_missing_locations(tree), filename, "exec", dont_inherit=True)


def _preamble(body: list[ast.stmt]) -> tuple[list[ast.stmt], list[ast.stmt]]:
    """Split off the docstring and the `__future__` imports, which must stay first."""
    count = 0
    for node in body:
        docstring = not count and isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
        if not docstring and not (isinstance(node, ast.ImportFrom) and node.module == "__future__"):
            break
        count += 1
    return body[:count], body[count:]


def _in_scope(nodes: Any, stop: tuple[type, ...] = ()) -> Iterator[ast.AST]:
    waiting = list(nodes)
    while waiting:
        node = waiting.pop()
        yield node
        if isinstance(node, ast.comprehension):
            waiting += [node.iter, *node.ifs]
        elif not isinstance(node, _SCOPES + stop):
            waiting += ast.iter_child_nodes(node)


def _assigned(nodes: Any) -> list[str]:
    return sorted({n.id for n in _in_scope(nodes) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)})


def _bound(nodes: Any) -> set[str]:
    names = set(_assigned(nodes))
    for node in _in_scope(nodes):
        if isinstance(node, ast.alias):
            names.add(node.asname or node.name.partition(".")[0])
        elif not isinstance(node, ast.keyword):
            names.update(name for name in (getattr(node, "name", None), getattr(node, "rest", None)) if name)
    return names


def _returns(nodes: Any) -> bool:
    return any(isinstance(node, ast.Return) for node in _in_scope(nodes))


def _jumps(nodes: Any) -> bool:
    return _returns(nodes) or any(isinstance(node, (ast.Break, ast.Continue)) for node in _in_scope(nodes, _LOOPS))


def _aborts(body: list[ast.stmt]) -> bool:
    last = body[-1] if body else None
    if isinstance(last, ast.Expr) and isinstance(last.value, ast.Call):
        return getattr(last.value.func, "attr", getattr(last.value.func, "id", "")) in ("exit", "quit")
    return isinstance(last, ast.Raise)


def _set(name: str, value: ast.expr) -> ast.stmt:
    return ast.Assign([store(name)], value)


def _condition(context: Any = ast.Load) -> ast.expr:
    return ast.Attribute(load(FRAME), "condition", context())


def _restore(saved: str) -> ast.stmt:
    return ast.Assign([_condition(ast.Store)], load(saved))


class Rewriter(ExpressionRewriter):
    def block(self, body: list[ast.stmt]) -> list[ast.stmt]:
        result = []
        for node in body:
            rewrite = getattr(self, f"statement_{type(node).__name__}", None)
            for new in rewrite(node) if rewrite else [node]:
                result.append(new if hasattr(new, "lineno") else ast.copy_location(new, node))
        return result

    def statement_Expr(self, node: ast.Expr) -> list[ast.stmt]:
        node.value = self.plain(node.value)
        return [node]

    def statement_Return(self, node: ast.Return) -> list[ast.stmt]:
        if node.value is not None:
            node.value = hook("give", self.pushed(node.value))
        return [node]

    def statement_Assign(self, node: ast.Assign) -> list[ast.stmt]:
        if len(node.targets) == 1:
            return self.assign(node, node.targets[0], node.value)
        held, statements = self.hold(node.value)
        for target in node.targets:
            statements += self.assign(node, target, load(held))
        return [*statements, self.release(held)]

    def statement_AnnAssign(self, node: ast.AnnAssign) -> list[ast.stmt]:
        if node.value is None:
            return [node]
        value, node.value = node.value, None
        return [*self.assign(node, node.target, value), *([node] if node.simple else [])]

    def hold(self, value: ast.expr) -> tuple[str, list[ast.stmt]]:
        name = self.temporary()
        return name, [_set(name, self.pushed(value)), _set(shadow(name), hook("peel"))]

    def release(self, *names: str) -> ast.stmt:
        return ast.Delete([ast.Name(name, ast.Del()) for name in names])

    def assign(self, node: ast.AST, target: ast.expr, value: ast.expr) -> list[ast.stmt]:
        if isinstance(target, (ast.Tuple, ast.List)):
            return self.unpack(node, target, value)
        name = getattr(target, "id", None) or getattr(target, "attr", "")
        feeds_itself = isinstance(value, ast.BinOp) and self.text_of(value.left) == self.text_of(target) != ""
        renames = isinstance(value, ast.Name) and hasattr(value, "lineno")
        site = self.site(node, "books" if feeds_itself or _BOOKS.search(name) else "alias" if renames else "")
        pushed = self.pushed(value)
        if isinstance(target, ast.Name):
            return [ast.Assign([target], pushed), _set(shadow(name), hook("store", site, ast.Constant(name)))]
        assert isinstance(target, (ast.Attribute, ast.Subscript))
        target.value = self.pushed(target.value)
        if isinstance(target, ast.Attribute):
            return [ast.Assign([target], pushed), ast.Expr(hook("set_attribute", site, ast.Constant(name)))]
        target.slice = self.index(self.pushed(self.key(target)))
        return [ast.Assign([target], pushed), ast.Expr(hook("set_item", site))]

    def unpack(self, node: ast.AST, target: ast.Tuple | ast.List, value: ast.expr) -> list[ast.stmt]:
        names = [self.temporary() for _ in target.elts]
        starred = [isinstance(item, ast.Starred) for item in target.elts]
        holders = [ast.Starred(store(n), ast.Store()) if star else store(n) for n, star in zip(names, starred)]
        star = ast.Constant(starred.index(True) if any(starred) else None)
        shadows = ast.Tuple([store(shadow(name)) for name in names], ast.Store())
        statements: list[ast.stmt] = [
            ast.Assign([ast.Tuple(holders, ast.Store())], self.pushed(value)),
            ast.Assign([shadows], hook("unpack", self.site(node), star, *map(load, names))),
        ]
        for name, item in zip(names, target.elts):
            statements += self.assign(node, item.value if isinstance(item, ast.Starred) else item, load(name))
        return [*statements, self.release(*names)] if names else statements

    def statement_AugAssign(self, node: ast.AugAssign) -> list[ast.stmt]:
        target = node.target
        if isinstance(target, ast.Name):
            before = ast.Expr(self.pushed(ast.copy_location(load(target.id), target)))
            site, operator = self.site(node, "books"), ast.Constant(OPERATORS[type(node.op)])
            node.value = self.pushed(node.value)
            after = hook("augmented", site, operator, load(target.id))
            return [before, node, _set(shadow(target.id), after)]
        owner, statements = self.hold(target.value)
        held = [owner]
        if isinstance(target, ast.Subscript):
            key, more = self.hold(self.key(target))
            held.append(key)
            statements += more

        def place(context: ast.expr_context) -> ast.expr:
            if isinstance(target, ast.Attribute):
                return ast.copy_location(ast.Attribute(load(owner), target.attr, context), target)
            return ast.copy_location(ast.Subscript(load(owner), self.index(load(held[1])), context), target)

        value, more = self.hold(place(ast.Load()))
        node.target = store(value)
        statements += [*more, *self.statement_AugAssign(node)]
        return [*statements, *self.assign(target, place(ast.Store()), load(value)), self.release(value, *held)]

    def statement_Delete(self, node: ast.Delete) -> list[ast.stmt]:
        statements: list[ast.stmt] = []
        for target in node.targets:
            statements.append(ast.Delete([target]))
            if isinstance(target, ast.Subscript):
                target.value = self.pushed(target.value)
                target.slice = self.index(self.pushed(self.key(target)))
                statements.append(ast.Expr(hook("delete_item", self.site(node))))
        return statements

    def statement_If(self, node: ast.If) -> list[ast.stmt]:
        if _aborts(node.body) or _aborts(node.orelse):
            node.test, node.body, node.orelse = self.plain(node.test), self.block(node.body), self.block(node.orelse)
            return [node]
        arms = node.body + node.orelse
        saved, leave = self.branch(arms)
        node.test = hook("test", self.site(node.test, "assigns" if _assigned(arms) else ""), self.pushed(node.test))
        node.body, node.orelse = self.block(node.body), self.block(node.orelse)
        return [_set(saved, _condition()), node, leave]

    def branch(self, arms: list[Any]) -> tuple[str, ast.stmt]:
        """A name for the outer condition, and what ends the branch: it reaches all that either arm could assign."""
        saved = self.temporary()
        body = [_set(shadow(name), hook("reached", load(shadow(name)))) for name in _assigned(arms)]
        body.append(ast.Pass() if _jumps(arms) else _restore(saved))
        return saved, ast.If(ast.Compare(_condition(), [ast.IsNot()], [load(saved)]), body, [])

    def statement_Match(self, node: Any) -> list[ast.stmt]:
        saved, leave = self.branch(node.cases)
        node.subject = hook("test", self.site(node.subject), self.pushed(node.subject))
        for case in node.cases:
            case.guard = case.guard and hook("test", self.site(case.guard), self.pushed(case.guard))
            captured = [_set(shadow(name), _condition()) for name in sorted(_bound([case.pattern]))]
            case.body = [*captured, *self.block(case.body)]
        return [_set(saved, _condition()), node, leave]

    def statement_While(self, node: ast.While) -> list[ast.stmt]:
        saved = self.temporary()
        leave = [] if _returns(node.body) else [_restore(saved)]
        node.test = hook("test", self.site(node.test), self.pushed(node.test))
        node.body, node.orelse = self.block(node.body), self.block(node.orelse)
        return [_set(saved, _condition()), node, *leave]

    def statement_For(self, node: ast.For) -> list[ast.stmt]:
        saved, follower, item = self.temporary(), self.temporary(), self.temporary()
        leave = [_restore(saved)] if _jumps(node.body) and not _returns(node.body) else []
        start = _set(follower, hook("iterate", self.site(node.iter), self.pushed(node.iter)))
        node.iter = ast.copy_location(ast.Call(ast.Attribute(load(follower), "source", ast.Load()), [], []), node.iter)
        target = node.target
        name = target.id if isinstance(target, ast.Name) else item
        follow = ast.Call(ast.Attribute(load(follower), "next", ast.Load()), [load(name)], [])
        entering = [*leave, _set(shadow(name), follow)]
        if not isinstance(target, ast.Name):
            node.target = store(item)
            entering += [*self.assign(target, target, load(item)), self.release(item)]
        node.body, node.orelse = [*entering, *self.block(node.body)], self.block(node.orelse)
        return [_set(saved, _condition()), start, node, self.release(follower), *(_restore(saved) for _ in leave)]

    def statement_AsyncFor(self, node: ast.AsyncFor) -> list[ast.stmt]:
        node.body, node.orelse = self.block(node.body), self.block(node.orelse)
        return [node]

    def statement_With(self, node: ast.With) -> list[ast.stmt]:
        names = _assigned(item.optional_vars for item in node.items if item.optional_vars)
        for item in node.items:
            item.context_expr = self.plain(item.context_expr)
        node.body = [*(_set(shadow(name), ast.Constant(None)) for name in names), *self.block(node.body)]
        return [node]

    statement_AsyncWith = statement_With

    def statement_Try(self, node: ast.Try) -> list[ast.stmt]:
        saved = self.temporary()
        node.body, node.orelse, node.finalbody = map(self.block, (node.body, node.orelse, node.finalbody))
        for handler in node.handlers:
            handler.body = [ast.Expr(hook("recover", load(saved))), *self.block(handler.body)]
        return [_set(saved, _condition()), node]

    statement_TryStar = statement_Try

    def statement_Assert(self, node: ast.Assert) -> list[ast.stmt]:
        node.test = self.plain(node.test)
        return [node]

    def statement_Global(self, node: ast.Global) -> list[ast.stmt]:
        return [ast.Pass()]  # `statement_FunctionDef` has moved it to the top

    statement_Nonlocal = statement_Global

    def statement_ImportFrom(self, node: ast.ImportFrom) -> list[ast.stmt]:
        module = ast.Constant("." * node.level + (node.module or ""))
        return [node] + [
            _set(
                shadow(alias.asname or alias.name), hook("imported", module, ast.Constant(alias.name), load("__name__"))
            )
            for alias in node.names
            if alias.name != "*"
        ]

    def statement_ClassDef(self, node: ast.ClassDef) -> list[ast.stmt]:
        # Shadow variables in a class body would become its attributes, so only its functions are rewritten.
        for child in _in_scope(node.body):
            if isinstance(child, (ast.FunctionDef, ast.AsyncFunctionDef)):
                self.statement_FunctionDef(child)
            elif isinstance(child, ast.ClassDef):
                self.statement_ClassDef(child)
        return [node]

    def statement_FunctionDef(self, node: ast.FunctionDef | ast.AsyncFunctionDef) -> list[ast.stmt]:
        if any(_COMPILERS.search(self.text_of(decorator)) for decorator in node.decorator_list):
            return [node]  # a just-in-time compiler could not compile the hooks
        self.keep_defaults(node.args)
        head, body = _preamble(node.body)
        names, enter = parameters(node.args)
        declarations = [n for n in _in_scope(body) if isinstance(n, (ast.Global, ast.Nonlocal))]
        outer = {name for declaration in declarations for name in declaration.names}
        prologue: list[ast.stmt] = [type(n)([*n.names, *map(shadow, n.names)]) for n in declarations]
        prologue.append(ast.Assign([ast.Tuple([store(FRAME), *(store(shadow(n)) for n in names)], ast.Store())], enter))
        others = sorted(_bound(body) - outer - set(names))
        if others:
            prologue.append(ast.Assign([store(shadow(name)) for name in others], ast.Constant(None)))
        node.body = [*head, *prologue, *self.block(body)]
        return [node]

    statement_AsyncFunctionDef = statement_FunctionDef
