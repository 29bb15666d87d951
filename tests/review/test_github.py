"""The bot against a GitHub that pages, limits, fails and refuses."""

import httpx
import pytest

from review.github_server import PULL, TOKEN, Fault, departures
from review.pipelines import CLEAN, LEAK_LINE, LEAKY

SOMEBODY = {"login": "somebody", "type": "User"}


@pytest.fixture(autouse=True)
def leaky_pull_request(project):
    project.propose({"a.py": CLEAN}, {"a.py": LEAKY})


def posted(github):
    return len(github.reviews), len(github.inline), len(github.conversation)


def test_own_comments_are_found_on_later_pages(github, review):
    for comments in (github.inline, github.conversation) * 230:
        github.add(comments, {"body": "Looks good", "user": SOMEBODY})
    review()
    review()
    assert posted(github) == (1, 231, 231)


@pytest.mark.parametrize("account", [None, {"login": "release-robot", "type": "User"}])
def test_a_copy_of_our_comment_by_somebody_else_is_not_ours(github, review, account):
    github.user = account or github.user
    review()
    for comment in github.inline + github.conversation:
        comment["user"] = SOMEBODY
    review()
    review()
    assert posted(github) == (2, 2, 2)


@pytest.mark.parametrize("after_effect", [False, True])
@pytest.mark.parametrize("status", [502, None])
def test_a_lost_answer_neither_loses_nor_doubles_a_post(github, review, status, after_effect):
    github.faults = [Fault("POST", ending, status, after_effect) for ending in ("/reviews", "/comments")]
    github.faults.append(Fault("GET", "/comments", status))
    assert review().exit_code == 1
    assert (posted(github), github.faults) == ((1, 1, 1), [])


@pytest.mark.parametrize(
    "limit",
    [
        {"status": 429, "headers": {"retry-after": "90"}, "blocks_for": 90},
        {"status": 403, "headers": {"x-ratelimit-remaining": "0"}, "blocks_for": 300},
        {"status": 403, "message": "You have exceeded a secondary rate limit", "blocks_for": 60},
    ],
)
def test_rate_limits_are_waited_out(github, review, limit):
    github.faults = [Fault("POST", "/reviews", **limit)]
    review()
    assert posted(github) == (1, 1, 1)
    assert limit["blocks_for"] <= github.waited < limit["blocks_for"] + 5


@pytest.mark.parametrize(
    ("faults", "words"),
    [
        ([Fault("POST", "/reviews", 503)] * 9, "tried 5 times"),
        ([Fault("POST", "/reviews", 429, headers={"retry-after": "3000"})], "50 minutes"),
        ([Fault("GET", "/pulls/7", 200)], "did not answer as GitHub's API does"),
    ],
)
def test_when_github_stays_down_the_job_still_shows_the_leak(github, review, faults, words):
    github.faults = list(faults)
    result = review()
    assert result.exit_code == 1
    assert words in result.stderr
    assert "::error file=a.py" in result.stdout
    assert github.waited < 60


def test_a_read_only_token_gets_annotations_and_a_job_summary(github, review, tmp_path):
    github.read_only = True
    result = review()
    assert (result.exit_code, posted(github), github.waited) == (1, (0, 0, 0), 0)
    assert f"::error file=a.py,line={LEAK_LINE}," in result.stdout
    assert "centred-window" in (tmp_path / "job-summary.md").read_text()


def test_a_file_that_github_does_not_show_costs_only_its_own_comment(project, github, review):
    project.commit({"large.py": LEAKY})
    github.without_patch = {"large.py"}
    review()
    review()
    assert [comment["path"] for comment in github.inline] == ["a.py"]
    assert "large.py" in github.summary.partition("Also introduced")[2]


def test_a_job_that_was_overtaken_by_a_push_posts_nothing(project, github, review):
    event = {"pull_request": github.pull()}
    project.commit({"a.py": CLEAN})
    assert "Nothing was posted" in review(event=event).stderr
    assert github.writes == []


def test_a_pull_request_can_be_named(github, review):
    assert "--pull-request" in review(event={}).stderr
    assert "404" in review("--pull-request", 8, event={}).stderr
    assert review("--pull-request", 7, event={}).exit_code == 1
    assert posted(github) == (1, 1, 1)


@pytest.mark.parametrize("token", ["an-expired-secret", "a-broken\nsecret", ""])
def test_a_bad_token_is_an_error_that_does_not_show_it(project, github, review, monkeypatch, token):
    project.commit({"a.py": CLEAN})
    monkeypatch.setenv("GITHUB_TOKEN", token)
    result = review()
    assert result.exit_code == 2
    assert "secret" not in result.output


def test_the_token_stays_with_the_api_host(github, review):
    for _ in range(101):
        github.add(github.inline, {"body": "Looks good", "user": SOMEBODY})
    github.next_page_at = f"http://localhost:{github.server_port}"  # this same server, under another name
    assert "where the token must not go" in review().stderr
    assert sum(path.endswith("/pulls/7/comments") for _, path in github.requests) == 1


def test_the_server_refuses_what_github_refuses(project, github, openapi):
    project.commit({"a.py": LEAKY + "\n" * 9, "b.py": LEAKY})

    def status(**fields):
        comment = {"path": "a.py", "body": "x", "line": LEAK_LINE, "side": "RIGHT"} | fields
        body = {"commit_id": project.sha("change"), "event": "COMMENT", "body": "x", "comments": [comment]}
        url = f"{github.url}/repos/acme/forecasts/pulls/7/reviews"
        return httpx.post(url, json=body, headers={"Authorization": f"Bearer {TOKEN}"}).status_code

    assert status() == 200
    assert status(line=1) == status(start_line=LEAK_LINE, start_side="RIGHT") == status(body="x" * 70_000) == 422
    assert len(departures(openapi, "POST", f"{PULL}/reviews", {"sort": "x"}, {"event": "NOTE", "comment": []})) == 3
