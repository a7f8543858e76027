"""A test's set-up is kept for later inputs only if nothing outside its process must be undone."""

import os
import sqlite3
import sys
import threading
from contextlib import ExitStack, closing

import pytest

from coderefine.guest import set_up, steps
from coderefine.guest.effects import files


@pytest.fixture
def begun(monkeypatch):
    """A set-up that has just begun, in a process of modest size."""
    monkeypatch.setattr(steps, "peak_memory", lambda: 0)
    return set_up.SetUp


@pytest.mark.parametrize(
    ("event", "args", "is_harmless"),
    [
        ("open", ("rows.csv", "r", os.O_RDONLY), True),
        ("open", ("rows.csv", "w", os.O_WRONLY | os.O_CREAT), False),
        ("open", (os.devnull, "w", os.O_WRONLY), True),
        ("os.listdir", (".",), True),
        ("os.mkdir", ("made", 0o777, -1), False),
        ("sqlite3.connect", (":memory:",), True),
        ("sqlite3.connect", ("file:shop?mode=memory&cache=shared",), True),
        ("sqlite3.connect", ("shop.db",), False),
        ("socket.connect", (None, None), False),
    ],
)
def test_only_what_leaves_the_process_counts(begun, event, args, is_harmless):
    assert files.is_harmless(event, args) is is_harmless
    fixtures = begun()
    fixtures._hear(event, args)
    assert fixtures.end() is is_harmless


def test_a_database_in_memory_may_wait(begun):
    fixtures = begun()
    with closing(sqlite3.connect(":memory:")):
        assert fixtures.end()


@pytest.mark.parametrize("left", ["descriptor", "thread", "folder", "memory"])
def test_what_no_event_tells_of_is_noticed(begun, left, tmp_path, monkeypatch):
    fixtures = begun()
    with ExitStack() as stack:
        if left == "descriptor":
            stack.callback(os.close, os.dup(sys.__stderr__.fileno()))
        elif left == "thread":
            timer = threading.Timer(60, int)
            timer.start()
            stack.callback(timer.join)
            stack.callback(timer.cancel)
        elif left == "folder":
            monkeypatch.chdir(tmp_path)
        else:
            monkeypatch.setattr(steps, "peak_memory", lambda: set_up.MAX_MEMORY)
        assert not fixtures.end()


@pytest.mark.parametrize("is_there", [True, False])
def test_a_waiting_tests_folder_is_there_and_empty(tmp_path, is_there):
    folder = tmp_path / "its own"
    if is_there:
        (folder / "another test's").mkdir(parents=True)
    set_up.renew({"tmp_path": folder})
    assert list(folder.iterdir()) == []
