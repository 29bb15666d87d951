"""The action, and the workflows that the docs offer."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from review.pipelines import CLEAN, LEAKY

ROOT = Path(__file__).parents[2]
WORKFLOWS = ROOT / "docs" / "workflows"
STEPS = {step.get("name"): step for step in yaml.safe_load((ROOT / "action.yml").read_text())["runs"]["steps"]}


def run_step(script, folder, **environment):
    return subprocess.run(
        ["bash", "-eo", "pipefail", "-c", script], cwd=folder, env=os.environ | environment
    ).returncode


@pytest.fixture
def installed(tmp_path):
    """The folder that holds the `knowable` command, where the action's first steps would have put it."""
    command = tmp_path / "knowable" / "bin" / "knowable"
    command.parent.mkdir(parents=True)
    command.write_text(f"#!{sys.executable}\nfrom knowable.cli import main\nmain()\n")
    command.chmod(0o755)
    return command.parent


@pytest.mark.parametrize("workflow", sorted(WORKFLOWS.glob("github*.yml")), ids=lambda path: path.name)
def test_actionlint_accepts_the_workflow_and_its_use_of_the_action(project, program, workflow):
    shutil.copy(ROOT / "action.yml", project.root)
    text = workflow.read_text()
    project.commit(
        {".github/workflows/as-is.yml": text, ".github/workflows/local.yml": text.replace("OWNER/knowable@main", "./")}
    )
    linted = subprocess.run([program("actionlint")], capture_output=True, text=True)
    assert (linted.returncode, linted.stdout) == (0, "")


def test_no_expression_is_pasted_into_a_shell_script():
    assert not any("${{" in step.get("run", "") for step in STEPS.values())


@pytest.mark.parametrize(("depth", "fail", "status"), [(["--depth=1"], "true", 1), ([], "false", 0)])
def test_the_action_reviews_from_a_checkout_of_the_base_alone(
    project, github, installed, tmp_path, depth, fail, status
):
    project.propose({"a.py": CLEAN}, {"a.py": LEAKY})
    project.git("switch", "main")
    project.commit({"b.py": CLEAN})
    checkout = tmp_path / "checkout"
    project.git("clone", *depth, "--single-branch", project.root.as_uri(), str(checkout))
    (tmp_path / "event.json").write_text(json.dumps({"pull_request": github.pull()}))
    assert (
        run_step(STEPS["Fetch both sides"]["run"], checkout, BASE=project.sha("main"), HEAD=project.sha("change")) == 0
    )
    assert run_step(STEPS["Review"]["run"], checkout, RUNNER_TEMP=str(tmp_path), TRACE="", FAIL_ON_LEAKS=fail) == status
    assert [comment["path"] for comment in github.inline] == ["a.py"]
    assert (checkout / "a.py").read_text() == CLEAN


def test_the_gitlab_job_writes_its_report(project, installed):
    job = yaml.safe_load((WORKFLOWS / "gitlab.yml").read_text())["knowable"]
    project.propose({"a.py": CLEAN, "legacy.py": LEAKY}, {"a.py": LEAKY})
    commits = {"CI_MERGE_REQUEST_DIFF_BASE_SHA": project.sha("main"), "CI_COMMIT_SHA": project.sha("change")}
    assert run_step("\n".join(job["script"]), project.root, PATH=f"{installed}:{os.environ['PATH']}", **commits) == 1
    report = json.loads((project.root / job["artifacts"]["reports"]["codequality"]).read_text())
    assert [entry["location"]["path"] for entry in report] == ["a.py"]
