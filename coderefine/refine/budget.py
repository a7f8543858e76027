"""What the search for one target, or one visit of a climb, may spend, and what it has."""

import threading
import time
from dataclasses import dataclass, replace

from coderefine.model.protocol import CUT_OFF, Model, Models, Reply, Request, RequestFailed, Traits
from coderefine.options import Options
from coderefine.progress import Event, Progress


class Budget:
    def __init__(
        self,
        options: Options,
        progress: Progress,
        visit: int = 0,
        climb_deadline: float | None = None,
    ) -> None:
        self._visit, self._options, self._progress = visit, options, progress
        seconds = options.max_seconds
        deadlines = (climb_deadline, None if seconds is None else time.monotonic() + seconds)
        self.deadline = min((x for x in deadlines if x is not None), default=None)
        self.prompt_tokens = self.completion_tokens = 0
        self.lost: list[str] = []  # for each request that came to nothing, why
        self._lock = threading.Lock()

    def spent(self) -> str | None:
        """The limit that has been reached, if any."""
        if self.deadline is not None and time.monotonic() >= self.deadline:
            return "time limit"
        limit = self._options.max_tokens
        if limit is not None and self.prompt_tokens + self.completion_tokens >= limit:
            return "token limit"
        return None

    def metering(self, models: Models) -> Models:
        """The same models, asked through this budget, which counts a useless reply as lost."""
        return Models(_Metered(models.writer, self), _Metered(models.critic, self))

    def lose(self, why: str) -> None:
        self.lost.append(why)
        self._progress(Event(note=why))

    def remedy(self, problem: str, traits: Traits) -> str:
        """What the user can do about a reply with that problem."""
        if problem != CUT_OFF:
            return "run again, or use another model"
        room = "set a high --reply-tokens, and enlarge the server's context if that is the limit"
        room = "raise --reply-tokens" if self._options.reply_tokens else room
        return f"lower --reasoning-effort, or {room}" if traits.thinks else room

    def ask(self, model: Model, request: Request) -> Reply:
        """The request is marked with the visit and the deadline, and its reply is charged."""
        try:
            reply = model.ask(replace(request, visit=self._visit, deadline=self.deadline))
        except RequestFailed as error:
            self.lose(str(error))
            raise
        with self._lock:
            self.prompt_tokens += reply.prompt_tokens
            self.completion_tokens += reply.completion_tokens
            self._progress(Event(tokens=self.prompt_tokens + self.completion_tokens))
        return reply


@dataclass(frozen=True)
class _Metered:
    model: Model
    budget: Budget

    @property
    def traits(self) -> Traits:
        return self.model.traits

    def ask(self, request: Request) -> Reply:
        reply = self.budget.ask(self.model, request)
        if reply.problem or not reply.text.strip():
            fault = reply.problem or "was empty"
            remedy = self.budget.remedy(fault, self.traits)
            self.budget.lose(f"A reply of {self.traits.name} {fault}; {remedy}.")
        return reply
