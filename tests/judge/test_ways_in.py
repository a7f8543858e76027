"""However the surface leads to changed code, that way is found."""

import textwrap

import pytest

from coderefine.judge.scope import Scope
from coderefine.options import Options
from coderefine.source.modules import Modules
from coderefine.source.patch import Patch
from coderefine.source.surface import Surface

# name: (files, in which the patch makes 1 into 2; a public function that must be called)
WAYS = {
    "a table": ("def _a(): return 1\n_BY = {'a': _a}\ndef pick(x): return _BY[x]()", "pick"),
    "a registry": (
        """
        _ALL = []
        def _on(f): _ALL.append(f)
        @_on
        def _a(): return 1
        def fire(): return [f() for f in _ALL]
        """,
        "fire",
    ),
    "single dispatch": (
        "@singledispatch\ndef show(x): ...\n@show.register\ndef _(x: int): return 1",
        "show",
    ),
    "a special method": (
        "class _Key:\n  def __lt__(self, x): return 1\ndef rank(xs): return sorted(map(_Key, xs))",
        "rank",
    ),
    "a constructor": ("def _n(): return 1\nclass Box:\n  def __init__(self): _n()", "Box.__init__"),
    "a table filled on import": (
        "_T = {}\ndef _fill(): _T['a'] = 1\n_fill()\ndef look(x): return _T[x]",
        "look",
    ),
    "a private record": (
        "@dataclass\nclass _Job:\n  rank: int = 1\ndef make(): return repr(_Job())",
        "make",
    ),
    "a private package": (
        {
            "p/_u/seqs.py": "def cut(): return 1",
            "p/_u/__init__.py": "from .seqs import cut",
            "p/m.py": "from p._u import cut\ndef batch(): return cut()",
        },
        "batch",
    ),
    "a constant two modules away": (
        {
            "_a.py": "N = 1",
            "_b.py": "from _a import N\nM = N * N",
            "m.py": "from _b import M\ndef area(): return M",
        },
        "area",
    ),
    "a setter": (
        {
            "_a.py": "N = 1",
            "m.py": "from _a import N\nclass C:\n  @n.setter\n  def n(self, x): assert x < N",
        },
        "C.n",
    ),
}


def scope_of(files):
    files = files if isinstance(files, dict) else {"m.py": files}
    old = {path: textwrap.dedent(text).encode() for path, text in files.items()}
    modules = Modules(old, old.get)
    patch = Patch({path: data.replace(b"1", b"2") for path, data in old.items()})
    return Scope(patch, old.get, modules, Surface(modules, lambda _: False), Options())


@pytest.mark.parametrize("name", WAYS)
def test_the_public_function_is_called(name):
    files, wanted = WAYS[name]
    scope = scope_of(files)
    assert wanted in [each.name for each in scope.called if scope.is_public(each)]


def test_a_caller_comes_before_those_that_only_name_its_class():
    module = "class _T:\n  def find(self): return 1\ndef _look(t): return t.find()\n"
    module += "".join(f"def {name}(): return _T()\n" for name in "abcde")
    first, *_ = scope_of(module + "def search(t): return _look(t)").subjects
    assert first.name == "search"


def test_what_only_the_main_program_runs_is_not_made_on_import():
    module = "_T = {}\ndef main(): _T['a'] = 1\ndef look(): return _T\n"
    scope = scope_of(module + "if __name__ == '__main__':\n  main()")
    assert [each.name for each in scope.watched] == ["main"]


def test_a_constant_is_tried_in_the_methods_of_any_ancestor():
    module = "class A:\n  def f(self): return self.n\nclass B(A): ...\nclass C(B):\n  n = 1"
    assert [(each.name, each.base) for each in scope_of(module).heirs] == [("C", "A")]


HELPER = """\
import functools
def _top(xs: list[int], count: int):
    return {}
def total(xs: list[int]):
    return sum(_top(xs, 2))
"""


@pytest.mark.parametrize(
    "door",
    [
        "podium = functools.partial(_top, count=3)",
        "class Podium:\n    def __init__(self, xs: list[int]):\n        self.top = _top(xs, 3)",
    ],
)
def test_a_name_that_no_def_has_is_called_too(judged, door):
    old, new = (HELPER.format(x) + door for x in ("xs[:count]", "sorted(xs[:count])"))
    verdict = judged({"m.py": old}, {"m.py": new})
    assert verdict.name == "differs" and "odium(" in str(verdict.counterexample)


def test_a_closure_that_is_made_from_other_values_is_unproven(judged):
    module = "def _below(n):\n    return lambda x: x < n\nis_month = _below({})\n"
    verdict = judged({"m.py": module.format(13)}, {"m.py": module.format(12)})
    assert verdict.name == "unproven" and "`is_month`" in verdict.reason


@pytest.mark.parametrize(("heir", "name"), [("Words", "differs"), ("_Words", "same")])
def test_a_private_bases_method_is_public_in_a_public_heir(judged, heir, name):
    module = f"""\
class _Bag:
    def __init__(self, items):
        self.items = items
    def ordered(self):
        return BODY
class {heir}(_Bag): ...
def vocabulary(words: list[str]):
    return {heir}(sorted(words)).ordered()
"""
    old, new = (module.replace("BODY", x) for x in ("sorted(self.items)", "list(self.items)"))
    assert judged({"m.py": old}, {"m.py": new}, call=["vocabulary(['b', 'a'])"]).name == name


def test_a_table_that_a_public_module_only_imports_is_not_the_callers_to_edit(judged):
    files = {"m.py": "from _words import STOP\ndef stops(word: str):\n    return word in STOP\n"}
    files["_words.py"] = "STOP = ['a']\n"
    assert judged(files, {"_words.py": "STOP = frozenset('a')\n"}).name == "same"


def test_a_private_decorator_that_only_the_import_runs_needs_no_other_input(judged):
    start = "_ALL = []\ndef lengths(word: str):\n    return [f(word) for f in _ALL]\n"
    size = "def _size(word):\n    return len(word)\n"
    old = "def _on(f):\n    _ALL.append(f)\n@_on\n"
    new = "def _on(first):\n    return lambda f: _ALL.insert(first, f)\n@_on(0)\n"
    assert judged({"m.py": start + old + size}, {"m.py": start + new + size}).name == "same"
