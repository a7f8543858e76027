"""Keeps what a session learns of its original in the project's store."""

from functools import cached_property

from coderefine.jobs.fingerprint import of_original
from coderefine.jobs.store import Store
from coderefine.judge.session import Session


class StoredShelf:
    """The key covers coderefine's own files, so no other version reads what this one wrote."""

    def __init__(self, session: Session) -> None:
        self._session, self._store = session, Store(session.root)

    @cached_property
    def _key(self) -> str:
        workspace = self._session.workspace
        return of_original(workspace.snapshot, workspace.files, workspace.options)

    def read(self, name: str) -> bytes | None:
        return self._store.get_bytes(name, self._key)

    def write(self, name: str, data: bytes) -> None:
        self._store.put_bytes(name, self._key, data)


def warm(session: Session) -> Session:
    session.remember_on(StoredShelf(session))
    return session
