"""Progress on stderr: one live line on a terminal, plain lines in a log."""

import dataclasses
import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from coderefine.progress import Event, Progress
from coderefine.report.text import printable

if TYPE_CHECKING:
    from rich.console import RenderableType

_MOST_COUNTED = 100_000  # a larger total is of bytes, and is shown as a percentage
_QUIET_SECONDS = 30  # after which a log repeats its step


@contextmanager
def show_progress(*, steps: bool = True) -> Iterator[Progress]:
    """With `steps` off, a log gets only the notes."""
    if not sys.stderr.isatty() or os.environ.get("TERM") == "dumb" or os.environ.get("CI"):
        yield _Log(steps)
        return
    screen = _Screen()
    with screen.live:
        yield screen


class _State:
    def __init__(self) -> None:
        self.now = Event()
        self._said: set[str] = set()
        self._lock = threading.Lock()

    def __call__(self, event: Event) -> None:
        with self._lock:
            before = self.now
            if event.target and event.target != before.target:
                self.now = Event(done=before.done, total=before.total)
            changes = {name: value for name, value in vars(event).items() if value is not None}
            self.now = dataclasses.replace(self.now, **changes)
            # Each worker repeats the notes on set-up; a prompt, which has many lines, may recur.
            if event.note and (event.note not in self._said or "\n" in event.note):
                self._said.add(event.note)
                self.note(printable(event.note))
            self.changed(before)

    def note(self, text: str) -> None:
        print(text, file=sys.stderr, flush=True)

    def changed(self, before: Event) -> None:
        """Called after each event, with the state before it."""

    def status(self) -> str:
        now = self.now
        parts = [
            f"round {now.round}" if now.round else None,
            now.step,
            f"{now.tokens:,} tokens" if now.tokens else None,
            f"best {now.best}" if now.best else None,
        ]
        return printable(", ".join(filter(None, parts)))

    def fraction(self) -> str:
        done, total = self.now.done or 0, self.now.total or 0
        if done >= total:
            return ""
        return f"{done * 100 // total}%" if total > _MOST_COUNTED else f"{done + 1}/{total}"


class _Log(_State):
    def __init__(self, steps: bool) -> None:
        super().__init__()
        self._steps = steps
        self._last = time.monotonic()

    def changed(self, before: Event) -> None:
        now = self.now
        if not self._steps:
            return
        if now.target and now.target != before.target:
            self.note(f"{self.fraction()} {printable(now.target)}".strip())
        moved = (_stage(now), now.round) != (_stage(before), before.round)
        if now.step and (moved or time.monotonic() - self._last > _QUIET_SECONDS):
            self._last = time.monotonic()
            share = self.fraction() if "%" in self.fraction() else ""
            self.note(f"  {self.status()} {share}".rstrip())


def _stage(event: Event) -> str:
    """Without the count that may follow a colon, which changes many times a second."""
    stage, _, _ = (event.step or "").partition(":")
    return stage


class _Screen(_State):
    def __init__(self) -> None:
        from rich.console import Console
        from rich.live import Live
        from rich.spinner import Spinner

        super().__init__()
        self._start = time.monotonic()
        self._spinner = Spinner("dots", style="cyan")
        self.live = Live(
            console=Console(stderr=True, highlight=False),
            get_renderable=self._render,
            transient=True,
            redirect_stdout=False,
            refresh_per_second=4,  # drawing competes with timing for the processor
        )

    def note(self, text: str) -> None:
        self.live.console.print(text, markup=False, emoji=False, soft_wrap=True)

    def _render(self) -> "RenderableType":
        from rich.console import Group
        from rich.progress_bar import ProgressBar
        from rich.table import Table
        from rich.text import Text

        seconds = int(time.monotonic() - self._start)
        self._spinner.text = Text(f"{seconds // 60}:{seconds % 60:02} {self.status()}")
        heading = Table.grid(padding=(0, 1))
        name = Text(printable(self.now.target or ""), "bold", no_wrap=True, overflow="ellipsis")
        if fraction := self.fraction():
            bar = ProgressBar(self.now.total, self.now.done or 0, width=20)
            heading.add_row(bar, fraction, name)
        elif name:
            heading.add_row(name)
        return Group(heading, self._spinner) if heading.rows else self._spinner
