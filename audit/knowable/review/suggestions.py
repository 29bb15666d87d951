"""Turns a repair into what a review comment can offer."""

from typing import NamedTuple

from knowable.fixes import Repair

LONGEST = 20  # lines; a longer suggestion hides the edit among unchanged code


class Suggestion(NamedTuple):
    lines: range
    text: str


def suggestion(repair: Repair, line: int) -> Suggestion | None:
    """One replacement of whole lines, among them the given one, that makes the entire repair."""
    try:
        old, new = (content.decode().replace("\r\n", "\n").split("\n") for content in (repair.before, repair.after))
    except UnicodeDecodeError:
        return None  # GitHub would commit the suggestion as UTF-8
    start = min(_shared(old, new), line - 1)
    kept = min(_shared(old[start:][::-1], new[start:][::-1]), len(old) - line)
    lines = range(start + 1, len(old) - kept + 1)
    return Suggestion(lines, "\n".join(new[start : len(new) - kept])) if len(lines) <= LONGEST else None


def _shared(one: list[str], other: list[str]) -> int:
    """How many lines both start with."""
    differing = (index for index, (left, right) in enumerate(zip(one, other, strict=False)) if left != right)
    return next(differing, min(len(one), len(other)))
