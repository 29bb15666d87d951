"""Reads commits from git's object store. The working tree is never read, so nothing in it can be followed or run."""

import os
import re
import subprocess
from collections.abc import Callable
from pathlib import Path, PurePosixPath
from subprocess import PIPE
from typing import NamedTuple

from knowable.errors import KnowableError

HUNK_HEADER = re.compile(r"(?m)^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@")
REGULAR_FILE = (b"100644", b"100755")
# A repository's attributes and the user's settings must neither run a program nor change the hunks.
PLAIN_DIFF = ("diff", "--no-ext-diff", "--no-textconv", "--no-color", "--no-relative")


class Hunk(NamedTuple):
    old: range
    new: range


class Change(NamedTuple):
    """A changed file's path before and after. One of them is None if it was added or deleted."""

    old: str | None
    new: str | None


def parse_hunks(patch: str) -> list[Hunk]:
    def lines(start: str, count: str) -> range:
        return range(int(start), int(start) + int(count or 1))

    return [Hunk(lines(*header[:2]), lines(*header[2:])) for header in HUNK_HEADER.findall(patch)]


class Repository:
    def __init__(self, inside: Path) -> None:
        self.root = inside
        self.root = Path(self._text("rev-parse", "--show-toplevel"))

    def commit(self, name: str) -> str | None:
        return self._text("rev-parse", "--verify", "--quiet", "--end-of-options", f"{name}^{{commit}}") or None

    def merge_base(self, base: str, head: str) -> str:
        if found := self._text("merge-base", base, head):
            return found
        raise KnowableError(
            f"{base[:7]} and {head[:7]} have no common ancestor in this clone. If it is shallow, fetch the whole "
            "history: `git fetch --unshallow`, `fetch-depth: 0` on GitHub, or `GIT_DEPTH: 0` on GitLab"
        )

    def changes(self, base: str, head: str) -> list[Change]:
        listing = self._text(*PLAIN_DIFF, "--name-status", "--find-renames", "-z", base, head, "--")
        fields = iter(listing.split("\0")[:-1])
        changes = []
        for status in fields:
            old = next(fields)
            new = next(fields) if status.startswith("R") else old
            changes.append(Change(None if status == "A" else old, None if status == "D" else new))
        return changes

    def hunks(self, base: str, head: str, change: Change, context: int) -> list[Hunk]:
        shape = (f"--unified={context}", "--inter-hunk-context=0", "--diff-algorithm=myers", "--text")
        paths = [path for path in change if path]
        return parse_hunks(self._text(*PLAIN_DIFF, *shape, "--find-renames", base, head, "--", *paths))

    def export(self, commit: str, wanted: Callable[[str], bool], folder: Path) -> list[str]:
        """Writes a commit's wanted files under the folder. Links and submodules are left out."""
        blobs = {}
        for entry in self._run("ls-tree", "-r", "-z", commit).split(b"\0")[:-1]:
            details, _, name = entry.partition(b"\t")
            mode, _, blob = details.split()
            path = os.fsdecode(name)
            if mode in REGULAR_FILE and wanted(path) and _stays_inside(path):
                blobs[path] = blob
        # One file at a time: a repository's notebooks may not fit in memory together.
        with subprocess.Popen(["git", "cat-file", "--batch"], cwd=self.root, stdin=PIPE, stdout=PIPE) as git:
            assert git.stdin and git.stdout
            for path, blob in blobs.items():
                git.stdin.write(blob + b"\n")
                git.stdin.flush()
                size = git.stdout.readline().rpartition(b" ")[2].strip()
                if not size.isdigit():
                    raise KnowableError(f"this clone lacks the contents of {path!r} at {commit[:7]}")
                try:
                    (folder / path).parent.mkdir(parents=True, exist_ok=True)
                    (folder / path).write_bytes(git.stdout.read(int(size) + 1)[:-1])
                except OSError as error:
                    raise KnowableError(f"cannot make a copy of {path!r}: {error.strerror}") from None
        return list(blobs)

    def _text(self, *args: str) -> str:
        return os.fsdecode(self._run(*args)).removesuffix("\n")

    def _run(self, *args: str) -> bytes:
        try:
            done = subprocess.run(["git", "--literal-pathspecs", *args], cwd=self.root, capture_output=True)
        except FileNotFoundError:
            raise KnowableError("review needs git, which is not on PATH") from None
        if done.returncode > 1:  # 1 is git's "there is none"
            raise KnowableError(f"git {args[0]} failed: {done.stderr.decode(errors='replace').strip()}")
        return done.stdout


def _stays_inside(path: str) -> bool:
    """git stores any name in a tree, including those that it would refuse to check out."""
    return not {"..", ".git", "/"} & set(PurePosixPath(path.lower().replace("\\", "/")).parts) and not Path(path).drive
