import json
import re
import sys

import pytest
from markdown_it import MarkdownIt

from workspace import CLEAN, LEAKY, REPOSITORY, knowable, notebook, run, write_files

PRICES = {"prices.csv": (REPOSITORY / "fixtures/examples/prices.csv").read_text()}


def report(folder, *arguments):
    done = knowable("report", "-o", "out.json", *arguments, cwd=folder)
    return done, json.loads((folder / "out.json").read_text())


@pytest.mark.parametrize(
    ("script", "status", "verdict"),
    [
        (CLEAN, 0, "clean"),
        (LEAKY, 1, "leaks"),
        (LEAKY + "1 / 0\n", 1, "leaks"),
        (CLEAN + "1 / 0\n", 2, "unverified"),
        ("def broken(:\n", 2, "unverified"),
        ("print(1)\n", 3, "unverified"),
    ],
    ids=["clean", "leaks", "leaks then crashes", "crashes", "does not compile", "decides nothing"],
)
def test_every_run_gets_a_report_and_the_status_of_its_verdict(tmp_path, script, status, verdict):
    done = knowable("report", "backtest.py", cwd=write_files(tmp_path, {"backtest.py": script, **PRICES}))
    assert done.returncode == status
    assert f"Verdict: {verdict}" in (tmp_path / "knowable-report.html").read_text()


@pytest.mark.parametrize("target", [["backtest.py"], ["-m", "backtest"], ["backtest.ipynb"]], ids=" ".join)
def test_static_and_traced_evidence_make_one_finding(tmp_path, target):
    script = LEAKY + "import sys; print(sys.argv[1:])\n"
    write_files(tmp_path, {"backtest.py": script, "backtest.ipynb": notebook(script), **PRICES})
    done, document = report(tmp_path, *target, "--format", "mine")
    [finding] = document["findings"]
    assert (finding["rule"], finding["line"], finding["basis"]) == ("centred-window", 4, "both")
    assert done.stdout.endswith("['--format', 'mine']\n")


def test_the_run_contradicts_a_shift_that_looks_back_in_a_newest_first_file(tmp_path):
    script = """\
import pandas as pd
close = pd.read_csv("prices.csv", parse_dates=["date"], index_col="date")["close"]
position = (close.shift(-1) > 100).astype(int)
print((position * (close / close.shift(-1) - 1)).sum())
"""
    header, *rows = PRICES["prices.csv"].splitlines(keepends=True)
    write_files(tmp_path, {"backtest.py": script, "prices.csv": "".join([header, *reversed(rows)])})
    done, document = report(tmp_path, "backtest.py")
    assert [(each["severity"], each["basis"]) for each in document["findings"]] == [("warning", "contradicted")]
    assert (done.returncode, document["summary"][-1]) == (0, "The run contradicts 1 finding from reading the code.")


def test_a_crash_before_the_leak_leaves_the_static_finding(tmp_path):
    done, document = report(write_files(tmp_path, {"backtest.py": LEAKY}), "backtest.py")
    assert (done.returncode, [each["basis"] for each in document["findings"]]) == (1, ["static"])
    assert document["failure"]


@pytest.mark.parametrize("arguments", [["."], ["--no-run", "a.py", "b.py", "c.py"]], ids=" ".join)
def test_a_static_audit_has_an_index_and_runs_nothing(tmp_path, arguments):
    write_files(tmp_path, {"a.py": "open('ran', 'w')\n", "b.py": LEAKY, "c.py": "def broken(:\n"})
    done, document = report(tmp_path, *arguments)
    index = [(each["path"], each["errors"], bool(each["skipped"])) for each in document["scripts"]]
    assert index == [("b.py", 1, False), ("a.py", 0, False), ("c.py", 0, True)]
    assert (done.returncode, document["protocol"]) == (1, None)
    assert not (tmp_path / "ran").exists()


def test_confirm_adds_a_witness_and_leaves_the_script_s_files_as_a_plain_run_does(tmp_path):
    saves = """\
import sqlite3
trend.to_csv("trend.csv", mode="a")
with sqlite3.connect("results.db") as database:
    trend.to_sql("trend", database, if_exists="append")
"""
    sized = LEAKY.replace('(prices["close"] < trend).astype(int)', "trend / 100")
    script = sized.replace("center=True", "center=True, min_periods=1") + saves
    plain, audited = (write_files(tmp_path / name, {"backtest.py": script, **PRICES}) for name in "ab")
    run(sys.executable, "backtest.py", cwd=plain, check=True)
    knowable("report", "--confirm", "backtest.py", cwd=audited)
    assert re.search(
        r"Replay with changed data</dt>\s*<dd>Changing .* from ", (audited / "knowable-report.html").read_text()
    )
    for name in ("trend.csv", "results.db"):
        assert (audited / name).read_bytes() == (plain / name).read_bytes()


@pytest.mark.parametrize("format", ["html", "markdown", "json"])
def test_passwords_near_a_leak_and_in_the_arguments_are_blanked(tmp_path, format):
    script = LEAKY.replace(
        ".mean()", '.mean(); api_key = "hunter2"\nurl = "postgresql://me:hunter2@db/x?token=hunter2"'
    )
    write_files(tmp_path, {"backtest.py": script, **PRICES})
    done = knowable("report", "--format", format, "-o", "-", "backtest.py", "--db-password", "hunter2", cwd=tmp_path)
    assert "*******" in done.stdout
    assert "hunter2" not in done.stdout


def test_a_named_ledger_also_governs_the_reading_of_the_code(tmp_path):
    write_files(tmp_path, {"backtest.py": LEAKY, "other.toml": 'ignore = ["centred-window"]\n'})
    assert report(tmp_path, "--no-run", "--ledger", "other.toml", "backtest.py")[1]["findings"] == []


def test_markdown_has_the_sections_in_order_and_no_markup_of_the_user_s(tmp_path):
    name = "<b>|a*b*.py"
    write_files(tmp_path, {name: LEAKY.replace(".mean()", ".mean()  # ``` <i>"), **PRICES})
    knowable("report", "--format", "markdown", name, cwd=tmp_path)
    tokens = MarkdownIt().enable("table").parse((tmp_path / "knowable-report.md").read_text())
    headings = [tokens[n + 1].content for n, token in enumerate(tokens) if (token.tag, token.nesting) == ("h2", 1)]
    assert headings == ["Verdict: leaks", "Findings", "Timeline", "Protocol", "Scores"]
    kinds = {each.type for token in tokens for each in (token, *(token.children or ()))}
    assert "table_open" in kinds
    assert kinds.isdisjoint({"html_inline", "html_block", "em_open"})


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing.py"], "no such file"),
        (["--no-run", "missing.py"], "no such file"),
        (["--confirm", "--no-run", "a.py"], "needs one script"),
        (["empty"], "no scripts"),
        (["-o", "nowhere/out.html", "a.py"], "does not exist"),
        (["-o", "a.py", "a.py"], "would be overwritten"),
    ],
)
def test_bad_usage_is_refused_before_anything_runs(tmp_path, arguments, message):
    write_files(tmp_path, {"a.py": "print('ran')\n", "empty/notes.txt": ""})
    done = knowable("report", *arguments, cwd=tmp_path)
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr
