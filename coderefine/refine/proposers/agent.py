"""An outside coding agent proposes: what it leaves in a scratch copy is the patch.

It is the user's own program, and runs with their rights, outside the sandbox.
"""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from coderefine.model import command
from coderefine.model.keys import quote, redact
from coderefine.model.protocol import ModelError, Request
from coderefine.options import Options
from coderefine.progress import Event, Progress
from coderefine.project.copy import Copy
from coderefine.project.paths import walk
from coderefine.project.scratch import scratch_folder
from coderefine.project.snapshot import Snapshot
from coderefine.refine import places, templates
from coderefine.refine.budget import Budget
from coderefine.refine.listing import Listing
from coderefine.refine.proposers.briefing import Briefing
from coderefine.refine.proposers.protocol import Decline, Proposal, Task
from coderefine.refine.tree import Tree
from coderefine.source.parts import Files, Parts

_TIMEOUT = 1800.0
_CODE_TOKENS = 3000  # for the heat; it can read the files itself
_LAST_WORDS = 2000  # bytes of its output


class AgentProposer:
    def __init__(
        self, snapshot: Snapshot, options: Options, budget: Budget, progress: Progress
    ) -> None:
        program, *arguments = command.words(options.agent_command or "", "--agent-command")
        self._argv = [os.path.abspath(shutil.which(program) or program), *arguments]
        self._name = Path(program).name  # its arguments may hold a key
        self._snapshot, self._options = snapshot, options
        self._budget, self._progress = budget, progress

    def propose(self, task: Task) -> Iterator[Proposal | Decline]:
        start = task.tree.with_files(task.current.proposal.files if task.current else {})
        with scratch_folder() as scratch:
            folder = scratch / (self._snapshot.source.name or "root")
            Copy(self._snapshot, folder, start.files)
            status, said = self._run(folder, self._prompt(task))
            left = self._gather(folder, start)
        if left:
            yield Proposal(f"agent:{self._name}", task.tree.changes({**start.files, **left}), said)
        elif status:
            last = quote(said.strip().rpartition("\n")[2]) or "no message"
            raise ModelError(
                f"The agent {self._name} changed nothing and ended with status {status} ({last}); "
                "try it by hand with a task on stdin."
            )
        else:
            yield Decline("It changed no source file.")

    def _prompt(self, task: Task) -> str:
        listing = Listing(task.tree, task.profile if self._options.tells_measurements else None)
        targets = places.worth_reading(task.place.id, task.profile)
        code = listing.of(targets, _CODE_TOKENS, filler=places.all_that_ran(task.profile))
        template = templates.load("agent", False, self._options)
        messages = templates.fill(template, Briefing(task, self._options).values() | {"code": code})
        prompt = "\n\n".join(message.content for message in messages) + "\n"
        if self._options.show_prompts:
            self._progress(Event(note=redact(f"--- to {self._name} ---\n{prompt}")))
        return prompt

    def _run(self, folder: Path, prompt: str) -> tuple[int, str]:
        """Its status, which is 0 if we stopped it, and the end of its output."""
        seconds = self._options.model_timeout or _TIMEOUT
        seconds = Request((), deadline=self._budget.deadline).seconds(seconds)
        # Files, not pipes: a server that it leaves running would hold a pipe open.
        with tempfile.TemporaryFile() as stdin, tempfile.TemporaryFile() as output:
            stdin.write(prompt.encode(errors="replace"))
            stdin.seek(0)
            try:
                process = subprocess.Popen(
                    self._argv,
                    cwd=folder,
                    env=os.environ | {"PWD": str(folder)},
                    stdin=stdin,
                    stdout=output,
                    stderr=output,
                    start_new_session=True,
                )
            except OSError as error:
                raise ModelError(
                    f"The agent {self._name} cannot start ({error.strerror}); try it by hand."
                ) from None
            with process:
                try:
                    status = process.wait(seconds)
                except subprocess.TimeoutExpired:
                    status, note = 0, f"The agent {self._name} was stopped after {seconds:.0f} s."
                    self._progress(Event(note=note))
                finally:
                    command.kill(process)
            output.seek(max(output.seek(0, os.SEEK_END) - _LAST_WORDS, 0))
            return status, redact(output.read().decode(errors="replace"))

    def _gather(self, folder: Path, start: Tree) -> Files:
        """Its changes to source files, without the scripts that it wrote for itself."""
        now: dict[str, bytes | None] = {}
        for path in {*start.paths, *(x for x in walk(folder) if x.endswith(".py"))}:
            file = folder / path
            if not os.path.lexists(file):
                now[path] = None
            elif file.is_file() and not file.is_symlink():
                with suppress(OSError):
                    now[path] = file.read_bytes()
        changed = start.changes(now)
        allowed = {path: data for path, data in changed.items() if start.in_reach(path)}
        if ignored := sorted(x for x in changed.keys() - allowed.keys() if x in start.modules):
            note = f"Ignoring the agent's changes to {', '.join(ignored)}: they are out of reach."
            self._progress(Event(note=note))
        parts = Parts(start.read, allowed)
        return parts.files([x for x in parts.changes if x.path in start.paths])
