"""The file that the user's interpreter is started on. It loads the probe without touching `sys.path`."""

from __future__ import annotations

import importlib
import importlib.util
import os
import sys
from typing import Any

PACKAGE = "_knowable_probe"
FOLDER = os.path.dirname(os.path.abspath(__file__))


def load_probe() -> Any:
    if PACKAGE not in sys.modules:
        spec: Any = importlib.util.spec_from_file_location(PACKAGE, os.path.join(FOLDER, "__init__.py"))
        sys.modules[PACKAGE] = importlib.util.module_from_spec(spec)
        importlib.import_module(f"{PACKAGE}.activation")
    return sys.modules[PACKAGE]


if __name__ == "__main__":
    if not getattr(sys.flags, "safe_path", False):
        del sys.path[0]
    if sys.hexversion < 0x03080000 or importlib.util.find_spec("numpy") is None:
        sys.exit(1)  # the parent explains
    load_probe()
    importlib.import_module(f"{PACKAGE}.runner").main()
