"""The messages between host and warden: a kind, a job's number, and bytes."""

from __future__ import annotations

import struct
from collections.abc import Iterator

SPAWN, STDIN, DRAIN, CLOSE, KILL, QUIT = range(6)  # from the host
READY, UNAVAILABLE, STARTED, STDOUT, STDERR, DRAINED, EXIT = range(6, 13)  # from the warden

MAX_PAYLOAD = 4 << 20
_HEADER = struct.Struct("!BII")


def pack(kind: int, number: int, payload: bytes = b"") -> bytes:
    return _HEADER.pack(kind, number, len(payload)) + payload


class Reader:
    def __init__(self) -> None:
        self._buffer = bytearray()

    def feed(self, data: bytes) -> Iterator[tuple[int, int, bytes]]:
        """The frames that `data` completes. Raises ValueError for what cannot be one."""
        self._buffer += data
        while len(self._buffer) >= _HEADER.size:
            kind, number, size = _HEADER.unpack_from(self._buffer)
            if kind > EXIT or size > MAX_PAYLOAD:
                raise ValueError("not a frame")
            end = _HEADER.size + size
            if len(self._buffer) < end:
                return
            payload = bytes(self._buffer[_HEADER.size : end])
            del self._buffer[:end]
            yield kind, number, payload
