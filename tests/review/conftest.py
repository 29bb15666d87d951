import json
import os
import shutil
import subprocess
import tarfile
from pathlib import Path
from types import SimpleNamespace

import pytest
from click.testing import CliRunner

from knowable.cli import main
from review.github_server import TOKEN, GitHubServer

OPENAPI_PACKAGE = "@octokit/openapi@24.0.0"


class Project:
    """A git repository. A pull request goes from the branch `change` to `main`."""

    def __init__(self, root):
        self.root = root
        root.mkdir()
        self.git("init", "--initial-branch=main")
        self.commit({"README.md": "A project\n"})

    def git(self, *args, stdin=None):
        done = subprocess.run(["git", *args], cwd=self.root, input=stdin, capture_output=True, text=True, check=True)
        return done.stdout

    def sha(self, name):
        return self.git("rev-parse", name).strip()

    def commit(self, files):
        for name, content in files.items():
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if content is None:
                path.unlink()
            elif isinstance(content, Path):
                path.symlink_to(content)
            else:
                path.write_bytes(content.encode())
        self.git("add", "--all")
        self.git("commit", "--allow-empty", "--message", "Change")

    def propose(self, base, head):
        self.commit(base)
        self.git("switch", "--create", "change")
        self.commit(head)


@pytest.fixture(scope="session")
def program():
    """Finds a program that a test needs. CI must have it; elsewhere the test is skipped."""

    def find(name):
        if path := shutil.which(name):
            return path
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")

    return find


@pytest.fixture(scope="session")
def openapi(request, program, tmp_path_factory):
    """The parts of GitHub's OpenAPI description that concern requests, fetched once and kept in pytest's cache."""
    key = f"openapi/{OPENAPI_PACKAGE.rpartition('@')[2]}"
    cache = getattr(request.config, "cache", None)
    if cache and (description := cache.get(key, None)):
        return description
    folder = tmp_path_factory.mktemp("openapi")
    subprocess.run([program("npm"), "pack", "--silent", OPENAPI_PACKAGE], cwd=folder, check=True)
    (package,) = folder.glob("*.tgz")
    with tarfile.open(package) as archive:
        whole = json.load(archive.extractfile("package/generated/api.github.com.json"))
    package.unlink()
    description = {"paths": whole["paths"], "components": {"parameters": whole["components"]["parameters"]}}
    if cache:
        cache.set(key, description)
    return description


@pytest.fixture
def project(tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.startswith(("GITHUB_", "GIT_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("GITHUB_API_URL", "http://127.0.0.1:0")  # never the default, even without a server
    settings = tmp_path / "gitconfig"
    settings.write_text("[user]\nname = Test\nemail = test@example.invalid\n")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(settings))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    project = Project(tmp_path / "project")
    monkeypatch.chdir(project.root)
    return project


@pytest.fixture
def github(project, openapi, tmp_path, monkeypatch):
    """The server, and the environment of a workflow that talks to it."""
    server = GitHubServer(project, openapi)
    monkeypatch.setattr("tenacity.nap.time", SimpleNamespace(sleep=server.sleep))
    environment = {
        "GITHUB_API_URL": server.url,
        "GITHUB_TOKEN": TOKEN,
        "GITHUB_REPOSITORY": "acme/forecasts",
        "GITHUB_EVENT_PATH": str(tmp_path / "event.json"),
        "GITHUB_STEP_SUMMARY": str(tmp_path / "job-summary.md"),
        "NO_PROXY": "127.0.0.1",
        "no_proxy": "127.0.0.1",
    }
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    yield server
    server.shutdown()
    server.server_close()
    assert server.violations == []


@pytest.fixture
def review(github, tmp_path):
    """Runs `knowable review` as a workflow does after a push."""

    def run(*args, event=None):
        (tmp_path / "event.json").write_text(json.dumps({"pull_request": github.pull()} if event is None else event))
        result = CliRunner().invoke(main, ["review", *map(str, args)], catch_exceptions=False)
        assert TOKEN not in result.output
        return result

    return run
