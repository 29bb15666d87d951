"""Soundness by experiment: a cell that is said to be known by day t must not change with the days after t."""

import os
import re

import pytest

from knowable.behaviour import Does
from knowable_rules.library import arrays, frames, python, science
from probe_cases import Case, chains, ending_in, experiment, on_index, read_cases, source_of, traced

TOPICS = ("pandas", "numpy", "science", "python")
TABLE = python.TABLE | arrays.TABLE | frames.TABLE | science.TABLE
# These make or consume tables whole, so they have no cells to follow.
BOUNDARIES = (Does.LOAD, Does.SAVE, Does.GENERATE, Does.DISPLAY)
# They give a file, a parent class or a notebook's progress bar.
WITHOUT_CELLS = {"builtins.open", "builtins.super", "tqdm.tqdm_notebook"}
STEPS = [case for topic in ("pandas", "numpy") for case in read_cases(topic) if case.takes]
INDEXES = (
    "range(48)",
    "daily.date.astype(str)",
    "pd.DatetimeIndex(daily.date).to_period('D')",
    "pd.DatetimeIndex(daily.date).tz_localize('America/New_York')",
    "pd.MultiIndex.from_arrays([daily.date, ['A'] * 48])",
    "np.arange(48) // 2",
)
OLD_PYTHON = os.environ.get("KNOWABLE_OLD_PYTHON")
ABSENT = ("AttributeError", "ImportError", "ModuleNotFoundError")


@pytest.fixture(scope="module", params=["current", "old"])
def interpreter(request):
    if request.param == "old" and not OLD_PYTHON:
        pytest.skip("KNOWABLE_OLD_PYTHON does not name an interpreter with pandas 1.5")
    return OLD_PYTHON if request.param == "old" else None


@pytest.fixture(scope="module")
def every_case(interpreter, tmp_path_factory):
    cases = [case for topic in TOPICS for case in read_cases(topic)]
    return experiment(cases, tmp_path_factory.mktemp("cases"), interpreter)


def faults_in(outcomes):
    return {case.code: outcome["faults"] for case, outcome in outcomes if outcome.get("faults")}


def test_every_case_is_sound_followed_and_no_later_than_it_should_be(every_case):
    assert faults_in(every_case[0]) == {}


def test_every_table_entry_that_can_run_has_a_case(every_case):
    outcomes, used = every_case
    absent = " ".join(case.code for case, outcome in outcomes if outcome.get("skipped", "").startswith(ABSENT))
    excused = set(re.findall(r"\w+", absent))
    wanted = {key for key, call in TABLE.items() if call.does not in BOUNDARIES} - WITHOUT_CELLS
    packages = {key for key in wanted if key.partition(".")[0] in excused & {"talib", "pywt", "tqdm"}}
    assert sorted(key for key in wanted - used - packages if key.rpartition(".")[2] not in excused) == []


def test_random_chains_are_sound(interpreter, tmp_path):
    outcomes, _ = experiment(chains(STEPS, 400, seed=1), tmp_path, interpreter)
    assert faults_in(outcomes) == {}
    assert sum("skipped" not in outcome for _, outcome in outcomes) > 300


def test_steps_are_sound_on_other_indexes(interpreter, tmp_path):
    steps = [step for step in read_cases("pandas") if step.takes]
    outcomes, _ = experiment([on_index(step, labels) for labels in INDEXES for step in steps], tmp_path, interpreter)
    assert faults_in(outcomes) == {}


def test_the_experiment_notices_a_wrong_shadow(tmp_path):
    hidden = "np.frombuffer(bytes(memoryview(eval('a[::-1].copy()'))))"  # the probe does not see inside eval
    (_, unsound), (_, late) = experiment([Case(f"a; {hidden}", None), Case("s.shift(-1)", 0)], tmp_path)[0]
    assert unsound["faults"][0].startswith("unsound")
    assert late["faults"][0].startswith("late")


def test_causal_chains_raise_no_finding(interpreter, tmp_path):
    trade = "position = np.sign({} - 20).shift(1); (position * daily.set_index('date').z.pct_change()).sum()"
    causal = chains([step for step in STEPS if step.lead == 0], 150, seed=2)
    cases = [Case(ending_in(case.code, trade), None) for case in causal]
    driver = f"""
tables, ran = load(), 0
for case in [{", ".join(f"case_{number}" for number in range(len(cases)))}]:
    try:
        case(*tables)
        ran += 1
    except (AttributeError, ValueError, LookupError, TypeError):  # steps that do not fit together, or this pandas
        pass
assert ran > 100
"""
    result = traced(source_of(cases, tmp_path) + driver, tmp_path, interpreter)
    assert (result.findings, result.failure, result.verdict) == ((), None, "clean")
