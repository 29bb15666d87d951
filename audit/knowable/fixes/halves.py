"""The halves that `train_test_split` returns, and fits that are given one."""

from collections.abc import Sequence
from typing import NamedTuple

import libcst as cst

from knowable.fixes.blocks import assignment
from knowable.fixes.syntax import called, positional, renamed, substituted

FITS = ("fit", "fit_transform")


class Split(NamedTuple):
    """`X_train, X_test, ... = train_test_split(X, ...)`."""

    line: cst.BaseStatement
    parts: list[tuple[cst.BaseExpression, cst.BaseExpression, cst.BaseExpression]]  # whole, training, held out

    def of(self, whole: cst.BaseExpression) -> tuple[cst.BaseExpression, cst.BaseExpression] | None:
        return next(((train, test) for given, train, test in self.parts if given.deep_equals(whole)), None)


def splits_in(statements: Sequence[cst.BaseStatement]) -> list[Split]:
    found = []
    for line in statements:
        match assignment(line):
            case (cst.Tuple() | cst.List() as targets, cst.Call() as call) if called(call) == "train_test_split":
                halves = [element.value for element in targets.elements]
                if len(halves) == 2 * len(positional(call)) and all(isinstance(half, cst.Name) for half in halves):
                    found.append(Split(line, list(zip(positional(call), halves[::2], halves[1::2], strict=True))))
    return found


def on_training_half(fit: cst.Call, split: Split) -> cst.Call | None:
    args = []
    for arg in fit.args:
        whole = arg.value if split.of(arg.value) else table_of(arg.value)
        halves = split.of(whole)
        if halves is None:
            return None
        args.append(arg.with_changes(value=substituted(arg.value, whole, halves[0])))
    return fit.with_changes(args=args)


def table_of(value: cst.BaseExpression) -> cst.BaseExpression:
    """The `df` of `df[columns]`."""
    match value:
        case cst.Subscript(value=cst.Name() as table, slice=[cst.SubscriptElement(slice=cst.Index())]):
            return table
    return value


def transform_only(call: cst.Call) -> cst.Call:
    args = call.args if len(call.args) == 1 else [cst.Arg(call.args[0].value)]
    return renamed(call, "transform").with_changes(args=args)
