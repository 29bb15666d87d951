"""Times knowable beside its peers, as whole processes, and prints a Markdown table. Needs Linux or macOS."""

import argparse
import os
import platform
import signal
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from fnmatch import fnmatch
from pathlib import Path
from typing import NamedTuple

from rows import ROWS, Bench, Job

PEERS = ["timeleak==0.1.0", "splitguard==0.1.0", "ml-leakproof==0.2.0rc2"]
PEER_REQUIREMENTS = ["nbformat", "rich", "typer", "wrapt"]  # all but numpy and scikit-learn, which must stay the same
ENOUGH_SECONDS = 5  # a job is repeated until it has had this long
MEGABYTES_PER_UNIT = 1e-6 if sys.platform == "darwin" else 1024e-6


class Timing(NamedTuple):
    seconds: float
    cpu: float
    megabytes: float  # of the largest process
    status: int


def run_once(job: Job, folder: Path, environment: dict[str, str], timeout: float) -> Timing:
    with (folder / "log").open("wb") as log:
        start = time.perf_counter()
        process = subprocess.Popen(
            job.command, cwd=folder, env=environment, stdout=log, stderr=log, start_new_session=True
        )

    def stop() -> None:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)

    timer = threading.Timer(timeout, stop)
    timer.start()
    try:
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
    finally:
        timer.cancel()
        stop()
    process.returncode = os.waitstatus_to_exitcode(status)
    return Timing(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * MEGABYTES_PER_UNIT, process.returncode)


def measure(jobs: list[Job], folder: Path, options: argparse.Namespace) -> list[Timing]:
    """The fastest run of each job. The jobs take turns, so that a busy spell slows them all alike."""
    runs: list[list[Timing]] = [[] for _ in jobs]
    for _ in range(options.repeat):
        for job, done in zip(jobs, runs, strict=True):
            if sum(timing.seconds for timing in done) < ENOUGH_SECONDS and all(t.status in job.statuses for t in done):
                environment = os.environ | {"SCALE": str(options.scale)}
                environment.pop("PYTHONDONTWRITEBYTECODE", None)  # users have compiled modules
                if job.peer:
                    environment["PYTHONPATH"] = str(options.peers)
                done.append(run_once(job, folder, environment, options.timeout))
                if done[-1].status not in job.statuses:
                    print(f"{job.name}:", (folder / "log").read_text(errors="replace")[-600:], file=sys.stderr)
    return [min(done) if done[-1].status in job.statuses else done[-1] for job, done in zip(jobs, runs, strict=True)]


def table_row(row: str, job: Job, timing: Timing, reference: Timing | None) -> str:
    if timing.status not in job.statuses:
        stopped = timing.status == -signal.SIGKILL
        cells = [f"stopped at {timing.seconds:.0f}" if stopped else "failed", "", "", "", "", ""]
    else:
        ratios = [f"{timing[n] / reference[n]:.2f}" if reference else "" for n in (0, 2)]
        target = ""
        if job.target and reference:
            met = timing.seconds <= job.target * reference.seconds
            met &= not job.memory_target or timing.megabytes <= job.memory_target * reference.megabytes
            target = (
                f"{job.target}{f', memory {job.memory_target}' * bool(job.memory_target)}: {'met' if met else 'MISSED'}"
            )
        cells = [f"{timing.seconds:.3f}", f"{timing.cpu:.2f}", ratios[0], f"{timing.megabytes:.0f}", ratios[1], target]
    return f"| {' | '.join([row, job.name, *cells, str(timing.status)])} |"


def install_peers(folder: Path) -> None:
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--target", str(folder)]
    if not (folder / "timeleak").exists():
        subprocess.run([*pip, *PEER_REQUIREMENTS], check=True)
        subprocess.run([*pip, "--upgrade", "--no-deps", *PEERS], check=True)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, epilog=f"rows: {', '.join(ROWS)}")
    parser.add_argument("rows", nargs="*", default=["*"], help="names or patterns, such as 'trace-*' (default: all)")
    parser.add_argument("--corpus", type=Path, help="a folder of scripts (default: 250 modules of scikit-learn)")
    parser.add_argument("--scale", type=int, default=1, help="multiply every size, for example by 10")
    parser.add_argument("--repeat", type=int, default=9, help="the most runs of each job")
    parser.add_argument("--timeout", type=float, default=120, help="seconds after which a run is stopped")
    parser.add_argument("--peers", type=Path, help="keep the peers installed in this folder between runs")
    parser.add_argument("--no-runtime-peers", action="store_true", help="leave out splitguard and ml-leakproof")
    options = parser.parse_args()
    for pattern in options.rows:
        if not any(fnmatch(name, pattern) for name in ROWS):
            parser.error(f"no row matches {pattern}")
    if options.corpus and not any(options.corpus.rglob("*.py")):
        parser.error(f"{options.corpus} holds no scripts")
    return options


def main() -> None:
    options = parse_arguments()
    print(f"{platform.platform()}, {os.cpu_count()} cores, Python {platform.python_version()}, scale {options.scale}\n")
    print("| Row | Job | Wall s | CPU s | Time ratio | Peak MB | Memory ratio | Target | Exit |")
    print("| --- | --- | ---: | ---: | ---: | ---: | ---: | --- | ---: |")
    with tempfile.TemporaryDirectory() as scratch:
        options.peers = (options.peers or Path(scratch, "peers")).resolve()
        for name, row in ROWS.items():
            if any(fnmatch(name, pattern) for pattern in options.rows):
                folder = Path(scratch, name)
                folder.mkdir()
                jobs = row(Bench(folder, options.corpus, options.scale, options.peers, not options.no_runtime_peers))
                if any(job.peer for job in jobs):
                    install_peers(options.peers)
                timings = measure(jobs, folder, options)
                reference = timings[0] if len(jobs) > 1 and timings[0].status in jobs[0].statuses else None
                for job, timing in zip(jobs, timings, strict=True):
                    print(table_row(name, job, timing, reference), flush=True)


if __name__ == "__main__":
    main()
