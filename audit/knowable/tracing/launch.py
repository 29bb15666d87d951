"""Start the user's interpreter on the probe, and serve it until it ends."""

import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

from knowable.config import Config, find_config, read_config
from knowable.errors import KnowableError
from knowable.ledger import Ledger

if TYPE_CHECKING:
    from knowable.tracing.recording import Trace

BOOT = Path(__file__).parents[1] / "probe" / "boot.py"


def run(script: str, args: Sequence[str], python: str | None, ledger_file: Path | None) -> "Trace":
    if not os.path.isfile(script):
        raise KnowableError(f"{script}: no such file")
    config = read_config(ledger_file) if ledger_file else find_config(Path(script).resolve())
    ledger = Ledger.from_config(config)
    (child_reads, we_write), (we_read, child_writes) = os.pipe(), os.pipe()
    command = [python or sys.executable, str(BOOT), str(child_reads), str(child_writes), script, *args]
    process = subprocess.Popen(command, pass_fds=(child_reads, child_writes))
    os.close(child_reads)
    os.close(child_writes)
    with open(we_read, "rb") as incoming, open(we_write, "wb") as outgoing:
        try:
            recorded = _serve(script, config, ledger, incoming, outgoing)
        except BaseException:
            process.kill()
            raise
        finally:
            status = process.wait()
    if status:
        recorded.failure = f"the script failed with exit status {status}"
    return recorded


def _serve(script: str, config: Config, ledger: Ledger, incoming: IO[bytes], outgoing: IO[bytes]) -> "Trace":
    # Imported here so that numpy loads while the script's interpreter starts.
    from knowable.probe import wire
    from knowable.tracing.loads import Loads
    from knowable.tracing.recording import Trace
    from knowable_rules.library.python import DISPLAY_PACKAGES

    def answer(message: Any) -> None:
        outgoing.write(wire.encode(message))
        outgoing.flush()

    answer(
        {
            "table": {key: call._asdict() for key, call in config.table.items()},
            "display": sorted(DISPLAY_PACKAGES),
            "decisions": ledger.schedule.decisions,
            "follow": config.follow,
        }
    )
    recorded = Trace(script, config, ledger)
    loads = Loads(recorded)
    while (message := wire.receive(incoming)) is not None:
        if message["type"] == "load":
            answer(loads.begin(message))
        elif message["type"] == "times":
            answer(loads.resolve(message))
        else:
            recorded.add(message)
    return recorded
