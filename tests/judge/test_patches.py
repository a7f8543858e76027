"""One verdict for a change of any shape, judged where users meet it."""

import subprocess
import sys

import pytest

SHELF = """\
class Shelf:
    def __init__(self, titles):
        self._titles = list(titles)

    def has(self, title):
        return title in self._titles

    def lend(self, title):
        if self.has(title):
            self._titles.remove(title)
"""
INDEXED = """\
from collections import Counter

class Shelf:
    def __init__(self, titles):
        self._copies = Counter(titles)

    def has(self, title):
        return self._copies[title] > 0

    def lend(self, title):
        if self.has(title):
            self._copies[title] -= 1
"""
SHELF_TESTS = """\
from shelf import Shelf

def test_has():
    assert Shelf(["Emma", "Ulysses"]).has("Emma")

def test_lend():
    shelf = Shelf(["Emma", "Ulysses"])
    shelf.lend("Emma")
    shelf.lend("Dune")
"""
LIBRARY = {"shelf.py": SHELF, "test_shelf.py": SHELF_TESTS}
WORDS = """\
import re

_WORD = re.compile(r"[a-z']+")

def words(text):
    return _WORD.findall(text)
"""
WORDS_TESTS = "from words import words\ndef test():\n    assert words('to be') == ['to', 'be']\n"
TEXT = {"words.py": WORDS, "test_words.py": WORDS_TESTS}


def passes(workdir, path):
    command = [sys.executable, "-B", "-m", "pytest", "-q", "-p", "no:cacheprovider", path]
    return subprocess.run(command, cwd=workdir.root, capture_output=True).returncode == 0


def test_private_state_may_be_replaced(judged):
    verdict = judged(LIBRARY, {"shelf.py": INDEXED})
    assert verdict.name == "same"
    assert "Shelf._copies" in verdict.evidence.leads and verdict.evidence.scenarios


def test_a_stale_index_gets_a_test_that_passes_before_and_fails_after(judged, workdir):
    stale = INDEXED.replace("-= 1", "-= 0")
    verdict = judged(LIBRARY, {"shelf.py": stale})
    assert (verdict.name, verdict.reason_code) == ("differs", "differs")
    path, source = verdict.reproducer.path, verdict.reproducer.source
    assert "import coderefine" not in source and passes(workdir.write({path: source}), path)
    assert not passes(workdir.write({"shelf.py": stale}), path)


def test_a_pattern_outside_any_function_is_judged_by_its_users(judged):
    verdict = judged(TEXT, {"words.py": WORDS.replace("a-z'", "a-z")})
    assert verdict.name == "differs" and "'" in verdict.counterexample.original


def test_a_constant_is_followed_into_other_modules(judged):
    files = {
        "rates.py": "_BASE = 2\n_TWICE = _BASE * 2\n",
        "m.py": "from rates import _TWICE\ndef f(n: int):\n    return n * _TWICE\n",
    }
    assert judged(files, {"rates.py": "_BASE = 3\n_TWICE = _BASE * 2\n"}).name == "differs"


def test_a_data_file_counts(judged):
    module = "import json\ndef rate(n: int):\n    return n * json.load(open('rates.json'))[n > 9]\n"
    files = {"m.py": module, "rates.json": "[1, 2]"}
    assert judged(files, {"rates.json": "[1, 3]"}).name == "differs"


def test_a_function_may_move_if_its_old_name_still_works(judged):
    moved = {"_scan.py": WORDS, "words.py": "from _scan import words\n__all__ = ['words']\n"}
    assert judged(TEXT, moved).name == "same"


@pytest.mark.parametrize(
    ("old", "new", "code"),
    [("def words", "def split", "name-gone"), ("text", "line", "signature-changed")],
)
def test_an_old_call_must_still_fit(judged, old, new, code):
    verdict = judged({"words.py": WORDS}, {"words.py": WORDS.replace(old, new)})
    assert (verdict.name, verdict.reason_code) == ("invalid", code)


def test_a_patch_cannot_excuse_itself_by_editing_the_tests(judged):
    patch = {
        "words.py": WORDS.replace("text)\n", "text)[:1]\n"),
        "test_words.py": "def test(): ...",
    }
    verdict = judged(TEXT, patch)
    assert verdict.name == "differs" and verdict.evidence.edited == ("test_words.py",)


def test_a_private_function_that_no_caller_can_tell_apart_is_only_a_lead(judged):
    module = (
        "def _size(n: int):\n    return abs(n)\ndef f(xs: list[int]):\n    return _size(len(xs))\n"
    )
    verdict = judged({"m.py": module}, {"m.py": module.replace("abs(n)", "n")})
    assert verdict.name == "same" and "m.py::_size" in verdict.evidence.leads


def test_a_changed_decorator_is_judged_by_the_functions_that_it_wraps(judged):
    money = """\
        import functools

        def rounded(function):
            @functools.wraps(function)
            def wrapper(*args, **kwargs):
                return round(function(*args, **kwargs), 2)
            return wrapper
    """
    prices = "from money import rounded\n@rounded\ndef net(gross: int, off: int = 0):\n"
    prices += "    return (gross - off) / 3\n"
    tests = "from prices import net\ndef test():\n    assert net(9) == 3\n"
    files = {"money.py": money, "prices.py": prices, "test_prices.py": tests}
    verdict = judged(files, {"money.py": money.replace("(*args, **kwargs), 2", "(*args[:1]), 2")})
    assert verdict.name == "differs" and "net(" in verdict.counterexample.call


def test_a_global_of_another_module_may_be_rebound(judged):
    units = (
        "SCALE = 10\ndef use(name):\n    global SCALE\n    SCALE = {'mm': 10, 'um': 1e4}[name]\n"
    )
    ruler = "import units\ndef length(cm: int):\n    return cm * units.SCALE\n"
    patched = ruler.replace("units.SCALE", "_SCALE") + "_SCALE = units.SCALE\n"
    assert judged({"units.py": units, "ruler.py": ruler}, {"ruler.py": patched}).name == "differs"


def test_a_cache_that_outlives_a_variable_differs(judged):
    module = "import os\ndef f(n: int):\n    return os.environ.get('UNIT', 'm') * (n % 3)\n"
    cached = module.replace("def f", "import functools\n@functools.cache\ndef f")
    assert judged({"m.py": module}, {"m.py": cached}).name == "differs"


def test_a_dropped_guard_that_no_input_met_is_unproven(judged):
    module = "def f(style):\n    if style is ...:\n        return 0\n    return len(style)\n"
    files = {"m.py": module, "test_m.py": "from m import f\ndef test():\n    assert f('bold')\n"}
    verdict = judged(files, {"m.py": "def f(style):\n    return len(style)\n"})
    assert verdict.reason_code == "unreached-line" and "`return 0`" in verdict.reason


def test_an_unreached_arm_is_named_beside_its_line(judged):
    plain = "def fee(cents: int):\n    return cents // 50\n"
    patched = plain.replace("// 50", "// 50 if cents == cents else -1")
    reason = judged({"fees.py": plain}, {"fees.py": patched}).reason
    assert "line 2 of fees.py (`-1` in `return cents // 50 if" in reason


def test_a_default_may_move_but_not_become_another_function(judged):
    keys = "def plain(word: str):\n    return word\n\n"
    order = "def ordered(words: list[str], key=plain):\n    return sorted(words, key=key)\n"
    moved = {"_keys.py": keys, "order.py": f"from _keys import plain\n{order}"}
    assert judged({"order.py": keys + order}, moved).name == "same"
    other = {"order.py": keys + order.replace("=plain", "=str")}
    assert judged({"order.py": keys + order}, other).reason_code == "signature-changed"


def test_every_changed_module_is_checked_for_lost_names(judged):
    files = {f"m{n:02}.py": "def f(n: int):\n    return n\nLIMIT = 1\n" for n in range(14)}
    patch = {path: text.replace("return n", "return +n") for path, text in files.items()}
    patch["m13.py"] = patch["m13.py"].replace("LIMIT", "_LIMIT")
    assert judged(files, patch).reason_code == "name-gone"


def test_a_line_that_varies_hides_no_other_line_of_the_workload(judged):
    script = "import m, os\nprint('row\\n' * 900, os.getpid())\nprint(m.f(os.sep))\n"
    files = {"m.py": "def f(sep):\n    return 1\n", "run.py": script}
    patch = {"m.py": "import sys\ndef f(sep):\n    return 1 + (sys.argv[0] == 'run.py')\n"}
    assert judged(files, patch, workload="run.py").reason_code == "workload-differs"


def test_the_whole_workload_decides(judged):
    files = {
        "m.py": "def f(xs):\n    return [x for x in xs if xs.count(x) == 1]\n",
        "run.py": "from m import f\nprint(len(f(list(range(2000)))))\n",
    }
    fast = "from collections import Counter\ndef f(xs):\n    counts = Counter(xs)\n"
    fast += "    return [x for x in xs if counts[x] == 1]\n"
    verdict = judged(files, {"m.py": fast}, workload="run.py", same=False)
    assert (verdict.name, verdict.speedup.workload) == ("faster", "the whole workload")
    assert verdict.functions == ("m.py::f",)


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("N = sum(range(20_000))", "import logging, tempfile\nN = 199_990_000", "not-faster"),
        ("import logging, tempfile\nN = 1", "N = 1", "faster"),
    ],
)
def test_a_workload_pays_for_modules_that_the_sandbox_has_loaded(judged, old, new, expected):
    files = {"m.py": old, "run.py": "import m\nprint(m.N)\n"}
    verdict = judged(files, {"m.py": new}, workload="run.py", same=False)
    assert verdict.name == expected
    assert not 1 / 3 < verdict.speedup.ratio < 3


def test_a_hang_gets_a_test_that_fails_by_itself(judged, workdir):
    module = "def halvings(n: int):\n    while n {}:\n        n //= 2\n    return n\n"
    verdict = judged({"m.py": module.format("> 0")}, {"m.py": module.format("!= 0")})
    assert verdict.name == "crashed"
    path, source = verdict.reproducer.path, verdict.reproducer.source
    assert passes(workdir.write({path: source}), path)
    assert not passes(workdir.write({"m.py": module.format("!= 0")}), path)


def test_a_new_helper_may_run_only_on_import(judged):
    built = 'def _pattern():\n    return re.compile(r"[a-z\']+")\n\n_WORD = _pattern()\n'
    patched = WORDS.replace("""_WORD = re.compile(r"[a-z']+")\n""", built)
    assert "_pattern" in patched and judged(TEXT, {"words.py": patched}).name == "same"


def test_a_public_value_that_differs_names_the_way_to_call_it_private(judged):
    files = {"m.py": "LIMIT = 3\n"}
    assert "--private m.py::LIMIT" in judged(files, {"m.py": "LIMIT = 4\n"}).reason
    assert judged(files, {"m.py": "LIMIT = 4\n"}, private=("m.py::LIMIT",)).name == "same"


def test_an_exact_type_test_meets_an_enum_however_it_is_written(judged):
    old = "def text(value: str):\n    return value if isinstance(value, str) else str(value)\n"
    new = old.replace("return", "cls = type(value)\n    return")
    new = new.replace("isinstance(value, str)", "cls is str")
    assert judged({"m.py": old}, {"m.py": new}).name == "differs"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("module", "old", "new"),
    [
        # What differs first is the process id, which no test could assert.
        (
            "import os\nclass Job:\n    def __init__(self):\n        self.pid, self.runs = 0, 0\n"
            "    def run(self, n: int):\n        self.pid = os.getpid()\n        self.runs += 1\n"
            "def job(n: int):\n    made = Job()\n    made.run(n)\n    return made\n",
            "self.runs += 1",
            "self.runs = [1]",
        ),
        # The items' own texts hold addresses.
        (
            "class Item: ...\ndef items(n: int):\n    return (Item() for _ in range(n % 5))\n",
            "n % 5",
            "n % 4",
        ),
        # Only the original raises, and not before the result is used.
        (
            "def rows(n: int):\n    if n < 0:\n        raise ValueError\n    yield n\n",
            "n < 0",
            "False",
        ),
        # It is printed only as the result is used.
        ("def echo(n: int):\n    print(n)\n    yield n\n", "print(n)", "print(n, n)"),
    ],
)
def test_a_difference_that_is_awkward_to_assert_still_gets_a_test(judged, module, old, new):
    assert judged({"m.py": module}, {"m.py": module.replace(old, new)}).reproducer


HEADING = "def heading(text):\n    return '<h1>' + text + '</h1>' + ' ' * 700 + str(len(text))\n"
HELPERS = {
    "unittest": "self.assertEqual(heading(text), expected)",
    "bare assert": "found = heading(text)\n        assert found == expected",
}


@pytest.mark.slow
@pytest.mark.parametrize("check", HELPERS)
def test_a_varied_test_is_seen_through_an_inherited_helpers_assertion(judged, workdir, check):
    project = {
        "_pages.py": HEADING,
        "tests/__init__.py": "",
        "tests/base.py": "import unittest\nfrom _pages import heading\n"
        "class Base(unittest.TestCase):\n"
        f"    def renders(self, text, expected):\n        {HELPERS[check]}\n",
        "tests/test_pages.py": "from tests.base import Base\nclass Test(Base):\n"
        "    def test(self):\n        self.renders('a b', '<h1>a b</h1>' + ' ' * 700 + '3')\n",
    }
    harmless = HEADING.replace("'<h1>' + text + '</h1>'", "f'<h1>{text}</h1>'")
    assert judged(project, {"_pages.py": harmless}).name == "same"
    slip = {"_pages.py": HEADING.replace("len(text)", "len(text[:3])")}
    verdict = judged(project, slip, allow=("messages",))
    assert verdict.name == "differs"
    assert "what the test asserts on" in verdict.reason
    workdir.write({verdict.reproducer.path: verdict.reproducer.source})
    assert passes(workdir, verdict.reproducer.path)
    workdir.write(slip)
    assert not passes(workdir, verdict.reproducer.path)


COUNTED = """\
import functools

def _noting(function):
    seen = []
    @functools.wraps(function)
    def wrapper(n):
        seen.extend({"sum"} & {*function.__code__.co_names})  # only the patch leaves a mark
        return function(n)
    return wrapper

@_noting
def twice(n: int):
    return n + n

def of_source(source):
    return twice(source.next_number())
"""


def test_the_state_of_an_unchanged_decorator_needs_no_caller_to_settle_it(judged):
    verdict = judged({"m.py": COUNTED}, {"m.py": COUNTED.replace("n + n", "sum([n, n])")})
    assert verdict.name == "same" and "m.twice" in verdict.evidence.leads
