"""Results kept in SQLite under `.coderefine/`, so that a run resumes and a report can follow."""

import dataclasses
import json
import os
import sqlite3
import time
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

from coderefine import disk
from coderefine.progress import Event, Progress, silent

if TYPE_CHECKING:  # slow to import, and a session reads the store before its guests start
    from coderefine.report.result import Result

FOLDER = ".coderefine"
# The format's version is in the name, so two versions of coderefine can share a project.
_FILE = "results-1.sqlite"
_KEPT_PER_NAME = 4
_SCHEMA = """CREATE TABLE IF NOT EXISTS entries (
    name TEXT NOT NULL, key TEXT NOT NULL, json TEXT NOT NULL, data BLOB, time REAL NOT NULL,
    PRIMARY KEY (name, key))"""


class Store:
    """Safe across threads and processes. Short of a full disk, trouble costs only a note."""

    def __init__(self, root: Path, progress: Progress = silent) -> None:
        self._folder = root / FOLDER
        self._progress = progress

    def get(self, target: str, key: str) -> "Result | None":
        found = self._results(self._entry(target, key))
        return dataclasses.replace(found[0], cached=True) if found else None

    def put(self, result: "Result", key: str = "") -> None:
        """With no key, the result is there for reports, but is never reused."""
        self._put(result.target, key, result.to_json(), result.data)

    def latest(self) -> "list[Result]":
        query = "SELECT json, data, max(time) FROM entries WHERE json LIKE '{%' GROUP BY name"
        return self._results(self._run((query + " ORDER BY name", ())))

    def get_data(self, purpose: str, key: str) -> object:
        rows = self._entry(purpose, key)
        return next(iter(json.loads(rows[0][0]))) if rows else None

    def put_data(self, purpose: str, key: str, data: object) -> None:
        self._put(purpose, key, [data], None)  # in a list, as an object would pass for a result

    def get_bytes(self, purpose: str, key: str) -> bytes | None:
        return next((data for _, data in self._entry(purpose, key)), None)

    def put_bytes(self, purpose: str, key: str, data: bytes) -> None:
        self._put(purpose, key, [], data)

    def place(self, name: str) -> Path:
        """Where to write a file that Git will not see. Raises OSError."""
        path, ignore = self._folder / name, self._folder / ".gitignore"
        if any(x.is_symlink() for x in (self._folder, path, ignore)):
            raise OSError("it is a link, which could lead out of the project")
        if not ignore.exists():
            self._folder.mkdir(exist_ok=True)
            ignore.write_text("*\n")
        return path

    def _entry(self, name: str, key: str) -> list[Any]:
        query = "SELECT json, data FROM entries WHERE name = ? AND key = ?"
        return self._run((query, (ascii(name), key)))

    def _put(self, name: str, key: str, value: object, data: bytes | None) -> None:
        name = ascii(name)  # SQLite refuses a path that is not valid Unicode
        row = (name, key, json.dumps(value), data, time.time())
        newest = "SELECT key FROM entries WHERE name = ? ORDER BY time DESC LIMIT ?"
        prune = f"DELETE FROM entries WHERE name = ? AND key NOT IN ({newest})"
        self._run(
            ("INSERT OR REPLACE INTO entries VALUES (?, ?, ?, ?, ?)", row),
            (prune, (name, name, _KEPT_PER_NAME)),
            create=True,
        )

    def _results(self, rows: list[Any]) -> "list[Result]":
        from coderefine.report.result import Result

        results = []
        for text, data, *_ in rows:
            try:
                results.append(dataclasses.replace(Result.from_json(json.loads(text)), data=data))
            except ValueError:
                continue
        return results

    def _run(self, *statements: tuple[str, tuple[object, ...]], create: bool = False) -> list[Any]:
        """One transaction on its own connection; returns the rows of the last statement."""
        path = self._folder / _FILE
        if not create and not os.path.exists(path):
            return []
        try:
            self.place(_FILE)
            with closing(sqlite3.connect(path, timeout=30)) as connection, connection:
                connection.execute(_SCHEMA)
                return [connection.execute(*x).fetchall() for x in statements][-1]
        except (OSError, sqlite3.Error) as error:
            if disk.is_full(error):
                raise
            if getattr(error, "sqlite_errorname", "") in ("SQLITE_CORRUPT", "SQLITE_NOTADB"):
                path.unlink(missing_ok=True)
                self._progress(Event(note=f"{FOLDER}/{_FILE} was damaged, so it starts afresh."))
                return self._run(*statements, create=create)
            cause = getattr(error, "strerror", None) or error
            self._progress(Event(note=f"Results are not stored in {FOLDER}/ ({cause})."))
            return []
