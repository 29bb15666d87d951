"""A client for GitHub's REST API that survives rate limits and lost answers without posting anything twice."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from importlib.metadata import version
from typing import Any, TypeVar

import httpx
import msgspec
import tenacity

from knowable.errors import KnowableError

T = TypeVar("T")

ATTEMPTS = 5
LONGEST_WAIT = 15 * 60  # seconds; a longer one is better spent outside a paid job


class Forbidden(KnowableError):
    """The token may not do this."""


class Rejected(KnowableError):
    """GitHub understood the request and found it invalid (422)."""


class Missing(KnowableError):
    """There is no such thing, or the token may not see it."""


class Transient(KnowableError):
    """Another attempt may work. Without a `wait` nobody knows whether this one took effect."""

    def __init__(self, message: str, wait: float | None = None) -> None:
        super().__init__(message)
        self.wait = wait


class GitHub:
    def __init__(self, api_url: str, token: str) -> None:
        if not (token.isascii() and token.isprintable()) or " " in token:
            raise KnowableError("GITHUB_TOKEN holds characters that no token has")
        self._token = token
        headers = {
            "Accept": "application/vnd.github+json",
            "Authorization": f"Bearer {token}",
            "User-Agent": f"knowable/{version('knowable')}",
            "X-GitHub-Api-Version": "2022-11-28",
        }
        if not api_url.startswith(("https://", "http://")):
            raise KnowableError(f"GITHUB_API_URL is not an HTTP address: {api_url!r}")
        try:
            self._http = httpx.Client(base_url=api_url, headers=headers, timeout=30)
        except httpx.InvalidURL as error:
            raise KnowableError(f"GITHUB_API_URL is not valid: {error}") from None

    def close(self) -> None:
        self._http.close()

    def get(self, path: str, shape: type[T]) -> T:
        return _decoded(_retried(lambda: self._send("GET", path)), shape)

    def items(self, path: str, shape: type[T]) -> Iterator[T]:
        """Every page of a listing."""
        url: str | None = f"{path}?per_page=100"
        while url:
            page = _retried(partial(self._send, "GET", url))
            yield from _decoded(page, list[shape])  # type: ignore[valid-type]
            url = page.links.get("next", {}).get("url")

    def update(self, path: str, body: dict[str, Any]) -> None:
        _retried(lambda: self._send("PATCH", path, body))

    def create(self, path: str, body: dict[str, Any], exists: Callable[[], bool]) -> None:
        """Posts once. A failed attempt may have taken effect, so `exists` is asked before each further one."""
        attempted = False

        def attempt() -> None:
            nonlocal attempted
            if attempted and exists():
                return
            attempted = True
            self._send("POST", path, body)

        _retried(attempt)

    def _send(self, method: str, url: str, body: dict[str, Any] | None = None) -> httpx.Response:
        request = self._http.build_request(method, url, json=body)
        api = self._http.base_url
        if (request.url.scheme, request.url.netloc) != (api.scheme, api.netloc):
            raise KnowableError(f"the API pointed to {request.url.host}, where the token must not go")
        action = f"{method} {request.url.path}"
        try:
            response = self._http.send(request)
        except httpx.RequestError as error:
            raise Transient(f"{action} did not get through to {api.host}: {self._safe(str(error))}") from None
        if response.is_success:
            return response
        status = response.status_code
        message = f"GitHub answered {action} with {status}: {self._safe(response.text)}"
        if (wait := _rate_limit_wait(response)) is not None:
            if wait > LONGEST_WAIT:
                raise KnowableError(f"GitHub's rate limit is used up for the next {wait / 60:.0f} minutes")
            raise Transient(message, wait)
        if response.is_server_error:
            raise Transient(message)
        raise {403: Forbidden, 404: Missing, 422: Rejected}.get(status, KnowableError)(message)

    def _safe(self, text: str) -> str:
        return " ".join(text.replace(self._token, "***").split())[:300]


def _rate_limit_wait(response: httpx.Response) -> float | None:
    if response.status_code not in (403, 429):
        return None
    if (after := response.headers.get("retry-after", "")).isdigit():
        return int(after)
    reset = response.headers.get("x-ratelimit-reset", "")
    if response.headers.get("x-ratelimit-remaining") == "0" and reset.isdigit():
        return max(int(reset) - time.time(), 0) + 1
    return 60 if response.status_code == 429 or "rate limit" in response.text.lower() else None


def _pause(state: tenacity.RetryCallState) -> float:
    error = state.outcome.exception() if state.outcome else None
    asked = error.wait if isinstance(error, Transient) else None
    return max(asked or 0, 2.0**state.attempt_number)


def _retried(action: Callable[[], T]) -> T:
    retrying = tenacity.Retrying(
        retry=tenacity.retry_if_exception_type(Transient), stop=tenacity.stop_after_attempt(ATTEMPTS), wait=_pause
    )
    try:
        return retrying(action)
    except tenacity.RetryError as error:
        raise KnowableError(f"{error.last_attempt.exception()} (tried {ATTEMPTS} times)") from None


def _decoded(response: httpx.Response, shape: type[T]) -> T:
    try:
        return msgspec.json.decode(response.content, type=shape)
    except msgspec.DecodeError as error:
        raise KnowableError(f"{response.url.path} did not answer as GitHub's API does: {error}") from None
