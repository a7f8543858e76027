"""Calls one version on some inputs, and reports all that a caller could see."""

from __future__ import annotations

import contextlib
import dis
import gc
import resource
import sys
from typing import Any

from . import history, lazy, loader, names, pins, sites, wire
from .build import Builder, arrange
from .disturb import disturb
from .effects import Effects
from .encode import Encoder, TooLarge, without_addresses
from .files import Journal
from .ground import ground
from .versions import Version
from .watch import globals_read

STACK = 1000  # Python's default, counted from the call
HEAP = 1 << 30
_RAISE = dis.opmap["RAISE_VARARGS"]


class Outside(Exception):
    """The input is not in the domain."""


def observe(request: wire.Request, send: wire.Send) -> None:
    gc.set_threshold(50_000)  # snapshots are many small lists, and never garbage
    observer = Observer(request)
    for item in request["inputs"]:
        if request.get("fresh"):
            observer.install()
        outcome = observer.run(item)
        send(outcome)
        if outcome.get("spoils"):
            return  # the rest need a new fork


def raised_on_purpose(error: BaseException) -> bool:
    """Whether a `raise` or `assert` in the project raised it."""
    trace = error.__traceback__
    while trace and trace.tb_next:
        trace = trace.tb_next
    if not trace:
        return False
    code = trace.tb_frame.f_code
    return loader.in_project(code.co_filename) and code.co_code[trace.tb_lasti] == _RAISE


def _message(error: BaseException) -> str:
    try:
        return without_addresses(str(error))[:10_000]
    except Exception:
        return "<unprintable>"


def limit_resources() -> None:
    sys.setrecursionlimit(_depth() + STACK)
    with contextlib.suppress(OSError, ValueError):
        hard = resource.getrlimit(resource.RLIMIT_DATA)[1]
        resource.setrlimit(resource.RLIMIT_DATA, (2 * peak_memory() + HEAP, hard))


def peak_memory() -> int:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak if sys.platform == "darwin" else peak * 1024


def _depth() -> int:
    frame: Any = sys._getframe()
    depth = 0
    while frame:
        frame, depth = frame.f_back, depth + 1
    return depth


class Observer:
    def __init__(self, request: wire.Request) -> None:
        self.request = request
        self.version = Version(request, ground().original)
        self.assumptions = [compile(text.strip(), "<assume>", "eval") for text in request["assume"]]
        self.known: dict[int, str] = {}
        self._live_looks: str | None = None
        self._floor = peak_memory()
        sites.rewind()
        limit_resources()
        self.journal = Journal(alone=not request["scouting"])
        self.effects = Effects(self.known)
        self.install()

    def install(self) -> None:
        before = ground().watch
        before.restore()
        wire.limit_cpu(20)
        self.journal.active = True
        self.version.install()
        self.journal.active = False
        self.denied_at_import = list(self.journal.denied)
        read = globals_read(self.version.entry(), self.version.original.function)
        same_reach = self.version.only_swaps and read.keys() <= before.read.keys()
        self.watch = before if same_reach else ground().new_watch()
        self.at_import = [
            ["field", f"global:{name}", [Encoder({}).encode(value)]]
            for name, value in before.changes(content_only=True)
        ]

    def run(self, item: dict[str, Any]) -> dict[str, Any]:
        self.version.reached.clear()
        self.seconds = 0.0
        self.steps: list[Any] = []
        self.results: list[Any] = []
        self.item = item
        self.notes: dict[str, Any] = {}
        try:
            if item["live"] and self._live_looks is None:
                self._live_looks = self._looks()
            self._script()
        except (Outside, TooLarge) as error:
            if not self.steps:
                self.notes["outside"] = str(error) or "its outcome is too large to compare"
        if item["live"] and (self.builder.took_live or self._looks() != self._live_looks):
            self.notes["spoils"] = True
        wire.limit_cpu(0)
        if self.journal.denied or self.denied_at_import:
            self.notes["denied"] = [*self.denied_at_import, *self.journal.denied][0]
        if self.effects.wrote_to_database():
            self.journal.uncompared.append("writes to a database")
            self.notes["spoils"] = True
        if self.journal.uncompared:
            self.notes["uncompared"] = self.journal.uncompared[0]
        self.journal.undo()
        self.watch.restore()
        reached = sorted(self.version.reached)
        self.notes["grew"] = peak_memory() - self._floor
        return {"steps": self.steps, "reached": reached, "seconds": self.seconds, **self.notes}

    def _script(self) -> None:
        started = pins.cpu()
        given = self._build(self.item["call"])
        self.notes["built"] = pins.cpu() - started
        if self._call("", given) and self.item.get("history") is not None:
            # A used-up iterator is no longer the same input.
            spent = bool(self.builder.feeds)

            def again() -> dict[str, Any]:
                return self._build(self.item["call"]) if spent else given

            if not self._call("again", again()):
                return
            history.spoil(self.made)
            self.results.clear()
            if not self._call("result", again()):
                return
            if self.item.get("then") and not spent:
                given = self._edited(given)
                spent = bool(self.builder.feeds)
                if not self._call("argument", given):
                    return
            edit = disturb(self.request["rebound"], given, self.item["history"])
            if edit:
                self.results.clear()
                self._call("global " + edit, again())

    def _edited(self, given: dict[str, Any]) -> dict[str, Any]:
        wanted = self._build(self.item["then"])
        recipes = [*self.item["call"][2], *self.item["then"][2]]
        # In a web of objects, an edit in place would break the links between them.
        linked = {each[1] for each in recipes if '["ref",' in wire.dumps(each)}
        fixed = {*self.known, *map(id, sites.live)}
        return {
            name: value if name in linked else history.morph(given.get(name), value, fixed)
            for name, value in wanted.items()
        }

    def _build(self, call: list[Any]) -> dict[str, Any]:
        wire.limit_cpu(self.item["budget"] + 2)
        pins.reset(self.item["seed"])
        self.builder = Builder(self.effects.called)
        self.journal.active = True
        try:
            given = self.builder.arguments(call)
        except Exception as error:
            raise Outside(
                f"it cannot be built: {type(error).__name__}: {_message(error)}"
            ) from None
        finally:
            self.journal.active = False
        if not self.steps:
            self.known.clear()
            self.known.update(self.watch.known)
        self.known.update(self.builder.named)
        return given

    def _check_assumptions(self, given: dict[str, Any]) -> None:
        scope = dict(vars(loader.module))
        for parameter in self.version.original.parameters:
            scope[parameter.name] = given.get(parameter.name, parameter.default)
        if self.builder.feeds and not self.steps:
            scope.update(Builder().arguments(self.item["call"]))
        elif self.builder.feeds:
            return
        for assumption in self.assumptions:
            try:
                holds = bool(eval(assumption, scope))
            except NameError as error:
                self.notes["bad_assumption"] = str(error)
                holds = False
            except Exception:
                holds = False
            if not holds:
                raise Outside("assumed away")

    def _call(self, label: str, given: dict[str, Any]) -> bool:
        """Make one call and add its step. Returns whether it returned."""
        if len(self.steps) >= self.item["steps"]:
            return False
        if self.assumptions:
            wire.limit_cpu(self.item["budget"] + 0.05)
            self._check_assumptions(given)
        args, kwargs = arrange(self.version.original.parameters, given)
        entry = self.version.entry()
        pins.advance()
        self.effects.start()
        result: Any = None
        error: BaseException | None = None
        items: list[Any] | None = None
        pace: list[Any] = []
        wire.limit_cpu(self.item["budget"])
        self.journal.active = True
        started = pins.cpu()
        try:
            result = lazy.awaited(entry(*args, **kwargs))
            steps = lazy.steps_of(result)
            if steps is not None:
                result, items = None, []
                result = self._drain(steps, items, pace)
        except BaseException as caught:
            error = caught
        self.seconds = max(self.seconds, pins.cpu() - started)
        self.journal.active = False
        wire.limit_cpu(self.item["budget"] + 10)
        fields = self._snapshot(given, result, error, items)
        if pace:
            fields.append(["field", "pace", pace])
        self.steps.append(["step", label, fields])
        return error is None

    def _looks(self) -> str:
        """How the site's live objects look. Once a call has changed them, this fork is spent."""
        wire.limit_cpu(10)
        view = Encoder(self.watch.known)
        try:
            looks = wire.dumps([view.all(sites.live, 0), view.appendix()])
        except TooLarge:
            return str(len(self.steps))
        hidden = any(depth <= 2 for _, depth in view.opaque.values())
        return looks + str(len(self.steps)) * hidden

    def _drain(self, steps: Any, items: list[Any], pace: list[Any]) -> Any:
        """Take items one by one, noting how much input each one cost and how it looked then."""
        feeds = self.builder.feeds
        if feeds:
            pace.append(["tuple", None, [feed.taken for feed in feeds]])
        while len(items) < self.item["yields"]:
            self.effects.moment += 1
            try:
                item = next(steps)
            except StopIteration as stop:
                return stop.value
            items.append(item)
            if len(items) <= 50 and type(item) in (list, dict, set):
                pace.append(Encoder(self.known).encode(item))
            if feeds:
                pace.append(["tuple", None, [feed.taken for feed in feeds]])
        return None

    def _snapshot(
        self,
        given: dict[str, Any],
        result: Any,
        error: BaseException | None,
        items: list[Any] | None,
    ) -> list[Any]:
        view = Encoder(self.known)
        fields = [["field", f"arg:{name}", [view.encode(value)]] for name, value in given.items()]
        # Far inside an argument lie connections and the like, which few targets touch.
        view.opaque = {key: kind for key, kind in view.opaque.items() if kind[1] <= 2}
        fields += self.at_import
        changed: dict[str, list[Any]] = {}
        for name, value in self.watch.changes():
            changed.setdefault(name, []).append(view.encode(value))
        fields += [["field", f"global:{name}", changed[name]] for name in sorted(changed)]
        owned = len(view.seen)
        if self.results:
            fields.append(["field", "earlier", view.all(self.results, 0)])
        view.drain = True
        outcome = []
        if items is not None:
            outcome.append(["field", "yielded", view.all(items, 0)])
        if error is None:
            outcome.append(["field", "result", [view.encode(result)]])
        else:
            outcome.append(["field", "raised", [self._raised(error, view)]])
        self.results += [result, *(items or ())]
        self.made = [value for value, _ in list(view.seen.values())[owned:]]
        rest = view.appendix()
        if rest:
            fields.append(["field", "appendix", rest])
        self.journal.uncompared += [f"uses a `{kind}` object" for kind, _ in view.opaque.values()]
        files = self.journal.changes()
        fields += [["field", "files", files]] if files else []
        return [*outcome, *fields, *self.effects.collect()]

    def _raised(self, error: BaseException, view: Encoder) -> list[Any]:
        cause = error.__cause__
        parts = [
            _message(error),
            cause and f"{type(cause).__name__}: {_message(cause)}",
            view.encode(dict(sorted(names.attributes(error).items()))),
        ]
        return ["error", [names.label(type(error)), raised_on_purpose(error)], parts]
