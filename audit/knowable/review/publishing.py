"""Brings a pull request's comments up to date with a comparison. Doing it again changes nothing."""

from hashlib import sha256

from knowable.findings import Finding, Result
from knowable.review.comments import OPEN, InlineComment, closed, fingerprint_in, identities, inline_comments
from knowable.review.comparison import Comparison
from knowable.review.github import Rejected
from knowable.review.pull import Pull
from knowable.review.summary import MARKER, summary, verdict
from knowable.review.wording import Links


def publish(pull: Pull, comparison: Comparison, trace: Result | None, url: str | None) -> None:
    earlier = pull.own_inline_comments(OPEN)
    commented = {fingerprint_in(comment.body) for comment in earlier}
    wanted = inline_comments(comparison, Links(comparison.head, url))
    posted = _review(pull, comparison, [comment for comment in wanted if comment.fingerprint not in commented])
    commented |= {comment.fingerprint for comment in posted}

    current = identities(comparison)
    for comment in earlier:
        # A finding also vanishes when a file that it passes through can no longer be read.
        unknown = comparison.introduced.failure or comment.path in comparison.unread
        if fingerprint_in(comment.body) not in current.values() and not unknown:
            pull.edit_inline_comment(comment, closed(comment.body, comparison.head.commit))

    inline: set[Finding] = {finding for finding, fingerprint in current.items() if fingerprint in commented}
    body = summary(comparison, inline, trace, url)
    if existing := pull.own_summary(MARKER):
        if existing.body != body:
            pull.edit_summary(existing, body)
    elif trace or comparison.has_news:
        pull.post_summary(MARKER, body)


def _review(pull: Pull, comparison: Comparison, comments: list[InlineComment]) -> list[InlineComment]:
    """Posts what GitHub will take of the comments as one review, and returns those."""
    if not comments or _accepted(pull, comparison, comments):
        return comments
    # One comment outside GitHub's diff fails them all, and the answer does not say which.
    hunks = pull.hunks()
    fitting = [comment for comment in comments if comment.fits(hunks.get(comment.finding.place.path, ()))]
    return fitting if fitting and fitting != comments and _accepted(pull, comparison, fitting) else []


def _accepted(pull: Pull, comparison: Comparison, comments: list[InlineComment]) -> bool:
    digest = sha256("".join(comment.fingerprint for comment in comments).encode()).hexdigest()[:16]
    requests = [comment.request() for comment in comments]
    try:
        pull.post_review(comparison.head.commit, f"<!-- knowable:v1 review {digest} -->", verdict(comparison), requests)
    except Rejected:
        return False
    return True
