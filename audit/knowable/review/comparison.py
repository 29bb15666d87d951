"""Checks both sides of a change, and works out which leaks it introduces and which it removes."""

import os
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import NamedTuple

from knowable.errors import KnowableError
from knowable.findings import Finding, Result
from knowable.fingerprints import fingerprints, statements
from knowable.flows import Place
from knowable.review.git import Change, Hunk, Repository
from knowable.review.snapshot import Snapshot


class Comparison(NamedTuple):
    base: Snapshot
    head: Snapshot
    introduced: Result
    removed: list[Finding]
    suppressed: list[Finding]  # gone only because the change adds a suppression comment
    kept: int
    unread: set[str]  # files of which the change leaves some part unreadable
    hunks: Callable[[str], list[Hunk]]  # of a file of the head, as a pull request shows them
    reconfigured: bool

    @property
    def has_news(self) -> bool:
        return bool(self.introduced.findings or self.introduced.skipped or self.removed or self.suppressed)


@contextmanager
def compare(repository: Repository, base: str, head: str) -> Iterator[Comparison]:
    """Compares the head with the commit that it branched from. The head's configuration applies to both."""
    with TemporaryDirectory(prefix="knowable-") as temporary:
        folder = Path(temporary).resolve()
        try:
            before = Snapshot(repository, repository.merge_base(base, head), head, folder / "base")
            yield _compare(repository, before, Snapshot(repository, head, head, folder / "head"))
        except KnowableError as error:
            message = str(error).replace(f"{folder / 'base'}{os.sep}", "").replace(f"{folder / 'head'}{os.sep}", "")
            raise KnowableError(message) from None


def _compare(repository: Repository, base: Snapshot, head: Snapshot) -> Comparison:
    changes = repository.changes(base.commit, head.commit)
    by_old = {change.old: change for change in changes}
    by_new = {change.new: change for change in changes}
    affected = {path for change in changes for path in change if path}
    affected |= base.users_of(affected) | head.users_of(affected)
    before, after = base.check(affected), head.check(affected)

    @cache
    def hunks(change: Change | None, context: int) -> list[Hunk]:
        return repository.hunks(base.commit, head.commit, change, context) if change else []

    def new_path(path: str) -> str | None:
        return by_old[path].new if path in by_old else path

    def old_position(place: Place) -> Hashable:
        edits = [hunk.old for hunk in hunks(by_old.get(place.path), 0)]
        return new_path(place.path), _position(base.line(place), edits)

    def new_position(place: Place) -> Hashable:
        return place.path, _position(head.line(place), [hunk.new for hunk in hunks(by_new.get(place.path), 0)])

    # A leak is the same one if it is where it was, even on an edited line, or else if its code has only moved.
    gone, new = _unpaired(
        [(finding, (finding.message, old_position(finding.place))) for finding in before.findings],
        [(finding, (finding.message, new_position(finding.place))) for finding in after.findings],
    )
    gone, new = _unpaired(_by_code(gone, base), _by_code(new, head))
    # Causes on one line are one finding, so reflowing a statement can change the number of its findings.
    old_statements, new_statements = _statements(before, base, new_path), _statements(after, head, str)
    gone = [finding for finding in gone if old_statements[finding] not in new_statements.values()]
    new = [finding for finding in new if new_statements[finding] not in old_statements.values()]

    # An edit to a file that could never be read is unchecked too, but it is no new failure.
    known = Counter(new_path(skip.path) or "" for skip in before.skipped)
    unread = set(Counter(skip.path for skip in after.skipped) - known)
    skipped = tuple(skip for skip in after.skipped if skip.path in unread or skip.path in by_new)
    failure = after.failure if any(skip.cell is None and skip.path in unread for skip in skipped) else None
    gone = [
        finding for finding in gone if unread.isdisjoint(new_path(p.path) for p in (finding.place, *finding.related))
    ]
    suppressed = [finding for finding in gone if _is_suppressed(finding, base, head, new_path(finding.place.path))]
    return Comparison(
        base,
        head,
        introduced=Result(tuple(new), skipped, failure=failure, files=after.files),
        removed=[finding for finding in gone if finding not in suppressed],
        suppressed=suppressed,
        kept=len(after.findings) - len(new),
        unread=unread,
        hunks=lambda path: hunks(by_new.get(path), 3),
        reconfigured=any(PurePosixPath(path).name == "knowable.toml" for path in affected),
    )


def _position(line: int, edits: Sequence[range]) -> tuple[str, int]:
    """A name for a line that both sides of a diff agree on: which edit it is in, or which untouched line it is."""
    for index, edit in enumerate(edits):
        if line in edit:
            return "edit", index
    return "untouched", line - sum(len(edit) for edit in edits if edit.start < line)


Keyed = list[tuple[Finding, Hashable]]


def _by_code(findings: list[Finding], side: Snapshot) -> Keyed:
    anywhere = {finding.place.path: "*" for finding in findings}
    return list(zip(findings, fingerprints(findings, side.project, anywhere), strict=True))


def _statements(result: Result, side: Snapshot, path: Callable[[str], str | None]) -> dict[Finding, Hashable]:
    """Each finding's statement, with the number of copies of it that break the same rule."""
    found = dict(zip(result.findings, statements(result.findings, side.project), strict=True))
    keys = {f: (path(f.place.path), f.rule, f.severity, each.scope, each.code) for f, each in found.items()}
    copies = {keys[finding]: each.occurrence for finding, each in found.items()}
    return {finding: (key, copies[key]) for finding, key in keys.items()}


def _unpaired(old: Keyed, new: Keyed) -> tuple[list[Finding], list[Finding]]:
    """The findings of each side that have no partner on the other. A warning that became an error is new."""
    waiting, unmatched = list(old), []
    for finding, key in new:
        for index, (earlier, earlier_key) in enumerate(waiting):
            if (earlier.rule, earlier.severity, earlier_key) == (finding.rule, finding.severity, key):
                del waiting[index]
                break
        else:
            unmatched.append(finding)
    return [finding for finding, _ in waiting], unmatched


def _is_suppressed(finding: Finding, base: Snapshot, head: Snapshot, path: str | None) -> bool:
    """Whether the line at fault is still there, in a file that has gained a suppression."""
    if path is None or path not in head.paths:
        return False
    old, new = base.project.source(finding.place.path), head.project.source(path)
    return new.text.count("knowable:") > old.text.count("knowable:") and old.line(finding.place).strip() in new.text
