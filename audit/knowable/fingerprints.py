"""Identities for findings that survive moved lines, comments and reformatting."""

import ast
import hashlib
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from knowable.findings import Finding
from knowable.flows import Place
from knowable.sources import Project, Source


class Statement(NamedTuple):
    scope: str  # the enclosing classes and functions, joined by dots
    code: str  # in a standard spelling
    occurrence: int  # from 1, among the statements of the same scope and code that break the same rule


def statements(findings: Sequence[Finding], project: Project) -> list[Statement]:
    """The statement that each finding is in. Findings are expected in source order."""
    seen: dict[tuple[str, ...], list[object]] = {}
    found = []
    for finding in findings:
        scope, code, position = _statement_at(project.source(finding.place.path), finding.place)
        positions = seen.setdefault((finding.place.path, finding.rule, scope, code), [])
        if position not in positions:
            positions.append(position)
        found.append(Statement(scope, code, positions.index(position) + 1))
    return found


def fingerprints(findings: Sequence[Finding], project: Project, renamed: Mapping[str, str] | None = None) -> list[str]:
    """A distinct hash for each finding. `renamed` gives the path to use in place of the one that is shown."""
    counts: Counter[tuple[object, ...]] = Counter()
    hashes = []
    for finding, statement in zip(findings, statements(findings, project), strict=True):
        identity = ((renamed or {}).get(finding.place.path, finding.place.path), finding.rule, *statement)
        counts[identity] += 1
        hashes.append(hashlib.sha256(ascii((identity, counts[identity])).encode()).hexdigest()[:32])
    return hashes


def _statement_at(source: Source, place: Place) -> tuple[str, str, object]:
    trees = [cell.tree for cell in source.cells if cell.number == place.cell]
    chain = list(_enclosing(trees[0], place)) if trees else []
    scope = ".".join(s.name for s in chain if isinstance(s, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef))
    try:
        if chain:
            # A compound statement's first line is its header, so an edit to its body changes nothing.
            return scope, ast.unparse(chain[-1]).partition("\n")[0], (place.cell, chain[-1].lineno)
    except (RecursionError, ValueError):
        pass
    return scope, "".join(source.line(place).split()), (place.cell, place.line)


def _enclosing(node: ast.AST, place: Place) -> Iterator[ast.stmt]:
    """The statements around the place, outermost first."""
    around = [child for child in _statements_in(node) if child.lineno <= place.line <= (child.end_lineno or 0)]
    started = [child for child in around if (child.lineno, child.col_offset) <= (place.line, place.column)]
    for child in started[-1:] or around[:1]:
        yield child
        yield from _enclosing(child, place)


def _statements_in(node: ast.AST) -> Iterator[ast.stmt]:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.stmt):
            yield child
        elif isinstance(child, ast.ExceptHandler | ast.match_case):
            yield from child.body
