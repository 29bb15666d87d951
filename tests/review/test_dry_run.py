"""`--dry-run` on a local branch, with no token and no event."""

import json

import pytest
from click.testing import CliRunner

from knowable.cli import main
from review.pipelines import CLEAN, LEAK_LINE, LEAKY


@pytest.fixture
def dry_run(project, monkeypatch):
    monkeypatch.setattr("httpx.Client", None)  # any use of the network is an error
    project.propose({"src/a.py": CLEAN, "b.py": LEAKY.replace("21", "9")}, {"src/a.py": LEAKY, "b.py": CLEAN})
    return lambda *args: CliRunner().invoke(main, ["review", "--dry-run", *args], catch_exceptions=False)


def test_it_compares_commits_from_anywhere_in_the_repository(project, dry_run, monkeypatch):
    (project.root / "src/a.py").write_text("unsaved work")
    monkeypatch.chdir("src")
    result = dry_run()
    assert result.exit_code == 1
    assert "rolling(21, center=True)" in result.stdout
    assert f"removed: b.py:{LEAK_LINE}" in result.stdout
    assert project.git("status", "--short") == " M src/a.py\n"


def test_markdown_is_what_would_be_posted(dry_run):
    assert "```suggestion\ntrend = close.rolling(21).mean()\n```" in dry_run("--format", "markdown").stdout


def test_the_gitlab_report_holds_only_new_leaks(project, dry_run):
    dry_run("--format", "gitlab", "--output", "report.json")
    (entry,) = json.loads((project.root / "report.json").read_text())
    assert (entry["location"]["path"], entry["location"]["lines"]["begin"]) == ("src/a.py", LEAK_LINE)


@pytest.mark.parametrize("format", ["text", "concise", "json", "sarif", "github", "markdown"])
def test_no_format_names_the_temporary_copy(dry_run, tmp_path, monkeypatch, format):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    output = dry_run("--format", format).stdout
    assert "src/a.py" in output
    assert str(tmp_path) not in output


@pytest.mark.parametrize("name", ["nowhere", "--output=x"])
def test_an_unknown_base_is_named(dry_run, name):
    result = dry_run(f"--base={name}")
    assert (result.exit_code, f"{name!r} is not a commit" in result.stderr) == (2, True)


def test_a_shallow_clone_is_told_what_to_fetch(project, dry_run, tmp_path, monkeypatch):
    project.git("clone", "--depth=1", "--no-single-branch", project.root.as_uri(), str(tmp_path / "shallow"))
    monkeypatch.chdir(tmp_path / "shallow")
    assert "git fetch --unshallow" in dry_run("--base", "origin/main").stderr


def test_outside_a_repository(dry_run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = dry_run()
    assert (result.exit_code, "not a git repository" in result.stderr) == (2, True)
