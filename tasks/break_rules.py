"""Breaks each rule of the comparison in turn, and expects a test to fail.

python -m tasks.break_rules
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from tasks.runner import ROOT

# rule: (file under coderefine/judge, its text, the broken text, the tests that should notice)
BREAKS = {
    "exact number types": ("compare.py", "if not same_type:", "if False:", "int-or-float"),
    "container types": ("guest/encode.py", 'tuple: "tuple"', 'tuple: "list"', "list-or-tuple"),
    "dict order": (
        "compare.py",
        'yield self._differ("order", path, one, other)',
        "pass",
        "dict-order",
    ),
    "sets as sets": ("guest/encode.py", "items.sort(key=wire.dumps)", "pass", "set-built"),
    "attributes": (
        "guest/encode.py",
        "keys = sorted(state, key=str)",
        "keys = []",
        "new-attribute",
    ),
    "sharing": (
        "compare.py",
        "if forth.get(id(one)) != id(other):",
        "if False:",
        "returns-argument",
    ),
    "identity of immutables": ("guest/encode.py", "if not mutable:", "if False:", "identity-of"),
    "float bits": ("compare.py", "if type(one) is float else", "if False else", "negative-zero"),
    "rounding's bound": ("compare.py", "rel_tol=self._tolerance", "rel_tol=1", "every_waiver"),
    "exception type": ("compare.py", "if kind != other[1][0]:", "if False:", "exception-type"),
    "exception message": (
        "compare.py",
        "[message, cause] != other[2][:2]",
        "cause != other[2][1]",
        "exception-message",
    ),
    "exception cause": (
        "guest/observe.py",
        "cause = error.__cause__",
        "cause = None",
        "exception-cause",
    ),
    "incidental messages": ("compare.py", "elif on_purpose:", "else:", "incidental-message"),
    "own TypeError": ("domain.py", "(tripped and not on_purpose)", "tripped", "own-type-error"),
    "arguments": (
        "guest/observe.py",
        'f"arg:{name}", [view.encode(value)]',
        'f"arg:{name}", [0]',
        "edits-argument",
    ),
    "globals": (
        "guest/observe.py",
        "in self.watch.changes():",
        "in ():",
        "edits-global and not import",
    ),
    "output": ("guest/effects.py", "events[-1][2][0] += data", "pass", "stdout"),
    "logs": ("guest/effects.py", "record.levelname,", '"",', "log-level"),
    "warnings": ("guest/effects.py", "if category is not ResourceWarning", "if False", "warning"),
    "files": ("guest/observe.py", "files = self.journal.changes()", "files = []", "tell and file"),
    "callbacks": (
        "guest/stand_ins.py",
        "self._report(self.name,",
        "print(end='') and (",
        "callback-order",
    ),
    "random": ("guest/effects.py", "if state != self._random:", "if False:", "random-state"),
    "laziness": ("guest/observe.py", "if pace:", "if False:", "eager and not list"),
    "input consumed": ("guest/encode.py", '"feed", value.taken', '"feed", 0', "reads-further"),
    "second call": ("guest/observe.py", "if self.results:", "if False:", "cached-result"),
    "edited result": ("guest/observe.py", "history.spoil(self.made)", "pass", "shares-first"),
    "edited argument": ("guest/observe.py", "given = self._edited(given)", "pass", "by-identity"),
    "edited global": ("guest/disturb.py", "if not choices:", "if True:", "stale-global"),
    "order under every seed": (
        "orders.py",
        "return not any(",
        "return True or any(",
        "between_groups",
    ),
    "new lines reached": ("hearing.py", "self._exploration.unreached()", "[]", "unreached"),
}


def _is_noticed(copy: Path, path: str, old: str, new: str, tests: str) -> bool:
    file = copy / "coderefine" / "judge" / path
    text = file.read_text("utf-8")
    if text.count(old) != 1:
        raise SystemExit(f"{path} must hold `{old}` exactly once; update {Path(__file__).name}.")
    file.write_text(text.replace(old, new), "utf-8")
    command = [sys.executable, "-B", "-m", "pytest", "-qx", "tests/judge", "-k", tests]
    env = os.environ | {"PYTHONPATH": str(copy)}
    done = subprocess.run(command, cwd=copy, env=env, capture_output=True)
    file.write_text(text, "utf-8")
    return done.returncode == 1 and b"AssertionError" in done.stdout


def main() -> int:
    noticed = 0
    with tempfile.TemporaryDirectory() as folder:
        copy, no_bytecode = Path(folder), shutil.ignore_patterns("__pycache__")
        for name in ("coderefine", "tests"):
            shutil.copytree(ROOT / name, copy / name, ignore=no_bytecode)
        shutil.copy(ROOT / "pyproject.toml", copy)
        path, old, _, tests = BREAKS["sharing"]
        if _is_noticed(copy, path, old, old, tests):
            raise SystemExit("The tests fail with nothing broken, so this would show nothing.")
        for rule, change in BREAKS.items():
            found = _is_noticed(copy, *change)
            print(f"{'noticed' if found else 'MISSED':8}{rule}", flush=True)
            noticed += found
    print(f"{noticed} of {len(BREAKS)} broken rules were noticed")
    return noticed != len(BREAKS)


if __name__ == "__main__":
    sys.exit(main())
