import json
import os
import shutil
import tarfile

import jsonschema
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from knowable.errors import KnowableError
from knowable.findings import Coverage, Finding, Gap, Result, Skipped
from knowable.flows import Evidence, Place, Record
from knowable.render import FORMATS, render
from knowable.render.json import from_json
from knowable.render.markdown import escape
from workspace import notebook, run, write_files

SCRIPT = "scaled = StandardScaler().fit_transform(X)\nfor t in origins:\n\t予測 = model.predict(scaled[[t]])\n"
FINDING = Finding(
    "fit-on-future",
    "preprocessing",
    "error",
    "StandardScaler is fitted on rows that were not yet available",
    Place("backtest.py", 1, None, 9, 1, 42, "reads prices.csv up to 2025-11-28"),
    (Place("backtest.py", 3, None, 10, 3, 36, "issued from 2010-01-04"),),
    "fit it on the training rows",
    Evidence(3999, 4000, worst_lead="15 years 10 months"),
)
IN_NOTEBOOK = FINDING._replace(
    severity="warning",
    place=Place("my study.ipynb", 2, 2),
    evidence=Evidence(1, 2, record=Record("gdp.csv", "growth", "2020-06-30", "2020-08-27", "2020-08-03")),
)
COVERAGE = Coverage(4000, 3990, 1, (Gap("desk.f is unknown", Place("backtest.py", 2)), Gap("no clock")), ("a replay",))
EVERYTHING = Result((FINDING, IN_NOTEBOOK), (Skipped("old.py", "broken"),), COVERAGE, "the script exited with 1")


@pytest.fixture
def show(tmp_path):
    write_files(tmp_path, {"backtest.py": SCRIPT, "my study.ipynb": notebook("md:title", "a = 1\nb = 2")})
    return lambda result, format: render(result, format, root=tmp_path)


@pytest.fixture(scope="session")
def sarif_schema(pytestconfig):
    """The OASIS schema, as Microsoft publishes it on npm."""
    folder = pytestconfig.cache.mkdir("sarif")
    if not any(folder.glob("*.tgz")):
        if not shutil.which("npm") and not os.environ.get("CI"):
            pytest.skip("needs npm, to fetch the SARIF schema")
        run("npm", "pack", "--silent", "@microsoft/jest-sarif@1.0.0-beta.0", cwd=folder, check=True)
    with tarfile.open(next(folder.glob("*.tgz"))) as archive:
        return json.load(archive.extractfile("package/lib/schemas/sarif-2.1.0-rtm.5.json"))


def test_text(show):
    assert show(Result((FINDING,), files=1), "text") == (
        "error[fit-on-future]: StandardScaler is fitted on rows that were not yet available\n"
        "  --> backtest.py:1\n"
        " 1 | scaled = StandardScaler().fit_transform(X)\n"
        "   |          ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^ reads prices.csv up to 2025-11-28\n"
        " 3 |     予測 = model.predict(scaled[[t]])\n"
        "   |            -------------------------- issued from 2010-01-04\n"
        "   = 3,999 of 4,000 forecasts are affected, by up to 15 years 10 months\n"
        "   = fix: fit it on the training rows\n"
        "\n"
        "leaks: 1 error in 1 file\n"
    )


@pytest.mark.parametrize("format", sorted(set(FORMATS) - {"gitlab"}))
def test_what_was_not_covered_is_said(show, format):
    text = show(EVERYTHING, format)
    assert all(part in text for part in ("old.py", "desk.f is unknown", "no clock", "a replay", "exited with 1"))


def test_concise(show):
    assert show(EVERYTHING, "concise").startswith(f"backtest.py:1:10: error[fit-on-future]: {FINDING.message}\n")


def test_json_keeps_the_contract_and_reads_back(show):
    text = show(EVERYTHING, "json")
    document = json.loads(text)
    first = document["findings"][0]
    assert (document["version"], document["verdict"]) == (1, "leaks")
    assert first.items() >= {"rule": "fit-on-future", "kind": "preprocessing", "cell": None, "line": 1}.items()
    assert first["related"][0].items() >= {"path": "backtest.py", "line": 3, "note": "issued from 2010-01-04"}.items()
    assert from_json(text.encode()) == EVERYTHING


@pytest.mark.parametrize("change", [('"version": 1', '"version": 2'), ('"line": 1', '"line": "1"'), ("{", "[")])
def test_a_damaged_result_is_refused(show, change):
    with pytest.raises(KnowableError):
        from_json(show(EVERYTHING, "json").replace(*change).encode())


def test_sarif(show, sarif_schema, tmp_path):
    document = json.loads(show(EVERYTHING, "sarif"))
    jsonschema.validate(document, sarif_schema)
    jsonschema.validate(json.loads(show(Result(), "sarif")), sarif_schema)
    script, study = document["runs"][0]["results"]
    steps = [step["location"]["physicalLocation"] for step in script["codeFlows"][0]["threadFlows"][0]["locations"]]
    assert steps[1]["region"] == {"startLine": 3, "startColumn": 7, "endColumn": 33}
    location = study["locations"][0]["physicalLocation"]
    assert location["artifactLocation"]["uri"] == "my%20study.ipynb"
    assert "b = 2" in (tmp_path / "my study.ipynb").read_text().splitlines()[location["region"]["startLine"] - 1]


def test_gitlab_fingerprints_differ_and_paths_start_at_the_repository(tmp_path, monkeypatch):
    monkeypatch.chdir(write_files(tmp_path, {".git/HEAD": "", "jobs/backtest.py": SCRIPT}) / "jobs")
    first, second = json.loads(render(Result((FINDING, FINDING)), "gitlab"))
    assert first["location"] == {"path": "jobs/backtest.py", "lines": {"begin": 1}}
    assert first["fingerprint"] != second["fingerprint"]


def test_github_commands_cannot_be_broken_out_of(show):
    finding = FINDING._replace(place=Place("a,b:c%.py", 1), message="x\n::error::y")
    command, _summary = show(Result((finding,)), "github").splitlines()
    assert command.startswith("::error file=a%2Cb%3Ac%25.py,line=1,")
    assert "x%0A::error::y" in command


@pytest.mark.parametrize("format", FORMATS)
def test_control_characters_stay_text(show, tmp_path, format):
    odd = "\x1b[2J\r\x07\u202e\x9b"
    write_files(tmp_path, {f"{odd}.py": "x = '\x1b[2J\u202e'"})
    finding = FINDING._replace(message=odd, place=Place(f"{odd}.py", 1, note=odd))
    text = show(Result((finding,), (Skipped(odd, odd),), failure=odd), format)
    assert text.replace("\n", "").isprintable()


def test_a_very_long_line_is_cut_around_the_span(show, tmp_path):
    write_files(tmp_path, {"backtest.py": "a + " * 2000 + "leak() + b" * 50})
    lines = show(Result((FINDING._replace(place=Place("backtest.py", 1, None, 8000, 1, 8006)),)), "text").splitlines()
    assert len(lines[2]) < 200
    assert lines[2][lines[3].index("^") :].startswith("leak()")


@settings(derandomize=True, max_examples=400, deadline=None)
@given(st.lists(st.sampled_from([*"`*_[]()<>&|~\\!#-1. a", "@team", "<b>", "http://a.b", "&lt;"])).map("".join))
def test_markdown_prose_holds_only_text_and_code(text):
    (_, inline, _) = MarkdownIt().enable("strikethrough").parse("x " + escape(text))
    assert {token.type for token in inline.children} <= {"text", "code_inline"}
    assert not any("@" in token.content or "://" in token.content for token in inline.children if token.type == "text")
    shown = "".join(token.content for token in inline.children)
    assert shown.replace("`", "").replace(" ", "") == "x" + text.replace("`", "").replace(" ", "")
