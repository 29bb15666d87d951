"""What a GitHub Actions job says about itself."""

import os
import re
from pathlib import Path

import msgspec

from knowable.errors import KnowableError
from knowable.review.pull import Details


class _Event(msgspec.Struct):
    pull_request: Details | None = None


def event_pull_request() -> Details | None:
    """The pull request that started the job."""
    if not (path := os.environ.get("GITHUB_EVENT_PATH")):
        return None
    try:
        return msgspec.json.decode(Path(path).read_bytes(), type=_Event).pull_request
    except (OSError, msgspec.DecodeError) as error:
        raise KnowableError(f"cannot read the event in GITHUB_EVENT_PATH: {error}") from None


def api_url() -> str:
    return os.environ.get("GITHUB_API_URL") or "https://api.github.com"


def token() -> str:
    return _required("GITHUB_TOKEN")


def repository() -> str:
    name = _required("GITHUB_REPOSITORY")
    if not re.fullmatch(r"[\w.-]+/[\w.-]+", name):
        raise KnowableError(f"GITHUB_REPOSITORY should be owner/name, not {name!r}")
    return name


def repository_url() -> str | None:
    server = os.environ.get("GITHUB_SERVER_URL")
    return f"{server.rstrip('/')}/{repository()}" if server and os.environ.get("GITHUB_REPOSITORY") else None


def add_job_summary(markdown: str) -> None:
    if path := os.environ.get("GITHUB_STEP_SUMMARY"):
        try:
            with open(path, "a", encoding="utf-8", errors="backslashreplace") as file:
                file.write(f"{markdown}\n")
        except OSError as error:
            raise KnowableError(f"cannot write the job summary: {error.strerror}") from None


def _required(name: str) -> str:
    if value := os.environ.get(name, "").strip():
        return value
    raise KnowableError(f"{name} is not set. To see the review without posting it, use --dry-run")
