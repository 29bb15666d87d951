"""Compile the project's own modules from rewritten code, however they are found. No bytecode is read or written."""

from __future__ import annotations

import ast
import builtins
import os
import runpy
import sys
from functools import lru_cache
from importlib.machinery import ModuleSpec, SourceFileLoader
from importlib.util import decode_source
from types import CodeType, ModuleType
from typing import Any, Callable

from . import activation, channel, compilers
from .lineage import Site
from .quiet import quiet
from .rewrite import compile_traced

_OURS = ("knowable", "knowable_rules", __package__)
_NOT_THE_PROJECT = (os.path.dirname(os.__file__) + os.sep, os.path.dirname(__file__) + os.sep)
_REWRITE_DEPTH = 10_000  # the rewrite recurses several times for each operand of a long sum


def compiled(source: bytes | str, filename: str, path: str, cell: int | None = None) -> CodeType:
    """The code with its hooks. Syntax errors and warnings come from a plain compilation, which is also the fallback."""
    flags = ast.PyCF_ALLOW_TOP_LEVEL_AWAIT if cell else 0
    plain: CodeType = compile(source, filename, "exec", flags, dont_inherit=True)
    compilers.PLAIN_CODE[filename] = plain
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(max(limit, _REWRITE_DEPTH))
    try:
        with quiet():
            text = source if isinstance(source, str) else decode_source(source)
            return compile_traced(ast.parse(text, filename), text, filename, path, cell)
    except Exception as error:
        reason = f"This code ran untraced, because the tracer could not rewrite it ({type(error).__name__}: {error})."
        channel.send("gap", site=Site(path, cell, 1), reason=reason)
        return plain
    finally:
        sys.setrecursionlimit(limit)


def compiled_file(path: str) -> CodeType:
    with open(path, "rb") as file:
        source = file.read()
    return compiled(source, path, os.path.abspath(path))


def is_followed(name: str, path: str) -> bool:
    """Whether a module is the user's own, which is any that was not installed, or is named under `follow`."""
    if name.partition(".")[0] in _OURS or not channel.is_connected():
        return False
    if any(f"{name}.".startswith(f"{package}.") for package in channel.settings["follow"]):
        return True
    path = os.path.abspath(path)
    folders = path.split(os.sep)[:-1]
    if path.startswith(_NOT_THE_PROJECT) or "site-packages" in folders or "dist-packages" in folders:
        return False
    depth = name.count(".") + path.endswith("__init__.py")
    return not _holds_installed_packages(os.sep.join(folders[: len(folders) - depth]))


@lru_cache(maxsize=None)
def _holds_installed_packages(folder: str) -> bool:
    """As after `pip install --target`."""
    if folder == channel.settings["home"] or not os.access(folder, os.R_OK):
        return False
    return any(name.endswith(".dist-info") for name in os.listdir(folder))


def install() -> None:
    loader: Any = SourceFileLoader
    plain_code, plain_file = loader.get_code, runpy._get_code_from_file  # type: ignore[attr-defined]

    def get_code(self: SourceFileLoader, name: str) -> Any:
        return compiled_file(self.path) if is_followed(self.name, self.path) else plain_code(self, name)

    def create_module(self: SourceFileLoader, spec: ModuleSpec) -> ModuleType | None:
        if not is_followed(self.name, self.path):
            return None
        module = ModuleType(spec.name)
        activation.install(module.__dict__)
        return module

    def code_to_run(*arguments: str) -> Any:
        found, path = plain_file(*arguments), os.fspath(arguments[-1])
        if not path.endswith(".py") or not is_followed("", path):
            return found
        return (compiled_file(path), path) if isinstance(found, tuple) else compiled_file(path)

    loader.get_code, loader.create_module = get_code, create_module
    runpy._get_code_from_file = code_to_run  # type: ignore[attr-defined]
    activation.install(builtins.__dict__)  # for code that runs in a namespace of its caller's making


class AfterImport:
    """A finder that has a module adjusted as soon as the script imports it."""

    def __init__(self, adjustments: dict[str, Callable[[Any], None]]) -> None:
        self.adjustments = adjustments

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name not in self.adjustments:
            return None
        others = (finder for finder in sys.meta_path if finder is not self and hasattr(finder, "find_spec"))
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in others)), None)
        if spec is not None and isinstance(spec.loader, SourceFileLoader):
            execute = spec.loader.exec_module

            def exec_module(module: ModuleType) -> None:
                execute(module)
                self.adjustments[name](module)

            spec.loader.exec_module = exec_module  # type: ignore[method-assign]
        return spec
