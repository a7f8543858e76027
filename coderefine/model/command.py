"""A model behind any program that reads a prompt on stdin and prints a reply."""

import os
import shlex
import shutil
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

from coderefine.errors import CoderefineError
from coderefine.model.endpoint import CONTEXT_TOKENS, TIMEOUT
from coderefine.model.keys import quote, redact
from coderefine.model.protocol import (
    ModelError,
    OutOfTime,
    Reply,
    Request,
    RequestFailed,
    Traits,
    count_tokens,
)
from coderefine.options import Options


def words(command: str, flag: str = "--model-command") -> list[str]:
    try:
        argv = shlex.split(command)
    except ValueError as error:
        raise CoderefineError(f"{flag} cannot be read ({error}); fix its quotes.") from None
    if not argv or not shutil.which(argv[0]):
        program = quote(argv[0]) if argv else ""
        raise CoderefineError(
            f"{flag} names no program that can be run ({program}); install it or give "
            "its full path."
        )
    return argv


class Command:
    def __init__(self, command: str, options: Options) -> None:
        self._argv = words(command)
        # Its arguments may hold a key, so only the program is ever named.
        self.traits = Traits(Path(self._argv[0]).name, options.context_tokens or CONTEXT_TOKENS)
        self._timeout = options.model_timeout or TIMEOUT
        self._running: set[subprocess.Popen[bytes]] = set()

    def ask(self, request: Request) -> Reply:
        name, prompt, seconds = self.traits.name, request.text(), request.seconds(self._timeout)
        pipe = subprocess.PIPE
        try:
            process = subprocess.Popen(
                self._argv, stdin=pipe, stdout=pipe, stderr=pipe, start_new_session=True
            )
        except OSError as error:
            raise ModelError(
                f"The model command {name} cannot start ({error.strerror}); try it by hand."
            ) from None
        with process:
            self._running.add(process)
            try:
                out, err = process.communicate(f"{prompt}\n".encode(), timeout=seconds)
            except subprocess.TimeoutExpired:
                if seconds < self._timeout:
                    raise OutOfTime from None
                raise RequestFailed(
                    f"The model command {name} did not finish within {seconds:g} seconds; raise "
                    "--model-timeout."
                ) from None
            finally:
                kill(process)
                self._running.discard(process)
        if process.returncode:
            last = quote(err.decode(errors="replace").strip().rpartition("\n")[2])
            raise RequestFailed(
                f"The model command {name} ended with status {process.returncode} "
                f"({last or 'no message'}); try it by hand with a prompt on stdin."
            )
        text = redact(out.decode("utf-8-sig", errors="replace"))
        return Reply(text, count_tokens(prompt), count_tokens(text))

    def close(self) -> None:
        for process in list(self._running):
            kill(process)


def kill(process: subprocess.Popen[bytes]) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)
