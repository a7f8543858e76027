"""What a kind of effect provides. The guest watches; the host excuses and explains."""

from __future__ import annotations

import importlib.machinery
import sys
from collections.abc import Iterable, Sequence
from typing import Any, Callable, NamedTuple

from ...wire.observation import UNWATCHED, BlindSpot, Hidden
from ...wire.values import Value, dumps
from .. import project

NO_DIFFERENCE = ""  # an excuse that needs no waiver


class Change(NamedTuple):
    name: str
    value: Any
    place: str  # an expression that shows it; statements may come first, each ending in "; "


class Notes:
    """What effects learn beside their changes, while an input runs."""

    def __init__(self) -> None:
        self.is_active = False  # whether a step is running
        self.variables: Callable[[], dict[str, Any]] = dict  # what the caller holds
        self.clear()

    def clear(self) -> None:
        self.blind_spots: list[BlindSpot] = []
        self.denied: list[str] = []
        self.reads: list[str] = []
        self.queries = 0

    def unwatched(self, what: str) -> None:
        self.blind_spots.append(BlindSpot(UNWATCHED, what))

    def deny(self, action: str) -> None:
        self.denied.append(action)
        raise PermissionError(f"not allowed while being judged: {action}")


notes = Notes()


class Effect:
    kind = ""
    aspect = ""  # "what it prints"; may have a {name}
    verb = ""  # "prints"
    # Statements to run before a step, outside coderefine, for the places of its changes to work.
    watch: tuple[str, ...] = ()
    unwatch = ""  # and what ends that, since the reproducer may join a suite

    def install(self) -> None:
        """Once in a process, before the project is imported."""

    def open(self) -> None:
        """Once in a fork, before its inputs."""

    def start(self, *, thorough: bool) -> None:
        """Before each input."""

    def changes(self) -> Iterable[Change]:
        """After each step."""
        return ()

    def stored(self) -> Iterable[Change]:
        """After a whole program: what it leaves in a database."""
        return ()

    def hidden(self) -> Iterable[Hidden]:
        """After the last step."""
        return ()

    def edits(self) -> Iterable[str]:
        """Statements with which the world could change something that the steps read."""
        return ()

    def undo(self) -> bool:
        """After each input. False if this process is no longer fit for another."""
        return True

    def excuse(self, old: Value, new: Value, *, raised: bool) -> str | None:
        """The waivers that cover this difference, as words. A side with no such change is None."""
        return None


class Events(Effect):
    """An effect that is a list of things that happened during the step."""

    place = ""
    _MAX_EVENTS = 30_000

    def __init__(self) -> None:
        self._events: list[Any] = []

    def add(self, event: Any) -> None:
        if not notes.is_active:
            return
        if len(self._events) == self._MAX_EVENTS:
            notes.unwatched(f"{self.aspect} after the first {self._MAX_EVENTS:,}")
        if len(self._events) <= self._MAX_EVENTS:
            self._events.append(event)

    def start(self, *, thorough: bool) -> None:
        self._events = []

    def changes(self) -> Iterable[Change]:
        events, self._events = self._events, []
        return [Change("", events, self.place)] if events else ()


def events_of(view: Value) -> list[str]:
    return [dumps(each) for each in view.children] if view is not None else []


def is_subsequence(fewer: Sequence[str], more: Sequence[str]) -> bool:
    rest = iter(more)
    return all(event in rest for event in fewer)


def is_overlap(old: Value, new: Value, *, raised: bool) -> bool:
    """Whether these are the same events in another order; or more, after an earlier one failed."""
    before, after = sorted(events_of(old)), sorted(events_of(new))
    return before == after or (raised and is_subsequence(before, after))


def waivers_for_calls(old: Value, new: Value, *, raised: bool) -> str | None:
    """Those that together excuse other calls to a collaborator."""
    if is_subsequence(events_of(new), events_of(old)):
        return "fewer-callback-calls"
    if is_overlap(old, new, raised=raised):
        return "concurrency"
    is_fewer = is_subsequence(sorted(events_of(new)), sorted(events_of(old)))
    return "fewer-callback-calls concurrency" if is_fewer else None


def called_by_project(depth: int) -> bool:
    """Whether the project's code is among the nearest callers of the caller."""
    frame: Any = sys._getframe(2)
    for _ in range(depth):
        if frame is None:
            break
        if project.in_project(frame.f_code.co_filename):
            return True
        frame = frame.f_back
    return False


_listeners: dict[str, Callable[[str, Any], None]] = {}
bystanders: list[Callable[[str, Any], None]] = []  # hear of those events at any time


def audit(events: Iterable[str], listener: Callable[[str, Any], None]) -> None:
    """Hear of these audit events while a step runs."""
    if not _listeners:
        sys.addaudithook(_hook)
    _listeners.update(dict.fromkeys(events, listener))


def _hook(event: str, args: Any) -> None:
    if event not in _listeners:
        return
    for bystander in bystanders:
        bystander(event, args)
    if notes.is_active:
        notes.is_active = False
        try:
            _listeners[event](event, args)
        finally:
            notes.is_active = True


def when_imported(name: str, action: Callable[[Any], None]) -> None:
    """Act on a module as soon as it is loaded, without paying to load one that nobody wants."""
    if name in sys.modules:
        action(sys.modules[name])
        return
    loader: Any = importlib.machinery.SourceFileLoader
    execute = loader.exec_module

    def exec_module(self: Any, module: Any) -> None:
        execute(self, module)
        if module.__name__ == name:
            action(module)

    loader.exec_module = exec_module
