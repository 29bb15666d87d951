"""The fixer for a transformer that is fitted on more than the training rows."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import libcst as cst

from knowable.fixes.blocks import Block, assignment, bare, block_of, changed, root
from knowable.fixes.slices import fit_on_first_rows
from knowable.fixes.syntax import (
    Site,
    argument,
    called,
    code,
    names,
    positional,
    receiver,
    renamed,
    replaced,
    substituted,
    walk,
    with_argument,
)

FITS = ("fit", "fit_transform")
HELD_OUT_NAME = re.compile("test|validation|valid|val")


class Split(NamedTuple):
    """`X_train, X_test, ... = train_test_split(X, ...)`."""

    line: cst.BaseStatement
    parts: list[tuple[cst.BaseExpression, cst.BaseExpression, cst.BaseExpression]]  # whole, training, held out

    def of(self, whole: cst.BaseExpression) -> tuple[cst.BaseExpression, cst.BaseExpression] | None:
        return next(((train, test) for given, train, test in self.parts if given.deep_equals(whole)), None)


def fit_on_training_rows(site: Site) -> cst.Module | None:
    fit = site.call(*FITS)
    if not fit or not receiver(fit) or not fit.args or len(positional(fit)) != len(fit.args):
        return None
    block = block_of(site, fit)
    if block is None:
        return None
    return (
        _reuse_training_fit(site, block, fit)
        or _narrow_to_earlier_split(site, block, fit)
        or _fit_before_any_split(site, block, fit)
    )


def _splits(statements: Sequence[cst.BaseStatement]) -> list[Split]:
    found = []
    for line in statements:
        match assignment(line):
            case (cst.Tuple() | cst.List() as targets, cst.Call() as call) if called(call) == "train_test_split":
                halves = [element.value for element in targets.elements]
                if len(halves) == 2 * len(positional(call)) and all(isinstance(half, cst.Name) for half in halves):
                    found.append(Split(line, list(zip(positional(call), halves[::2], halves[1::2], strict=True))))
    return found


def _reuse_training_fit(site: Site, block: Block, fit: cst.Call) -> cst.Module | None:
    """`scaler.fit_transform(X_test)` after `scaler.fit_transform(X_train)` should only transform."""
    estimator = receiver(fit)
    earlier = [
        node
        for statement in block.before
        for node in walk(statement)
        if isinstance(node, cst.Call) and called(node) in FITS and node.args
        if estimator and estimator.deep_equals(receiver(node) or node) and not isinstance(estimator, cst.Call)
    ]
    if called(fit) != "fit_transform" or not earlier:
        return None
    data = fit.args[0].value
    counterparts = {HELD_OUT_NAME.sub("train", code(data))} | {
        code(substituted(data, test, train)) for split in _splits(block.before) for _, train, test in split.parts
    }
    if code(earlier[-1].args[0].value) not in counterparts - {code(data)}:
        return None
    return replaced(site.module, fit, _transform_only(fit))


def _narrow_to_earlier_split(site: Site, block: Block, fit: cst.Call) -> cst.Module | None:
    """`scaler.fit(X)` after X has been split should be given the training half."""
    for split in reversed(_splits(block.before)):
        narrowed = _on_training_half(fit, split)
        since = block.before[block.before.index(split.line) + 1 :]
        if called(fit) == "fit" and narrowed and not changed(since) & names(*fit.args, *narrowed.args):
            return replaced(site.module, fit, narrowed)
    return None


def _on_training_half(fit: cst.Call, split: Split) -> cst.Call | None:
    args = []
    for arg in fit.args:
        whole = arg.value if split.of(arg.value) else _table_of(arg.value)
        halves = split.of(whole)
        if halves is None:
            return None
        args.append(arg.with_changes(value=substituted(arg.value, whole, halves[0])))
    return fit.with_changes(args=args)


def _table_of(value: cst.BaseExpression) -> cst.BaseExpression:
    """The `df` of `df[columns]`."""
    match value:
        case cst.Subscript(value=cst.Name() as table, slice=[cst.SubscriptElement(slice=cst.Index())]):
            return table
    return value


def _fit_before_any_split(site: Site, block: Block, fit: cst.Call) -> cst.Module | None:
    applied = _application(block, fit)
    if applied is None:
        return None
    line, call = applied
    target, value = assignment(line) or (call, call)
    if not isinstance(root(target), cst.Name) or not _keeps_rows(value, call):
        return None
    rest = block.after if line is block.line else block.after[1:]
    for split in _splits(rest):
        if split.of(root(target)):
            return _move_after_split(site, block, fit, line, call, split)
    return fit_on_first_rows(site, block, fit, root(target), rest)


def _application(block: Block, fit: cst.Call) -> tuple[cst.SimpleStatementLine, cst.Call] | None:
    """The line and the call that transform the data which `fit` was given."""
    if called(fit) == "fit_transform":
        return block.line, fit
    estimator = (assignment(block.line) or [receiver(fit)])[0]
    for line in block.after[:1]:
        for node in walk(line):
            match node:
                case cst.Call(func=cst.Attribute(value=owner, attr=cst.Name("transform")), args=[data]) if (
                    estimator and owner.deep_equals(estimator) and data.value.deep_equals(fit.args[0].value)
                ):
                    return (line, node) if isinstance(line, cst.SimpleStatementLine) else None
    return None


def _keeps_rows(value: cst.BaseExpression, call: cst.Call) -> bool:
    """Whether the value is the call's result, at most in another container."""
    if called(value) in {"toarray", "todense", "astype"}:
        return receiver(value) is call
    if isinstance(value, cst.Call) and called(value) == "DataFrame":
        return positional(value) == [call]
    return value is call


def _move_after_split(
    site: Site, block: Block, fit: cst.Call, line: cst.SimpleStatementLine, call: cst.Call, split: Split
) -> cst.Module | None:
    """Splits the raw data, fits on its training half and transforms both halves."""
    target, _ = assignment(line) or (call, call)
    result, data = root(target), fit.args[0].value
    raw = data if target is result else _table_of(data)
    if target is not result and not (_table_of(target) is result and raw.deep_equals(result)):
        return None
    position = block.after.index(split.line)
    between = [statement for statement in block.after[:position] if statement is not line]
    after = block.after[position + 1 :]
    if not _can_cross(between, names(block.line, line), result, raw, receiver(fit) or fit):
        return None
    halves = split.of(result)
    assert halves is not None
    training_fit = _on_training_half(fit, split._replace(parts=[(raw, *halves), *split.parts]))
    if training_fit is None:
        return None

    made: list[cst.BaseStatement] = []
    transform = _transform_only(call)
    if line is block.line and isinstance(estimator := receiver(fit), cst.Call):
        name = cst.Name(_unused_name(site, estimator))
        made = [cst.SimpleStatementLine([cst.Assign([cst.AssignTarget(name)], estimator)], line.leading_lines)]
        training_fit, transform = (
            each.with_changes(func=each.func.with_changes(value=name)) for each in (training_fit, transform)
        )

    def for_half(half: cst.BaseExpression, applying: cst.Call) -> cst.SimpleStatementLine | None:
        rewritten = _with_own_index(replaced(line, call, applying), raw)
        return rewritten and substituted(substituted(rewritten, raw, half), result, half)

    training = for_half(halves[0], training_fit if line is block.line else transform)
    held_out = for_half(halves[1], transform)
    if training is None or held_out is None:
        return None
    moved = [training.with_changes(leading_lines=()) if made else training, bare(held_out)]
    if line is not block.line:
        moved.insert(0, replaced(block.line, fit, training_fit))
    if names(result) & names(*after) or _is_read_outside(site, block, result):
        moved.append(bare(replaced(line, call, transform)))
    splitting = substituted(split.line, result, raw)
    return block.rewritten(site, [*block.before, *made, *between, splitting, *moved, *after])


def _can_cross(
    between: Sequence[cst.BaseStatement],
    used: set[str],
    result: cst.BaseExpression,
    raw: cst.BaseExpression,
    estimator: cst.BaseExpression,
) -> bool:
    """Whether these statements do the same when the fit comes after them."""
    if changed(between) & used or names(estimator) & names(*between):
        return False
    readers = [statement for statement in between if names(result) & names(statement)]
    return not readers or (raw.deep_equals(result) and all(map(_only_displays, readers)))


def _only_displays(statement: cst.BaseStatement) -> bool:
    match statement:
        case cst.SimpleStatementLine(body=[cst.Expr(value=value)]):
            return called(value) in {None, "print", "display"}
    return False


def _is_read_outside(site: Site, block: Block, variable: cst.BaseExpression) -> bool:
    if isinstance(block.owner, cst.Module):
        return bool(names(variable) & names(*(line for line in block.before if isinstance(line, cst.FunctionDef))))
    if isinstance(site.parent(block.owner), cst.FunctionDef):
        return False
    return bool(names(variable) & names(replaced(site.module, block.owner, cst.IndentedBlock(()))))


def _with_own_index(line: cst.SimpleStatementLine, raw: cst.BaseExpression) -> cst.SimpleStatementLine | None:
    """A frame that is rebuilt from half of the rows must keep their labels, to line up with the outcomes."""
    _, frame = assignment(line) or (None, None)
    if not isinstance(frame, cst.Call) or called(frame) != "DataFrame":
        return line
    labels = [code(arg.value) for keyword in ("columns", "index") if (arg := argument(frame, keyword))]
    if not {f"{code(raw)}.columns", f"{code(raw)}.index"} & set(labels):
        return None
    return replaced(line, frame, with_argument(frame, "index", f"{code(raw)}.index"))


def _transform_only(call: cst.Call) -> cst.Call:
    args = call.args if len(call.args) == 1 else [cst.Arg(call.args[0].value)]
    return renamed(call, "transform").with_changes(args=args)


def _unused_name(site: Site, estimator: cst.Call) -> str:
    name = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", called(estimator) or "transformer").lower()
    taken = names(site.module)
    while name in taken:
        name += "_"
    return name
