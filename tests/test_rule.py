from itertools import product

import pytest

from knowable.config import Config
from knowable.flows import Breach, Cause, Flow, Place
from knowable.reference import reference
from knowable.rule import all_rules, findings_from, rule_names
from knowable.sources import Project
from workspace import REPOSITORY, knowable, write_files


@pytest.fixture
def judge(tmp_path):
    def judge(*flows, text="", **settings):
        project = Project(write_files(tmp_path, {"a.py": text}))
        findings = findings_from(flows, Config(tmp_path, None, settings), project)
        return [(finding.rule, finding.severity, finding.place.line) for finding in findings]

    return judge


def flow(cause=Cause.BACKFILL, breach=Breach.FUTURE, line=1, subject="it", column=0):
    return Flow(cause, breach, subject, Place("a.py", line, column=column))


def test_exactly_one_rule_claims_each_flow():
    for cause, breach in product(Cause, Breach):
        assert sum(rule.claims(flow(cause, breach)) for rule in all_rules()) == 1, (cause, breach)


def test_each_rule_is_named_after_its_file():
    assert [rule.name for rule in all_rules()] == rule_names()


def test_the_reference_is_current():
    assert (REPOSITORY / "docs/rules.md").read_text() == reference(), "python -m knowable.reference > docs/rules.md"


def test_one_cause_is_one_finding_at_its_gravest(judge):
    flows = [flow(Cause.FIT, breach, column=n) for n, breach in enumerate(reversed(Breach))]
    assert judge(*flows) == [("fit-on-future", "error", 1)]
    assert judge(*flows, ignore=["fit-on-future"]) == [("fit-on-held-out", "error", 1)]


def test_each_late_column_is_a_cause_of_its_own(judge):
    assert len(judge(*(flow(Cause.PUBLICATION, subject=column) for column in "aab"))) == 2


def test_a_breach_that_spoils_no_decision_is_a_warning_unless_configured(judge):
    assert judge(flow(breach=Breach.TRAINING_ONLY)) == [("backfill", "warning", 1)]
    assert judge(flow(breach=Breach.SAVED), severity={"backfill": "error"}) == [("backfill", "error", 1)]


@pytest.mark.parametrize(
    ("text", "left"),
    [
        ("a()\nb()  # knowable: ignore[backfill] why\nc()", [1, 3]),
        ("a()\nb()  # noqa  #knowable:ignore[forward-shift, backfill]\nc()", [1, 3]),
        ("a(\n  b,\n)  # knowable: ignore[backfill] why", []),
        ("# knowable: ignore[backfill] why,\n# at length\nc()", [1, 2]),
        ("if a:  # knowable: ignore[backfill] why\n  b()\n  c()", [2, 3]),
        ("a()\nb()\nc()\n# knowable: ignore-file[backfill] why", []),
        ("a()\nb()  # knowable: ignore[forward-shift] why\nc()  # knowable: ignore", [1, 2, 3]),
        ("a()\nb('# knowable: ignore[backfill] why')\nc()", [1, 2, 3]),
    ],
)
def test_what_a_suppression_covers(judge, text, left):
    assert [line for _, _, line in judge(*(flow(line=n) for n in (1, 2, 3)), text=text)] == left


def test_another_package_can_add_a_rule(tmp_path):
    rule = (
        "from knowable_rules.centred_window import RULE as BUILT_IN\n"
        "RULE = BUILT_IN._replace(name='house-style', summary='Our own.')\n"
    )
    files = {
        "desk/__init__.py": "",
        "desk/house_style.py": rule,
        "desk-1.dist-info/METADATA": "Name: desk\nVersion: 1\n",
        "desk-1.dist-info/entry_points.txt": "[knowable.rules]\ndesk = desk\n",
    }
    environment = {"PYTHONPATH": str(write_files(tmp_path / "site", files))}
    assert "Our own." in knowable("explain", "house-style", cwd=tmp_path, env=environment).stdout
