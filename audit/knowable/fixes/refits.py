"""Fixers for a fit that comes after the split, but is given the wrong rows."""

import re

import libcst as cst
import libcst.matchers as m

from knowable.fixes.blocks import Block, changed
from knowable.fixes.halves import FITS, on_training_half, splits_in, transform_only
from knowable.fixes.syntax import Site, called, code, names, positional, receiver, replaced, substituted, walk

TRAINING_NAME = re.compile("(?i)train(ing)?|(?<![a-z])(trn|tr)(?![a-z])")
HELD_OUT_NAME = re.compile("(?i)test(ing)?|valid(ation)?|(?<![a-z])(val|va|tst|te|tt)(?![a-z])")


def reuse_training_fit(site: Site, block: Block, fit: cst.Call) -> cst.Module | None:
    """An estimator that was fitted on `X_train` should not be fitted again on `X_test`."""
    estimator = receiver(fit)
    if estimator is None or isinstance(estimator, cst.Call):
        return None
    inputs: list[cst.BaseExpression] = []
    for node in (node for statement in block.before for node in walk(statement)):
        if isinstance(node, cst.AssignTarget) and node.target.deep_equals(estimator):
            inputs.clear()  # another object from here on, which may never have been fitted
        elif isinstance(node, cst.Call) and called(node) in FITS and estimator.deep_equals(receiver(node) or node):
            inputs += positional(node)[:1]
    inputs.append(fit.args[0].value)
    # Every fit since the one on the training rows has to be the same mistake, as on validation and then test rows.
    if not any(
        all(_holds_out(later, training, block) for later in inputs[index + 1 :])
        for index, training in enumerate(inputs[:-1])
    ):
        return None
    if called(fit) == "fit_transform":
        return replaced(site.module, fit, transform_only(fit))
    if called(site.parent(site.parent(fit))) == "transform":
        return replaced(site.module, fit, estimator)
    if isinstance(site.parent(fit), cst.Expr) and not m.findall(block.line, m.Comment()):
        return block.rewritten(site, [*block.before, *block.after])
    return None


def _holds_out(data: cst.BaseExpression, training: cst.BaseExpression, block: Block) -> bool:
    """Whether the data is the held-out counterpart of the training data, by a split or else by their names."""
    if data.deep_equals(training):
        return False
    halves = (part for split in splits_in(block.before) for part in split.parts)
    return any(substituted(data, test, train).deep_equals(training) for _, train, test in halves) or (
        HELD_OUT_NAME.sub("?", code(data)) == TRAINING_NAME.sub("?", code(training))
    )


def narrow_to_earlier_split(site: Site, block: Block, fit: cst.Call) -> cst.Module | None:
    """`scaler.fit(X)` after X has been split should be given the training half."""
    for split in reversed(splits_in(block.before)):
        narrowed = on_training_half(fit, split)
        since = block.before[block.before.index(split.line) + 1 :]
        if called(fit) == "fit" and narrowed and not changed(since) & names(*fit.args, *narrowed.args):
            return replaced(site.module, fit, narrowed)
    return None
