"""Run the user's script as `python` would, from rewritten code."""

from __future__ import annotations

import ast
import builtins
import os
import sys
from importlib.machinery import SourceFileLoader
from importlib.util import decode_source
from types import ModuleType

from . import activation, channel, claims
from .rewrite import compile_traced


def main() -> None:
    incoming, outgoing, *sys.argv = sys.argv[1:]
    channel.connect(os.fdopen(int(incoming), "rb"), os.fdopen(int(outgoing), "wb"))
    script = os.path.abspath(sys.argv[0])
    sys.path.insert(0, os.path.dirname(script))
    module = sys.modules["__main__"] = ModuleType("__main__")
    module.__dict__.update(__file__=script, __builtins__=builtins, __loader__=SourceFileLoader("__main__", script))
    activation.install(module.__dict__)
    with open(script, "rb") as file:
        text = decode_source(file.read())
    try:
        exec(compile_traced(ast.parse(text, script), text, script, script), module.__dict__)
    finally:
        claims.flush_all()
        channel.send("end")
