"""The two APIs that a model may be served by: how each is asked, and how it answers."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from typing import Any, Protocol

from coderefine.model.keys import quote
from coderefine.model.protocol import CUT_OFF, Request

Json = dict[str, Any]
_FILTERED = "was stopped by the server's content filter"


@dataclass(frozen=True)
class Tuning:
    """A request's optional fields. None leaves one out, since each is refused by some model."""

    temperature: float | None
    effort: str | None
    cap: int | None
    cap_name: str  # what chat completions calls `cap` on this server
    takes_schema: bool = True
    takes_tools: bool = True


@dataclass(frozen=True)
class Answer:
    text: str
    problem: str | None = None
    thought: bool = False  # the model reasoned before it answered
    prompt_tokens: int = 0  # 0 where the server does not say
    completion_tokens: int = 0
    fingerprint: object = None  # some servers sign their answers


class Api(Protocol):
    route: str

    def body(self, request: Request, tuning: Tuning) -> Json: ...

    def read(self, document: object) -> Answer | None:
        """None if it is no answer. The client does not check a 200, so this does."""


class _Chat:
    route = "chat/completions"

    def body(self, request: Request, tuning: Tuning) -> Json:
        schema = _schema(request, tuning)
        return _without_none(
            {
                "messages": [asdict(message) for message in request.messages],
                "temperature": tuning.temperature,
                "reasoning_effort": tuning.effort,
                tuning.cap_name: tuning.cap,
                "response_format": schema and {"type": "json_schema", "json_schema": schema},
                "tools": [{"type": "function", "function": x} for x in _tools(request, tuning)]
                or None,
            }
        )

    def read(self, document: object) -> Answer | None:
        match document:
            case {"choices": [{"message": dict(message)} as choice, *_], **rest}:
                pass
            case _:
                return None
        text, usage = _text(message.get("content")), rest.get("usage")
        thought = (
            message.get("reasoning")
            or message.get("reasoning_content")
            or _count(usage, "completion_tokens_details", "reasoning_tokens")
            or text.lstrip().startswith("<think>")
        )
        calls = message.get("tool_calls")
        calls = [_inside(x, "function") for x in calls] if isinstance(calls, list) else []
        return Answer(
            _with_calls(text, calls),
            _problem(choice.get("finish_reason"), message.get("refusal")),
            bool(thought),
            _count(usage, "prompt_tokens"),
            _count(usage, "completion_tokens"),
            rest.get("system_fingerprint"),
        )


class _Responses:
    route = "responses"

    def body(self, request: Request, tuning: Tuning) -> Json:
        schema = _schema(request, tuning)
        return _without_none(
            {
                "input": [asdict(message) for message in request.messages],
                "store": False,  # or the server would keep the user's code
                "temperature": tuning.temperature,
                "reasoning": tuning.effort and {"effort": tuning.effort},
                "max_output_tokens": tuning.cap,
                "text": schema and {"format": {"type": "json_schema", **schema}},
                "tools": [{"type": "function", **x} for x in _tools(request, tuning)] or None,
            }
        )

    def read(self, document: object) -> Answer | None:
        match document:
            case {"output": list(output), **rest} if not rest.get("error"):
                pass
            case _:
                return None
        messages = (x.get("content") for x in _of_type(output, "message"))
        parts = [part for content in messages if isinstance(content, list) for part in content]
        refusal = "".join(str(part.get("refusal")) for part in _of_type(parts, "refusal"))
        ending = None
        if rest.get("status") == "incomplete":
            filtered = _inside(rest, "incomplete_details", "reason") == "content_filter"
            ending = "content_filter" if filtered else "length"
        return Answer(
            _with_calls(_text(parts), _of_type(output, "function_call")),
            _problem(ending, refusal),
            bool(_of_type(output, "reasoning")),
            _count(rest, "usage", "input_tokens"),
            _count(rest, "usage", "output_tokens"),
        )


CHAT: Api = _Chat()
RESPONSES: Api = _Responses()


def _schema(request: Request, tuning: Tuning) -> Json | None:
    if request.schema and tuning.takes_schema:
        return {"name": request.purpose, "strict": True, "schema": request.schema}
    return None


def _tools(request: Request, tuning: Tuning) -> list[Json]:
    return [
        {
            "name": tool.name,
            "description": tool.description,
            "parameters": {
                "type": "object",
                "properties": {tool.parameter: {"type": "string"}},
                "required": [tool.parameter],
                "additionalProperties": False,
            },
        }
        for tool in request.tools
        if tuning.takes_tools
    ]


def _with_calls(text: str, calls: Sequence[object]) -> str:
    """Tool calls become the lines that a model without tools writes, so one reader serves both."""
    lines = [text] if text else []
    for call in calls:
        arguments = _inside(call, "arguments")
        if isinstance(arguments, str):
            with suppress(ValueError, RecursionError):
                arguments = json.loads(arguments)
        values = arguments.values() if isinstance(arguments, dict) else [arguments or ""]
        words = " ".join(map(str, values)).replace("\n", " ")
        lines.append(_text(f"{_inside(call, 'name')}: {words}"))
    return "\n".join(lines)


def _without_none(body: Json) -> Json:
    return {name: value for name, value in body.items() if value is not None}


def _of_type(items: list[Any], kind: str) -> list[Json]:
    return [item for item in items if _inside(item, "type") == kind]


def _inside(value: object, *keys: str) -> object:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _count(value: object, *keys: str) -> int:
    number = _inside(value, *keys)
    return max(number, 0) if isinstance(number, int) else 0


def _text(content: object) -> str:
    if isinstance(content, list):  # typed parts
        parts = (_inside(part, "text") for part in content)
        content = "".join(part for part in parts if isinstance(part, str))
    # JSON can carry half of a surrogate pair, which nothing downstream could encode.
    return content.encode(errors="replace").decode() if isinstance(content, str) else ""


def _problem(ending: object, refusal: object) -> str | None:
    if ending == "length":
        return CUT_OFF
    if ending == "content_filter":
        return _FILTERED
    return f"was a refusal ({quote(str(refusal))})" if refusal else None
