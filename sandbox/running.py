"""Runs one command to its end."""

import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from .protocol import FLOODED, KILLED, Completed, Overflow, Sandbox

MAX_STDOUT_BYTES = 64 << 20


def run(
    sandbox: Sandbox,
    argv: Sequence[str],
    cwd: Path,
    env: Mapping[str, str],
    *,
    stdin: bytes = b"",
    timeout: float,
) -> Completed:
    """A command that takes too long or prints too much is killed, and its status says so."""
    deadline = time.monotonic() + timeout
    process = sandbox.spawn(argv, cwd, env)
    stdout = bytearray()
    timed_out = False
    try:
        with suppress(EOFError):  # it need not read its input
            process.send(stdin, timeout)
        process.close_input()
        while len(stdout) <= MAX_STDOUT_BYTES:
            left = deadline - time.monotonic()
            if left <= 0:
                raise TimeoutError
            stdout += process.read_line(left)
    except TimeoutError:
        timed_out = True
    except (EOFError, Overflow):
        pass
    finally:
        process.kill()
    status = process.wait(0)
    if len(stdout) > MAX_STDOUT_BYTES:
        return Completed(KILLED, bytes(stdout), FLOODED, False)
    return Completed(status, bytes(stdout), process.stderr(), timed_out)
