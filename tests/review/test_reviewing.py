"""What the bot says about a pull request, push after push."""

import json
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from review.pipelines import CLEAN, HELPER, LEAK_LINE, LEAKY, LEAKY_HELPER, MODEL, USES_HELPER, notebook
from workspace import knowable

SPACER = "".join(f"setting_{number} = {number}\n" for number in range(12))


def fences(body, language):
    return [token.content for token in MarkdownIt().parse(body) if token.type == "fence" and token.info == language]


def accept_suggestion(project, comment):
    """Does what GitHub's "Commit suggestion" button does."""
    (text,) = fences(comment["body"], "suggestion")
    lines = (project.root / comment["path"]).read_text().splitlines(keepends=True)
    lines[comment.get("start_line", comment["line"]) - 1 : comment["line"]] = [text]
    project.commit({comment["path"]: "".join(lines)})


def test_a_new_leak_gets_one_review_and_one_summary_however_often_the_job_runs(project, github, review):
    project.propose({"a.py": CLEAN}, {"a.py": LEAKY})
    assert review().exit_code == 1
    (comment,) = github.inline
    assert (comment["path"], comment["line"], len(github.reviews)) == ("a.py", LEAK_LINE, 1)
    assert "centred-window" in comment["body"]
    assert "introduces 1 leak" in github.summary
    writes = github.writes
    assert review().exit_code == 1
    assert review("--exit-zero").exit_code == 0
    assert github.writes == writes


def test_a_clean_change_gets_no_comment(project, github, review):
    project.propose({"a.py": CLEAN, "legacy.py": LEAKY}, {"a.py": CLEAN + SPACER})
    assert review().exit_code == 0
    assert github.writes == []


def test_a_later_push_moves_nothing_and_adds_only_what_is_new(project, github, review):
    project.propose({}, {"a.py": LEAKY})
    review()
    project.commit({"a.py": SPACER + LEAKY, "b.py": LEAKY})
    review()
    assert [comment["path"] for comment in github.inline] == ["a.py", "b.py"]
    assert "Resolved" not in github.inline[0]["body"]
    assert "introduces 2 leaks" in github.summary


@pytest.mark.parametrize(
    ("name", "text"), [("a.py", LEAKY), ("a.py", MODEL), ("a.ipynb", notebook(LEAKY)), ("a.ipynb", notebook(MODEL))]
)
def test_accepting_the_suggestion_resolves_the_comment(project, github, review, name, text):
    project.propose({}, {name: text})
    review()
    accept_suggestion(project, github.inline[0])
    assert review().exit_code == 0
    (comment,) = github.inline
    assert "Resolved" in comment["body"]
    assert not fences(comment["body"], "suggestion")
    assert "adds no leaks." in github.summary


def test_a_leak_that_comes_back_gets_a_new_comment(project, github, review):
    project.propose({"a.py": CLEAN}, {})
    for text in (LEAKY, CLEAN, LEAKY):
        project.commit({"a.py": text})
        review()
    assert ["Resolved" in comment["body"] for comment in github.inline] == [True, False]


def test_a_repair_that_leaves_the_diff_is_shown_as_a_patch(project, github, review):
    spaced = MODEL.replace("X_train, X_test,", SPACER + "X_train, X_test,")
    project.propose({"a.py": spaced.replace("X = scaler.fit_transform(X)\n", "")}, {"a.py": spaced})
    review()
    (comment,) = github.inline
    assert not fences(comment["body"], "suggestion")
    assert "+X_test = scaler.transform(X_test)" in fences(comment["body"], "diff")[0]


def test_a_notebook_comment_is_on_the_raw_line(project, github, review):
    project.propose({"a.ipynb": notebook(CLEAN)}, {"a.ipynb": notebook(LEAKY)})
    review()
    assert "center=True" in notebook(LEAKY).split("\n")[github.inline[0]["line"] - 1]


def test_a_changed_helper_is_judged_with_the_untouched_script(project, github, review):
    project.propose({"lib/features.py": HELPER, "run.py": USES_HELPER}, {"lib/features.py": LEAKY_HELPER})
    assert review().exit_code == 1
    (comment,) = github.inline
    assert (comment["path"], comment["line"]) == ("lib/features.py", 2)
    assert "run.py:7" in comment["body"]


def test_a_cause_outside_the_diff_goes_into_the_summary(project, github, review, monkeypatch):
    monkeypatch.setenv("GITHUB_SERVER_URL", "https://code.example.invalid")
    project.propose({"lib/features.py": LEAKY_HELPER, "run.py": CLEAN}, {"run.py": USES_HELPER})
    assert review().exit_code == 1
    assert github.reviews == []
    assert (
        f"https://code.example.invalid/acme/forecasts/blob/{project.sha('change')}/lib/features.py#L2" in github.summary
    )


@pytest.mark.parametrize(
    "change",
    [
        {"a.py": SPACER + LEAKY},
        {"a.py": LEAKY.replace("21", "30")},
        {"a.py": None, "moved/b.py": LEAKY},
        {"a.py": SPACER, "b.py": LEAKY},
        {"a.py": LEAKY.replace("\n", "\r\n")},
        {"a.py": "def main():\n" + "".join(f"    {line}\n" for line in LEAKY.splitlines()) + "main()\n"},
    ],
    ids=["shifted", "edited", "renamed", "moved", "line ends", "wrapped"],
)
def test_an_old_leak_is_not_new(project, github, review, change):
    project.propose({"a.py": LEAKY}, change)
    result = review()
    assert (result.exit_code, github.writes) == (0, [])
    assert "1 earlier finding" in result.stdout


def test_reflowing_a_line_with_two_causes_adds_no_leak(project, github, review):
    flat = LEAKY.replace("close.rolling(21, center=True).mean()", "(close.mean() + close.std())")
    project.propose({"a.py": flat}, {"a.py": flat.replace(" + ", "\n    + ")})
    assert (review().exit_code, github.writes) == (0, [])


def test_a_changed_script_is_judged_with_the_one_that_reads_its_output(project, github, review):
    preparing = CLEAN.partition("position")[0] + 'prices.assign(trend=trend).to_csv("features.csv")\n'
    reading = CLEAN.replace("prices.csv", "features.csv").replace("close.rolling(21).mean()", 'prices["trend"]')
    project.propose(
        {"prepare.py": preparing, "run.py": reading}, {"prepare.py": preparing.replace("21", "21, 1, True")}
    )
    assert review().exit_code == 1
    assert "run.py:7" in github.inline[0]["body"]


def test_a_copy_above_an_old_leak_is_the_new_one(project, github, review):
    project.propose({"a.py": SPACER + LEAKY}, {"a.py": LEAKY + SPACER + LEAKY})
    review()
    assert [comment["line"] for comment in github.inline] == [LEAK_LINE]


def test_lines_are_the_heads_and_later_work_on_the_base_is_not_counted(project, github, review):
    project.propose({"a.py": SPACER + CLEAN, "b.py": LEAKY}, {"a.py": SPACER + LEAKY})
    project.git("switch", "main")
    project.commit({"a.py": "# Title\n" + SPACER + CLEAN, "b.py": CLEAN})
    project.git("switch", "--detach")
    project.git("merge", "--no-edit", "change")
    review()
    assert [(comment["path"], comment["line"]) for comment in github.inline] == [("a.py", 12 + LEAK_LINE)]
    assert "introduces 1 leak." in github.summary


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (CLEAN, "removes 1 leak"),
        (None, "removes 1 leak"),
        (LEAKY.replace("mean()", "mean()  # knowable: ignore[centred-window] a study"), "suppresses 1 leak"),
    ],
)
def test_the_summary_says_what_went_away(project, github, review, text, words):
    project.propose({"a.py": LEAKY}, {"a.py": text})
    assert review().exit_code == 0
    assert words in github.summary
    assert f"a.py:{LEAK_LINE}" in github.summary


def test_a_broken_file_is_neither_clean_nor_fixed(project, github, review):
    project.propose({"old.py": LEAKY}, {"new.py": LEAKY + SPACER})
    review()
    project.commit({"old.py": LEAKY + "def (", "new.py": LEAKY + SPACER + "def ("})
    assert review().exit_code == 2
    assert "Not checked" in github.summary
    assert "removes" not in github.summary
    assert "Resolved" not in github.inline[0]["body"]


def test_a_change_of_configuration_is_no_change_of_code(project, github, review):
    project.propose({"a.py": LEAKY, "knowable.toml": 'ignore = ["all"]'}, {"a.py": LEAKY + SPACER, "knowable.toml": ""})
    assert review().exit_code == 0
    project.commit({"knowable.toml": "ignore = ["})
    result = review()
    assert result.exit_code == 2
    assert result.stderr.startswith("Error: knowable.toml is not valid TOML")


def test_hundreds_of_leaks_fit_githubs_limits(project, github, review):
    project.propose({}, {f"{'long_name_' * 9}{number}.py": LEAKY for number in range(200)})
    review()
    review()
    assert (len(github.reviews), len(github.inline)) == (1, 30)
    assert "introduces 200 leaks" in github.summary
    assert " more\n" in github.summary


def live_markup(body):
    """The HTML of a comment, and the prose that GitHub would search for mentions."""
    tokens = [part for token in MarkdownIt().parse(body) for part in token.children or [token]]
    return " ".join(token.content for token in tokens if token.type in ("text", "html_inline", "html_block"))


def test_names_and_code_stay_text(project, github, review, monkeypatch):
    monkeypatch.setenv("GITHUB_SERVER_URL", "https://code.example.invalid")
    odd = "@everyone <img src=x> ``` ]("
    project.propose({}, {f"{odd}.py": LEAKY.replace("mean()", f"mean()  # {odd}")})
    review()
    assert fences(github.inline[0]["body"], "suggestion") == [f"trend = close.rolling(21).mean()  # {odd}\n"]
    bodies = [github.inline[0]["body"], github.summary]
    project.commit({f"{odd}.py": CLEAN})
    review()
    for body in (*bodies, github.inline[0]["body"]):
        assert "@everyone" in body
        assert "@everyone" not in live_markup(body)
        assert "<img" not in live_markup(body)


def test_quoted_code_cannot_command_the_runner(project, github, review, monkeypatch):
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    project.propose({}, {"a.py": LEAKY.replace("mean()", "mean()  # ##[warning]hello")})
    first, *others = review().stdout.splitlines()
    token = first.removeprefix("::stop-commands::")
    assert "##[warning]" in "".join(others[: others.index(f"::{token}::")])


def test_nothing_is_run_and_no_link_is_followed(project, github, review, tmp_path):
    (tmp_path / "outside.py").write_text(LEAKY)
    (tmp_path / "elsewhere").mkdir()
    (tmp_path / "elsewhere" / "features.py").write_text(LEAKY_HELPER)
    witness = f"open({str(tmp_path / 'ran')!r}, 'w')\n"
    project.git("config", "diff.ours.textconv", f"touch {tmp_path / 'ran'}")
    files = dict.fromkeys(["conftest.py", "sitecustomize.py", "libcst.py"], witness)
    files |= {"link.py": tmp_path / "outside.py", "lib": tmp_path / "elsewhere", "run.py": USES_HELPER}
    files |= {"knowable.toml": f"source_roots = [{str(tmp_path / 'elsewhere')!r}]", "a.py": witness + LEAKY}
    project.propose(
        {}, files | {"b.py": USES_HELPER.replace("lib.features", "features"), ".gitattributes": "* diff=ours"}
    )
    found = json.loads(review("--dry-run", "--format", "json").stdout)["findings"]
    assert [finding["path"] for finding in found] == ["a.py"]
    assert not (tmp_path / "ran").exists()


def test_a_path_that_climbs_out_of_the_tree_is_not_written(project, review, tmp_path, monkeypatch):
    (tmp_path / "scratch").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "scratch"))
    project.propose({}, {"a.py": LEAKY})
    tree = project.sha("change^{tree}")
    for _ in range(2):
        tree = project.git("mktree", stdin=f"040000 tree {tree}\t..\n").strip()
    head = project.git("commit-tree", tree, "-p", "main", "-m", "Climb").strip()
    assert review("--dry-run", "--head", head).exit_code == 0
    assert list((tmp_path / "scratch").iterdir()) == []


def saved_trace(folder, **changes):
    finding = {
        "rule": "unpublished-value",
        "kind": "availability",
        "severity": "error",
        "path": "../x.py",
        "line": 1,
    }
    finding |= {"message": "@everyone <script>" + "x" * 100_000}
    coverage = {"decisions": 9, "verified": 9, "fits": 1}
    (folder / "trace.json").write_text(
        json.dumps({"version": 1, "findings": [finding], "coverage": coverage} | changes)
    )
    return folder / "trace.json"


def test_the_result_of_a_real_trace_joins_the_summary(project, github, review, tmp_path):
    rows = "".join(f"2020-{month:02}-{day:02},{100 + day % 7}\n" for month in (1, 2, 3) for day in range(1, 29))
    project.propose({"a.py": LEAKY, "prices.csv": f"date,close\n{rows}"}, {})
    knowable("trace", "--format", "json", "--output", tmp_path / "trace.json", "a.py", cwd=project.root)
    assert review("--trace", tmp_path / "trace.json").exit_code == 0
    assert f"`a.py:{LEAK_LINE}` **error** `centred-window`" in github.summary.partition("### Trace")[2]


def test_a_saved_trace_is_quoted_as_data(project, github, review, tmp_path):
    project.propose({}, {"a.py": CLEAN})
    assert review("--trace", saved_trace(tmp_path)).exit_code == 0
    assert "unpublished-value" in github.summary
    assert "9 of 9 decisions" in github.summary
    assert "@everyone" not in live_markup(github.summary)
    assert "<script>" not in MarkdownIt().render(github.summary)


@pytest.mark.parametrize(
    "damage", [{"version": 2}, {"findings": [1]}, {"coverage": None}, {"pad": "x" * 5_000_000}, None]
)
def test_an_unusable_trace_is_reported_and_the_review_goes_on(project, github, review, tmp_path, damage):
    project.propose({}, {"a.py": CLEAN})
    assert review("--trace", saved_trace(tmp_path, **damage) if damage else Path("missing.json")).exit_code == 2
    assert "the saved result cannot be used" in github.summary
