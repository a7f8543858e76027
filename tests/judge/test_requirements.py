"""What must run, and whose import is checked, as read from the source alone."""

import pytest

from coderefine.judge import gate
from coderefine.judge.behaviour import definitions
from coderefine.judge.behaviour.homes import Homes
from coderefine.judge.behaviour.top_level import TopLevel
from coderefine.judge.coverage import Probes
from coderefine.judge.criteria import Refusal
from coderefine.judge.requirements import Requirements
from coderefine.judge.scope import Scope
from coderefine.options import Options
from coderefine.source import state
from coderefine.source.modules import Modules
from coderefine.source.patch import Patch
from coderefine.source.surface import Surface
from coderefine.wire.messages import Inspected


class Read:
    """A patch that puts `new` for `old` in the first of the files, or adds `added`."""

    def __init__(self, files, old="", new="", added=(), **options):
        files = files if isinstance(files, dict) else {"m.py": files}
        self.path, text = next(iter(files.items()))
        assert old in text
        before = {path: each.encode() for path, each in files.items()}
        patched = {self.path: text.replace(old, new) if old else text, **dict(added)}
        after = before | {path: each.encode() for path, each in patched.items()}
        modules = Modules(before, before.get)
        self.surface, self.patched = Surface(modules, lambda _: False), Modules(after, after.get)
        self.scope = Scope(Patch(after), before.get, modules, self.surface, Options(**options))
        self.top_level = TopLevel(self.scope, self.surface, Homes(self.scope, self.surface))

    def required(self):
        edits = self.scope.edits
        old = Probes([each.old for each in edits if each.old])
        lambdas = self.top_level.new_lambdas(self.scope.watched)
        new = Probes([each.new for each in edits if each.new], (), lambdas)
        unreached = Requirements(self.scope, old, new).unreached((), ())
        return [each.arm or each.text for each in unreached]

    def doubts(self, loaded=()):
        old, new = (Inspected("m", (), (), "", loaded=each) for each in (loaded, ()))
        found = (*self.top_level.doubts(self.path, old, new), *self.top_level.shadows())
        return " ".join(each.details["what"] for each in found)


TWICE_GUARDED = """\
def f(a, b):
    try:
        a = int(a)
    except ValueError:
        return None
    try:
        b = int(b)
    except ValueError:
        return None  # the second
    return a + b
"""
SECOND_GUARD = TWICE_GUARDED[TWICE_GUARDED.index("try:\n        b") : -len("\n    return a + b\n")]
USES_TWICE = "def f(xs):\n    ys = list(xs)\n    if sum(ys) > 9:\n        return max(ys)\n"


@pytest.mark.parametrize(
    ("module", "old", "new", "wanted"),
    [
        ("def f(n):\n    return n\n", "def", "@cache\ndef", "def f(n):"),
        ("def f(n):\n    return f'{n}'\n", "{n}", "{n if n else -1}", "-1"),
        ("_BY = {1: lambda n: n}\ndef f(n):\n    return _BY[n](n)\n", "n: n", "n: -n", "-n"),
        (TWICE_GUARDED, SECOND_GUARD, "b = int(b)", "return None  # the second"),
        (USES_TWICE, "list(xs)", "iter(xs)", "return max(ys)"),
    ],
    ids=["decorator", "f-string", "lambda", "twin handler", "lazy local"],
)
def test_it_must_be_reached(module, old, new, wanted):
    assert wanted in Read(module, old, new).required()


@pytest.mark.parametrize("new", ["ys = [*xs]", "ys, _ = map(list, (xs, xs))"])
def test_an_old_branch_that_is_handed_the_same_kind_of_thing_need_not_be(new):
    assert "return max(ys)" not in Read(USES_TWICE, "ys = list(xs)", new).required()


FEED = """\
_SEEN = []
def see(x): _SEEN.insert(0, x)
class Feed:
    def post(self, x): self._events.insert(0, x)
    def wipe(self): self._events.clear()
    def size(self): return len(self._events)
class Inbox(Feed):
    def top(self): return self._events[0]
class Menu:
    def back(self): return _SEEN[0]
def text(feed): return feed._events
"""


def test_readers_outside_the_class_or_among_classes_are_called():
    scope = Read(FEED, "insert(0, ", "append(").scope
    readers = {name: {x.name for x in each} for name, each in scope.readers.items()}
    assert readers == {"_events": {"Inbox.top", "text"}, "_SEEN": {"Menu.back"}}
    assert {"Inbox.top", "text", "Menu.back"} <= {each.name for each in scope.called}


def test_an_unchanged_writer_bears_on_new_state():
    read = Read(FEED, "self._events.insert(0, x)", "self._events.insert(0, x); self._size += 1")
    assert state.idle_writers(read.scope.changes) == {"_size": {"wipe"}}


def test_a_statement_may_not_pass_one_that_fills_what_it_reads():
    filled, copied = "_A.add(2)\n", "_B = frozenset(_A)\n"
    module = "_A = {1}\n_C = 3\n" + filled + copied + "def f(): return _B\ndef g(): return _C\n"
    scope = Read(
        module, "_C = 3\n" + filled + copied, copied + "_D = 4\n" + filled + "_C = 3\n"
    ).scope
    assert [each.name for each in scope.watched] == ["f"]


def test_each_reader_of_a_classs_constant_must_run():
    module = "class A:\n  _X = (1,)\n  def f(self): self._X\nclass B:\n  def g(self): self._X\n"
    unread = Read(module, "(1,)", "{1}").top_level.unread(())
    assert [each.details["lead"].split("`")[3] for each in unread] == ["A.f"]


PLUGINS = {
    "p/__init__.py": "from p import _a\nfrom p import _b\n",
    "p/_a.py": "from p.kinds import add\nadd('a')\n",
    "p/_b.py": "from p.kinds import add\nadd('b')\n",
    "p/kinds.py": "_ALL = []\ndef add(x): _ALL.append(x)\n",
}


def test_modules_that_register_must_still_be_imported_and_in_order():
    both = PLUGINS["p/__init__.py"]
    assert "in another order" in Read(PLUGINS, both, "from p import _b, _a\n").doubts()
    assert "no longer runs p/_a.py" in Read(PLUGINS, "from p import _a\n").doubts(("p/_a.py",))
    idle = {**PLUGINS, "p/kinds.py": "def add(x): ...\n"}
    assert not Read(idle, both, "from p import _b, _a\n").scope.changes


@pytest.mark.parametrize(("read", "is_doubted"), [("x.type", True), ("x.name", False)])
def test_hints_may_become_text_unless_the_project_reads_them(read, is_doubted):
    module = f"import dataclasses\ndef f(c): return [{read} for x in dataclasses.fields(c)]\n"
    found = Read(module, "import ", "from __future__ import annotations\nimport ").doubts()
    assert bool(found) is is_doubted


@pytest.mark.parametrize(("workload", "is_doubted"), [("other.py", True), ("m.py 3", False)])
def test_a_main_block_is_tried_only_by_a_workload_that_runs_it(workload, is_doubted):
    read = Read("if __name__ == '__main__':\n    print(1)\n", "1", "2", workload=workload)
    assert bool(read.doubts()) is is_doubted


def test_a_package_may_not_hide_a_module():
    assert "takes the place of m.py" in Read("N = 1\n", added={"m/__init__.py": "M = 1"}).doubts()


@pytest.mark.parametrize(("name", "is_doubted"), [("len", True), ("_len", False)])
def test_a_bound_builtin_may_not_take_a_callers_keyword(name, is_doubted):
    (change,) = Read("def f(**given): return len(given)\n", "**", f"{name}=len, **").scope.changes
    assert any(definitions.untried(change)) is is_doubted


@pytest.mark.parametrize("path", ["dist/mean.py", "p/stats/rank_test.py"])
def test_code_that_is_only_named_like_other_files_is_not_passed_over(path):
    files = {path: "N = 1", "dist/__init__.py": "", "p/__init__.py": "", "p/stats/__init__.py": ""}
    assert not Read(files, "1", "2").scope.unjudged
    files["p/report.py"] = f"from {path[:-3].replace('/', '.')} import N"
    assert Read(files, "1", "2").scope.unjudged == [path]


def test_the_imports_that_a_change_may_upset_are_checked():
    files = {
        "p/a.py": "N = 1\n",
        "p/b.py": "from p import a\n",
        "p/__init__.py": "from .a import *",
    }
    assert Read(files, "1", "2").scope.paths == ("p/a.py",)
    assert set(Read(files, "N", "from p.b import M\nN").scope.paths) == set(files)


def test_a_name_may_be_offered_by_way_of_a_plain_module():
    files = {"p/_a.py": "N = 1", "p/b.py": "from ._a import N", "p/__init__.py": "from .b import N"}
    assert Read(files).surface.has("p/_a.py", "N")


def refusal(read):
    try:
        gate.check(read.scope, read.patched, lambda _: True)
    except Refusal as error:
        return error.code.text


def test_a_function_called_top_has_its_own_variables():
    module = "def top(rows, size):\n    return sorted(rows, key=lambda row: row % size)\n"
    assert refusal(Read(module, "key=lambda row: row % size", "reverse=size")) is None
    assert refusal(Read(module, "key=lambda row: row % size", "reverse=up")) == "undefined-name"


def test_a_name_that_another_module_reaches_by_attribute_must_stay():
    files = {"a.py": "_N = 1\n", "b.py": "import a\nM = a._N\n"}
    assert refusal(Read(files, "_N", "_K")) == "undefined-name"


@pytest.mark.parametrize(("name", "code"), [("__getattr__", None), ("load", "forbidden")])
def test_only_a_modules_own_hook_may_import_by_name(name, code):
    lazy = f"import importlib\ndef {name}(x):\n    return importlib.import_module(x)\n"
    assert refusal(Read("N = 1\n", "N = 1\n", lazy)) == code


def test_a_module_that_only_wraps_or_checks_may_be_imported_later():
    files = {**PLUGINS, "p/kinds.py": "def add(x):\n    if not x:\n        raise ValueError\n"}
    assert not Read(files, "from p import _a\n").doubts(("p/_a.py",))


def test_a_star_gives_only_what_all_lists():
    files = {"p/a.py": "__all__ = ['N']\nN = M = 1", "p/__init__.py": "from .a import *"}
    surface = Read(files).surface
    assert surface.has("p/a.py", "N") and not surface.has("p/a.py", "M")


def test_a_class_that_is_kept_by_an_alias_has_moved():
    read = Read("class A: ...\n", "class A: ...", "import _a\nA = _a.A", {"_a.py": "class A: ..."})
    assert Homes(read.scope, read.surface).are_same("m:A", "_a:A")


def test_a_nested_class_has_slots_of_its_own():
    module = "class A:\n    class B:\n        def f(self): self.x = 1\n"
    (change,) = Read(module, "A:", "A:\n    __slots__ = ()").scope.changes
    assert not any(definitions.untried(change))


def test_a_helper_of_a_class_body_is_met_in_the_methods():
    module = "def _n(): return 1\nclass A:\n    _N = _n()\n    def f(self): return self._N\n"
    assert "A.f" in [each.name for each in Read(module, "1", "2").scope.watched]


@pytest.mark.parametrize(
    ("mark", "is_converted"),
    [("cached_property", True), ("lazy_property", True), ("property", False)],
)
def test_an_attribute_is_compared_with_a_property_that_takes_assignments(mark, is_converted):
    module = "class A:\n    def __init__(self):\n        self.n = 1\n"
    lazy = f"pass\n    @{mark}\n    def n(self): return 1"
    assert Read(module, "self.n = 1", lazy).scope.converted == ("m.py::A.n",) * is_converted
