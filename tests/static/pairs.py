"""Small pipelines in two versions. A line that ends in `# leak` is only in the faulty one, and `# fix` in the other."""

import ast
import re
from pathlib import Path
from textwrap import dedent

import pytest

from knowable.flows import Breach
from knowable.sources import Project
from knowable.static import analyse

IMPORTS = """\
import lightgbm as lgb, numpy as np, pandas as pd, polars as pl, statsmodels.api as sm, xgboost as xgb
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import accuracy_score, f1_score, mean_absolute_error, mean_squared_error, roc_curve
from sklearn.model_selection import GridSearchCV, KFold, TimeSeriesSplit, cross_val_score, train_test_split
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
"""
MARK = re.compile(r"\s*# (leak|fix)$")
WARNINGS = (Breach.TRAINING_ONLY, Breach.SAVED, Breach.IN_SAMPLE)


def flows_in(folder: Path, code: str, **others: str):
    for name, text in others.items():
        (folder / f"{name}.py").write_text(dedent(text))
    (folder / "main.py").write_text(code)
    project = Project(folder)
    return analyse(project.source("main.py"), project)


def version(text: str, wanted: str) -> tuple[str, set[int]]:
    lines, marked = IMPORTS.splitlines(), set()
    for line in text.splitlines():
        mark = MARK.search(line)
        if not mark or mark[1] == wanted:
            lines.append(MARK.sub("", line))
            marked |= {len(lines)} if mark else set()
    code = "\n".join(lines) + "\n"
    ast.parse(code)  # code that cannot be read has no findings either
    return code, marked


def cases(name: str):
    """A case starts with `## title: cause`, or `## title` if it has no leak. `<NAME>` is a `#= NAME` block."""
    text = (Path(__file__).parent / "cases" / f"{name}.txt").read_text()
    blocks, found = {}, []
    for kind, title, body in re.findall(r"^#([#=]) (.+)\n((?:(?!#[#=] ).*\n)*)", text, re.MULTILINE):
        body = re.sub(r"^<(\w+)>$", lambda use: blocks[use[1]], body.strip("\n"), flags=re.MULTILINE)
        if kind == "=":
            blocks[title] = body
        else:
            title, _, cause = title.partition(": ")
            found.append(pytest.param(body, cause, id=f"{name}-{title.replace(' ', '_')}"))
    return found
