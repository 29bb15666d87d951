import http.server
import sqlite3
import sys
import threading
from pathlib import Path

import pytest

from knowable.confirm import confirmed
from traced import tables

START = """
import numpy as np
import pandas as pd
df = pd.read_csv("data/bars.csv", parse_dates=["Date"], index_col="Date")
ret = df.Close.pct_change()
"""
CENTRED = START + "side = df.Close / df.Close.rolling(9, center=True).mean() - 1\nprint((side.shift() * ret).sum())\n"


@pytest.fixture
def confirm(tmp_path, monkeypatch):
    project = tmp_path / "project"
    (project / "data").mkdir(parents=True)
    monkeypatch.chdir(project)
    for name, text in tables().items():
        Path(name).write_text(text)

    def run(source):
        Path("script.py").write_text(source)
        return confirmed("script.py", python=sys.executable)[1]

    return run


def witness(result):
    return next(detail for detail in result.errors[0].evidence.details if detail.startswith("Replay"))


def remark(result):
    return next(sentence for sentence in result.coverage.assumptions if "by replay" in sentence)


def test_a_finding_gets_a_witness(confirm):
    assert "changes the position issued then from" in witness(confirm(CENTRED))


def test_a_position_that_is_long_or_flat_gets_a_witness(confirm):
    sentence = witness(confirm(CENTRED.replace("(side.shift()", "((side > 0).astype(int).shift()")))
    assert sentence.endswith(("from 0 to 1.", "from 1 to 0."))


def test_least_squares_is_blind_to_scaling_but_the_finding_stands(confirm):
    result = confirm(
        START
        + """
from sklearn.linear_model import LinearRegression
from sklearn.preprocessing import StandardScaler
X, y = StandardScaler().fit_transform(df[["Close"]]), df.Close.shift(-1)
print(LinearRegression().fit(X[:300], y[:300]).predict(X[300:-1]).mean())
"""
    )
    assert result.errors[0].rule == "fit-on-future"
    assert "changes the input of StandardScaler on line 9" in witness(result)


@pytest.mark.parametrize(("lag", "verdict"), [(-2, "leaks"), (2, "unverified")])
def test_a_leak_inside_an_unknown_call_is_found(confirm, lag, verdict):
    result = confirm(
        START
        + f"""
smooth = eval("lambda x: np.roll(x, {lag}) - 80")
df["side"] = smooth(df.Close.values)
print((df.side.shift() * ret).sum())
"""
    )
    assert result.verdict == verdict
    assert [finding.place.line for finding in result.findings] == [8] * (verdict == "leaks")


def test_a_script_that_does_not_repeat_proves_nothing(confirm):
    result = confirm(CENTRED.replace("- 1\n", "- 1 + np.random.rand(len(df))\n"))
    assert "two runs on the same data" in remark(result)
    assert result.errors[0].evidence.details == ()


def test_files_and_databases_are_left_as_a_plain_run_leaves_them(confirm, tmp_path):
    script = (
        CENTRED
        + f"""
import sqlite3
for folder in (".", {str(tmp_path)!r}):
    side.to_csv(folder + "/side.csv", mode="a")
    with sqlite3.connect(folder + "/runs.db") as connection:
        side.to_sql("sides", connection, if_exists="append")
"""
    )
    files = [folder / name for folder in (Path.cwd(), tmp_path) for name in ("side.csv", "runs.db")]
    exec(script, {})
    plain = [file.read_bytes() for file in files]
    for file in files:
        file.unlink()
    assert "changes the position" in witness(confirm(script))
    assert [file.read_bytes() for file in files] == plain
    assert sqlite3.connect(files[1]).execute("select count(*) from sides").fetchone() == (400,)


@pytest.mark.parametrize(
    ("line", "action"),
    [
        ("open({log!r}, 'a').write('ran')", "write to"),
        ("import subprocess; subprocess.run(['sh', '-c', 'printf ran >> ' + {log!r}])", "start a process"),
    ],
)
def test_what_leaves_the_copy_is_refused_by_line(confirm, tmp_path, line, action):
    log = tmp_path / "log"
    result = confirm(CENTRED + line.format(log=str(log)))
    assert f"may not {action}" in remark(result)
    assert "script.py:8" in remark(result)
    assert log.read_text() == "ran"


@pytest.fixture
def server():
    class Bars(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.server.requests += 1
            self.send_response(200)
            self.end_headers()
            self.wfile.write(tables()["data/bars.csv"].encode())

    with http.server.HTTPServer(("127.0.0.1", 0), Bars) as own:
        own.requests, own.url = 0, f"http://127.0.0.1:{own.server_port}/bars.csv"
        threading.Thread(target=own.serve_forever, daemon=True).start()
        yield own
        own.shutdown()


def test_a_download_is_replayed_from_the_first_run(confirm, server):
    assert "changes the position" in witness(confirm(CENTRED.replace("data/bars.csv", server.url)))
    assert server.requests == 1


def test_a_replay_sends_nothing(confirm, server):
    result = confirm(CENTRED + f"import urllib.request; urllib.request.urlopen({server.url!r})")
    assert "may not use the network, as script.py:8 does" in remark(result)
    assert server.requests == 1
