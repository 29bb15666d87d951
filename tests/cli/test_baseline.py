import json

import pytest

from workspace import CLEAN, LEAKY, knowable, write_files

REFORMATTED = "# moved down\n\n" + LEAKY.replace('"', "'").replace(
    "prices['close'].rolling(21, center=True).mean()",
    "(\n  prices['close']\n  .rolling(21, center=True,)\n  .mean()\n)",
)


@pytest.fixture
def legacy(tmp_path):
    write_files(tmp_path, {"knowable.toml": "", "jobs/a.py": LEAKY, "jobs/b.py": LEAKY})
    assert knowable("check", "--update-baseline", cwd=tmp_path).returncode == 0
    return tmp_path


def entries(folder):
    return [entry["path"] for entry in json.loads((folder / "knowable-baseline.json").read_text())["findings"]]


def test_accepted_findings_survive_moving_and_reformatting_from_any_folder(legacy):
    done = knowable("check", cwd=write_files(legacy / "jobs", {"a.py": REFORMATTED}))
    assert (done.returncode, done.stdout) == (0, "no findings in 2 files (2 in the baseline)\n")
    assert knowable("check", "--no-baseline", cwd=legacy).returncode == 1


def test_a_copy_of_an_accepted_leak_is_new(legacy):
    done = knowable("check", "--format=json", cwd=write_files(legacy, {"jobs/a.py": LEAKY * 2}))
    assert [(finding["path"], finding["line"]) for finding in json.loads(done.stdout)["findings"]] == [
        ("jobs/a.py", 10)
    ]


def test_pruning_removes_what_is_fixed_and_accepts_nothing(legacy):
    write_files(legacy, {"jobs/a.py": CLEAN, "jobs/c.py": LEAKY})
    assert knowable("check", "--prune-baseline", cwd=legacy).returncode == 1
    assert entries(legacy) == ["jobs/b.py"]


def test_files_that_were_not_analysed_keep_their_entries(legacy):
    write_files(legacy, {"jobs/a.py": "broken("})
    knowable("check", "--update-baseline", "jobs/a.py", cwd=legacy)
    assert entries(legacy) == ["jobs/a.py", "jobs/b.py"]
    (legacy / "jobs/b.py").unlink()
    knowable("check", "--prune-baseline", cwd=legacy)
    assert entries(legacy) == ["jobs/a.py"]


@pytest.mark.parametrize("text", ["<<<<<<<", "[]", '{"version": 2}', '{"version": 1, "findings": [{"path": 1}]}'])
def test_a_file_that_is_no_baseline_is_refused_and_kept(tmp_path, text):
    write_files(tmp_path, {"a.py": LEAKY, "old.json": text})
    done = knowable("check", "--baseline=old.json", "--update-baseline", cwd=tmp_path)
    assert (done.returncode, (tmp_path / "old.json").read_text()) == (2, text)
    assert "not a valid baseline" in done.stderr


def test_a_named_baseline_must_exist(tmp_path):
    done = knowable("check", "--baseline=typo.json", cwd=tmp_path)
    assert (done.returncode, "no baseline at typo.json" in done.stderr) == (2, True)
