"""The real judge and sandbox, on projects that a test writes."""

import sys
import textwrap
from contextlib import ExitStack

import pytest

from coderefine.judge.judge import Judge
from coderefine.judge.trees.workspace import Workspace
from coderefine.options import Options
from coderefine.source.target import find_target


class Court(Judge):
    """Takes candidates as they are indented in a test."""

    def judge(self, candidate):
        return super().judge(textwrap.dedent(candidate))

    def verify(self, candidate):
        return super().verify(textwrap.dedent(candidate))


@pytest.fixture
def court(workdir):
    """court(module, tests) judges `f` in m.py; by default it asks only for the same behaviour."""
    with ExitStack() as stack:

        def open_court(module=None, tests=None, *, target="m.py::f", files=(), **options):
            named = {"m.py": module, "test_m.py": tests, **dict(files)}
            workdir.write({name: text for name, text in named.items() if text is not None})
            settings = Options(**{"python": sys.executable, "same": True, **options})
            workspace = stack.enter_context(Workspace(workdir.root, settings))
            path, _, name = target.partition("::")
            return stack.enter_context(Court(workspace, find_target(workspace.read(path), name)))

        yield open_court
