"""A traced script prints and fails exactly as it does under plain Python."""

import os
import re
import subprocess
import sys
from functools import cache
from pathlib import Path

import pytest

from knowable import tracing

_PIECES = re.split(r"(?m)^### (.*)\n", (Path(__file__).parent / "parity/syntax.txt").read_text())
SCRIPTS = dict(zip(_PIECES[1::2], _PIECES[2::2], strict=True))
OTHER_PYTHONS = {"old": "KNOWABLE_OLD_PYTHON", "new": "KNOWABLE_NEW_PYTHON"}


@pytest.fixture(params=["current", *OTHER_PYTHONS])
def python(request):
    if request.param == "current":
        return sys.executable
    return os.environ.get(OTHER_PYTHONS[request.param]) or pytest.skip(f"{OTHER_PYTHONS[request.param]} is not set")


@cache
def minor_version(python):
    return int(subprocess.check_output([python, "-c", "import sys; print(sys.version_info[1])"]))


def assert_parity(python, folder, *command):
    plain = subprocess.run(
        [python, "-B", *command, "--flag", "a b"],
        cwd=folder,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    )
    with open(folder.parent / "output", "w+b") as output:
        trace = tracing.record(" ".join(command), ["--flag", "a b"], python=python, cwd=folder, output=output)
        output.seek(0)
        assert output.read().decode() == plain.stdout.decode()
    assert bool(trace.failure) == bool(plain.returncode)
    return trace


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.delenv("KNOWABLE_DEBUG", raising=False)

    def write(files):
        for name, text in files.items():
            path = tmp_path / "project" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return tmp_path / "project"

    return write


@pytest.mark.parametrize("name", SCRIPTS)
def test_scripts(python, project, name):
    if minor_version(python) < int(name.partition("from 3.")[2] or 0):
        pytest.skip("its syntax is newer than this Python")
    assert assert_parity(python, project({"script.py": SCRIPTS[name]}), "script.py").gaps == []


@pytest.mark.parametrize("helper", ["def f(x):\n    return 1 / x\nf(0)\n", "x = (\n", "import missing\n"])
def test_failures_in_a_sibling_module(python, project, helper):
    folder = project({"script.py": "import helper\n", "helper.py": helper})
    assert_parity(python, folder, "script.py")
    assert not list(folder.rglob("*.pyc"))


@pytest.mark.parametrize("module", ["pkg", "pkg.run", "pkg.missing"])
def test_modules(python, project, module):
    show = (
        "import sys\nfrom . import SIZE\nprint(SIZE, sys.argv, sys.path[0], __name__, __spec__.name, __file__)\n1 / 0"
    )
    folder = project({"pkg/__init__.py": "SIZE = 2", "pkg/__main__.py": show, "pkg/run.py": show})
    assert_parity(python, folder, "-m", module)


@pytest.mark.parametrize("source", [b"\xef\xbb\xbfprint('\xc3\xa9')\r\n", b"# coding: latin-1\nprint('\xe9' + 'a')\n"])
def test_encodings(python, project, source):
    assert assert_parity(python, project({"script.py": source}), "script.py").gaps == []


def test_a_very_long_expression(project):
    folder = project({"script.py": "print(" + " + ".join(["len('a')"] * 900) + ")"})
    assert assert_parity(sys.executable, folder, "script.py").gaps == []
