"""Run a script under the probe, and judge what it recorded."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from knowable.findings import Result

if TYPE_CHECKING:
    from knowable.tracing.recording import Trace


def record(script: str, args: Sequence[str] = (), *, python: str | None = None, ledger: Path | None = None) -> "Trace":
    from knowable.tracing.launch import run

    return run(script, args, python, ledger)


def trace(script: str, args: Sequence[str] = (), *, python: str | None = None, ledger: Path | None = None) -> Result:
    recorded = record(script, args, python=python, ledger=ledger)
    from knowable.tracing.verdict import result_of

    return result_of(recorded)
