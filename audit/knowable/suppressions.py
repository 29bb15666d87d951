"""`# knowable: ignore[rule-name] reason`, on a statement or above it, and `ignore-file[...]` for a whole file."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from knowable.findings import Finding
from knowable.flows import Place
from knowable.rule import rule_named, rule_names
from knowable.sources import Project, Source
from knowable.sources.lines import comments, end_of_logical_line

UNUSED = "unused-suppression"
_DIRECTIVE = re.compile(r"#\s*knowable\s*:\s*ignore(?P<file>-file)?\b\s*(?:\[(?P<rules>[^\]]*)\])?(?P<reason>[^#]*)")
_BLANK_LINES = re.compile(r"(?:[ \t]*(?:#.*)?\n)*")


class Suppression(NamedTuple):
    place: Place
    rules: tuple[str, ...]
    reason: str
    lines: range | None  # None for the whole file

    def covers(self, finding: Finding) -> bool:
        here = self.lines is None or (finding.place.cell == self.place.cell and finding.place.line in self.lines)
        return here and finding.rule in self.rules


class Suppressions:
    """Applies the comments, and remembers which of them were needed."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._found: dict[Source, list[Suppression]] = {}
        self._used: set[tuple[Place, str]] = set()

    def filter(self, findings: Iterable[Finding]) -> tuple[Finding, ...]:
        kept = []
        for finding in findings:
            covering = [one for one in self._in(self._project.source(finding.place.path)) if one.covers(finding)]
            self._used.update((one.place, finding.rule) for one in covering)
            if not covering:
                kept.append(finding)
        return tuple(kept)

    def problems(self, source: Source) -> Iterator[Finding]:
        """After `filter`: the source's comments that hide nothing, name no known rule, or give no reason."""
        config = self._project.config_for(source)
        for suppression in self._in(source):
            if message := self._problem(suppression, source):
                rule = rule_named(UNUSED)
                named = next((name for name in suppression.rules if name in rule_names()), UNUSED)
                if severity := config.severity(UNUSED, UNUSED, rule.severity, source.file):
                    yield Finding(UNUSED, rule_named(named).kind, severity, message, suppression.place, (), rule.fix)

    def _problem(self, suppression: Suppression, source: Source) -> str | None:
        if not suppression.rules:
            return "the suppression names no rule, so it hides nothing"
        for name in suppression.rules:
            if name not in rule_names():
                from knowable.spelling import did_you_mean

                return f"the suppression names an unknown rule, `{name}`; {did_you_mean(name, rule_names())}"
            if self._is_unused(suppression, name, source):
                return rule_named(UNUSED).message.format(subject=name)
        return None if suppression.reason else "the suppression gives no reason"

    def _is_unused(self, suppression: Suppression, name: str, source: Source) -> bool:
        if (suppression.place, name) in self._used or UNUSED in suppression.rules:
            return False
        rule = rule_named(name)
        selected = self._project.config_for(source).severity(name, rule.kind, rule.severity, source.file)
        return bool(selected) and any(example.static for example in rule.examples)

    def _in(self, source: Source) -> list[Suppression]:
        if source not in self._found:
            cells = source.texts.items() if "knowable" in source.text else ()
            self._found[source] = [one for number, text in cells for one in _read(source.path, number, text)]
        return self._found[source]


def _read(path: str, cell: int | None, text: str) -> Iterator[Suppression]:
    breaks = [match.start() for match in re.finditer("\n", text)]

    def line_at(offset: int) -> int:
        return bisect_left(breaks, offset) + 1

    start = end = 0  # of the logical line that holds the comment
    for comment in comments(text):
        for directive in _DIRECTIVE.finditer(text, comment.start(), comment.end()):
            while end <= comment.start():
                start, end = end, end_of_logical_line(text, end)
            first, last = start, end
            if not text[start : comment.start()].strip() and (blank := _BLANK_LINES.match(text, start)):
                first, last = blank.end(), end_of_logical_line(text, blank.end())  # alone, it is for what follows
            line, margin = line_at(directive.start()), text.rfind("\n", 0, directive.start()) + 1
            column = len(text[margin : directive.start()].encode(errors="replace"))
            width = len(directive[0].rstrip().encode(errors="replace"))
            yield Suppression(
                Place(path, line, cell, column, line, column + width),
                tuple((directive["rules"] or "").replace(",", " ").split()),
                directive["reason"].strip(" \t-:"),
                None if directive["file"] else range(line_at(first), line_at(last - 1) + 1),
            )
