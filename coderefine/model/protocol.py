"""What every way of reaching a model has in common."""

import threading
import time
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

from coderefine.errors import CoderefineError

T = TypeVar("T")

CUT_OFF = "was cut off at the token limit"


class ModelError(CoderefineError):
    """The model cannot be used: asking again, about any target, would fail the same way."""


class RequestFailed(ModelError):
    """The exception to that: this request came to nothing, but the next may not."""


class PromptTooLong(CoderefineError):
    """The prompt does not fit the model's context."""


class NotRecorded(CoderefineError):
    """The recording that is being replayed has no reply to this request."""


class OutOfTime(Exception):
    """The request's deadline passed. The model is not at fault."""


@dataclass(frozen=True)
class Message:
    role: str  # "system", "user" or "assistant"
    content: str


@dataclass(frozen=True)
class Tool:
    """An action that takes one string. A call comes back in the reply, as `NAME: ARGUMENT`."""

    name: str
    description: str
    parameter: str


@dataclass(frozen=True)
class Request:
    messages: tuple[Message, ...]
    # Its place in the run, which is how a recording finds the reply again.
    target: str = ""
    purpose: str = "propose"  # or "refine", "critique", "inputs", "scenarios"
    round: int = 1
    sample: int = 0

    schema: dict[str, Any] | None = None  # of the JSON wanted; the model may ignore it
    expected_tokens: int = 256  # more than any useful reply needs, reasoning aside
    deadline: float | None = None  # on the clock of time.monotonic
    tools: tuple[Tool, ...] = ()  # offered where the server takes them

    # In a climb, its place also has these: which place tried, and which request of the round.
    visit: int = 0
    turn: int = 0

    def seconds(self, timeout: float) -> float:
        """How long to wait for the reply."""
        if self.deadline is None:
            return timeout
        if (left := self.deadline - time.monotonic()) <= 0:
            raise OutOfTime
        return min(timeout, left)

    def text(self) -> str:
        """The whole conversation, for a reader or for a program that takes one prompt."""
        return "\n\n".join(f"[{message.role}]\n{message.content}" for message in self.messages)


@dataclass(frozen=True)
class Reply:
    text: str
    prompt_tokens: int = 0
    completion_tokens: int = 0
    problem: str | None = None  # why it cannot be used, such as CUT_OFF


@dataclass(frozen=True)
class Traits:
    name: str
    context_tokens: int
    small: bool = False  # does better with compact prompts
    thinks: bool = False  # reasons before it answers, which takes room


class Model(Protocol):
    @property
    def traits(self) -> Traits: ...

    def ask(self, request: Request) -> Reply:
        """Safe to call from several threads at once."""


@dataclass
class Models:
    writer: Model
    critic: Model
    failure: str | None = None  # once set, later targets do not wait for the same error
    unanswered: int = 0  # targets in a row for which every request failed
    # Of a replay: the target of each visit of its climb, and none if it went function by function.
    route: Mapping[int, str] | None = None


def count_tokens(text: str) -> int:
    """An estimate that errs high: code runs at three to four bytes a token."""
    return len(text.encode(errors="replace")) // 3 + 1


def in_background(work: Callable[[], T]) -> Future[T]:
    """Like an executor's `submit`, but Ctrl-C need not wait for a slow server."""
    future: Future[T] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future
