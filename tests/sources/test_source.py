import ast
import json
import os
import sys

import pytest

from knowable.flows import Place
from knowable.sources import raw_line, read_source, source
from workspace import notebook


@pytest.fixture
def read(tmp_path):
    def read(content, name="script.py"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_source(tmp_path / name)

    return read


def statements(cell):
    return [(node.lineno, ast.unparse(node)) for node in cell.tree.body if not isinstance(node, ast.Pass)]


@pytest.mark.parametrize(
    "data",
    [
        "#\nx = 'é'\n".encode(),
        "\ufeff#\r\nx = 'é'\r\n".encode(),
        "#\rx = 'é'".encode(),
        "# -*- coding: latin-1 -*-\nx = 'é'\n".encode("latin-1"),
    ],
)
def test_however_a_script_is_saved_it_reads_the_same(read, data):
    assert statements(read(data).cells[0]) == [(2, "x = 'é'")]


@pytest.mark.parametrize(
    ("content", "name", "reason"),
    [
        ("x = 1\ndef f(:\n", "a.py", "syntax error on line 2"),
        (b"#\n#\nx = '\xe9'\n", "a.py", "cannot be decoded"),
        (b"# coding: nonsense\n", "a.py", "cannot be decoded"),
        (b"x = 1\0\n", "a.py", "null bytes"),
        ("x = " + "-" * 100_000 + "1", "a.py", "too deeply"),
        ("<<<<<<< HEAD\n{}", "a.ipynb", "invalid JSON"),
        ("[" * 100_000, "a.ipynb", "invalid JSON"),
        ('{"cells": [3]}', "a.ipynb", "no valid list of cells"),
        ("[]", "a.ipynb", "no valid list of cells"),
    ],
    ids=range(9),
)
def test_an_unreadable_file_says_why(read, content, name, reason):
    broken = read(content, name)
    assert broken.unreadable
    assert reason in broken.skipped[0].reason


@pytest.mark.skipif(sys.version_info >= (3, 12), reason="this Python reads it")
@pytest.mark.parametrize("text", ["type Rows = list[int]\n", "def f[T](x: T): ...\n", 'f"{row["close"]}"\n'])
def test_newer_syntax_is_named_as_such(read, text):
    assert "needs a newer Python" in read(text).skipped[0].reason


def test_limits(read, monkeypatch):
    monkeypatch.setattr(source, "MAX_CODE_BYTES", 100)
    assert "over the limit" in read("x = 1\n" * 20).skipped[0].reason
    assert "over the limit" in read(notebook("x = 1\n" * 20), "a.ipynb").skipped[0].reason
    assert read(notebook("md:" + "prose " * 100, "x = 1"), "b.ipynb").cells
    assert read(f"# {'image' * 100}\nx = '{'data' * 100}'").cells
    monkeypatch.setattr(source, "MAX_SCRIPT_BYTES", 100)
    assert "over the limit" in read(f"# {'image' * 100}").skipped[0].reason


def test_a_pipe_is_refused_without_waiting_on_it(tmp_path):
    os.mkfifo(tmp_path / "a.py")
    assert read_source(tmp_path / "a.py").skipped[0].reason == "not a regular file"


def test_python_2_keeps_its_lines(read):
    text = (
        "print 'a', \\\n  b\n"
        "@deco\ndef f((a, b), c):\n\ttry:\n\t\tx = `a` <> 010 + 2L\n        except E, e:\n\t\traise V, 'no'\n"
        "print >>out, ur'x'\n"
        "exec 'y'\n"
        "last = 1"
    )
    found = statements(read(text).cells[0])
    assert [line for line, _ in found] == [1, 4, 9, 10, 11]
    assert found[0][1] == "print('a', b)"
    assert "repr(a) != 8" in found[1][1]


def test_a_statement_that_the_converter_joins_moves_no_later_line(read):
    (cell,) = read("def f():\n    raise E, \\\n        'why'\n    return 0xFFL\n").cells
    assert [node.lineno for node in cell.tree.body[0].body] == [2, 4]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("%matplotlib inline\n!echo it's (\nx = 1", [(3, "x = 1")]),
        ("%time m = f(1,\n  2)\ny = 2", [(1, "m = f(1, 2)"), (3, "y = 2")]),
        ("%timeit -n 10 -r3 -o f(x)", [(1, "f(x)")]),
        ("m = %time f(x)", [(1, "m = f(x)")]),
        ("%time for i in x: f(i)", [(1, "for i in x:\n    f(i)")]),
        ("%%time\nm = f()", [(2, "m = f()")]),
        ("%%capture out\nm = f()", [(2, "m = f()")]),
        ("%%timeit -n 1 x = 1\nf(x)", [(1, "x = 1"), (2, "f(x)")]),
        ("files = !ls\ndf.head?\n?df\npip install x\nz = 1", [(1, "files = []"), (5, "z = 1")]),
        ("!curl a \\\n  b\nx = 1", [(3, "x = 1")]),
        ("%pwd\nx = (a\n  % b\n  != c)", [(2, "x = a % b != c")]),
        ("%pwd\nx = '''\n%time a\n'''", [(2, "x = '\\n%time a\\n'")]),
        ("%pwd\nrun = 1\ncat in animals\nx %= 2", [(2, "run = 1"), (3, "cat in animals"), (4, "x %= 2")]),
        ("if a:\n    !ls\n", [(1, "if a:\n    pass")]),
        ("  x = 1\n  y = 2", [(1, "x = 1"), (2, "y = 2")]),
        ("%run tools/features.py", [(1, "from tools.features import *")]),
        ("%time print m.fit(x)", [(1, "print(m.fit(x))")]),
        ("x = 1\r\ny = 2", [(1, "x = 1"), (2, "y = 2")]),
    ],
)
def test_cells(read, text, expected):
    assert statements(read(notebook(text), "a.ipynb").cells[0]) == expected


def test_timed_code_keeps_its_columns(read):
    (cell,) = read(notebook("%time m = f(x)"), "a.ipynb").cells
    assert ast.get_source_segment(cell.text, cell.tree.body[-1].value) == "f(x)"


def test_exported_magics_are_seen_into(read):
    text = (
        "get_ipython().run_line_magic('matplotlib', 'inline')\n"
        "get_ipython().run_cell_magic('time', '', 'a = f()\\nb = g(a)\\n')\n"
        "if x:\n    get_ipython().magic(u'timeit -n 3 h(b)')\n"
        "c = get_ipython().run_line_magic('time', 'k(b)')\n"
        "get_ipython().run_cell_magic('bash', '', 'ls')\n"
    )
    (cell,) = read(text).cells
    assert statements(cell) == [(2, "a = f()"), (2, "b = g(a)"), (3, "if x:\n    h(b)"), (5, "c = k(b)")]
    assert ast.get_source_segment(text, cell.tree.body[2].value) == "g(a)"


def test_a_broken_cell_hides_no_other(read):
    found = read(notebook("md:title", "a = 1", "b = = 2", "%%bash\nls -l | wc", "c = 3"), "a.ipynb")
    assert [cell.number for cell in found.cells] == [2, 5]
    assert [skipped.cell for skipped in found.skipped] == [3]
    assert not found.unreadable


def test_a_script_that_marks_its_cells_loses_only_the_broken_one(read):
    found = read("# In[1]:\na = 1\n# In[2]:\nb = = 2\n# %%\nc = 3\n")
    assert statements(found.cells[0]) == [(2, "a = 1"), (6, "c = 3")]
    assert "line 4" in found.skipped[0].reason


def test_another_language_is_listed_but_is_no_failure(read):
    found = read(notebook("x <- 1", kernelspec={"language": "R"}), "a.ipynb")
    assert (found.cells, found.unreadable) == ((), False)
    assert "language is R" in found.skipped[0].reason


@pytest.mark.parametrize("lines", [["a = 1\n", "b = 2"], ["a = 1", "b = 2"], "a = 1\nb = 2"])
def test_old_notebook_formats(read, lines):
    cells = [{"cell_type": "heading", "source": ["title"]}, {"cell_type": "code", "input": lines}]
    (cell,) = read(json.dumps({"worksheets": [{"cells": cells}], "nbformat": 3}), "a.ipynb").cells
    assert (cell.number, statements(cell)) == (2, [(1, "a = 1"), (2, "b = 2")])


def test_raw_line_is_not_misled_by_outputs_or_repeats(read):
    document = json.loads(notebook("md:same()", "same()\n", "first()\nsame()\nlast()"))
    document["cells"][1]["outputs"] = [{"cells": [{"source": ["same()\n"]}], "text": ['"source": [{']}]
    raw = json.dumps(document, indent=1)
    found = read("\ufeff" + raw.replace("\n", "\r\n"), "a.ipynb")
    line = raw_line(Place(found.path, 2, cell=3))
    assert [text.strip() for text in raw.split("\n")[line - 2 : line]] == ['"first()\\n",', '"same()\\n",']
