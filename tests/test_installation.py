"""The product as users install it: a wheel, a git URL, and pre-commit's own environment. These need a package index."""

import shutil
import sys

import pytest

from workspace import CLEAN, HELPER, LEAKY, REPOSITORY, USES_HELPER, git, notebook, run, write_files

PYTHON = sys.executable


@pytest.fixture(scope="module")
def published(tmp_path_factory):
    """A git repository with the distribution as it is on disk, committed or not."""
    folder = tmp_path_factory.mktemp("published")
    for name in ("audit", "rules"):
        shutil.copytree(REPOSITORY / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for file in REPOSITORY.iterdir():
        if file.is_file() and file.name != ".git":
            shutil.copy(file, folder)
    for command in (["init"], ["add", "."], ["commit", "-m", "Publish"], ["tag", "v0"]):
        git(*command, cwd=folder, check=True)
    return folder


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_an_installed_copy_audits_the_demo(published, tmp_path, origin):
    if origin == "wheel":
        run(PYTHON, "-m", "pip", "wheel", "--no-deps", published, cwd=tmp_path, check=True)
    requirement = next(tmp_path.glob("*.whl"), f"git+{published.as_uri()}")
    run(PYTHON, "-m", "venv", "--without-pip", "env", cwd=tmp_path, check=True)
    install = ["--python", "env/bin/python", "install", "--no-compile", requirement]
    run(PYTHON, "-m", "pip", *install, cwd=tmp_path, check=True)
    demo = shutil.copytree(REPOSITORY / "fixtures/demo", tmp_path / "demo")
    command = tmp_path / "env/bin/knowable"

    checked = run(command, "check", "backtest.py", cwd=demo)
    assert (checked.returncode, "error[fit-on-future]" in checked.stdout) == (1, True), checked.stderr
    traced = run(command, "trace", "--python", PYTHON, "backtest.py", cwd=demo)
    assert (traced.returncode, "error[unpublished-value]" in traced.stderr) == (1, True), traced.stderr


def test_the_hook_blocks_a_leaky_commit_until_it_is_fixed(published, tmp_path):
    environment = {"PRE_COMMIT_HOME": str(tmp_path / "cache")}
    hook = f"repos:\n- repo: {published}\n  rev: v0\n  hooks:\n  - id: knowable\n    verbose: true\n"
    files = {".pre-commit-config.yaml": hook, "knowable.toml": 'exclude = ["attic/"]', "attic/old.py": LEAKY}
    folder = write_files(tmp_path / "project", files)
    git("init", cwd=folder, check=True)
    run(PYTHON, "-m", "pre_commit", "install", cwd=folder, env=environment, check=True)

    def commit(files):
        git("add", ".", cwd=write_files(folder, files), check=True)
        done = git("commit", "-m", "Change", cwd=folder, env=environment)
        return done.returncode, done.stderr

    status, output = commit({"backtest.py": LEAKY, "study.ipynb": notebook(LEAKY)})
    assert (status, "backtest.py:4" in output, "study.ipynb:cell 1:4" in output) == (1, True, True), output
    trailing = HELPER.replace(", center=True", "")
    status, output = commit({"backtest.py": USES_HELPER, "features.py": trailing, "study.ipynb": notebook(CLEAN)})
    assert (status, "findings" in output) == (0, False), output
    status, output = commit({"features.py": HELPER})
    assert (status, "features.py:2" in output, "backtest.py" in output) == (1, True, True), output
