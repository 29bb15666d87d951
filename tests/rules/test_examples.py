"""Each rule's examples, under both analyses."""

import shutil
from textwrap import dedent

import pytest

from knowable.checking import check_paths
from knowable.rule import all_rules
from workspace import REPOSITORY, where, write_files

EXAMPLES = [(rule, example) for rule in all_rules() for example in rule.examples]


def cases(keep):
    return pytest.mark.parametrize(
        ("rule", "example"), [pytest.param(rule, example, id=rule.name) for rule, example in EXAMPLES if keep(example)]
    )


@pytest.fixture
def script(tmp_path, monkeypatch, example):
    def script(text):
        write_files(tmp_path, {"example.py": text, "knowable.toml": dedent(example.ledger)})
        return "example.py"

    shutil.copytree(REPOSITORY / "fixtures/examples", tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return script


@cases(lambda example: example.static)
def test_check_reports_the_leaky_line(rule, example, script):
    assert where(check_paths([script(example.leaky)])) == [(rule.name, "example.py", example.line)]


@cases(lambda example: True)
def test_check_passes_the_correction(rule, example, script):
    result = check_paths([script(example.corrected)])
    assert (result.findings, result.skipped) == ((), ())


@cases(lambda example: example.traced)
def test_trace_reports_the_leaky_line(rule, example, script):
    from knowable.tracing import trace

    result = trace(script(example.leaky))
    assert (where(result), result.failure) == ([(rule.name, "example.py", example.line)], None)


@cases(lambda example: example.traced)
def test_trace_verifies_the_correction(rule, example, script):
    from knowable.tracing import trace

    result = trace(script(example.corrected))
    assert (result.findings, result.verdict) == ((), "clean"), result
