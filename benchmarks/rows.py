"""What is timed. Each row prepares a scratch folder and returns its jobs; ratios are to the first of them."""

import shutil
import subprocess
import sys
from collections.abc import Callable, Collection
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).resolve().parent
DEMO = HERE.parent / "fixtures" / "demo"
PYTHON = sys.executable
KNOWABLE = [PYTHON, str(Path(PYTHON).with_name("knowable"))]
AUDITED = (0, 1)  # exit statuses of an audit that was completed
DEFAULT_CORPUS_FILES = 250

PARSE = """
import ast, contextlib, pathlib
for file in pathlib.Path().rglob("*.py"):
    with contextlib.suppress(SyntaxError):
        ast.parse(file.read_bytes())
"""
SPLITGUARD = "import runpy, sys, splitguard.auto; runpy.run_path(sys.argv[1], run_name='__main__')"


class Bench(NamedTuple):
    folder: Path
    corpus: Path | None
    scale: int
    peers: Path
    runtime_peers: bool


class Job(NamedTuple):
    name: str
    command: list[str]
    statuses: Collection[int] = (0,)  # any other means that the run failed, and has no time
    target: float | None = None
    memory_target: float | None = None
    peer: bool = False


def copy_corpus(bench: Bench) -> list[Path]:
    """The scripts, smallest first. They are copied, so that nothing around the originals is read."""
    if bench.corpus:
        top, files = bench.corpus, sorted(bench.corpus.rglob("*.py"))
    else:
        top = Path(find_spec("sklearn").origin).parent
        files = [file for file in sorted(top.rglob("*.py")) if 2_000 < file.stat().st_size < 50_000]
        files = files[:DEFAULT_CORPUS_FILES]
    copies = []
    for number in range(bench.scale):
        for file in files:
            copy = bench.folder / f"copy{number}" / file.relative_to(top)
            copy.parent.mkdir(parents=True, exist_ok=True)
            copies.append(shutil.copyfile(file, copy))
    return sorted(copies, key=lambda file: file.stat().st_size)


def against_timeleak(bench: Bench, path: str, target: float) -> list[Job]:
    return [
        Job("timeleak", [PYTHON, str(bench.peers / "bin" / "timeleak"), path], AUDITED, peer=True),
        Job("knowable check", [*KNOWABLE, "check", path], AUDITED, target),
    ]


def check_corpus(bench: Bench) -> list[Job]:
    copy_corpus(bench)
    one_process = Job("knowable check --jobs 1", [*KNOWABLE, "check", "--jobs", "1"], AUDITED)
    return [*against_timeleak(bench, ".", 0.5), one_process, Job("ast.parse", [PYTHON, "-c", PARSE])]


def check_file(bench: Bench) -> list[Job]:
    """The corpus's file of median size."""
    files = copy_corpus(bench._replace(scale=1))
    return against_timeleak(bench, str(files[len(files) // 2]), 1.5)


def check_leaky_file(bench: Bench) -> list[Job]:
    """A file with a finding, for which the rules must be loaded too."""
    shutil.copy(DEMO / "backtest.py", bench.folder)
    return against_timeleak(bench, "backtest.py", 1.5)


def changed_repository(bench: Bench) -> None:
    """The corpus in git, and a branch whose change to a helper puts a leak into the scripts that use it."""
    copy_corpus(bench)
    helper = "def smooth(close):\n    return close.rolling(21, center={}).mean()\n"
    user = (
        "import pandas as pd\nfrom smoothing import smooth\n\n"
        "close = pd.read_csv('prices.csv', parse_dates=['date'], index_col='date')['close']\n"
        "print(((close < smooth(close)).astype(int) * close.pct_change().shift(-1)).sum())\n"
    )
    for number in range(10 * bench.scale):
        (bench.folder / f"strategy{number}.py").write_text(user)
    git = ["git", "-c", "user.name=benchmark", "-c", "user.email=benchmark@example.invalid"]
    for centred, start in ((False, ["init", "-qb", "main"]), (True, ["checkout", "-qb", "change"])):
        (bench.folder / "smoothing.py").write_text(helper.format(centred))
        for command in (start, ["add", "."], ["commit", "-qm", "Smooth", "--no-gpg-sign"]):
            subprocess.run([*git, *command], cwd=bench.folder, check=True)


def hook(bench: Bench) -> list[Job]:
    changed_repository(bench)
    return [Job("knowable check --quiet HELPER", [*KNOWABLE, "check", "--quiet", "smoothing.py"], (1,))]


def review(bench: Bench) -> list[Job]:
    changed_repository(bench)
    return [Job("knowable review --dry-run", [*KNOWABLE, "review", "--dry-run", "--base", "main"], (1,))]


def workload(name: str, bench: Bench) -> str:
    return str(shutil.copy(HERE / "workloads" / f"{name}.py", bench.folder))


def trace(name: str, target: float | None, bench: Bench, memory: float | None = None, peers: bool = False) -> list[Job]:
    """No workload leaks, so only a `clean` verdict counts: a tracer that lost track would be quick for that reason."""
    script = workload(name, bench)
    jobs = [
        Job("plain run", [PYTHON, script]),
        Job("knowable trace", [*KNOWABLE, "trace", script], (0,), target, memory),
    ]
    if peers and bench.runtime_peers:
        jobs.append(Job("splitguard", [PYTHON, "-c", SPLITGUARD, script], peer=True))
        jobs.append(Job("ml-leakproof", [PYTHON, "-m", "ml_leakproof", "run", script], AUDITED, peer=True))
    return jobs


def report(bench: Bench) -> list[Job]:
    script = workload("walk_forward", bench)
    return [
        Job("plain run", [PYTHON, script]),
        Job("knowable report", [*KNOWABLE, "report", "--output=a.html", script]),
    ]


def ledger(bench: Bench) -> list[Job]:
    subprocess.run([PYTHON, workload("ledger_tables", bench), str(bench.scale)], cwd=bench.folder, check=True)
    return [
        Job("polars reads the tables", [PYTHON, "-c", "import polars; [polars.read_csv(f'{n}.csv') for n in 'ab']"]),
        Job("knowable ledger check", [*KNOWABLE, "ledger", "check"]),
        Job("knowable ledger as-of", [*KNOWABLE, "ledger", "as-of", "panel", "2011-06-01"]),
    ]


def ledger_resolve(bench: Bench) -> list[Job]:
    return [Job("10 million rows, 1 million vintages", [PYTHON, str(HERE / "ledger.py")])]


def rolling_origin(bench: Bench) -> list[Job]:
    script = workload("folds", bench)
    return [Job(splitter, [PYTHON, script, splitter]) for splitter in ("TimeSeriesSplit", "RollingOrigin")]


ROWS: dict[str, Callable[[Bench], list[Job]]] = {
    "check-corpus": check_corpus,
    "check-file": check_file,
    "check-leaky-file": check_leaky_file,
    "trace-walk-forward": partial(trace, "walk_forward", 1.25, peers=True),
    "trace-wide-table": partial(trace, "wide_table", 1.3, memory=1.5, peers=True),
    "trace-panel-pandas": partial(trace, "panel_pandas", 2),
    "trace-panel-polars": partial(trace, "panel_polars", 2),
    "trace-bar-loop": partial(trace, "bar_loop", 2),
    "trace-scalar-loop": partial(trace, "scalar_loop", 10),
    "trace-expanding": partial(trace, "expanding", None),
    "hook": hook,
    "review": review,
    "report": report,
    "ledger": ledger,
    "ledger-resolve": ledger_resolve,
    "rolling-origin": rolling_origin,
}
