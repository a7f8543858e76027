"""GitHub's REST API: paging, rate limits, and failures in plain words."""

import os
import time
from collections.abc import Iterator
from typing import Any
from urllib.parse import urlsplit

import requests

from coderefine import __version__
from coderefine.errors import CoderefineError
from coderefine.model.keys import public_url, quote
from coderefine.progress import Event, Progress

MAX_WAIT_SECONDS = 300  # for one rate limit
_ATTEMPTS = 4
_MAX_PAGES = 100


class Refused(CoderefineError):
    """GitHub understood, and said no."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


class Client:
    def __init__(self, url: str, token: str | None, progress: Progress) -> None:
        if not url.startswith(("https://", "http://")):
            raise CoderefineError("GITHUB_API_URL is no address; write https://HOST/api/v3.")
        if token and not (token.isascii() and token.isprintable()):
            raise CoderefineError("GITHUB_TOKEN has characters that no token has; set it again.")
        self.has_token = bool(token)
        self._url = url.rstrip("/")
        self._token = token
        self._progress = progress
        self._session = requests.Session()
        self._session.auth = self._authorise  # and never with a password from ~/.netrc
        self._session.headers["Accept"] = "application/vnd.github+json"
        self._session.headers["User-Agent"] = f"coderefine/{__version__}"

    @classmethod
    def from_environment(cls, progress: Progress) -> "Client":
        token = os.environ.get("GITHUB_TOKEN") or os.environ.get("GH_TOKEN") or ""
        url = os.environ.get("GITHUB_API_URL") or "https://api.github.com"
        return cls(url, token.strip(), progress)

    def close(self) -> None:
        self._session.close()

    def call(self, method: str, path: str, body: dict[str, Any] | None = None) -> Any:
        return self._json(self._send(method, self._url + path, body))

    def items(self, path: str) -> Iterator[dict[str, Any]]:
        """Every item of a listing."""
        url = f"{self._url}{path}?per_page=100"
        for _ in range(_MAX_PAGES):
            response = self._send("GET", url, None)
            page = self._json(response)
            if not isinstance(page, list):
                raise self.not_github()
            yield from page
            if "next" not in response.links:
                return
            url = response.links["next"]["url"]
            if urlsplit(url)[:2] != urlsplit(self._url)[:2]:  # the token goes nowhere else
                raise self.not_github()
        raise CoderefineError(
            f"{path} has over {_MAX_PAGES * 100:,} items, too many to review; use --dry-run."
        )

    def not_github(self) -> CoderefineError:
        return CoderefineError(
            f"{public_url(self._url)} does not answer as GitHub's API does; check GITHUB_API_URL."
        )

    def _authorise(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        if self._token:
            request.headers["Authorization"] = f"Bearer {self._token}"
        return request

    def _json(self, response: requests.Response) -> Any:
        try:
            return None if response.status_code == 204 else response.json()
        except ValueError:
            raise self.not_github() from None

    def _send(self, method: str, url: str, body: dict[str, Any] | None) -> requests.Response:
        for attempt in range(1, _ATTEMPTS + 1):
            response, wait = None, None
            try:
                response = self._session.request(method, url, json=body, timeout=60)
            except requests.RequestException as error:
                trouble = f"cannot be reached ({type(error).__name__})"
            else:
                trouble = f"answered {response.status_code}"
            if response is not None and response.status_code < 500:
                if response.ok:
                    return response
                if (wait := _rate_limit(response)) is None:
                    raise _refusal(response)
                trouble = f"is limiting this token for {wait:,.0f} seconds"
            elif method != "POST":  # a POST may have worked, and a second would post twice
                wait = 2 ** (attempt - 1)
            if wait is None or wait > MAX_WAIT_SECONDS or attempt == _ATTEMPTS:
                break
            self._progress(Event(note=f"GitHub {trouble}; waiting."))
            time.sleep(wait)
        raise CoderefineError(f"GitHub at {public_url(self._url)} {trouble}; run again later.")


def _message(response: requests.Response) -> str:
    try:
        answer = response.json()
        return quote("; ".join(map(str, [answer["message"], *answer.get("errors", ())])))
    except (ValueError, KeyError, TypeError):
        return str(response.status_code)


def _rate_limit(response: requests.Response) -> float | None:
    """How long to wait, if that is what the refusal asks."""
    if response.status_code not in (403, 429):
        return None
    headers = response.headers
    if headers.get("retry-after", "").isdecimal():
        return float(headers["retry-after"])
    reset = headers.get("x-ratelimit-reset", "")
    if headers.get("x-ratelimit-remaining") == "0" and reset.isdecimal():
        return max(0.0, int(reset) - time.time()) + 1
    return 60 if response.status_code == 429 or "rate limit" in _message(response) else None


def _refusal(response: requests.Response) -> Refused:
    fix = {
        401: "set GITHUB_TOKEN to a valid token",
        403: "give the token the permission `pull-requests: write`",
        404: "check --repo and --pr, and that GITHUB_TOKEN may read the repository",
    }.get(response.status_code, "run again, or use --dry-run")
    return Refused(f"GitHub refused ({_message(response)}); {fix}.", response.status_code)
