"""Whatever the code, the analysis ends, does not fail, and says what it left out."""

import ast
import random
import subprocess
import sys
from pathlib import Path

import pytest

from knowable.flows import Cause
from knowable.sources import Project
from knowable.static import analyse
from knowable_rules.library import TABLE
from static.pairs import IMPORTS, flows_in, version
from static.test_pairs import CASES

LEAK = """
close = pd.read_csv("bars.csv")["Close"]
side = (close > close.rolling(9, center=True).mean(){more}).shift()
print((side * close.diff()).sum())
"""
ODD_VALUES = "df df.x df.values model None 3 -1 1e999 0.5 'a' '' [] [df,df] [1,2] {} {'a':df} len u u.v[1:] *u range(9)"


def analysed(folder, code):
    (folder / "main.py").write_text(IMPORTS + code)
    project = Project(folder)
    source = project.source("main.py")
    return [flow.cause for flow in analyse(source, project)], [entry.reason for entry in source.skipped]


def test_a_long_sum_is_followed(tmp_path):
    assert analysed(tmp_path, LEAK.format(more=" + 1" * 900)) == ([Cause.CENTRED_WINDOW], [])


def test_a_statement_that_is_too_deep_is_listed_and_hides_nothing(tmp_path):
    causes, skipped = analysed(tmp_path, "x = pd.Series()" + ".abs()" * 900 + LEAK.format(more=""))
    assert causes == [Cause.CENTRED_WINDOW]
    assert skipped == ["line 7 was not fully analysed: it is nested too deeply to follow"]


def test_work_is_bounded_and_earlier_findings_are_kept(tmp_path):
    busy = "def busy():\n" + "    x = 1\n" * 2000 + "x = busy()\n" * 50
    causes, skipped = analysed(tmp_path, LEAK.format(more="") + busy)
    assert causes == [Cause.CENTRED_WINDOW]
    assert len(skipped) == 1
    assert "stopped there" in skipped[0]


@pytest.mark.parametrize(
    "code",
    [
        "def f(x):\n    return f(x) + f(x)\nf(1)",
        "x = 'ab'\n" + "x = x + x\n" * 80,
        "x = [1]\n" + "x = x + x\n" * 80,
        "x = [1]\n" + "x = [x, x, x]\n" * 60 + "np.array(x), Ridge(x), make_pipeline(x).fit(x)",
        "x = []\nx.append(x)\nnp.array(x)\ny = make_pipeline(x)",
        "x = 9\n" + "x = x * x\n" * 80 + "y = 'a' * x",
        "x = pl.col('a')\n" + "x = x + x\n" * 80 + "y = pl.read_csv('a').select(x)",
        "x = pd.read_csv('a')\n" + "x = pd.concat([x[x.a > 0], x.sample(9)])\n" * 80 + "Ridge().fit(x).predict(x)",
        "".join(f"{' ' * depth}for i{depth} in (1, 2, 3):\n" for depth in range(18)) + " " * 18 + "x = 1",
    ],
    ids=["recursion", "text", "list", "nest", "cycle", "number", "expression", "unions", "loops"],
)
def test_code_that_explodes_does_not_hide_what_follows(tmp_path, code):
    assert analysed(tmp_path, code + LEAK.format(more=""))[0] == [Cause.CENTRED_WINDOW]


def test_any_table_entry_takes_any_arguments(tmp_path):
    rng, values = random.Random(0), ODD_VALUES.split()
    lines = ["df, model = pd.read_csv('a.csv'), Ridge()", "polar = pl.read_csv('a.csv')"]
    for key, entry in TABLE.items():
        owner, _, name = key.rpartition(".")
        receivers = {"Estimator": "model", "polars.Frame": "polar", "polars.Expr": "polar['x']"}
        callee = receivers.get(owner) or (rng.choice(["df", "df.x", "df.groupby('a')"]) if "." in owner else "library")
        keywords = [arg.keyword for arg in entry if getattr(arg, "keyword", None)]
        for count in range(4):
            named = [f"{keyword}={rng.choice(values[:-2])}" for keyword in set(keywords) if count == 1]
            call = f"{callee}.{name}({', '.join(rng.choices(values, k=count) + named)})"
            lines.append(f"import {owner.partition('.')[0]} as library; result = {call}")
    assert analysed(tmp_path, "\n".join(lines) + LEAK.format(more=""))[0].count(Cause.CENTRED_WINDOW) >= 1


@pytest.mark.parametrize("seed", range(6))
def test_scrambled_pipelines_are_analysed_to_the_end(tmp_path, seed):
    rng = random.Random(seed)
    for case in CASES:
        tree = ast.parse(version(case.values[0], "leak")[0])
        names = [node for node in ast.walk(tree) if isinstance(node, ast.Name)]
        for node in rng.sample(names, len(names) // 6):
            node.id = rng.choice(names).id
        assert analysed(tmp_path, ast.unparse(tree))[1] == []


def test_the_result_does_not_depend_on_hashing(tmp_path):
    code = IMPORTS + "\n".join(version(case.values[0], "leak")[0] for case in CASES[:40])
    assert flows_in(tmp_path, code) == flows_in(tmp_path, code) != []


def test_no_heavy_library_is_imported():
    code = "import sys, knowable.static; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert {"numpy", "pandas", "polars", "networkx", "libcst"}.isdisjoint(loaded)


def test_library_code_is_quiet():
    statsmodels = pytest.importorskip("statsmodels")
    project = Project()
    files = sorted((Path(statsmodels.__file__).parent / "tsa" / "filters").glob("*.py"))
    assert files
    assert [flow for file in files for flow in analyse(project.source(file), project)] == []
