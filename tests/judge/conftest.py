"""The real judge and sandbox, on projects that a test writes."""

import sys
import textwrap
from contextlib import ExitStack

import pytest

from coderefine.judge.candidates import TargetJudge
from coderefine.judge.judge import Judge
from coderefine.judge.session import Session
from coderefine.options import Options
from coderefine.source.patch import Patch
from coderefine.source.target import find_target


def shown(verdict):
    """pytest prints this if the test fails."""
    print(verdict.name, verdict.reason, verdict.counterexample, sep="\n")
    return verdict


class Court(TargetJudge):
    """Takes candidates as they are indented in a test."""

    def judge(self, candidate):
        return shown(super().judge(textwrap.dedent(candidate)))

    def verify(self, candidate):
        return shown(super().verify(textwrap.dedent(candidate)))


@pytest.fixture
def session(workdir):
    """session(files) opens a project; by default it asks only for the same behaviour."""
    with ExitStack() as stack:

        def open_session(files, **options):
            workdir.write({name: text for name, text in files.items() if text is not None})
            settings = {"python": sys.executable, "same": True, **options}
            if "pytest.ini" not in files:  # loading our own plug-ins would double each run's cost
                settings["env"] = (*settings.get("env", ()), "PYTEST_DISABLE_PLUGIN_AUTOLOAD=1")
            return stack.enter_context(Session(workdir.root, Options(**settings)))

        yield open_session


@pytest.fixture
def court(session):
    """court(module, tests) judges candidates for `f` in m.py."""

    def open_court(module=None, tests=None, *, target="m.py::f", files=(), **options):
        opened = session({"m.py": module, "test_m.py": tests, **dict(files)}, **options)
        path, _, name = target.partition("::")
        return Court(opened, find_target(opened.workspace.read(path), name))

    return open_court


@pytest.fixture
def judged(session):
    """judged(files, patched) is the verdict on a patch; None deletes a file."""

    def judge(files, patched, **options):
        new = {x: text and textwrap.dedent(text).encode() for x, text in patched.items()}
        return shown(Judge(session(files, **options)).judge(Patch(new)))

    return judge
