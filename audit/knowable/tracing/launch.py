"""Start the user's interpreter on the probe, and serve it until it ends."""

import hashlib
import os
import signal
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, NamedTuple

from knowable.config import find_config, read_config
from knowable.errors import KnowableError
from knowable.findings import Gap
from knowable.tracing import interpreter, supervision
from knowable.tracing.target import Target, find_target

if TYPE_CHECKING:
    from knowable.tracing.recording import Message, Trace

BOOT = Path(__file__).parents[1] / "probe" / "boot.py"
CUT_SHORT = "The script left the tracer before it ended, so the rest of the run was not followed."


class Options(NamedTuple):
    python: str | None = None
    ledger: Path | None = None
    settings: Mapping[str, Any] | None = None  # added to the probe's own
    cwd: Path | None = None
    output: IO[bytes] | None = None  # takes the script's output and errors; its input is then empty
    listen: Callable[["Message"], None] | None = None  # sees each message from the probe first
    obeys_signals: bool = False  # whether Ctrl-C or `kill` also reaches the caller, once the script has stopped


def run(script: str, args: Sequence[str], options: Options) -> "Trace":
    if sys.platform == "win32":
        raise KnowableError("tracing needs Linux or macOS: on Windows, run it under WSL. `knowable check` works here.")
    target = find_target(script, Path(options.cwd or "").absolute())
    config = read_config(options.ledger) if options.ledger else find_config(target.start)
    from knowable.ledger import Ledger

    ledger = Ledger.from_config(config)
    python = interpreter.choose(options.python, target.home, config.root)
    process, incoming, outgoing = _start(python, [target.name, *args], options)
    with supervision.signals_passed_on(process) as received, incoming:
        try:
            from knowable.tracing.recording import Trace  # numpy loads while the script's interpreter starts

            server = _Server(Trace(script, config, ledger), target, options)
            with supervision.progress_shown(server.progress, wanted=options.output is None):
                server.serve(incoming, outgoing)
        except BaseException:
            process.kill()
            raise
        finally:
            with suppress(BrokenPipeError):
                outgoing.close()
            status = process.wait()
    if received and options.obeys_signals:
        signal.raise_signal(received[0])
    if not server.started and not received:
        raise interpreter.why_unfit(python)
    recorded = server.trace
    recorded.failure = supervision.failure_of(status, server.raised, received)
    if not server.ended and not recorded.failure:
        recorded.gaps.append(Gap(CUT_SHORT))
    return recorded


def _start(python: str, argv: list[str], options: Options) -> tuple["subprocess.Popen[bytes]", IO[bytes], IO[bytes]]:
    (child_reads, we_write), (we_read, child_writes) = os.pipe(), os.pipe()
    try:
        process = subprocess.Popen(
            [python, str(BOOT), str(child_reads), str(child_writes), *argv],
            pass_fds=(child_reads, child_writes),
            cwd=options.cwd,
            stdin=subprocess.DEVNULL if options.output else None,
            stdout=options.output,
            stderr=options.output,
        )
    except OSError as error:
        os.close(we_read)
        os.close(we_write)
        raise KnowableError(f"cannot run {python}: {error.strerror}") from None
    finally:
        os.close(child_reads)
        os.close(child_writes)
    return process, open(we_read, "rb"), open(we_write, "wb")


class _Server:
    def __init__(self, trace: "Trace", target: Target, options: Options) -> None:
        from knowable.tracing.loads import Loads

        self.trace, self.target, self.options = trace, target, options
        self.started = self.ended = False
        self.raised: str | None = None
        self.loads = Loads(trace)
        trace.gaps += target.gaps
        trace.assumptions += target.assumptions

    def serve(self, incoming: IO[bytes], outgoing: IO[bytes]) -> None:
        from knowable.probe import wire

        while (message := wire.receive(incoming)) is not None:
            if self.options.listen:
                self.options.listen(message)
            if (answer := self._answer(message)) is not None:
                with suppress(BrokenPipeError):  # the script died while it waited
                    outgoing.write(wire.encode(answer))
                    outgoing.flush()

    def _answer(self, message: "Message") -> "Message | None":
        match message["type"]:
            case "start":
                self.started = True
                return self._settings()
            case "load":
                return self.loads.begin(message)
            case "times":
                return self.loads.resolve(message)
            case "is_declared":
                return {"answer": self.trace.ledger.match(message["path"], message["query"], None) is not None}
            case "raised":
                self.raised = message["name"]
            case "end":
                self.ended = True
            case _:
                self.trace.add(message)
        return None

    def _settings(self) -> "Message":
        from knowable_rules.library.python import DISPLAY_PACKAGES

        config = self.trace.config
        return {
            "table": {key: call._asdict() for key, call in config.table.items()},
            "display": sorted(DISPLAY_PACKAGES),
            "decisions": self.trace.ledger.schedule.decisions,
            "follow": config.follow,
            "home": str(self.target.home),
            "module": self.target.is_module,
            "cells": self.target.cells,
            "plugins": [],
            "zone": self.trace.ledger.schedule.table_zone,
            "root": str(config.root if config.is_marked else Path(self.options.cwd or "").absolute()),
            "ledger": hashlib.sha256(repr(config.ledger_table).encode()).hexdigest(),
            **(self.options.settings or {}),
        }

    def progress(self) -> str:
        trace = self.trace
        decisions = sum(message["count"] for message in trace.decisions + trace.pairs)
        return f"tables read: {len(trace.sources):,}, fits: {len(trace.fits):,}, decisions: {decisions:,}"
