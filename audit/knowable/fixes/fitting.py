"""The fixer for a transformer that is fitted on more than the training rows."""

import re

import libcst as cst
from libcst.metadata import MetadataWrapper

from knowable.fixes.blocks import Block, assignment, bare, block_of, changed, root
from knowable.fixes.halves import FITS, Split, on_training_half, splits_in, table_of, transform_only
from knowable.fixes.refits import narrow_to_earlier_split, reuse_training_fit
from knowable.fixes.slices import fit_on_first_rows
from knowable.fixes.syntax import (
    Site,
    Span,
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


def fit_on_training_rows(site: Site) -> cst.Module | None:
    fit = site.call(*FITS)
    if not fit or not receiver(fit) or not fit.args or len(positional(fit)) != len(fit.args):
        return None
    block = block_of(site, fit)
    if block is None:
        return None
    return (
        reuse_training_fit(site, block, fit)
        or narrow_to_earlier_split(site, block, fit)
        or _fit_before_any_split(site, block, fit)
    )


def _as_fit_transform(site: Site, fit: cst.Call) -> Site | None:
    """The module with `fit(X).transform(X)` spelled as one call."""
    chain = site.find(cst.Call, lambda call: called(call) == "transform" and receiver(call) is fit)
    if chain is None or len(chain.args) != 1:
        return None
    data = chain.args[0].value
    if not fit.args[0].value.deep_equals((called(data) == "astype" and receiver(data)) or data):
        return None
    joined = renamed(fit, "fit_transform").with_changes(args=[fit.args[0].with_changes(value=data), *fit.args[1:]])
    line = site.position(chain).start.line
    return Site(MetadataWrapper(replaced(site.module, chain, joined)), [Span(line, line, None)])


def _fit_before_any_split(site: Site, block: Block, fit: cst.Call) -> cst.Module | None:
    if joined := _as_fit_transform(site, fit):
        return fit_on_training_rows(joined)
    applied = _application(block, fit)
    if applied is None:
        return None
    line, call = applied
    target, value = assignment(line) or (call, call)
    if not isinstance(root(target), cst.Name) or not _keeps_rows(value, call):
        return None
    rest = block.after if line is block.line else block.after[1:]
    for split in splits_in(rest):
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
    raw = data if target is result else table_of(data)
    if target is not result and not (table_of(target) is result and raw.deep_equals(result)):
        return None
    position = block.after.index(split.line)
    between = [statement for statement in block.after[:position] if statement is not line]
    readers = [statement for statement in between if names(result) & names(statement)]
    fitted = names(receiver(fit) or fit, receiver(call) or call)
    halves = split.of(result)
    if (
        halves is None
        or (changed(between) | changed([split.line])) & names(block.line, line)
        or fitted & names(*between)
        or not all(map(_only_displays, readers))
        or sum(node.deep_equals(result) for node in walk(split.line)) > 1
    ):
        return None
    # What shows a result that does not exist yet has to move with it.
    shown = [] if names(result) <= names(raw) else readers
    between = [statement for statement in between if statement not in shown]
    after = [*shown, *block.after[position + 1 :]]
    training_fit = on_training_half(fit, split._replace(parts=[(raw, *halves), *split.parts]))
    if training_fit is None:
        return None

    made: list[cst.BaseStatement] = []
    transform = transform_only(call)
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


def _only_displays(statement: cst.BaseStatement) -> bool:
    match statement:
        case cst.SimpleStatementLine(body=[cst.Expr(value=value)]):
            return called(value) in {None, "print", "display", "head", "tail", "describe", "info"}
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


def _unused_name(site: Site, estimator: cst.Call) -> str:
    name = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", called(estimator) or "transformer").lower()
    taken = names(site.module)
    while name in taken:
        name += "_"
    return name
