"""Run a script under the probe, and judge what it recorded."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from knowable.findings import Result

if TYPE_CHECKING:
    from knowable.tracing.recording import Trace


def record(script: str, args: Sequence[str] = (), **options: Any) -> "Trace":
    """`script` is a path, or "-m package.module". The options are the fields of `launch.Options`."""
    from knowable.tracing.launch import Options, run

    return run(script, args, Options(**options))


def trace(script: str, args: Sequence[str] = (), *, python: str | None = None, ledger: Path | None = None) -> Result:
    """For a caller with a life of its own, such as a test run, which a signal must still stop."""
    recorded = record(script, args, python=python, ledger=ledger, obeys_signals=True)
    from knowable.tracing.verdict import result_of

    return result_of(recorded)
