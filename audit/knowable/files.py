"""Writing files so that a failure never leaves half of one."""

import os
import stat
from contextlib import suppress
from pathlib import Path

from knowable.errors import KnowableError


def write_atomically(path: str | os.PathLike[str], data: bytes) -> None:
    """Replace the file's contents in one step, keeping its permissions and any link to it."""
    try:
        given = Path(path)
        if given.exists() and not given.is_file():
            given.write_bytes(data)  # a pipe or /dev/stdout cannot be replaced
        else:
            _replace(given.resolve(), data)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise KnowableError(f"cannot write {path}: {error.strerror}") from None


def _replace(target: Path, data: bytes) -> None:
    draft = target.with_name(f".knowable-{os.urandom(6).hex()}.tmp")
    try:
        with draft.open("xb") as stream:
            if target.exists():
                draft.chmod(stat.S_IMODE(target.stat().st_mode))
            stream.write(data)
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(target)
    finally:
        with suppress(OSError):
            draft.unlink()
