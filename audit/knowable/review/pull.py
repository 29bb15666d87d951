"""One pull request on GitHub: the few things that the bot reads and writes there."""

from functools import cached_property
from typing import Any

import msgspec

from knowable.review.git import Hunk, parse_hunks
from knowable.review.github import Forbidden, GitHub, Missing


class User(msgspec.Struct):
    login: str


class Comment(msgspec.Struct):
    id: int
    user: User | None = None
    body: str = ""
    path: str = ""  # of an inline comment


class Branch(msgspec.Struct):
    sha: str


class Details(msgspec.Struct):
    number: int
    base: Branch
    head: Branch


class File(msgspec.Struct):
    filename: str
    patch: str = ""


class Pull:
    def __init__(self, github: GitHub, repository: str, number: int) -> None:
        self._github = github
        self._repository = f"/repos/{repository}"
        self._pull = f"{self._repository}/pulls/{number}"
        self._conversation = f"{self._repository}/issues/{number}/comments"

    def details(self) -> Details:
        return self._github.get(self._pull, Details)

    def hunks(self) -> dict[str, list[Hunk]]:
        """The diff as GitHub has it. It leaves out large files, and all after the first 3,000."""
        return {file.filename: parse_hunks(file.patch) for file in self._github.items(f"{self._pull}/files", File)}

    def own_inline_comments(self, marker: str) -> list[Comment]:
        return self._own(f"{self._pull}/comments", marker)

    def edit_inline_comment(self, comment: Comment, body: str) -> None:
        self._github.update(f"{self._repository}/pulls/comments/{comment.id}", {"body": body})

    def post_review(self, commit: str, marker: str, text: str, comments: list[dict[str, Any]]) -> None:
        """The marker opens the review's body, and tells this review from all others."""
        path = f"{self._pull}/reviews"
        earlier = len(self._own(path, marker))
        review = {"commit_id": commit, "event": "COMMENT", "body": f"{marker}\n{text}", "comments": comments}
        self._github.create(path, review, exists=lambda: len(self._own(path, marker)) > earlier)

    def own_summary(self, marker: str) -> Comment | None:
        return next(iter(self._own(self._conversation, marker)), None)

    def post_summary(self, marker: str, body: str) -> None:
        self._github.create(self._conversation, {"body": body}, exists=lambda: bool(self.own_summary(marker)))

    def edit_summary(self, comment: Comment, body: str) -> None:
        self._github.update(f"{self._repository}/issues/comments/{comment.id}", {"body": body})

    def _own(self, path: str, marker: str) -> list[Comment]:
        """Anyone can type a marker, so the author has to match as well."""
        marked = [comment for comment in self._github.items(path, Comment) if comment.body.startswith(marker)]
        return [comment for comment in marked if comment.user and self._is_self(comment.user)]

    def _is_self(self, user: User) -> bool:
        return user.login == self._login if self._login else user.login.endswith("[bot]")

    @cached_property
    def _login(self) -> str | None:
        """None for the token of a workflow or an app, which is no user and may not ask."""
        try:
            return self._github.get("/user", User).login
        except (Forbidden, Missing):
            return None
