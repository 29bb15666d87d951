import json
import multiprocessing

import pytest

from knowable import batch
from knowable.checking import check_paths
from workspace import CLEAN, HELPER, LEAKY, USES_HELPER, notebook, where, write_files


@pytest.fixture
def check(tmp_path):
    return lambda files, *paths, **options: check_paths(paths or ["."], root=write_files(tmp_path, files), **options)


def test_a_broken_file_hides_no_other(check):
    result = check({"a.py": "def f(:", "b.py": LEAKY})
    assert (where(result), result.exit_code) == ([("centred-window", "b.py", 4)], 1)
    assert [skipped.path for skipped in result.skipped] == ["a.py"]
    assert check({"b.py": CLEAN}).exit_code == 2


def test_a_missing_file_is_a_failure(check):
    result = check({}, "typo.py")
    assert (result.exit_code, result.skipped[0].reason) == (2, "cannot be read: No such file or directory")


def test_a_fault_of_ours_on_one_file_hides_no_other(check, monkeypatch):
    analyse = batch.analyse
    monkeypatch.setattr(batch, "analyse", lambda source, project: analyse(source.path != "a.py" and source, project))
    result = check({"a.py": LEAKY, "b.py": LEAKY})
    assert where(result) == [("centred-window", "b.py", 4)]
    assert "a bug in knowable" in result.skipped[0].reason


def test_a_notebook_finding_names_its_cell_and_line(check):
    lines = LEAKY.splitlines(keepends=True)
    result = check({"a.ipynb": notebook("md:x", "".join(lines[:3]), "oops(", "%%time\n" + "".join(lines[3:]))})
    assert [(finding.place.cell, finding.place.line) for finding in result.findings] == [(4, 2)]
    assert [skipped.cell for skipped in result.skipped] == [3]


def test_a_helper_is_judged_with_the_scripts_that_use_it(check):
    assert where(check({"features.py": HELPER}, "features.py")) == []
    files = {"jobs/a.py": USES_HELPER, "jobs/b.py": USES_HELPER}
    assert where(check(files, "features.py")) == where(check({})) == [("centred-window", "features.py", 2)]


def test_a_helper_answers_for_a_leak_that_its_constant_causes(check):
    script = "from options import AHEAD\n" + LEAKY.replace("rolling(21, center=True).mean()", "shift(AHEAD)")
    assert where(check({"options.py": "AHEAD = -2", "a.py": script}, "options.py")) == [("forward-shift", "a.py", 5)]


def test_a_script_is_judged_with_those_that_read_what_it_saves(check):
    loading, smoothing, trading = LEAKY.replace("trend", 'prices["trend"]').partition('prices["trend"] =')
    smoothing, _, trading = (smoothing + trading).partition("\n")
    files = {
        "prepare.py": f'{loading}{smoothing}\nprices.to_csv("data/features.csv")',
        "trade.py": loading.replace("prices.csv", "data/features.csv") + trading,
    }
    (finding,) = check(files, "prepare.py").findings
    assert (finding.severity, finding.place.path, finding.related[-1].path) == ("error", "prepare.py", "trade.py")


def test_a_helper_does_not_answer_for_its_users_own_leaks(check):
    assert where(check({"options.py": "TITLE = 'x'", "a.py": "import options\n" + LEAKY}, "options.py")) == []


def test_each_folder_has_its_own_configuration(check):
    result = check({"a/knowable.toml": 'severity.lookahead = "warning"', "a/x.py": LEAKY, "b/x.py": LEAKY})
    assert [finding.severity for finding in result.findings] == ["warning", "error"]


def test_a_library_entry_teaches_the_analyzer(check):
    script = "import desk\n" + LEAKY.replace(
        'prices["close"].rolling(21, center=True).mean()', "desk.smooth(prices.close)"
    )
    assert where(check({"a.py": script})) == []
    entry = 'library."desk.smooth".like = "scipy.signal.savgol_filter"'
    assert where(check({"knowable.toml": entry})) == [("two-sided-filter", "a.py", 5)]


@pytest.mark.parametrize(
    ("script", "comment", "suppressed", "complaint"),
    [
        (LEAKY, "ignore[centred-window] for a chart", 1, None),
        (LEAKY, "ignore[centred-window]", 1, "gives no reason"),
        (CLEAN, "ignore[centred-window] stale", 0, "hides nothing"),
        (CLEAN, "ignore[centered-window] typo", 0, "did you mean `centred-window`?"),
        (CLEAN, "ignore", 0, "names no rule"),
        (CLEAN, "ignore[centred-window, unused-suppression] for trace", 0, None),
        (CLEAN, "ignore[revised-value] only trace can tell", 0, None),
    ],
    ids=range(7),
)
def test_suppressions_are_counted_and_audited(check, script, comment, suppressed, complaint):
    result = check({"a.py": script.replace(".mean()", f".mean()  # knowable: {comment}")})
    assert (result.suppressed, result.exit_code) == (suppressed, 0)
    assert [complaint in finding.message for finding in result.findings] == ([True] if complaint else [])


def test_processes_give_the_same_result(check, monkeypatch):
    monkeypatch.setattr(batch, "_BYTES_PER_PROCESS", 1)
    files = {f"s{n:02}.py": (LEAKY, CLEAN, USES_HELPER, "(")[n % 4] for n in range(24)} | {"features.py": HELPER}
    result = check(files, jobs=2)
    assert (len(result.findings), len(result.skipped)) == (7, 6)
    assert result == check({})
    assert multiprocessing.active_children() == []


def test_huge_outputs_do_not_matter(check):
    document = json.loads(notebook(LEAKY))
    document["cells"][0]["outputs"] = [{"data": {"image/png": "A" * 20_000_000}}]
    assert where(check({"a.ipynb": json.dumps(document)})) == [("centred-window", "a.ipynb", 4)]
