"""The project's own functions, classes and modules: defining, importing and calling them."""

import ast

from knowable.sources import Source
from knowable.static.indexing import any_item
from knowable.static.run import Frame, Run
from knowable.static.values import (
    NONE,
    Bound,
    Class,
    Const,
    Entries,
    Function,
    Import,
    Instance,
    Items,
    Lazy,
    Library,
    Module,
    Scope,
    Site,
    Value,
    unknown,
)

MOST_DEPTH = 12
MOST_MODULES = 40
MOST_CALLS = 60  # of one function


def define_function(run: Run, node: ast.FunctionDef) -> None:
    function = Function(node, run.scope, run.site)
    run.write(run.scope.names, node.name, function)
    run.own_methods.add("." + node.name)
    if run.site.source is run.source and run.scope.parent is None:
        run.defined.append(function)


def define_class(run: Run, node: ast.ClassDef) -> None:
    bases = [run.evaluate(base) for base in node.bases]
    outer = run.scope
    run.scope = Scope(outer)
    try:
        run.execute(node.body)
        members = run.scope.names
    finally:
        run.scope = outer
    fields = [
        each.target.id for each in node.body if isinstance(each, ast.AnnAssign) and isinstance(each.target, ast.Name)
    ]
    made = Class(node.name, bases, members, fields)
    for member in members.values():
        if isinstance(member, Function) and member.scope.names is members:
            member.owner, member.scope = made, outer
    run.write(outer.names, node.name, made)
    run.own_methods.add("." + node.name)
    if run.site.source is run.source and outer.parent is None:
        run.defined.append(made)


def run_module(run: Run, source: Source, scope: Scope) -> None:
    saved = run.site, run.scope, run.undo, run.conditions, run.loops
    run.scope, run.undo, run.conditions, run.loops = scope, None, [], []
    try:
        for cell in source.cells:
            run.site = Site(source, cell.number, cell.code.split("\n"))
            for statement in cell.tree.body:
                run.execute_guarded(statement)
    finally:
        run.site, run.scope, run.undo, run.conditions, run.loops = saved


def load_module(run: Run, name: str, level: int = 0, importer: Source | None = None) -> Value:
    importer = importer or run.site.source
    source = run.project.module(name, importer, level)
    if source is None or (source not in run.modules and len(run.modules) >= MOST_MODULES):
        return Library("." * level + name)
    if source not in run.modules:
        module = run.modules[source] = Module(name, Scope(), source)
        module.scope.names["__name__"] = Const(name)
        run_module(run, source, module.scope)
    return run.modules[source]


def resolved(value: Value) -> Value:
    return value.load() if isinstance(value, Import) else value


def member(run: Run, module: Value, name: str, importer: Source | None = None) -> Value:
    """An attribute of a module, which may be another module."""
    if isinstance(module, Library):
        path = f"{module.path}.{name}" if module.path.strip(".") else module.path + name
        if module.package in run.packages:
            return Library(path)
        level = len(path) - len(path.lstrip("."))
        return load_module(run, path[level:], level, importer)  # a folder with no __init__.py
    if not isinstance(module, Module):
        return unknown()
    names = module.scope.names
    found = names.get(name)
    if isinstance(found, Import):
        del names[name]  # `from . import name` in a package asks for this same name
        names[name] = found.load()
    elif found is None:
        is_inner = module.source.file.name == "__init__.py" and run.project.module(name, module.source, 1)
        return load_module(run, name, 1, module.source) if is_inner else unknown()
    return names[name]


def import_modules(run: Run, node: ast.Import) -> None:
    for alias in node.names:
        top = alias.name.partition(".")[0]
        run.write(run.scope.names, alias.asname or top, _imported(run, alias.name if alias.asname else top, 0))


def _imported(run: Run, module: str, level: int, name: str | None = None) -> Value:
    if not level and module.partition(".")[0] in run.packages:
        return Library(f"{module}.{name}" if name else module)
    importer = run.site.source

    def load() -> Value:
        loaded = load_module(run, module, level, importer)
        return member(run, loaded, name, importer) if name else loaded

    return Import(load)


def import_names(run: Run, node: ast.ImportFrom) -> None:
    for alias in node.names:
        if alias.name != "*":
            run.write(
                run.scope.names, alias.asname or alias.name, _imported(run, node.module or "", node.level, alias.name)
            )
            continue
        module = resolved(_imported(run, node.module or "", node.level))
        if isinstance(module, Module):
            run.scope.names.update({k: v for k, v in module.scope.names.items() if not k.startswith("_")})
            run.scope.starred += module.scope.starred
        elif isinstance(module, Library):
            run.scope.starred.append("numpy" if module.path == "pylab" else module.path)


def call_function(run: Run, function: Function, args: list[Value], kwargs: dict[str, Value], node: ast.expr) -> Value:
    function.called = True
    body = function.node
    run.calls[body] = run.calls.get(body, 0) + 1
    is_lambda = isinstance(body, ast.Lambda)
    if len(run.callers) >= MOST_DEPTH or function in run.active or (run.calls[body] > MOST_CALLS and not is_lambda):
        return unknown()
    saved = run.site, run.scope, run.frame
    run.callers.append((run.site, node))
    run.active.add(function)
    run.site, run.scope, run.frame = function.site, function.scope, Frame(len(run.conditions), function, args[:1])
    frame = run.frame
    try:
        run.scope = _bind(run, function, args, kwargs)
        if isinstance(body, ast.Lambda):
            run.spend()
            return run.evaluate(body.body)
        run.execute(body.body)
    finally:
        run.site, run.scope, run.frame = saved
        run.callers.pop()
        run.active.discard(function)
        del run.conditions[frame.conditions :]
    if frame.yields:
        return Lazy(lambda _: any_item(frame.yields))
    # An early return is usually a guard, so the last one says best what the function gives.
    return any_item(frame.returns[::-1]) if frame.returns else NONE


def _bind(run: Run, function: Function, args: list[Value], kwargs: dict[str, Value]) -> Scope:
    signature, scope = function.node.args, Scope(function.scope)
    positional = [*signature.posonlyargs, *signature.args]
    defaults: list[ast.expr | None] = [None] * (len(positional) - len(signature.defaults))
    defaults += [*signature.defaults, *signature.kw_defaults]
    rest = dict(kwargs)
    for index, (parameter, default) in enumerate(zip([*positional, *signature.kwonlyargs], defaults, strict=True)):
        if index < min(len(args), len(positional)):
            value = args[index]
        elif parameter.arg in rest:
            value = rest.pop(parameter.arg)
        elif default is None or "**" in kwargs:
            value = unknown()
        else:
            value = run.evaluate(default)
        scope.names[parameter.arg] = value
    if signature.vararg:
        scope.names[signature.vararg.arg] = Items(args[len(positional) :])
    if signature.kwarg:
        scope.names[signature.kwarg.arg] = Entries(dict(rest.items()), exact="**" not in rest)
    return scope


def instantiate(run: Run, of: Class, args: list[Value], kwargs: dict[str, Value], node: ast.expr) -> Instance:
    instance = Instance(of)
    if constructor := of.find("__init__"):
        run.call(constructor, [instance, *args], kwargs, node)
        return instance
    fields = [name for each in reversed(of.lineage) for name in each.fields]
    instance.attributes.update(zip(fields, args, strict=False), **kwargs)
    if finish := of.find("__post_init__"):
        run.call(finish, [instance], {}, node)
    return instance


def bound(run: Run, found: Value, instance: Instance | None, of: Class, node: ast.expr) -> Value:
    """A member of a class, as it is seen through the class or an instance."""
    if not isinstance(found, Function) or "staticmethod" in found.decorators:
        return found
    if "classmethod" in found.decorators:
        return Bound(found, [of])
    if instance is None:
        return found
    if found.decorators & {"property", "cached_property"}:
        return run.call(found, [instance], {}, node)
    return Bound(found, [instance])
