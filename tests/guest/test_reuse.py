"""What spares an input the cost of a new process, or of asking a database again."""

import mmap
import random
import sqlite3
import sys
from types import CellType, ModuleType, SimpleNamespace

import pytest

from coderefine.guest import late_imports
from coderefine.guest.effects.effect import notes
from coderefine.guest.effects.process import Randomness
from coderefine.guest.effects.sqlite import SQLite
from coderefine.guest.watch import Watch


@pytest.fixture
def effect():
    watcher = SQLite(SimpleNamespace(is_all_watched=True))
    watcher.start(thorough=False)
    return watcher


@pytest.mark.filterwarnings("ignore::ResourceWarning")
@pytest.mark.parametrize("is_held", [True, False])
def test_a_pools_connection_needs_a_new_process_only_while_it_is_held(effect, is_held):
    pool = [sqlite3.connect(":memory:")]
    effect._add(*pool).is_pooled = True
    del pool[is_held:]
    assert effect.undo() is not is_held


@pytest.mark.parametrize("has_own_tracer", [False, True])
def test_a_setting_is_read_again_once_it_may_have_changed(effect, monkeypatch, has_own_tracer):
    connection = sqlite3.connect(":memory:")
    effect._add(connection)
    if has_own_tracer:
        connection.set_trace_callback(len)
    monkeypatch.setattr(notes, "variables", lambda: {"db": connection})
    assert list(effect.changes()) and not list(effect.changes())
    with monkeypatch.context() as step:
        step.setattr(notes, "is_active", True)
        connection.execute("/* quicker */ PRAGMA synchronous = OFF")
    (change,) = effect.changes()
    assert "synchronous" in change.name and change.value == [(0,)]
    connection.close()


def test_a_library_that_a_fork_imported_is_imported_for_the_next(monkeypatch):
    monkeypatch.setattr(late_imports, "_names", mmap.mmap(-1, 1000))
    monkeypatch.delitem(sys.modules, "colorsys", raising=False)
    count = len(sys.modules)
    __import__("colorsys")
    late_imports.note(count)
    del sys.modules["colorsys"]
    assert late_imports.preload() and "colorsys" in sys.modules
    assert not late_imports.preload()


def test_every_draw_from_random_shows_in_its_digest():
    effect, states = Randomness(), set()
    random.seed(0)
    effect.start(thorough=False)
    assert not effect.changes()
    for _ in range(700):  # past the point where it refills its words
        random.getrandbits(32)
        states.add(effect._state())
    assert len(states) == 700
    random.seed(0)
    assert not effect.changes()


def test_a_closures_variable_that_gets_its_first_value_is_a_change():
    module = ModuleType("m")
    module.cell = CellType()
    watch = Watch([module])
    assert not watch.changed()
    module.cell.cell_contents = 1
    assert [root.name for root, _ in watch.changed()] == ["cell"]
