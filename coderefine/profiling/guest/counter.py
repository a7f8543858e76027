"""Counts calls, lines and queries in a traced run, whose times are never used."""

from __future__ import annotations

import collections
import sys
import threading
from time import monotonic
from types import CodeType, FrameType
from typing import Any

from . import queries
from .frames import library_name
from .repeats import Repeats


class Counter:
    def __init__(self, files: dict[str, str], hot: list[dict[str, Any]], seconds: float) -> None:
        """Lines and arguments are watched only in the `hot` spans, and nothing after `seconds`."""
        self._files, self._hot, self._seconds = files, hot, seconds
        self._complete = True
        self._codes: dict[int, _Code] = {}  # by id: equal code can stand in two files
        self._library: collections.Counter[tuple[str, int, str]] = collections.Counter()
        self._queries: collections.Counter[tuple[str, int, str, str]] = collections.Counter()

    def __enter__(self) -> None:
        queries.watch_sqlite(lambda shape: self._query(sys._getframe(), shape, "sqlite3"))
        self._deadline = monotonic() + self._seconds
        threading.settrace(self._call)
        sys.settrace(self._call)

    def __exit__(self, *_: object) -> None:
        sys.settrace(None)

    def _call(self, frame: FrameType, event: str, _: object) -> Any:
        if monotonic() > self._deadline:
            self._complete = False
            sys.settrace(None)
            return None
        code = frame.f_code
        if path := self._files.get(code.co_filename):
            if id(code) not in self._codes:
                first = code.co_firstlineno
                hot = any(x["path"] == path and x["first"] <= first <= x["last"] for x in self._hot)
                self._codes[id(code)] = _Code(code, path, frame.f_lasti, hot)
            return self._codes[id(code)].enter(frame)
        caller = frame.f_back
        if caller and (path := self._files.get(caller.f_code.co_filename)):
            self._library[path, caller.f_lineno or 0, library_name(frame)] += 1
        if shape := queries.shape_in(frame):
            self._query(frame, shape, f"{code.co_filename}:{code.co_firstlineno}")
        return None

    def _query(self, frame: FrameType | None, shape: str, layer: str) -> None:
        while frame and frame.f_code.co_filename not in self._files:
            frame = frame.f_back
        if frame and self._complete:
            self._queries[self._files[frame.f_code.co_filename], frame.f_lineno, shape, layer] += 1

    def report(self) -> dict[str, Any]:
        # One query passes through several layers of a library, and is counted at each.
        asked = {key[:-1]: n for key, n in reversed(self._queries.most_common())}
        return {
            "complete": self._complete,
            "codes": [code.report() for code in self._codes.values()],
            "library": _sites(self._library),
            "queries": _sites(asked),
        }


def _sites(counts: dict[Any, int]) -> list[dict[str, Any]]:
    return [
        {"path": path, "line": line, "what": what, "count": count}
        for (path, line, what), count in counts.items()
    ]


class _Code:
    def __init__(self, code: CodeType, path: str, start: int, hot: bool) -> None:
        self._code, self._path, self._start, self._hot = code, path, start, hot
        self._calls = 0
        # By offset too: a statement of several lines comes back to its first one.
        self._hits: dict[tuple[int, int], int] = collections.defaultdict(int)
        self._repeats = Repeats(code)

    def enter(self, frame: FrameType) -> Any:
        if frame.f_lasti == self._start:  # otherwise a generator is being resumed
            self._calls += 1
            if self._hot:
                self._repeats.called(frame)
        return self._trace if self._hot else None

    def _trace(self, frame: FrameType, event: str, value: object) -> Any:
        if event == "line":
            self._hits[frame.f_lineno or 0, frame.f_lasti] += 1
        elif event == "return":
            self._repeats.returned(frame, value)
        return self._trace

    def report(self) -> dict[str, Any]:
        return {
            "path": self._path,
            "name": self._code.co_name,
            "first": self._code.co_firstlineno,
            "calls": self._calls,
            "hits": [{"line": line, "count": count} for (line, _), count in self._hits.items()],
            "distinct": self._repeats.distinct(),
        }
