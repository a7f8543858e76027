"""A model behind an OpenAI-compatible endpoint."""

import json
import os
from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING

from coderefine.errors import CoderefineError
from coderefine.model.address import OPENAI_URL, Address, base_url
from coderefine.model.apis import CHAT, RESPONSES, Answer, Api, Json, Tuning
from coderefine.model.complaints import Complaint
from coderefine.model.keys import public_url, quote, redact
from coderefine.model.protocol import (
    CUT_OFF,
    OutOfTime,
    PromptTooLong,
    Reply,
    Request,
    RequestFailed,
    Traits,
    count_tokens,
    in_background,
)
from coderefine.model.retry import Passing, patiently, retry_after
from coderefine.options import Options
from coderefine.progress import Event, Progress

if TYPE_CHECKING:
    import openai

CONTEXT_TOKENS = 32_768
TIMEOUT = 600.0  # as OpenAI's own client allows; a thinking model can need it
_OLLAMA_FINGERPRINT = "fp_ollama"
_OLLAMA_CONTEXT = 4096  # its default on most machines; it drops the excess without a word
_OLLAMA_TEMPERATURE = 0.7  # it takes an omitted one for 1.0, whatever the model's own is


def open_endpoint(name: str, options: Options, progress: Progress) -> "Endpoint":
    address = Address(base_url(options))
    azures = address.is_azure and os.environ.get("AZURE_OPENAI_API_KEY")
    variable = "AZURE_OPENAI_API_KEY" if azures else "OPENAI_API_KEY"
    key = os.environ.get(variable, "").strip()
    if not key and address.url == OPENAI_URL:
        raise CoderefineError(
            f"The model {name} needs a key or a server; set OPENAI_API_KEY, give --base-url, "
            "or use --model local."
        )
    if not (key.isascii() and key.isprintable()):
        raise CoderefineError(f"{variable} holds characters that no key has; copy it again.")
    thinks = options.reasoning_effort not in (None, "none")
    traits = Traits(name, options.context_tokens or CONTEXT_TOKENS, thinks=thinks)
    return Endpoint(traits, address, key, options, progress)


class _Refused(Exception):
    def __init__(self, complaint: Complaint) -> None:
        self.complaint = complaint


class Endpoint:
    """What the server takes is learnt from what it refuses, and kept for the rest of the run."""

    def __init__(
        self, traits: Traits, address: Address, key: str, options: Options, progress: Progress
    ) -> None:
        self.traits = traits
        self._address, self._key = address, key
        self._options, self._progress = options, progress
        self._where = f"The model server at {public_url(address.url)}"
        self._timeout = options.model_timeout or TIMEOUT
        self._api = RESPONSES if address.named_route == RESPONSES.route else CHAT
        cap_name = options.token_cap_name
        self._tuning = Tuning(
            temperature=options.temperature,
            effort=options.reasoning_effort,
            cap=None if cap_name == "none" else options.reply_tokens,
            cap_name="max_tokens" if cap_name == "auto" else cap_name,
        )
        self._may_set_effort = options.reasoning_effort is None
        self._has_answered = self._is_ollama = False
        if address.has_ollamas_port:
            self._suit_ollama()

    @cached_property
    def _client(self) -> "openai.OpenAI":
        import openai

        address = self._address
        return openai.OpenAI(
            base_url=address.url.partition("?")[0],
            api_key=self._key or "none",
            default_query=address.query,
            default_headers={"api-key": self._key} if address.is_azure and self._key else None,
            max_retries=0,  # its own retries would repeat a time-out too
            http_client=openai.DefaultHttpxClient(
                # Through a proxy, code meant for a server on this machine would leave it.
                trust_env=not address.is_local,
                # A redirect to another host drops `Authorization`, but would carry `api-key`.
                follow_redirects=not address.is_azure,
            ),
        )

    def close(self) -> None:
        if "_client" in vars(self):
            self._client.close()

    def ask(self, request: Request) -> Reply:
        ask = partial(patiently, partial(self._negotiate, request), request, self._progress)
        effort, answer = self._tuning.effort, ask()
        size = count_tokens(request.text())
        self._learn_from(answer)
        if self._is_ollama and size > self.traits.context_tokens:
            raise PromptTooLong("Ollama dropped the start of the prompt")
        if answer.problem == CUT_OFF and self._tuning.effort != effort:
            first, answer = answer, ask()  # now with room to answer
            answer = replace(
                answer,
                prompt_tokens=first.prompt_tokens + answer.prompt_tokens,
                completion_tokens=first.completion_tokens + answer.completion_tokens,
            )
        return Reply(
            redact(answer.text),
            answer.prompt_tokens or size,
            answer.completion_tokens or count_tokens(answer.text),
            answer.problem,
        )

    def _learn_from(self, answer: Answer) -> None:
        self._has_answered = True
        hosted = self._address.host == "ollama.com"  # where models have their full context
        if answer.fingerprint == _OLLAMA_FINGERPRINT and not self._is_ollama and not hosted:
            self._suit_ollama()
        if not answer.thought:
            return
        self.traits = replace(self.traits, thinks=True)
        if answer.problem == CUT_OFF and self._may_set_effort and not self._tuning.effort:
            effort = "none" if self._is_ollama else "low"
            self._tuning = replace(self._tuning, effort=effort)
            note = f"Thinking left the model no room to answer; using --reasoning-effort {effort}."
            self._progress(Event(note=note))

    def _suit_ollama(self) -> None:
        self._is_ollama = True
        context = self._options.context_tokens or _OLLAMA_CONTEXT
        self.traits = replace(self.traits, context_tokens=context)
        if self._tuning.temperature is None:
            self._tuning = replace(self._tuning, temperature=_OLLAMA_TEMPERATURE)
        # It thinks unless told not to, for which its default context has no room.
        if self._may_set_effort and context <= _OLLAMA_CONTEXT:
            self._tuning = replace(self._tuning, effort="none")

    def _negotiate(self, request: Request) -> Answer:
        """Ask, and ask again for as long as a refusal shows something that can be changed."""
        api = self._api
        chats_complaint = None
        while True:
            tuning = self._tuning
            try:
                answer = self._send(api, tuning, request)
            except _Refused as refused:
                complaint = refused.complaint
            else:
                self._api = api
                return answer
            if request.tools and tuning.takes_tools and complaint.is_about_tools:
                self._tuning = replace(self._tuning, takes_tools=False)
            elif api is CHAT and complaint.may_want_responses:
                api, chats_complaint = RESPONSES, complaint
            elif chats_complaint and complaint.status in (404, 405, 501):
                raise self._error(chats_complaint)  # so it was not the API that was wrong
            elif not self._adapt(tuning, request, complaint):
                raise self._error(complaint)

    def _error(self, complaint: Complaint) -> Exception:
        return complaint.error(self._where, self.traits.name, has_key=bool(self._key))

    def _adapt(self, sent: Tuning, request: Request, complaint: Complaint) -> bool:
        """Give up a field that may have caused the refusal. False if there is none left."""
        may_rename = self._options.token_cap_name == "auto" and sent.cap_name == "max_tokens"
        if sent.cap and may_rename and complaint.mentions("max_completion_tokens"):
            self._tuning = replace(self._tuning, cap_name="max_completion_tokens")
        elif sent.effort and not self._options.reasoning_effort and complaint.is_about_effort:
            self._tuning, self._may_set_effort = replace(self._tuning, effort=None), False
        elif request.schema and sent.takes_schema and complaint.may_be_about_the_schema:
            self._tuning = replace(self._tuning, takes_schema=False)
        else:
            return False
        return True

    def _body(self, api: Api, tuning: Tuning, request: Request) -> Json:
        return {"model": self.traits.name, **api.body(request, tuning)}

    def _send(self, api: Api, tuning: Tuning, request: Request) -> Answer:
        text = self._post(api.route, self._body(api, tuning, request), request)
        try:
            document = json.loads(text)
        except (ValueError, RecursionError):
            if text.lstrip().startswith("{"):
                raise self._broken_off("its JSON is cut short") from None
            document = None
        if answer := api.read(document):
            return answer
        match document:
            case {"error": error} | [{"error": error}] if error:
                raise _Refused(Complaint.read(200, error))
        raise Passing(
            f"{self._where} did not answer with a chat completion",
            "check that --base-url names its OpenAI-compatible API, which usually ends in /v1",
            in_doubt=not self._has_answered,
        )

    def _post(self, route: str, body: Json, request: Request) -> str:
        import httpx2
        import openai

        url, seconds = self._address.of(route, self.traits.name), request.seconds(self._timeout)
        post = partial(self._client.post, url, cast_to=str, body=body, options={"timeout": seconds})
        try:
            # The client's time-out is for each read, so a trickling reply needs one of ours.
            return str(in_background(post).result(seconds))
        except (TimeoutError, openai.APITimeoutError):
            if seconds < self._timeout:
                raise OutOfTime from None
            raise RequestFailed(
                f"{self._where} did not answer within {seconds:g} seconds; raise "
                "--model-timeout, lower --reasoning-effort or use a faster model."
            ) from None
        except openai.APIConnectionError as error:
            cause = quote(str(error.__cause__ or error))
            if isinstance(error.__cause__, httpx2.RemoteProtocolError | httpx2.ReadError):
                raise self._broken_off(cause) from None
            raise Passing(
                f"{self._where} cannot be reached ({cause})",
                "start it, or correct --base-url",
                in_doubt=not self._has_answered,
            ) from None
        except openai.APIStatusError as error:
            pause = retry_after(error.response.headers)
            raise _Refused(Complaint.read(error.status_code, error.body, pause)) from None

    def _broken_off(self, cause: str) -> Passing:
        return Passing(
            f"{self._where} broke off its reply ({cause})",
            "see its log, and the time limits of any proxy before it",
        )
