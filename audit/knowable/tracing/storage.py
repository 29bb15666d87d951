"""A saved trace: the JSON result, and what is needed to show it again. It holds no cell of the user's data."""

import hashlib
import json
import os
from pathlib import Path
from typing import NamedTuple

import msgspec

from knowable.errors import KnowableError
from knowable.files import write_atomically
from knowable.findings import Finding, Result
from knowable.render import render
from knowable.render.json import from_json

VERSION = 1
MAX_MEGABYTES = 50


class _Run(msgspec.Struct):
    version: int
    script: str
    folder: str  # where the result's paths start, as seen from the saved file
    digests: dict[str, str | None]  # of the files that the findings quote


class _Version(msgspec.Struct):
    version: int


class Saved(NamedTuple):
    result: Result
    root: Path


def _digest(file: Path) -> str | None:
    is_readable = os.path.isfile(file) and os.access(file, os.R_OK)
    return hashlib.sha256(file.read_bytes().replace(b"\r\n", b"\n")).hexdigest() if is_readable else None


def _without_values(finding: Finding) -> Finding:
    """What a replay saw quotes the script's own numbers."""
    if finding.evidence is None:
        return finding
    details = tuple(detail for detail in finding.evidence.details if not detail.startswith("Replay:"))
    return finding._replace(evidence=finding.evidence._replace(details=details))


def save(file: Path, script: str, result: Result) -> None:
    result = result._replace(findings=tuple(map(_without_values, result.findings)))
    quoted = sorted({place.path for finding in result.findings for place in (finding.place, *finding.related)})
    folder = os.path.relpath(Path.cwd(), file.resolve().parent)
    run = _Run(VERSION, script, folder, {path: _digest(Path(path)) for path in quoted})
    document = json.loads(render(result, "json")) | {"trace": msgspec.to_builtins(run)}
    write_atomically(file, f"{json.dumps(document, indent=2)}\n".encode())


def load(file: Path) -> Saved:
    try:
        if file.stat().st_size > MAX_MEGABYTES * 1_000_000:
            raise KnowableError(f"{file} is over the limit of {MAX_MEGABYTES} MB for a saved trace")
        data = file.read_bytes()
        fields = json.loads(data)["trace"]
        if (version := msgspec.convert(fields, _Version).version) != VERSION:
            raise KnowableError(f"{file} is a version {version} trace, and this knowable reads version {VERSION}")
        run = msgspec.convert(fields, _Run)
    except OSError as error:
        raise KnowableError(f"cannot read {file}: {error.strerror}") from None
    except (KeyError, TypeError, ValueError, RecursionError, msgspec.ValidationError):
        raise KnowableError(f"{file} is not a file from `knowable trace --save`, or is damaged") from None
    result = from_json(data)
    if result.coverage is None:
        raise KnowableError(f"{file} is damaged: it does not say what the run verified")
    roots = (Path(os.path.normpath(file.resolve().parent / run.folder)), Path.cwd())
    root = min(roots, key=lambda each: len(_changed(run, each)))
    remarks = [f"{path} is missing or has changed since this trace was saved." for path in _changed(run, root)]
    coverage = result.coverage._replace(assumptions=(*result.coverage.assumptions, *remarks))
    return Saved(result._replace(coverage=coverage), root)


def _changed(run: _Run, root: Path) -> list[str]:
    return [path for path, digest in run.digests.items() if _digest(root / path) != digest]
