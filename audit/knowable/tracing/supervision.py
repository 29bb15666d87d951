"""Watching over the script's process, so that however it ends the audit is still written."""

import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from types import FrameType

GRACE_SECONDS = 5.0
FIRST_PROGRESS_SECONDS = 3.0
LONGEST_SILENCE_SECONDS = 60.0


@contextmanager
def signals_passed_on(process: "subprocess.Popen[bytes]") -> Iterator[list[int]]:
    """Ctrl-C and `kill` stop the script and not the audit. Gives the signals that arrive."""
    received: list[int] = []
    timers: list[threading.Timer] = []
    workers: set[int] = set()

    def later(seconds: float, number: int) -> None:
        timers.append(threading.Timer(seconds, process.send_signal, [number]))
        timers[-1].start()

    def pass_on(number: int, _: FrameType | None) -> None:
        received.append(number)
        if number != signal.SIGINT:
            workers.update(_descendants(process.pid))
            process.send_signal(number)
        elif not _is_in_foreground():  # a terminal signals the script itself
            later(1, number)  # and so may whoever signalled us, if they signalled the whole group
        if number != signal.SIGINT or len(received) > 1:
            later(GRACE_SECONDS, signal.SIGKILL)

    previous = {}
    if threading.current_thread() is threading.main_thread():
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if signal.getsignal(number) is not signal.SIG_IGN:
                previous[number] = signal.signal(number, pass_on)
    try:
        yield received
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
        for timer in timers:
            timer.cancel()
        for worker in workers:  # a script that is killed has no time to stop them
            with suppress(OSError):
                os.kill(worker, signal.SIGTERM)


def _descendants(pid: int) -> list[int]:
    found = [pid]
    with suppress(OSError):
        listing = subprocess.run(["ps", "-A", "-o", "pid=", "-o", "ppid="], capture_output=True, text=True).stdout
        pairs = [line.split() for line in listing.splitlines()]
        for ancestor in found:
            found += [int(child) for child, parent in pairs if int(parent) == ancestor]
    return found[1:]


def _is_in_foreground() -> bool:
    with suppress(OSError), open(os.ctermid(), "rb", buffering=0) as terminal:
        return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    return False


@contextmanager
def progress_shown(describe: Callable[[], str], wanted: bool) -> Iterator[None]:
    """Whole lines, at lengthening intervals: the script is writing to the same terminal."""
    done, started = threading.Event(), time.monotonic()

    def show() -> None:
        pause = FIRST_PROGRESS_SECONDS
        while not done.wait(pause):
            minutes, seconds = divmod(round(time.monotonic() - started), 60)
            print(f"knowable: tracing for {minutes}:{seconds:02}; {describe()}", file=sys.stderr, flush=True)
            pause = min(2 * pause, LONGEST_SILENCE_SECONDS)

    if wanted and sys.stderr and sys.stderr.isatty():
        threading.Thread(target=show, daemon=True).start()
    try:
        yield
    finally:
        done.set()


def failure_of(status: int, raised: str | None, received: list[int]) -> str | None:
    """Why the run is incomplete, if it is."""
    if received or status < 0:
        number = received[0] if received else -status
        if number == signal.SIGINT:
            return "the script was interrupted"
        return f"the script was stopped by signal {number} ({signal.strsignal(number)})"
    if raised:
        return f"the script failed with {raised}"
    return f"the script failed with exit status {status}" if status else None
