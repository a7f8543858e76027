"""A model behind an OpenAI-compatible endpoint."""

import json
import math
import os
import re
import time
from dataclasses import asdict
from functools import cached_property
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from coderefine.errors import CoderefineError
from coderefine.model.keys import public_url, quote, redact
from coderefine.model.protocol import (
    ModelError,
    OutOfTime,
    PromptTooLong,
    Reply,
    Request,
    Traits,
    count_tokens,
    in_background,
)
from coderefine.options import Options

if TYPE_CHECKING:
    import openai

OPENAI_URL = "https://api.openai.com/v1"
CONTEXT_TOKENS = 32_768
TIMEOUT = 180.0
_OLLAMA_PORT = 11434
_OLLAMA_CONTEXT = 4096  # its default on most machines; it drops the excess without a word
_PAUSES = (0.5, 2.0)  # before each retry, unless the server names its own
_LONGEST_PAUSE = 30.0
_TOO_LONG = re.compile(r"context[ _](length|size|window)|prompt is too long|too many tokens", re.I)


class _Passing(ModelError):
    """A failure that may be gone in a moment."""

    def __init__(self, message: str, pause: float | None = None) -> None:
        super().__init__(message)
        self.pause = pause


def base_url(options: Options) -> str:
    url = (options.base_url or os.environ.get("OPENAI_BASE_URL") or OPENAI_URL).strip()
    try:
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return url
    except ValueError:
        pass
    raise CoderefineError(
        "The model's address is not an http or https URL; give --base-url (or OPENAI_BASE_URL) "
        "in the form http://localhost:11434/v1."
    )


def open_endpoint(name: str, options: Options) -> "Endpoint":
    url = base_url(options)
    key = os.environ.get("OPENAI_API_KEY", "").strip()
    if not key and url == OPENAI_URL:
        raise CoderefineError(
            f"The model {name} needs a key or a server; set OPENAI_API_KEY, give --base-url, "
            "or use --model local."
        )
    if not (key.isascii() and key.isprintable()):
        raise CoderefineError("OPENAI_API_KEY holds characters that no key has; copy it again.")
    context = _OLLAMA_CONTEXT if urlsplit(url).port == _OLLAMA_PORT else CONTEXT_TOKENS
    return Endpoint(Traits(name, options.context_tokens or context), url, key, options)


class Endpoint:
    def __init__(self, traits: Traits, url: str, key: str, options: Options) -> None:
        self.traits = traits
        self._url, self._key, self._options = url, key, options
        self._where = f"The model server at {public_url(url)}"
        self._timeout = options.model_timeout or TIMEOUT
        # What the server takes is learnt from what it refuses.
        self._takes_schema = True
        self._cap = "max_tokens" if options.token_cap_name == "auto" else options.token_cap_name

    @cached_property
    def _client(self) -> "openai.OpenAI":
        import openai

        # Through a proxy, code meant for a server on this machine would leave it.
        local = urlsplit(self._url).hostname in ("localhost", "127.0.0.1", "::1")
        return openai.OpenAI(
            base_url=self._url,
            api_key=self._key or "none",
            max_retries=0,  # its own retries would repeat a time-out too
            http_client=openai.DefaultHttpxClient(trust_env=False) if local else None,
        )

    def close(self) -> None:
        if "_client" in vars(self):
            self._client.close()

    def ask(self, request: Request) -> Reply:
        for pause in _PAUSES:
            try:
                return self._try(request)
            except _Passing as error:
                pause = pause if error.pause is None else error.pause
                if pause > _LONGEST_PAUSE:
                    raise
                time.sleep(request.seconds(pause))
        return self._try(request)

    def _try(self, request: Request) -> Reply:
        import openai

        body = self._body(request)
        create = self._client.chat.completions.with_raw_response.create
        seconds = request.seconds(self._timeout)
        try:
            # The client's time-out is for each read, so a trickling reply needs one of ours.
            text = in_background(lambda: create(**body, timeout=seconds).text).result(seconds)
        except (TimeoutError, openai.APITimeoutError):
            if seconds < self._timeout:
                raise OutOfTime from None
            raise ModelError(
                f"{self._where} did not answer within {seconds:g} seconds; raise "
                "--model-timeout or use a faster model."
            ) from None
        except openai.APIConnectionError as error:
            raise _Passing(
                f"{self._where} cannot be reached ({quote(str(error.__cause__ or error))}); "
                "start it, or correct --base-url."
            ) from None
        except openai.APIStatusError as error:
            status, complaint = error.status_code, _complaint(error.body)
            if _TOO_LONG.search(complaint) or status == 413:
                raise PromptTooLong(quote(complaint)) from None
            if self._adapt(body, status, complaint):
                return self._try(request)
            pause = _number(error.response.headers.get("retry-after"))
            raise self._refusal(status, quote(complaint), pause) from None
        return self._read(text, request)

    def _body(self, request: Request) -> dict[str, Any]:
        """Only what was asked for: each optional field is refused by some model."""
        body: dict[str, Any] = {
            "model": self.traits.name,
            "messages": [asdict(message) for message in request.messages],
        }
        if self._options.temperature is not None:
            body["temperature"] = self._options.temperature
        if self._options.reply_tokens and self._cap != "none":
            body[self._cap] = self._options.reply_tokens
        if request.schema and self._takes_schema:
            schema = {"name": request.purpose, "strict": True, "schema": request.schema}
            body["response_format"] = {"type": "json_schema", "json_schema": schema}
        return body

    def _adapt(self, body: dict[str, Any], status: int, complaint: str) -> bool:
        """Give up a field that may have caused the refusal. False if there is none left."""
        about_cap = "max_tokens" in body and "max_completion_tokens" in complaint
        if about_cap and self._options.token_cap_name == "auto":
            self._cap = "max_completion_tokens"
            return True
        about_schema = status in (400, 422) or re.search("schema|grammar|format", complaint)
        if "response_format" in body and about_schema:
            self._takes_schema = False
            return True
        return False

    def _refusal(self, status: int, complaint: str, pause: float | None) -> ModelError:
        said = f"HTTP {status}: {complaint}" if complaint else f"HTTP {status}"
        if status in (401, 403):
            what = "refused the key" if self._key else "wants a key"
            return ModelError(f"{self._where} {what} ({said}); set OPENAI_API_KEY to a valid one.")
        if status == 404:
            return ModelError(
                f"{self._where} does not know {self.traits.name} ({said}); check the model's "
                "name, and that --base-url ends in /v1."
            )
        if status == 429:
            return _Passing(
                f"{self._where} is rate-limiting requests ({said}); wait, lower --samples, or "
                "check the account's quota.",
                pause,
            )
        if status >= 500 or status in (408, 409):
            return _Passing(f"{self._where} failed ({said}); try again later.", pause)
        return ModelError(
            f"{self._where} refused the request ({said}); check --model, --temperature and "
            "--token-cap-name."
        )

    def _read(self, text: str, request: Request) -> Reply:
        """The client does not check a 200, so this does."""
        try:
            answer = json.loads(text)
        except (ValueError, RecursionError):
            answer = None
        match answer:
            case {"choices": [{"message": dict(message)} as choice, *_]}:
                pass
            case {"error": error} if error:
                complaint = quote(_complaint(error))
                if _TOO_LONG.search(complaint):
                    raise PromptTooLong(complaint)
                raise _Passing(f"{self._where} failed ({complaint}); try again later.")
            case _:
                raise _Passing(
                    f"{self._where} did not answer with a chat completion; check that "
                    "--base-url names its OpenAI-compatible API, which usually ends in /v1."
                )
        content = _content(message.get("content"))
        usage = answer["usage"] if isinstance(answer.get("usage"), dict) else {}
        return Reply(
            redact(content),
            int(_number(usage.get("prompt_tokens")) or count_tokens(request.text())),
            int(_number(usage.get("completion_tokens")) or count_tokens(content)),
            _problem(choice.get("finish_reason"), message.get("refusal")),
        )


def _content(content: object) -> str:
    if isinstance(content, list):  # some servers send typed parts
        parts = (part.get("text") for part in content if isinstance(part, dict))
        content = "".join(part for part in parts if isinstance(part, str))
    # JSON can carry half of a surrogate pair, which nothing downstream could encode.
    return content.encode(errors="replace").decode() if isinstance(content, str) else ""


def _problem(finish_reason: object, refusal: object) -> str | None:
    if finish_reason == "length":
        return "was cut off at the token limit"
    if finish_reason == "content_filter":
        return "was stopped by the server's content filter"
    return f"was a refusal ({quote(str(refusal))})" if refusal else None


def _complaint(body: object) -> str:
    if isinstance(body, dict):
        return str(body.get("message") or body.get("detail") or body)
    return "" if body is None or str(body).lstrip().startswith("<") else str(body)


def _number(value: Any) -> float | None:
    try:
        number = float(value)
    except (TypeError, ValueError, OverflowError):
        return None
    return number if 0 <= number < math.inf else None
