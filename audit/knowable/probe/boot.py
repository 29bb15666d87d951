"""The file that the user's interpreter is started on. It loads the probe without touching `sys.path`."""

from __future__ import annotations

import importlib
import importlib.util
import os
import sys
from typing import Any

PACKAGE = "_knowable_probe"


def load_probe() -> Any:
    if PACKAGE not in sys.modules:
        folder = os.path.dirname(os.path.abspath(__file__))
        spec: Any = importlib.util.spec_from_file_location(PACKAGE, os.path.join(folder, "__init__.py"))
        sys.modules[PACKAGE] = importlib.util.module_from_spec(spec)
        importlib.import_module(f"{PACKAGE}.activation")
    return sys.modules[PACKAGE]


if __name__ == "__main__":
    del sys.path[0]
    load_probe()
    importlib.import_module(f"{PACKAGE}.runner").main()
