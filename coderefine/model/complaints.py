"""What a server's error means: wait, shorten the prompt, or give up the request or the model."""

import re
from dataclasses import dataclass

from coderefine.model.keys import quote
from coderefine.model.protocol import ModelError, PromptTooLong, RequestFailed
from coderefine.model.retry import Passing

_TOO_LONG = re.compile(
    r"context[ _](length|size|window)|(prompt|input) (is )?too long|too many (input )?tokens"
    r"|input tokens? .*exceed|string_above_max_length",
    re.I,
)
_ABOUT_THE_PROMPT = re.compile(r"invalid[_ ]prompt|content[_ ](filter|policy|management)", re.I)
_ABOUT_THE_KEY = re.compile(r"api[ _]key", re.I)
_ABOUT_THE_MODEL = re.compile(
    r"model_not_found|(invalid|unknown) model|model \S* ?(is )?(not found|does not exist)", re.I
)
_ABOUT_CHAT = re.compile(r"responses|chat.?completion|unsupported_api", re.I)
_ABOUT_EFFORT = re.compile(r"reasoning|\bthink", re.I)
_ABOUT_TOOLS = re.compile(r"tool|function.?call", re.I)
# Every request carries these, so every request would be refused alike.
_SETTINGS = {
    "--temperature": re.compile("temperature"),
    "--reasoning-effort": _ABOUT_EFFORT,
    "--reply-tokens and --token-cap-name": re.compile(r"max_(completion_|output_)?tokens"),
    "--base-url": re.compile(r"api.version", re.I),
}


@dataclass(frozen=True)
class Complaint:
    status: int
    message: str
    code: str = ""  # the error's `code`, `type` and `param`
    pause: float | None = None  # how long the server asks us to wait

    @classmethod
    def read(cls, status: int, body: object, pause: float | None = None) -> "Complaint":
        match body:
            case [first, *_]:  # Gemini's
                return cls.read(status, first, pause)
            case {"error": dict(inner)}:
                return cls.read(status, inner, pause)
            case dict():
                message = body.get("message") or body.get("detail") or body.get("error") or body
                code = " ".join(str(body.get(name) or "") for name in ("code", "type", "param"))
                if status == 200 and isinstance(body.get("code"), int):  # a gateway passes it on
                    status = body["code"]
                return cls(status, str(message), code, pause)
        is_page = body is None or str(body).lstrip().startswith("<")
        return cls(status, "" if is_page else str(body), "", pause)

    def mentions(self, pattern: str | re.Pattern[str]) -> bool:
        return re.search(pattern, f"{self.code} {self.message}") is not None

    @property
    def may_want_responses(self) -> bool:
        return self.status == 404 or (self._is_bad_request and self.mentions(_ABOUT_CHAT))

    @property
    def may_be_about_the_schema(self) -> bool:
        if self._is_too_long or self.mentions(_ABOUT_THE_PROMPT):
            return False
        return self._is_bad_request or (
            self.status == 500 and self.mentions("schema|grammar|format")
        )

    @property
    def is_about_tools(self) -> bool:
        # OpenRouter says so with a 404, and llama.cpp with a 500.
        may_be = self._is_bad_request or self.status in (404, 500, 501)
        return may_be and not self._is_too_long and self.mentions(_ABOUT_TOOLS)

    @property
    def is_about_effort(self) -> bool:
        return self._is_bad_request and self.mentions(_ABOUT_EFFORT)

    def error(self, where: str, model: str, *, has_key: bool) -> Exception:
        """The status decides before the words do: a 429 may well say "too many tokens"."""
        status = self.status
        said = f"HTTP {status}: {quote(self.message)}" if self.message else f"HTTP {status}"
        if status == 402 or self.mentions("insufficient_quota"):
            return ModelError(f"{where} wants payment ({said}); check the account's quota.")
        if status == 429:
            return Passing(
                f"{where} is rate-limiting requests ({said})",
                "wait, lower --samples or --jobs, or check the account's quota",
                self.pause,
            )
        if self._is_too_long:
            return PromptTooLong(quote(self.message))
        if status not in (401, 404) and self.mentions(_ABOUT_THE_PROMPT):
            return RequestFailed(
                f"{where} refused a prompt ({said}); run again, or use another model."
            )
        if status >= 500 or status in (200, 408, 409):
            return Passing(f"{where} failed ({said})", "try again later", self.pause)
        if status in (401, 403) or self.mentions(_ABOUT_THE_KEY):
            what = "refused the key" if has_key else "wants a key"
            return ModelError(f"{where} {what} ({said}); set OPENAI_API_KEY to a valid one.")
        if not self._is_bad_request or self.mentions(_ABOUT_THE_MODEL):
            return ModelError(
                f"{where} does not know {model} ({said}); check the model's name, and that "
                "--base-url names the API, which usually ends in /v1."
            )
        for flag, pattern in _SETTINGS.items():
            if self.mentions(pattern):
                return ModelError(f"{where} refused a setting ({said}); check {flag}.")
        return RequestFailed(
            f"{where} refused a request ({said}); run again, or use another model."
        )

    @property
    def _is_bad_request(self) -> bool:
        return self.status in (400, 422)

    @property
    def _is_too_long(self) -> bool:
        # Gateways say so with a 200, and llama.cpp with a 500.
        may_be = self._is_bad_request or self.status in (200, 500)
        return self.status == 413 or (may_be and self.mentions(_TOO_LONG))
