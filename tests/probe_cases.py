"""The cases in probe/cases, random chains of them, and a way to run them all under the real tracer.

A case is an expression on the inputs below, perhaps after statements; indented lines continue it, and `<a|b>` makes a
case of each alternative. A heading says how far ahead of its own row a result may be known: a number of days, `own`
(no later than the row that its shadow stands for) or `any`. Under `x -> y`, cases turn input x into input y, and chain;
nothing takes `z`, since a row that was dropped leaves no cell to carry its shadow further.
"""

import itertools
import json
import random
import re
import textwrap
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from knowable.tracing import trace

FOLDER = Path(__file__).parent / "probe"
DAYS = 48
INPUTS = {
    "d": "daily.copy()",
    "f": "daily.set_index('date')[['x', 'y', 'gappy']].copy()",
    "s": "daily.set_index('date')['x'].copy()",
    "y": "daily.set_index('date')['y'].copy()",
    "g": "daily.set_index('date')['gappy'].copy()",
    "k": "daily.set_index('date')['kind'].copy()",
    "a": "daily['x'].to_numpy().copy()",
    "b": "daily['y'].to_numpy().copy()",
    "m": "daily[['x', 'y', 'z']].to_numpy().copy()",
    "v": "daily['x'].tolist()",
    "p": "panel.copy()",
    "q": "panel.set_index(['date', 'name'])",
}
SCIPY = "fft integrate interpolate linalg ndimage optimize signal sparse spatial special stats"
IMPORTS = {
    "talib": "import talib, talib.abstract",
    "pywt": "import pywt",
    "sm": "import statsmodels.api as sm",
    **{name: f"from scipy import {name}" for name in SCIPY.split()},
}
PREAMBLE = """
import bisect, collections, copy, functools, heapq, itertools, math, operator, statistics
import numpy as np
import pandas as pd

MONTH = pd.offsets.MonthEnd()

def load():
    return [pd.read_csv({folder!r} + name, parse_dates=["date"]) for name in ("/daily.csv", "/panel.csv")]
"""


class Case(NamedTuple):
    code: str
    lead: int | str | None
    takes: str | None = None
    gives: str | None = None


def read_cases(name):
    cases = []
    for section in re.split(r"^## ", (FOLDER / "cases" / f"{name}.txt").read_text(), flags=re.MULTILINE)[1:]:
        heading, _, body = section.partition("\n")
        lead, takes, gives = re.match(r"(\w+)(?:, (\w) -> (\w))?", heading).groups()
        lead = int(lead) if lead.isdigit() else {"own": "own", "any": None}[lead]
        for block in re.findall(r"^\S.*(?:\n .*)*", body, flags=re.MULTILINE):
            pieces = re.split(r"<(?![ =])((?: [<>]=? |[^<>])*)>", re.sub(r"\n  ", "\n", block))
            choices = [re.split(r"\|\s*", piece) if n % 2 else [piece] for n, piece in enumerate(pieces)]
            cases += [Case("".join(choice), lead, takes, gives) for choice in itertools.product(*choices)]
    return cases


def ending_in(code, prefix):
    """The code, with its last expression put after the prefix."""
    *earlier, last = code.replace("; ", "\n").split("\n")
    return "\n".join([*earlier, prefix.format(last)])


def chains(cases, count, seed):
    """Series that are made from `s` by a few random steps."""
    choose, made = random.Random(seed), []
    while len(made) < count:
        held, steps = "s", []
        while held != "z" and (len(steps) < 3 or held != "s"):
            steps.append(choose.choice([case for case in cases if case.takes == held]))
            held = steps[-1].gives
        code = "\n".join(ending_in(step.code, step.gives + " = {}") for step in steps)
        if len(steps) < 7:
            made.append(Case(f"{code}\n{held}", 0 if all(step.lead == 0 for step in steps) else None))
    return made


def on_index(case, labels):
    """The case, with other labels on its series and frames."""
    names = sorted(set(re.findall(r"(?<![\w.'])[fsygk]\b", case.code)))
    lines = [f"{name} = {name}.set_axis({labels}, axis=0)" for name in names]
    return Case("\n".join([*lines, case.code]), case.lead and None)


def write_data(folder):
    draw = np.random.default_rng(7)
    days = pd.bdate_range("2021-01-04", periods=DAYS)
    daily = pd.DataFrame({name: 20 + draw.normal(0, 1, DAYS).cumsum() for name in ("x", "y", "z", "gappy")})
    daily.loc[[2, 8, 9, 10, 21, 22, 30, 38], "gappy"] = np.nan
    daily.assign(date=days, kind=draw.choice(["up a", "down b", "flat c"], DAYS)).to_csv(
        folder / "daily.csv", index=False
    )
    panel = pd.MultiIndex.from_product([days, ["A", "B", "C"]], names=["date", "name"]).to_frame(index=False)
    panel["x"], panel["y"] = 20 + draw.normal(0, 2, (2, len(panel)))
    panel["gappy"] = panel["x"].mask(draw.random(len(panel)) < 0.2)
    panel.to_csv(folder / "panel.csv", index=False)


def source_of(cases, folder):
    functions = []
    for number, case in enumerate(cases):
        names = set(re.findall(r"(?<![\w.'])\w+", case.code))
        lines = [line for name, line in IMPORTS.items() if name in names]
        lines += [f"{name} = {value}" for name, value in INPUTS.items() if name in names]
        body = "\n".join([*lines, ending_in(case.code, "return [({})]")])
        functions.append(f"def case_{number}(daily, panel):\n{textwrap.indent(body, '    ')}\n")
    return "\n".join([PREAMBLE.format(folder=str(folder)), *functions])


def traced(source, folder, python):
    write_data(folder)
    (folder / "script.py").write_text(source)
    return trace(str(folder / "script.py"), python=python)


def experiment(cases, folder, python=None):
    """What came of each case, and the keys of the library table that they used."""
    source = source_of(cases, folder)
    (folder / "job.json").write_text(json.dumps({"source": source, "leads": [case.lead for case in cases]}))
    harness = (FOLDER / "experiment.py").read_text() + f"\nrun(traced, {str(folder)!r})"
    traced(f"{source}\nexec({harness!r}, {{'traced': globals()}})\n", folder, python)
    found = json.loads((folder / "outcomes.json").read_text())
    return list(zip(cases, found["outcomes"], strict=True)), set(found["used"])
