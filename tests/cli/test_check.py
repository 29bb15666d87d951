import json
import os
import pty
import resource
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from click.testing import CliRunner

from knowable.cli import main
from workspace import CLEAN, KNOWABLE, LEAKY, knowable, run, write_files

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="uses /dev/full, /proc or XDG folders")


@pytest.fixture
def folder(tmp_path):
    return write_files(tmp_path, {"leaky.py": LEAKY, "clean.py": CLEAN})


def test_exit_codes_and_verdicts(folder):
    def outcome(*paths):
        done = knowable("check", "--format=json", *paths, cwd=folder)
        return done.returncode, json.loads(done.stdout)["verdict"]

    assert outcome("clean.py") == (0, "no-findings")
    assert outcome("clean.py", "missing.py") == (2, "no-findings")
    assert outcome("leaky.py", "missing.py") == outcome() == (1, "leaks")


def test_quiet_is_silent_only_when_there_is_nothing_to_say(folder):
    assert knowable("check", "-q", "clean.py", cwd=folder).stdout == ""
    assert "centred-window" in knowable("check", "-q", "leaky.py", cwd=folder).stdout


def test_the_code_is_never_run(tmp_path):
    write_files(tmp_path, {"a.py": "import b\n" + LEAKY, "b.py": "open('ran', 'w')"})
    assert knowable("check", cwd=tmp_path).returncode == 1
    assert sorted(os.listdir(tmp_path)) == ["a.py", "b.py"]


def test_a_clean_run_imports_no_heavy_library(folder):
    imported = run(sys.executable, "-X", "importtime", "-m", "knowable", "check", "clean.py", cwd=folder).stderr
    modules = {line.rpartition("|")[2].strip() for line in imported.splitlines()}
    assert "knowable.checking" in modules
    heavy = {"numpy", "polars", "pandas", "libcst", "networkx", "msgspec", "fissix", "multiprocessing"}
    assert modules.isdisjoint({*heavy, "importlib.metadata"})


def test_a_bad_configuration_is_one_clear_line(folder):
    done = knowable("check", cwd=write_files(folder, {"knowable.toml": "exlude = []"}))
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert "did you mean `exclude`?" in done.stderr


@pytest.mark.parametrize(("no_colour", "coloured"), [("", True), ("1", False)])
def test_colour_on_a_terminal(folder, no_colour, coloured):
    ours, theirs = pty.openpty()
    knowable("check", "leaky.py", cwd=folder, stdout=theirs, env={"NO_COLOR": no_colour, "TERM": "xterm"})
    assert (b"\x1b[" in os.read(ours, 4096)) == coloured
    os.close(ours), os.close(theirs)


def test_a_pipe_gets_no_colour_and_whatever_its_encoding_can_hold(tmp_path):
    done = knowable("check", cwd=write_files(tmp_path, {"終値.py": LEAKY}), env={"PYTHONIOENCODING": "cp1252"})
    assert "\\u7d42\\u5024.py:4" in done.stdout
    assert "\x1b" not in done.stdout


@pytest.mark.parametrize(("script", "status"), [("clean.py", 0), ("leaky.py", 1)])
def test_a_closed_pipe_keeps_the_exit_status(folder, script, status):
    reader, writer = os.pipe()
    os.close(reader)
    done = knowable("check", script, cwd=folder, stdout=writer)
    os.close(writer)
    assert (done.returncode, done.stderr) == (status, "")


@linux_only
def test_a_full_disk_under_standard_output(folder):
    with open("/dev/full", "w") as full:
        done = knowable("check", cwd=folder, stdout=full)
    assert (done.returncode, done.stderr) == (2, "Error: cannot write the output: No space left on device\n")


def test_a_write_that_fails_midway_keeps_the_old_file(folder):
    write_files(folder, {"out/audit.txt": "old"})

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (50, 50))

    done = knowable("check", "-o", "out/audit.txt", cwd=folder, preexec_fn=limit, env={"PYTHONDONTWRITEBYTECODE": "1"})
    assert (done.returncode, done.stderr) == (2, "Error: cannot write out/audit.txt: File too large\n")
    assert [(file.name, file.read_text()) for file in (folder / "out").iterdir()] == [("audit.txt", "old")]


@pytest.mark.skipif(os.geteuid() == 0, reason="root can write anywhere")
def test_a_read_only_folder(folder):
    folder.chmod(0o555)
    done = knowable("check", "-o", "audit.txt", cwd=folder)
    assert (done.returncode, done.stderr) == (2, "Error: cannot write audit.txt: Permission denied\n")


def test_the_output_never_replaces_a_script(folder):
    assert knowable("check", "-o", "leaky.py", cwd=folder).returncode == 2
    assert (folder / "leaky.py").read_text() == LEAKY


@linux_only
@pytest.mark.parametrize(("interrupt", "status"), [(True, 130), (False, -signal.SIGKILL)])
def test_a_stopped_run_leaves_no_process_behind(tmp_path, interrupt, status):
    write_files(tmp_path, {f"s{n}.py": LEAKY * 30 for n in range(400)})
    command = [*KNOWABLE, "check", "--jobs=2", "-o", "audit.txt"]
    process = subprocess.Popen(
        command,
        cwd=tmp_path,
        stderr=subprocess.PIPE,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    while len(Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()) < 2:
        assert process.poll() is None
        time.sleep(0.01)
    if interrupt:
        os.killpg(process.pid, signal.SIGINT)
    else:
        process.kill()
    # The workers share this pipe, so it ends only when all of them have.
    assert (process.communicate(timeout=60)[1], process.returncode) == (b"", status)
    assert not (tmp_path / "audit.txt").exists()


def test_diff_changes_nothing_and_fix_does(folder):
    shown = knowable("check", "--diff", cwd=folder)
    assert (shown.returncode, (folder / "leaky.py").read_text()) == (1, LEAKY)
    assert run("git", "apply", "--check", cwd=folder, input=shown.stdout).returncode == 0
    assert knowable("check", "--fix", cwd=folder).returncode == 0
    assert (folder / "leaky.py").read_text() == CLEAN


@linux_only
def test_python_2_with_nowhere_for_the_converters_cache(tmp_path):
    write_files(tmp_path, {"old.py": "print 'a'", "file": ""})
    done = knowable("check", cwd=tmp_path, env={"XDG_CACHE_HOME": str(tmp_path / "file/cache")})
    assert (done.returncode, "set XDG_CACHE_HOME" in done.stdout) == (2, True)


def test_a_fault_of_ours_is_never_taken_for_leaks(monkeypatch):
    monkeypatch.delenv("KNOWABLE_DEBUG", raising=False)
    monkeypatch.setattr("knowable.cli.explain.rule_page", None)
    done = CliRunner().invoke(main, ["explain", "backfill"])
    assert (done.exit_code, "a bug in knowable (TypeError" in done.stderr) == (2, True)


def test_explain(tmp_path):
    assert "### Why it matters" in knowable("explain", "fit-on-future", cwd=tmp_path).stdout
    done = knowable("explain", "fit-on-futur", cwd=tmp_path)
    assert (done.returncode, "did you mean `fit-on-future`?" in done.stderr) == (2, True)


@pytest.mark.parametrize(("words", "offered"), [("explain cen", "centred-window"), ("check --format sa", "sarif")])
def test_shell_completion(tmp_path, words, offered):
    asking = {"_KNOWABLE_COMPLETE": "bash_complete", "COMP_WORDS": f"knowable {words}"}
    done = run(
        Path(sys.executable).with_name("knowable"), cwd=tmp_path, env=asking | {"COMP_CWORD": str(len(words.split()))}
    )
    assert done.stdout == f"plain,{offered}\n"
