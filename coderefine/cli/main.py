"""The `coderefine` command, and the one door for its errors."""

# `--help` and an idle hook should cost little more than Python's own start, so every import
# that they can do without is made where it is used.
import gc
import os
import signal
import sys
import time

from coderefine import __version__
from coderefine.errors import CoderefineError

_CLEAN_UP_SECONDS = 5


def main(argv: list[str] | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")
    _interrupt_on_signals()
    tune_interpreter()
    try:
        status = _run(sys.argv[1:] if argv is None else argv)
        sys.stdout.flush()
        return status
    except KeyboardInterrupt:
        return _fail("Interrupted.", 130)
    except BrokenPipeError:  # as under `| head`; Python would complain again when it exits
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except Exception as error:
        return _explain(error)
    finally:
        gc.freeze()  # or Python would search every object for garbage once more as it exits


def tune_interpreter() -> None:
    gc.set_threshold(100_000)  # the judge holds millions of small lists, none of them garbage
    sys.setswitchinterval(0.0005)  # each reply from the sandbox passes through three threads


def _run(argv: list[str]) -> int:
    if argv[:1] == ["hook"]:
        from coderefine.cli.hook import is_idle

        if is_idle(argv[1:]):
            return 0
    from coderefine.cli.commands import run_command

    return run_command(argv)


def _interrupt_on_signals() -> None:
    """Being told to end unwinds like Ctrl-C, and an impatient repeat does not cut that short."""
    first: list[float] = []

    def interrupt(number: int, frame: object) -> None:
        first.append(time.monotonic())
        if len(first) == 1 or first[-1] - first[0] > _CLEAN_UP_SECONDS:
            raise KeyboardInterrupt

    for name in ("SIGINT", "SIGTERM", "SIGHUP"):
        number = getattr(signal, name, None)
        if number and (name != "SIGHUP" or signal.getsignal(number) != signal.SIG_IGN):  # nohup
            signal.signal(number, interrupt)


def _explain(error: Exception) -> int:
    import tempfile
    import traceback

    from coderefine import disk
    from coderefine.sandbox import SandboxError

    if disk.is_full(error):
        return _fail(disk.FULL, 2)
    if isinstance(error, CoderefineError | SandboxError):
        return _fail(str(error), 2)
    details = f"coderefine {__version__}, Python {sys.version}, {sys.platform}\n"
    details += "".join(traceback.format_exception(error))
    try:
        handle, place = tempfile.mkstemp(prefix="coderefine-bug-", suffix=".log")
        with open(handle, "w", encoding="utf-8", errors="backslashreplace") as log:
            log.write(details)
    except OSError:
        return _fail(f"This is a bug in coderefine; please report it.\n{details}", 3)
    summary = f"{type(error).__name__}: {str(error)[:300]}"
    return _fail(f"This is a bug in coderefine ({summary}); please report it with {place}.", 3)


def _fail(message: str, status: int) -> int:
    from coderefine.report.text import printable

    print(f"coderefine: {printable(message)}", file=sys.stderr)
    return status
