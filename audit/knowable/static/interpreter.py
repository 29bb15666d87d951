"""The interpreter: sends each statement, call and attribute to the code that understands it."""

import ast

from knowable.behaviour import Does
from knowable.sources import Source
from knowable.static import definitions, learners, library, plain, polars_frames, statements, strategies
from knowable.static.arithmetic import deferred
from knowable.static.combining import as_data
from knowable.static.expressions import EVALUATORS
from knowable.static.run import MOST_STEPS, Invocation, OutOfSteps, Run
from knowable.static.values import (
    NONE,
    Bound,
    Class,
    Const,
    Data,
    Entries,
    Expr,
    Function,
    Import,
    Instance,
    Items,
    Library,
    Model,
    Module,
    Native,
    Scope,
    Super,
    Value,
    unknown,
)

NETWORK_BASES = ("Module", "LightningModule", "Model")


class Interpreter(Run):
    follows_files = True
    _reached: tuple[int, int | None] = 1, None  # the script's own top-level line, and its cell

    def run_script(self) -> None:
        module = self.modules[self.source] = Module("__main__", Scope(), self.source)
        module.scope.names["__name__"] = Const("__main__")
        try:
            definitions.run_module(self, self.source, module.scope)
        except OutOfSteps:
            self._give_up(f"the analysis stopped there, after {MOST_STEPS:,} steps")

    def run_uncalled(self) -> None:
        self.steps_left = MOST_STEPS
        # Later definitions tend to call earlier ones, which are then seen with real arguments.
        for definition in reversed(self.defined):
            try:
                strategies.enter(self, definition)
            except OutOfSteps:
                self.source.skip(f"some functions that nothing calls were left out, after {MOST_STEPS:,} steps")
                return
            except RecursionError:
                self.source.skip("a function that nothing calls is nested too deeply to follow")

    def _give_up(self, reason: str) -> None:
        line, cell = self._reached
        if self.follows_files:
            self.source.skip(f"line {line} was not fully analysed: {reason}", cell)

    def execute(self, body: list[ast.stmt]) -> None:
        statements.execute(self, body)

    def execute_guarded(self, statement: ast.stmt) -> None:
        if self.site.source is self.source:
            self._reached = statement.lineno, self.site.cell
        try:
            statements.execute(self, [statement])
        except RecursionError:
            self.undo = None
            self._give_up("it is nested too deeply to follow")
        self.conditions.clear()

    def evaluate(self, node: ast.expr) -> Value:
        # Half of all nodes are literals and local names, which are worth a short cut.
        if type(node) is ast.Constant:
            return NONE if node.value is None else Const(node.value)
        if type(node) is ast.Name and (found := self.scope.names.get(node.id)) and type(found) is not Import:
            return found
        evaluator = EVALUATORS.get(type(node))
        return evaluator(self, node) if evaluator else unknown()

    def call(self, function: Value, args: list[Value], kwargs: dict[str, Value], node: ast.expr) -> Value:
        if isinstance(function, Library):
            return self.shown if function.shows else library.function(self, function, args, kwargs, node)
        if isinstance(function, Function):
            return definitions.call_function(self, function, args, kwargs, node)
        if isinstance(function, Bound):
            return self.call(function.function, function.args + args, function.kwargs | kwargs, node)
        if isinstance(function, Native):
            return function.call(args, kwargs)
        if isinstance(function, Class):
            return definitions.instantiate(self, function, args, kwargs, node)
        if isinstance(function, Instance) and function.of.find("__call__"):
            return self.method(function, "__call__", args, kwargs, node)
        if isinstance(function, Model) or (isinstance(function, Instance) and _is_network(function)):
            return learners.run_network(self, learners.model_of(function), args[0] if args else None, node)
        if isinstance(function, Data) and (function.maker or "").endswith("Loss"):
            return library.function(self, Library("torch.mse_loss"), args, kwargs, node)
        fitted = [function] if isinstance(function, Data) and function.cells.marks else []  # such as a spline
        return library.not_followed("", [*fitted, *args, *kwargs.values()])

    def method(self, on: Value, name: str, args: list[Value], kwargs: dict[str, Value], node: ast.expr) -> Value:
        if isinstance(on, Data):
            return library.data_method(self, on, name, args, kwargs, node)
        if isinstance(on, Model):
            return library.model_method(self, on, name, args, kwargs, node)
        if isinstance(on, Items):
            result = plain.list_method(self, on, name, args, node)
            return result or library.data_method(self, as_data(on), name, args, kwargs, node)
        if isinstance(on, Entries):
            return plain.dict_method(self, on, name, args, kwargs, node)
        if isinstance(on, Const):
            return plain.text_method(on.value, name, args)
        if isinstance(on, Expr):
            return polars_frames.method(self, on, name, args, kwargs, node)
        if isinstance(on, Instance) and name not in on.attributes:
            return self._instance_method(on, name, args, kwargs, node)
        return self.call(self.attribute(on, name, node), args, kwargs, node)

    def _instance_method(
        self, on: Instance, name: str, args: list[Value], kwargs: dict[str, Value], node: ast.expr
    ) -> Value:
        of = on.of
        if of.find(name):
            fits = self.fits
            result = self.call(self.attribute(on, name, node), args, kwargs, node)
            # A model that is written by hand fits nothing from a library, and is known by its methods.
            by_hand = self.fits == fits and of.find("predict") if name == "fit" else on.model and name == "predict"
            if by_hand and not any(frame_owner is on for frame_owner in self.frame.first):
                return library.model_method(self, on, name, args, kwargs, node)
            return result
        if name == "fit_transform" and of.find("fit"):
            self.method(on, "fit", args, kwargs, node)
            return self.method(on, "transform", args[:1], {}, node)
        for base in of.libraries:
            entry = self.table.get(f"{base.package}.{name}")
            if entry and entry.does is Does.TRADE:
                return library.trade(Invocation(self, name, entry, on, args, kwargs, node))
        if _is_network(on) or f"Estimator.{name}" in self.table:
            return library.model_method(self, on, name, args, kwargs, node)
        return library.not_followed(name, [*args, *kwargs.values()])

    def attribute(self, of: Value, name: str, node: ast.expr) -> Value:
        if isinstance(of, Data):
            return of if of is self.shown else library.data_attribute(self, of, name, node)
        if isinstance(of, Library | Module):
            return definitions.member(self, of, name)
        if isinstance(of, Instance):
            if name not in of.attributes and (found := of.of.find(name)):
                return definitions.bound(self, found, of, of.of, node)
            return of.attributes.setdefault(name, unknown())
        if isinstance(of, Model):
            return learners.attribute(of, name)
        if isinstance(of, Class):
            return definitions.bound(self, of.find(name) or unknown(), None, of, node)
        if isinstance(of, Super):
            found = of.instance.of.find(name, after=of.after)
            return definitions.bound(self, found, of.instance, of.after, node) if found else Native(lambda *_: NONE)
        if isinstance(of, Entries):
            return Native(lambda args, kwargs: self.method(of, name, args, kwargs, node))
        if isinstance(of, Items) and (of.stream or name != "values"):
            return library.data_attribute(self, as_data(of), name, node)
        if isinstance(of, Expr) and name in ("dt", "str"):
            return deferred(lambda column: self.attribute(column, name, node), of)
        return of if isinstance(of, Expr | Items) else unknown()

    def producers(self, name: str) -> list[Source]:
        if not self.follows_files:
            return []
        scripts = self.project.mentioning(name, self.source, after=("to_", "save", "dump", "write", "sink"))
        # Folders that are merely checked together have their own files, even where the names agree.
        return [each for each in scripts if self.config.is_marked or each.file.parent == self.source.file.parent]

    def saved_by(self, script: Source) -> dict[str, Value | None]:
        if script not in self.produced:
            producer = Interpreter(script, self.project)
            producer.follows_files = False
            producer.run_script()
            self.produced[script] = producer.files
        return self.produced[script]


def _is_network(instance: Instance) -> bool:
    return any(base.name in NETWORK_BASES for base in instance.of.libraries)
