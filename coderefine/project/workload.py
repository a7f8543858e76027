"""Reads the `--workload` command."""

import os
import shlex
from pathlib import Path

from coderefine.errors import CoderefineError


def workload_argv(root: Path, command: str) -> list[str]:
    """The interpreter's arguments: `-m` and a module, or a script by its path from the root."""
    try:
        argv = [command] if os.path.isfile(root / command) else shlex.split(command)
    except ValueError as error:
        raise CoderefineError(f"--workload cannot be read ({error}); check its quotes.") from None
    if len(argv) > 1 and argv[0] in ("python", "python3"):
        argv = argv[1:]
    if len(argv) > 1 and argv[0] == "-m":
        return argv
    named, *arguments = argv or [command]
    script = os.path.relpath(root / named, root)
    if script.startswith(os.pardir + os.sep) or not os.path.isfile(root / script):
        raise CoderefineError(
            f"--workload names {named}, which is not a file in the project; give its path "
            "from the project's root."
        )
    return [script, *arguments]
