"""The result of another job's `knowable trace`. That job ran the pull request's code, so its file is only data."""

from pathlib import Path

from knowable.errors import KnowableError
from knowable.findings import Result
from knowable.render.json import from_json

MAX_MEGABYTES = 5


def read_trace(file: Path) -> Result:
    if file.is_symlink() or not file.is_file():
        raise KnowableError(f"{file.name} is missing, or is not a plain file")
    if file.stat().st_size > MAX_MEGABYTES * 1_000_000:
        raise KnowableError(f"{file.name} is over the limit of {MAX_MEGABYTES} MB")
    try:
        result = from_json(file.read_bytes())
    except OSError as error:
        raise KnowableError(f"cannot read {file.name}: {error.strerror}") from None
    if result.coverage is None and not result.failure:
        raise KnowableError(f"{file.name} holds the result of `check`, not of `trace`")
    return result
