"""Rules turn flow facts into findings. Each is a module with a `RULE`, in a package named by an entry point."""

import os
import re
import sys
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from functools import cache
from importlib import import_module
from textwrap import dedent
from typing import TYPE_CHECKING, NamedTuple

from knowable.errors import KnowableError
from knowable.findings import Finding, Kind, Severity
from knowable.flows import Breach, Cause, Flow, Place

if TYPE_CHECKING:
    from knowable.config import Config
    from knowable.sources import Project

ENTRY_POINT = "knowable.rules"
MARKER = "# reported here"

# Breaches that spoil no decision. They make warnings, and the message says how far the information got.
_HARMLESS = {
    Breach.TRAINING_ONLY: "in the training rows only",
    Breach.SAVED: "and the result is saved",
    Breach.IN_SAMPLE: "in an in-sample evaluation",
}


class Example(NamedTuple):
    """A leaky script and its correction, written as one diff. Both run as tests and appear in the reference."""

    diff: str  # each line starts with "- " (leaky only), "+ " (corrected only) or two spaces
    ledger: str = ""
    static: bool = True  # whether `check` finds it
    traced: bool = True  # whether `trace` does

    @property
    def leaky(self) -> str:
        return self._without("+")

    @property
    def corrected(self) -> str:
        return self._without("-").replace(f"  {MARKER}", "")

    @property
    def line(self) -> int:
        """Where the leaky script is reported."""
        return self.leaky.partition(MARKER)[0].count("\n") + 1

    def _without(self, sign: str) -> str:
        lines = dedent(self.diff).strip("\n").splitlines()
        return "".join(f"{line[2:]}\n" for line in lines if not line.startswith(sign))


class Rule(NamedTuple):
    name: str
    kind: Kind
    summary: str  # what it finds, in one sentence
    why: str  # why that is a leak, and what is not reported, in Markdown
    message: str  # `{subject}` is the cause as the user would name it
    fix: str
    examples: tuple[Example, ...]
    cause: Cause | None = None
    breaches: Collection[Breach] = tuple(Breach)

    @property
    def severity(self) -> Severity:
        """That of its worst findings."""
        return "error" if self.cause and any(breach not in _HARMLESS for breach in self.breaches) else "warning"

    def claims(self, flow: Flow) -> bool:
        return flow.cause is self.cause and flow.breach in self.breaches

    def finding(self, flow: Flow) -> Finding:
        message = self.message.format(subject=flow.subject)
        severity: Severity = "warning" if flow.breach in _HARMLESS else "error"
        if severity != self.severity:
            message += f", {_HARMLESS[flow.breach]}"
        return Finding(self.name, self.kind, severity, message, flow.place, flow.related, self.fix, flow.evidence)


@cache
def _modules() -> dict[str, str]:
    """Each rule's module by the rule's name, which is the module's own with hyphens."""
    from pkgutil import iter_modules

    packages = [import_module(name) for name in _advertised_packages()]
    if not packages:
        raise KnowableError("no rules are installed: install knowable with pip, so that its entry points exist")
    return {
        module.name.replace("_", "-"): f"{package.__name__}.{module.name}"
        for package in packages
        for module in iter_modules(package.__path__)
        if not module.ispkg and not module.name.startswith("_")
    }


def _advertised_packages() -> Iterator[str]:
    """Reads the entry points itself: `importlib.metadata` would add a third to the time of checking a file."""
    for folder in filter(os.path.isdir, sys.path):
        for name in os.listdir(folder) if os.access(folder, os.R_OK) else ():
            if name.endswith((".dist-info", ".egg-info")):
                with suppress(OSError), open(os.path.join(folder, name, "entry_points.txt"), "rb") as file:
                    section = file.read().partition(f"[{ENTRY_POINT}]".encode())[2].partition(b"[")[0]
                    yield from re.findall(r"=\s*([\w.]+)", section.decode())


def rule_names() -> list[str]:
    return sorted(_modules())


def rule_named(name: str) -> Rule:
    if name not in _modules():
        from knowable.spelling import did_you_mean

        raise KnowableError(f"unknown rule `{name}`; {did_you_mean(name, _modules())}")
    rule: Rule = import_module(_modules()[name]).RULE
    return rule


@cache
def all_rules() -> tuple[Rule, ...]:
    return tuple(map(rule_named, rule_names()))


def findings_from(flows: Iterable[Flow], config: "Config", project: "Project | None" = None) -> tuple[Finding, ...]:
    """One finding for each cause, as the configuration selects, less those that a comment suppresses."""
    from knowable.sources import Project
    from knowable.suppressions import Suppressions

    project = project or Project()
    return Suppressions(project).filter(one_per_cause(claimed(flows, config, project)))


def claimed(flows: Iterable[Flow], config: "Config", project: "Project") -> list[Finding]:
    """What the selected rules make of each flow, the gravest breaches first."""
    findings = []
    for flow in sorted(flows, key=lambda flow: list(Breach).index(flow.breach)):
        file = project.source(flow.place.path).file
        for rule in all_rules():
            if rule.claims(flow):
                finding = rule.finding(flow)
                # Raising a rule to `error` is a wish to fail on it, harmless breaches included.
                if severity := config.severity(rule.name, rule.kind, finding.severity, file):
                    findings.append(finding._replace(severity=severity))
    return findings


def one_per_cause(findings: Iterable[Finding]) -> list[Finding]:
    """Of the findings that ask for the same change, the first of the gravest. They are returned in source order."""
    kept: dict[tuple[object, ...], Finding] = {}
    for finding in sorted(findings, key=lambda finding: finding.severity != "error"):
        rule = rule_named(finding.rule)
        # One line can load several late columns, and each needs a lag of its own.
        column = finding.message if rule.cause in (Cause.PUBLICATION, Cause.REVISION) else None
        family = rule.cause if _modules()[rule.name].startswith("knowable_rules.") else rule.name
        kept.setdefault((*source_order(finding.place)[:3], family, column), finding)
    return sorted(kept.values(), key=lambda finding: (source_order(finding.place), finding.rule))


def source_order(place: Place) -> tuple[str, int, int, int]:
    return place.path, place.cell or 0, place.line, place.column
