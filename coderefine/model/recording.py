"""Saves a run's replies, and answers from them in place of a model.

A reply is found by its place in the run, not by its prompt: prompts hold timings, which never
come out the same twice.
"""

import json
import threading
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from coderefine.errors import CoderefineError
from coderefine.model.keys import redact
from coderefine.model.protocol import (
    Model,
    Models,
    NotRecorded,
    Reply,
    Request,
    RequestFailed,
    Traits,
)
from coderefine.project import outputs

# The second adds each request's visit and turn, and is written only for a climb.
_BY_FUNCTION, _CLIMB = 1, 2
_MARK = "coderefine_recording"
_LARGEST = 1 << 30


class Place(NamedTuple):
    target: str
    purpose: str
    round: int
    sample: int
    visit: int
    turn: int


def _place(request: Request) -> Place:
    # Whether a round proposes or refines can hang on how a rule's candidate was timed.
    purpose = "propose" if request.purpose == "refine" else request.purpose
    return Place(
        request.target, purpose, request.round, request.sample, request.visit, request.turn
    )


class Recorder:
    """Writes JSON lines: a header, then one line for each reply as it arrives."""

    def __init__(self, path: str, models: Models) -> None:
        self._path, self._models = Path(path), models
        self._lock = threading.Lock()
        self._begun = False
        outputs.check_replaceable(outputs.RECORDING, self._path)
        try:
            self._path.open("ab").close()
        except OSError as error:
            raise self._unwritable(error) from None

    def add(self, request: Request, reply: Reply, failure: str | None = None) -> None:
        entry = {
            "target": request.target,
            "purpose": request.purpose,
            "round": request.round,
            "sample": request.sample,
            **({"visit": request.visit, "turn": request.turn} if request.visit else {}),
            "messages": [asdict(message) for message in request.messages],
            **({"failure": failure} if failure else {}),
            "reply": asdict(reply),
        }
        self._write(entry)

    def close(self) -> None:
        """A run that asked nothing leaves a recording that can be replayed, or the old one."""
        if not self._begun and not self._path.stat().st_size:
            self._write()

    def _write(self, *entries: dict[str, Any]) -> None:
        with self._lock:
            if not self._begun:  # not sooner: the embedded model's name can change as it starts
                writer, critic = self._models.writer.traits, self._models.critic.traits
                version = _CLIMB if any("visit" in x for x in entries) else _BY_FUNCTION
                header = {_MARK: version, "writer": asdict(writer), "critic": asdict(critic)}
                entries = (header, *entries)
            try:
                with self._path.open("a" if self._begun else "w", encoding="utf-8") as file:
                    file.writelines(redact(json.dumps(entry)) + "\n" for entry in entries)
            except OSError as error:
                raise self._unwritable(error) from None
            self._begun = True

    def _unwritable(self, error: OSError) -> CoderefineError:
        return CoderefineError(
            f"Cannot write {self._path} ({error.strerror}); give --record another path."
        )


@dataclass(frozen=True)
class Recorded:
    model: Model
    recorder: Recorder

    @property
    def traits(self) -> Traits:
        return self.model.traits

    def ask(self, request: Request) -> Reply:
        try:
            reply = self.model.ask(request)
        except RequestFailed as error:  # the run goes on, so its replay must too
            self.recorder.add(request, Reply(""), str(error))
            raise
        self.recorder.add(request, reply)
        return reply


@dataclass(frozen=True)
class _Replayed:
    traits: Traits
    replies: dict[Place, Reply | RequestFailed]
    path: str

    def ask(self, request: Request) -> Reply:
        place = _place(request)
        if place not in self.replies:
            raise NotRecorded(
                f"{self.path} has no reply for {request.target}; record that target first."
            )
        if isinstance(reply := self.replies[place], RequestFailed):
            raise reply
        return reply


def replay(path: str) -> Models:
    try:
        if Path(path).stat().st_size > _LARGEST:
            raise CoderefineError(f"{path} is over 1 GB; record fewer targets in one file.")
        first, *lines = Path(path).read_text(encoding="utf-8-sig").split("\n")
        header = json.loads(first)
        if header[_MARK] not in (_BY_FUNCTION, _CLIMB):
            raise CoderefineError(
                f"{path} is a recording of format {header[_MARK]}, and this coderefine reads "
                f"up to format {_CLIMB}; upgrade coderefine, or record the run again."
            )
        if lines and not lines[-1].endswith("}}"):
            lines.pop()  # the run was killed while it wrote
        replies = dict(_entry(json.loads(line)) for line in lines if line.strip())
        writer, critic = (_traits(header[role]) for role in ("writer", "critic"))
    except OSError as error:
        raise CoderefineError(
            f"Cannot read {path} ({error.strerror}); give --replay a file that --record wrote."
        ) from None
    except (ValueError, KeyError, TypeError, RecursionError):
        raise CoderefineError(
            f"{path} is not a recording, or is damaged; give --replay a file that --record wrote."
        ) from None
    route = {place.visit: place.target for place in replies if place.visit}
    return Models(_Replayed(writer, replies, path), _Replayed(critic, replies, path), route=route)


def _traits(data: dict[str, Any]) -> Traits:
    return Traits(str(data["name"]), int(data["context_tokens"]), bool(data["small"]))


def _entry(data: dict[str, Any]) -> tuple[Place, Reply | RequestFailed]:
    reply = data["reply"]
    tokens = int(reply["prompt_tokens"]), int(reply["completion_tokens"])
    asked = Request((), str(data["target"]), data["purpose"], data["round"], data["sample"])
    place = _place(replace(asked, visit=int(data.get("visit", 0)), turn=int(data.get("turn", 0))))
    if "failure" in data:
        return place, RequestFailed(str(data["failure"]))
    return place, Reply(str(reply["text"]), *tokens, reply["problem"])
