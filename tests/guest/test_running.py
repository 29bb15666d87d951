"""The command: what it runs, on which interpreter, however that ends, and what it keeps."""

import json
import os
import pty
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from knowable import tracing
from knowable.errors import KnowableError
from knowable.tracing import interpreter
from traced import tables, trace_script

LOAD = 'import pandas as pd\nbars = pd.read_csv("data/bars.csv", parse_dates=["Date"], index_col="Date")\n'
SIGNAL = "def signal(close):\n    return close.rolling(9, center=True).mean() > close\n"
TRADE = "print((signal(bars.Close) * bars.Close.pct_change().shift(-1)).sum(), flush=True)\n"
LEAKY = LOAD + SIGNAL + TRADE
COMMAND = [sys.executable, "-m", "knowable", "trace"]
SAMPLE = Path(__file__).with_name("saved-trace-v1.json")


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("VIRTUAL_ENV", "CONDA_PREFIX"):
        monkeypatch.delenv(name, raising=False)
    write("data/bars.csv", tables()["data/bars.csv"])


def write(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)
    return name


def notebook(*cells):
    listed = [{"cell_type": "markdown" if cell.startswith("# ") else "code", "source": cell} for cell in cells]
    return json.dumps({"nbformat": 4, "metadata": {}, "cells": listed})


def knowable_trace(*arguments, **options):
    return subprocess.run([*COMMAND, *arguments], capture_output=True, text=True, timeout=120, **options)


def places(result):
    return [(error.place.path, error.place.cell, error.place.line) for error in result.errors]


@pytest.mark.parametrize(
    "importing",
    [
        "from lib.signals import signal",
        "import sys; sys.path.append('lib'); from signals import *",
        "import runpy; signal = runpy.run_path('lib/signals.py')['signal']",
        "import importlib.util as u; spec = u.spec_from_file_location('s', 'lib/signals.py')\n"
        "s = u.module_from_spec(spec); spec.loader.exec_module(s); signal = s.signal",
    ],
)
def test_the_projects_modules_are_followed(importing):
    result = trace_script(f"{LOAD}{importing}\n{TRADE}", files={"lib/signals.py": SIGNAL})
    assert places(result) == [("lib/signals.py", None, 2)]


@pytest.mark.parametrize(("ledger", "verdict"), [("", "unverified"), ('follow = ["vendor"]', "leaks")])
def test_an_installed_package_is_followed_when_named(ledger, verdict):
    script = f"{LOAD}import sys; sys.path.append('site-packages')\nfrom vendor import signal\n{TRADE}"
    assert trace_script(script, ledger, files={"site-packages/vendor/__init__.py": SIGNAL}).verdict == verdict


def test_a_module_gets_its_arguments_and_input():
    write("desk/run.py", LEAKY + "import sys; print(sys.argv[1:], input())")
    done = knowable_trace("--format", "concise", "-m", "desk.run", "--format", "x", input="typed\n")
    assert (done.returncode, done.stdout.splitlines()[-1]) == (1, "['--format', 'x'] typed")
    assert done.stderr.startswith("desk/run.py:4:")


def test_a_notebook_runs_in_its_own_folder():
    cells = [
        "# Title",
        "%matplotlib inline\n!false\n" + LOAD.replace("data/", ""),
        SIGNAL,
        f"display(1)\n%time {TRADE}",
    ]
    result = tracing.trace(write("data/study.ipynb", notebook(*cells)))
    assert (places(result), result.failure) == ([("data/study.ipynb", 3, 2)], None)


def test_a_notebook_names_the_cell_that_fails_and_those_it_skips():
    done = knowable_trace(write("study.ipynb", notebook("x = (", "x = 0\nprint(1 / x)", "print('never')")))
    assert (done.returncode, done.stdout) == (2, "")
    assert 'study.ipynb, cell 2", line 2, in <module>\n    print(1 / x)' in done.stderr
    assert "This cell was not run" in done.stderr


def test_code_that_cannot_be_rewritten_still_runs_and_leaves_a_gap(capfd):
    cells = "import asyncio", "print(await asyncio.sleep(0, 'awaited'))"
    (gap,) = tracing.record(write("study.ipynb", notebook(*cells))).gaps
    assert ("ran untraced" in gap.reason, gap.place.cell, capfd.readouterr().out) == (True, 2, "awaited\n")


def test_show_does_not_wait_for_a_window():
    write("windowed.py", "from matplotlib.backends.backend_agg import FigureCanvas\ndef show(**_): raise SystemExit(9)")
    script = "import matplotlib; matplotlib.use('module://windowed')\nimport matplotlib.pyplot as p; p.plot(); p.show()"
    assert subprocess.run([sys.executable, write("plot.py", script)]).returncode == 9
    assert tracing.trace("plot.py").failure is None


@pytest.mark.parametrize(
    ("ending", "failure"),
    [
        ("1 / 0", "ZeroDivisionError"),
        ("raise SystemExit(4)", "exit status 4"),
        ("os._exit(5)", "exit status 5"),
        ("os.kill(os.getpid(), 9)", "signal 9"),
        ("os._exit(0)", None),
    ],
)
def test_findings_outlive_the_script(ending, failure):
    result = tracing.trace(write("script.py", f"{LEAKY}import os\n{ending}"))
    assert result.exit_code == 1
    assert failure in result.failure if failure else result.failure is None


def test_a_script_that_replaces_itself_is_unverified():
    script = LEAKY.replace(", center=True", "") + "import os; os.execvp('true', ['true'])"
    assert tracing.trace(write("script.py", script)).verdict == "unverified"


def is_running(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout.strip()
    return bool(state) and not state.startswith("Z")


@pytest.mark.parametrize(
    ("send", "number"),
    [(os.killpg, signal.SIGINT), (os.kill, signal.SIGINT), (os.kill, signal.SIGTERM), (os.kill, signal.SIGKILL)],
)
def test_a_signal_stops_the_script_and_keeps_the_audit(send, number):
    write(
        "script.py", LEAKY + "import os, time; print(os.getpid(), flush=True)\nwhile True: time.sleep(0.05); bars + 1"
    )
    if number == signal.SIGKILL and sys.platform != "linux":
        pytest.skip("only Linux ends a process with its parent")
    with subprocess.Popen(
        [*COMMAND, "script.py"],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        process.stdout.readline()
        script = int(process.stdout.readline())
        send(process.pid, number)
        audit = process.communicate(timeout=60)[1]
    if number != signal.SIGKILL:
        assert (process.returncode, "centred-window" in audit, "probe" in audit) == (1, True, False)
    time.sleep(0.1)
    assert not is_running(script)


def test_a_kill_stops_the_scripts_workers_and_a_caller_of_the_api():
    work = "import multiprocessing as m, time\nworker = m.get_context('fork').Process(target=time.sleep, args=[99])\n"
    write("script.py", work + "worker.start(); print(worker.pid, flush=True); worker.join()")
    calling = [sys.executable, "-c", "import knowable; knowable.trace('script.py')"]
    with subprocess.Popen(calling, stdout=subprocess.PIPE) as process:
        worker = int(process.stdout.readline())
        process.terminate()
        process.communicate(timeout=60)
    time.sleep(0.1)
    assert (process.returncode, is_running(worker)) == (-signal.SIGTERM, False)


def test_progress_is_shown_on_a_terminal():
    write("script.py", LEAKY + "input()")
    screen, terminal = pty.openpty()
    with subprocess.Popen(
        [*COMMAND, "-o", "audit.txt", "script.py"], stdin=subprocess.PIPE, stderr=terminal
    ) as process:
        shown = os.read(screen, 200)
        process.communicate(b"\n")
    os.close(screen)
    os.close(terminal)
    assert shown.startswith(b"knowable: tracing for 0:")


@pytest.mark.parametrize(
    "ledger",
    ['[sources.bars]\npath = "data/bars.csv"\n' + key for key in ('lag = "soon"', 'available_at = "Loaded"')],
)
def test_a_bad_ledger_stops_the_run(ledger):
    write("knowable.toml", ledger)
    done = knowable_trace(write("script.py", LEAKY))
    assert (done.returncode, done.stdout, "Traceback" in done.stderr) == (2, "", False)
    assert ledger.split('"')[-2] in done.stderr


def test_the_choice_of_interpreter(tmp_path, monkeypatch):
    def chosen(requested=None):
        return interpreter.choose(requested, tmp_path / "research", tmp_path)

    assert chosen() == sys.executable
    for name in (".venv", "active", "named"):
        Path(write(f"{name}/bin/python", "")).chmod(0o755)
    assert chosen() == str(tmp_path / ".venv/bin/python")
    monkeypatch.setenv("VIRTUAL_ENV", str(tmp_path / "active"))
    assert chosen() == str(tmp_path / "active/bin/python")
    assert chosen("named") == chosen("named/bin/python") == str(tmp_path / "named/bin/python")


def test_what_cannot_be_run_is_named(monkeypatch):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", "bare"], check=True)
    monkeypatch.delenv("PYTHONPATH", raising=False)
    write("script.py", "")
    for script, python, problem in [
        ("script.py", "bare", "cannot import numpy"),
        ("script.py", "absent", "was not found"),
        ("script.py", "true", "not a working Python"),
        ("absent.py", None, "no such file"),
        ("data", None, "not a script"),
        ("-m script.py", None, "module's name"),
        (write("cut.ipynb", '{"cells": ['), None, "cut.ipynb"),
    ]:
        with pytest.raises(KnowableError, match=problem):
            tracing.trace(script, python=python)


def test_a_saved_trace_is_shown_again_and_holds_no_values():
    first = knowable_trace("--save", "data/run.json", write("script.py", LEAKY))
    again = knowable_trace("--load", "run.json", cwd="data")
    assert (again.returncode, again.stdout) == (1, first.stderr)
    saved = Path("data/run.json").read_text()
    closes = [line.split(",")[4][:7] for line in tables()["data/bars.csv"].splitlines()[1:]]
    assert not [value for value in closes if value in saved]
    write("script.py", "\n" + LEAKY)
    assert "script.py is missing or has changed" in knowable_trace("--load", "data/run.json").stdout


def test_what_a_replay_saw_is_shown_but_not_saved():
    done = knowable_trace("--confirm", "--save", "run.json", write("script.py", LEAKY))
    assert (done.returncode, "= Replay:" in done.stderr) == (1, True)
    assert "Replay:" not in Path("run.json").read_text()


def test_a_version_1_trace_is_still_read():
    done = knowable_trace("--load", str(SAMPLE), "--format", "json")
    (finding,) = json.loads(done.stdout)["findings"]
    assert (done.returncode, finding["rule"], finding["line"]) == (1, "centred-window", 4)


@pytest.mark.parametrize(
    ("text", "problem"), [('{"trace": {"version": 2}}', "version 2"), ("[1]", "not a file from"), ('{"tr', "damaged")]
)
def test_a_file_that_is_no_saved_trace_is_refused(text, problem):
    done = knowable_trace("--load", write("run.json", text))
    assert (done.returncode, problem in done.stderr) == (2, True)
