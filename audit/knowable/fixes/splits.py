"""The fixer for splits and folds that mix later rows into training."""

from collections.abc import Mapping
from typing import cast

import libcst as cst
import libcst.matchers as m

from knowable.fixes.syntax import (
    Node,
    Site,
    argument,
    called,
    code,
    names,
    renamed,
    replaced,
    walk,
    with_argument,
    with_default,
)

SPLITTER = "TimeSeriesSplit"
FOLDS = ("KFold", "StratifiedKFold", "RepeatedKFold", "RepeatedStratifiedKFold")
FOLD_USERS = ("cross_val_score", "cross_validate", "GridSearchCV", "RandomizedSearchCV")


def time_ordered_split(site: Site) -> cst.Module | None:
    if split := site.call("train_test_split"):
        ordered = with_argument(with_default(split, "stratify", "None"), "shuffle", "False")
        return replaced(site.module, split, ordered)
    if folds := site.call(*FOLDS):
        return _replace_folds(site, folds)
    if user := site.call(*FOLD_USERS):
        return _give_folds(site, user)
    return None


def _give_folds(site: Site, user: cst.Call) -> cst.Module | None:
    given = argument(user, "cv")
    if given and isinstance(given.value, cst.Name) and (values := site.definitions(given.value)):
        if isinstance(values[0], cst.Call) and called(values[0]) in FOLDS:
            return _replace_folds(site, values[0])
        if not isinstance(values[0], cst.Integer):
            return None
    elif given and not isinstance(given.value, cst.Integer):
        return None
    count = f"n_splits={code(given.value)}" if given else ""
    splitter = code(renamed(user, SPLITTER).func)
    return _with_splitter(site, user, with_argument(user, "cv", f"{splitter}({count})"))


def _replace_folds(site: Site, folds: cst.Call) -> cst.Module | None:
    if _predicts_every_row(site):
        return None
    count = argument(folds, "n_splits", 0)
    splitter = renamed(folds, SPLITTER).with_changes(
        args=[cst.Arg(count.value, count.keyword, count.equal)] if count else [],
        whitespace_before_args=cst.SimpleWhitespace(""),
    )
    return _with_splitter(site, folds, splitter)


def _predicts_every_row(site: Site) -> bool:
    """Out-of-fold predictions need every row in some test fold, and time-ordered folds leave out the first rows."""
    for node in site.nodes:
        if called(node) in {"cross_val_predict", "StackingRegressor", "StackingClassifier"}:
            return True
        if isinstance(node, cst.For) and "split" in map(called, walk(node.iter)):
            stores = m.findall(node.body, m.AssignTarget(m.Subscript()) | m.AugAssign(m.Subscript()))
            if names(node.target) & names(*(store.children[0] for store in stores)):
                return True
    return False


def _with_splitter(site: Site, old: cst.Call, new: cst.Call) -> cst.Module | None:
    """Replaces the call, and imports the splitter in the way that the call's own function was imported."""
    if isinstance(old.func, cst.Attribute):
        is_module = code(old.func.value).endswith("model_selection")
        return replaced(site.module, old, new) if is_module else None
    imports = [
        node
        for node in site.nodes
        if isinstance(node, cst.ImportFrom)
        and node.module
        and code(node.module) == "sklearn.model_selection"
        and site.position(node).start.line <= site.position(old).start.line
        and {called(old), "*"} & _imported(node)
    ]
    if not imports:
        return None
    source = imports[-1]
    if {SPLITTER, "*"} & _imported(source):
        return replaced(site.module, old, new)
    return site.module.visit(_Replace({old: new, source: _importing_splitter(source)}))


def _imported(statement: cst.ImportFrom) -> set[str]:
    if isinstance(statement.names, cst.ImportStar):
        return {"*"}
    return {alias.evaluated_alias or alias.evaluated_name for alias in statement.names}


def _importing_splitter(statement: cst.ImportFrom) -> cst.ImportFrom:
    assert not isinstance(statement.names, cst.ImportStar)
    aliases = list(statement.names)
    later = (index for index, alias in enumerate(aliases) if alias.evaluated_name > SPLITTER)
    index = next(later, len(aliases))
    opening = statement.lpar.whitespace_after if statement.lpar else None
    gap: cst.BaseParenthesizableWhitespace = cst.SimpleWhitespace(" ")
    if isinstance(opening, cst.ParenthesizedWhitespace):
        gap = cst.ParenthesizedWhitespace(indent=opening.indent, last_line=opening.last_line)
    new = cst.ImportAlias(cst.Name(SPLITTER), comma=cst.Comma(whitespace_after=gap))
    if index == len(aliases):
        aliases[-1], new = aliases[-1].with_changes(comma=new.comma), new.with_changes(comma=aliases[-1].comma)
    aliases.insert(index, new)
    return statement.with_changes(names=aliases)


class _Replace(cst.CSTTransformer):
    """Replaces several nodes in one pass: after a pass, no node of the old tree is left to look for."""

    def __init__(self, changes: Mapping[cst.CSTNode, cst.CSTNode]) -> None:
        super().__init__()
        self.changes = changes

    def on_leave(self, original_node: Node, updated_node: Node) -> Node:
        return cast(Node, self.changes.get(original_node, updated_node))
