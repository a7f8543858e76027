"""Names each test that gives no evidence, with its cause and the remedy."""

import os
from collections.abc import Collection, Iterator
from pathlib import PurePosixPath

from coderefine.judge.suite import COLLECTION, DOCTEST, Check, Suite, file_of
from coderefine.judge.trees.workspace import Workspace
from coderefine.judge.verdict import LeftOut
from coderefine.source.modules import Modules
from coderefine.wire import messages
from coderefine.wire.messages import Failure, NotCollected, TestEnded

ALL = "all tests"
_FIX = "make it pass, or leave it out with --tests"


def advice_on(failure: Failure) -> str:
    """For code that tripped on a variable which the sandbox withholds."""
    named = [name for name in failure.missing if name in failure.text] or failure.missing[-1:]
    return "".join(f"the sandbox withholds the variable {x}; give --env {x}" for x in named[:1])


class Gaps:
    def __init__(self, workspace: Workspace, modules: Modules, changed: Collection[str]) -> None:
        self._workspace, self._modules, self._changed = workspace, modules, changed

    def of(self, suite: Suite, check: Check) -> Iterator[LeftOut]:
        run = check.before if check.before.tests or check.before.not_collected else suite.first
        yield from map(self._of_file, run.not_collected)
        if run.stopped and run.stopped.test == COLLECTION:
            yield LeftOut(ALL, "collecting them hangs or ends the interpreter", _FIX, blocks=True)
        elif run.stopped:
            yield LeftOut(ALL, "too many of them hang or end the interpreter", _FIX, blocks=True)
        for test, how in suite.stops.items():
            cause = "it does not finish" if how == "hung" else "it ends the interpreter"
            yield LeftOut(test, cause, _FIX, self._may_reach(test))
        yield from (self._of_test(x) for x in run.tests.values() if x.outcome != messages.PASSED)
        yield from (LeftOut(test, "it is flaky") for test in sorted(check.flaky))

    def _may_reach(self, test: str) -> bool:
        path = file_of(test.removeprefix(DOCTEST))
        if path not in self._modules.paths:
            return True
        conftests = (f"{x}/conftest.py".removeprefix("./") for x in PurePosixPath(path).parents)
        starts = [path, *(each for each in conftests if each in self._modules.paths)]
        is_indirect = any(
            x in self._modules.file(path).text for x in ("subprocess", "import_module")
        )
        return is_indirect or any(self._modules.may_reach(each, self._changed) for each in starts)

    def _of_file(self, missing: NotCollected) -> LeftOut:
        name, failure = missing.path or ALL, missing.failure
        blocks = self._may_reach(missing.path)
        if failure.type == "no pytest":
            cause = f"{self._workspace.python} has no pytest"
            return LeftOut(name, cause, "install it there, or name another with --python", blocks)
        remedy = advice_on(failure) or self._remedy(failure.text)
        return LeftOut(name, f"it cannot be collected: {failure.text}", remedy, blocks)

    def _of_test(self, test: TestEnded) -> LeftOut:
        said, *_ = [*test.message.strip().splitlines(), "it fails"]
        said = said[:200]
        if test.outcome == messages.SKIPPED:
            return LeftOut(test.test, "it skips itself")
        lack = self._lack(test)
        if test.by_assertion and not lack:
            return LeftOut(test.test, f"it fails on the original too: {said}")
        blocks = bool(test.reached) or self._may_reach(test.test)
        return LeftOut(test.test, said, lack or self._remedy(said), blocks)

    def _lack(self, test: TestEnded) -> str:
        """What it asked for and was not given, with the remedy."""
        for name in test.variables[-1:]:
            return advice_on(Failure("", test.message, test.variables)) or name
        for path in test.files:
            if os.path.exists(self._workspace.root / path):
                return f"the sandbox does not show it {path}; give --readable {path}"
        for act in test.denied:
            if not self._workspace.loopback and "network" in act:
                return "this kernel grants no private loopback; use --sandbox docker"
            return f"it {act}, which may not work in the sandbox; see --service and --env"
        return ""

    @staticmethod
    def _remedy(said: str) -> str:
        if "No module named" in said:
            return "install that in the project's interpreter, or name another with --python"
        return _FIX
