from pathlib import Path

import pytest

from static.pairs import WARNINGS, cases, flows_in, version

CASES = [case for file in sorted((Path(__file__).parent / "cases").glob("*.txt")) for case in cases(file.stem)]


@pytest.mark.parametrize(("text", "cause"), [case for case in CASES if case.values[1]])
def test_the_leak_is_found_at_its_line(tmp_path, text, cause):
    code, marked = version(text, "leak")
    cause, _, warning = cause.partition(" ")
    flows = flows_in(tmp_path, code)
    assert {flow.cause for flow in flows} == {cause}
    assert all((flow.breach in WARNINGS) == bool(warning) for flow in flows)
    assert marked & {place.line for flow in flows for place in (flow.place, *flow.related)}


@pytest.mark.parametrize(("text", "cause"), CASES)
def test_correct_code_has_no_finding(tmp_path, text, cause):
    assert flows_in(tmp_path, version(text, "fix")[0]) == []
