from knowable.findings import Coverage, Finding, Gap, Result
from knowable.flows import Evidence, Place
from knowable.report.merging import merged

CLEAN = Result(coverage=Coverage(10, 10, 1))


def finding(line, *related, kind="lookahead", evidence=None):
    path = tuple(Place("a.py", each) for each in related)
    return Finding("forward-shift", kind, "error", "message", Place("a.py", line), path, "fix", evidence)


def outcome(static, traced, *followed):
    leaks = merged(Result(tuple(static)), traced, [Place("a.py", line) for line in followed])
    return [(leak.finding.place.line, leak.finding.severity, leak.basis) for leak in leaks]


def test_one_cause_blamed_on_two_lines_of_its_path_is_one_leak_with_the_run_s_evidence():
    observed = finding(5, 3, 9, evidence=Evidence(4, 10))
    [leak] = merged(Result((finding(3, 9),)), CLEAN._replace(findings=(observed,)), [])
    assert (leak.finding, leak.basis) == (observed, "both")


def test_two_causes_that_reach_one_decision_stay_apart():
    traced = CLEAN._replace(findings=(finding(5, 9),))
    assert outcome([finding(3, 9)], traced, 3, 5, 9) == [(3, "error", "static"), (5, "error", "trace")]


def test_an_observed_leak_does_not_absorb_a_second_one_on_its_path():
    traced = CLEAN._replace(findings=(finding(5, 9),))
    assert outcome([finding(9), finding(5)], traced) == [(5, "error", "both"), (9, "error", "static")]


def test_only_a_verified_run_through_the_line_contradicts_it():
    unverified = Result(coverage=Coverage(10, 5, 1, (Gap("unknown call"),)))
    assert outcome([finding(3)], CLEAN, 3) == [(3, "warning", "contradicted")]
    assert outcome([finding(3)], CLEAN, 4) == [(3, "error", "static")]
    assert outcome([finding(3)], unverified, 3) == [(3, "error", "static")]
    assert outcome([finding(3)], CLEAN._replace(failure="crashed"), 3) == [(3, "error", "static")]
