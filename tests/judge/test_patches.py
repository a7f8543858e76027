"""One verdict for a change of any shape, judged where users meet it."""

import subprocess
import sys
import textwrap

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


@pytest.mark.parametrize(
    ("doctest", "test", "expected"),
    [
        (">>> size(3)\n    3", "", "same"),
        ("", "import pkg._sizes as sizes\ndef test():\n    assert sizes.size(3) == 3\n", "same"),
        (">>> size(3)\n    3", None, "differs"),
    ],
    ids=["its doctest", "a test that imports the module", "offered after all"],
)
def test_a_scenario_in_a_private_module_is_only_a_lead(judged, doctest, test, expected):
    sizes = f'def size(n):\n    """\n    {doctest}\n    """\n    return abs(n)\n'
    count = "from pkg._sizes import size\ndef count(xs: list[int]):\n    return size(len(xs))\n"
    files = {"pkg/__init__.py": count * (test is None), "pkg/_sizes.py": sizes, "pkg/m.py": count}
    files["test_m.py"] = "from pkg.m import count\ndef test():\n    assert count([4, 5]) == 2\n"
    files["test_sizes.py"] = test or ""
    assert judged(files, {"pkg/_sizes.py": sizes.replace("abs(n)", "n")}).name == expected


def test_a_lost_finally_is_found_by_a_fault_in_the_body(judged):
    module = """\
import contextlib
OPEN = []
@contextlib.contextmanager
def held(name):
    OPEN.append(name)
    try:
        yield name
    finally:
        OPEN.remove(name)
"""
    tests = "from m import held\ndef test():\n    with held('a') as name:\n        assert name\n"
    careless = module[: module.index("    try")] + "    yield name\n    OPEN.remove(name)\n"
    assert judged({"m.py": module, "test_m.py": tests}, {"m.py": careless}).name == "differs"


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


TILL = """\
class Till:
    step = 1

    def price(self, cents):
        return cents // self.step * self.step

    def total(self, prices: list[int]):
        return sum(self.price(each) for each in prices)
"""
CLUB = """\
from till import Till

class ClubTill(Till):
    def __init__(self, off):
        self.off = off

    def price(self, cents):
        return cents - self.off * (cents > 4000)
"""
CLUB_TEST = "from club import ClubTill\ndef test():\n    assert ClubTill(5).price(9) == 9\n"


@pytest.mark.parametrize(
    ("club", "test", "code"),
    [
        (CLUB, CLUB_TEST, "differs"),
        (CLUB, None, "unsettled-lead"),
        ("from till import Till\nclass CashTill(Till):\n    step = 5\n", None, "differs"),
        ("from till import Till\nclass NamedTill(Till):\n    name = 'A'\n", None, "same"),
    ],
    ids=["a method", "a class that nothing builds", "an attribute", "nothing that was used"],
)
def test_an_inlined_member_may_be_one_that_a_subclass_overrides(judged, club, test, code):
    tests = "from till import Till\ndef test():\n    assert Till().total([3, 4]) == 7\n"
    files = {"till.py": TILL, "test_till.py": tests, "club.py": club, "test_club.py": test}
    assert judged(files, {"till.py": TILL.replace("self.price(each)", "each")}).reason_code == code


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


def test_a_counterexample_goes_on_past_a_step_that_raises(judged):
    gate = """\
        class Gate:
            def __init__(self):
                self._tries = 0

            def enter(self, code: int):
                self._tries += 1
                if code != 7:
                    raise ValueError(code)

            def tries(self):
                return self._tries
    """
    tests = "from gate import Gate\ndef test():\n    gate = Gate()\n    gate.enter(7)\n"
    files = {"gate.py": gate, "test_gate.py": tests + "    assert gate.tries() == 1\n"}
    example = judged(files, {"gate.py": gate.replace("+= 1", "+= code == 7")}).counterexample
    *steps, last = example.call.splitlines()
    names = {}
    exec("\n".join([textwrap.dedent(gate), *steps]), names)
    assert "suppress" in example.call and example.original == f"returns {eval(last, names)}"


def test_an_option_that_no_test_gives_is_set_against_its_default(judged):
    lines = """\
        def _kept(lines, invert):
            return [each for each in lines if ("error" in each) != invert]

        def grep(open_log, *, invert=False):
            with open_log() as stream:
                return _kept(stream, invert)
    """
    tests = "import io\nfrom logs import grep\n"
    tests += "def test():\n    assert grep(lambda: io.StringIO('ok\\nerror')) == ['error']\n"
    patched = lines.replace(" != invert", "")
    verdict = judged({"logs.py": lines, "test_logs.py": tests}, {"logs.py": patched})
    assert verdict.name == "differs" and "invert=True" in verdict.counterexample.call


def test_a_test_may_be_named_after_a_files_full_path(judged):
    tests = "import pytest\nfrom words import words\n@pytest.mark.parametrize('path', [__file__])\n"
    tests += "def test(path):\n    assert words('to be') == ['to', 'be']\n"
    patched = WORDS.replace("a-z'", "'a-z")
    verdict = judged({"words.py": WORDS, "test_words.py": tests}, {"words.py": patched})
    assert (verdict.name, verdict.evidence.tests) == ("same", 1)


def test_a_test_serves_though_one_step_varies_and_another_lists_private_names(judged):
    chain = """\
        def _twice(function, value):
            return function(function(value))

        def repeated(function):
            scope = {"function": function}
            exec("once = function", scope)
            return _twice(function, 3), scope
    """
    tests = """\
        import os, chain

        def test():
            assert chain.repeated(lambda x: x + 1)[0] == 5
            assert os.urandom(8) and vars(chain)
    """
    patched = chain.replace("_twice", "_two_times")
    verdict = judged({"chain.py": chain, "test_chain.py": tests}, {"chain.py": patched})
    assert verdict.name == "same" and verdict.evidence.scenarios


def test_a_default_may_move_but_not_become_another_function(judged):
    keys = "def plain(word: str):\n    return word\n\n"
    order = "def ordered(words: list[str], key=plain):\n    return sorted(words, key=key)\n"
    moved = {"_keys.py": keys, "order.py": f"from _keys import plain\n{order}"}
    assert judged({"order.py": keys + order}, moved).name == "same"
    other = {"order.py": keys + order.replace("=plain", "=str")}
    assert judged({"order.py": keys + order}, other).reason_code == "signature-changed"


def test_a_made_up_path_may_lead_to_the_modules_that_a_patch_adds(judged):
    listing = """\
        import os

        def files(folder: str):
            return sorted(y for x in os.walk(folder or ".") for y in (*x[1], *x[2]))
    """
    files = {"listing.py": listing, "docs/a.txt": "", "src/__pycache__/kept.txt": ""}
    patched = {"_walk.py": listing, "listing.py": "from _walk import files\n"}
    assert judged(files, patched, call=("files('docs')",)).name == "same"


def test_an_input_may_itself_name_the_folder_of_bytecode(judged):
    skip = 'def wanted(names: list[str]):\n    return [x for x in names if x != "__pycache__"]\n'
    patched = skip.replace('x != "__pycache__"', 'x != "__pycache__" or len(names) > 1')
    assert judged({"skip.py": skip}, {"skip.py": patched}).name == "differs"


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


def test_a_hang_gets_a_test_that_fails_by_itself(judged, workdir):
    module = "def halvings(n: int):\n    while n {}:\n        n //= 2\n    return n\n"
    verdict = judged({"m.py": module.format("> 0")}, {"m.py": module.format("!= 0")})
    assert verdict.name == "crashed"
    path, source = verdict.reproducer.path, verdict.reproducer.source
    assert passes(workdir.write({path: source}), path)
    assert not passes(workdir.write({"m.py": module.format("!= 0")}), path)


@pytest.mark.slow
def test_a_test_that_holds_much_data_floods_nothing(judged):
    steps = "".join(f"    shelf.lend('{number}')\n" for number in range(30))
    test = "def test_many():\n    numbers = list(range(300_000))\n    shelf = Shelf(['1'])\n"
    files = LIBRARY | {"test_shelf.py": f"from shelf import Shelf\n{test}{steps}"}
    assert judged(files, {"shelf.py": INDEXED}).name == "same"


def test_a_new_helper_may_run_only_on_import(judged):
    built = 'def _pattern():\n    return re.compile(r"[a-z\']+")\n\n_WORD = _pattern()\n'
    patched = WORDS.replace("""_WORD = re.compile(r"[a-z']+")\n""", built)
    assert "_pattern" in patched and judged(TEXT, {"words.py": patched}).name == "same"


def test_a_public_value_that_differs_names_the_way_to_call_it_private(judged):
    files = {"m.py": "LIMIT = 3\n"}
    assert "--private m.py::LIMIT" in judged(files, {"m.py": "LIMIT = 4\n"}).reason
    assert judged(files, {"m.py": "LIMIT = 4\n"}, private=("m.py::LIMIT",)).name == "same"


def test_a_case_that_is_named_by_chance_is_not_lost(judged):
    tests = """\
import os, pytest
from shelf import Shelf

@pytest.mark.parametrize("title", [os.urandom(4).hex(), "Emma"])
def test_has(title):
    assert Shelf([title]).has(title)
"""
    patched = SHELF.replace("title in self._titles", "bool(self._titles.count(title))")
    assert judged(LIBRARY | {"test_shelf.py": tests}, {"shelf.py": patched}).name == "same"


def test_a_folder_that_the_tests_make_on_import_is_the_same_in_both_trees(judged):
    module = (
        "def note(folder, n):\n    with open(folder + '/log', 'w') as f:\n        f.write({})\n"
    )
    tests = """\
import tempfile
from m import note
FOLDERS = {}
FOLDERS[note] = tempfile.mkdtemp()

def test():
    note(FOLDERS[note], 3)
"""
    files = {"m.py": module.format("str(n)"), "test_m.py": tests}
    verdict = judged(files, {"m.py": module.format("f'{n}'")})
    assert verdict.name == "same" and verdict.evidence.scenarios


def test_an_input_that_hangs_leaves_no_file_for_the_next(judged):
    module = """\
import os

def settle(n: int):
    was_busy = os.path.exists("busy")
    open("busy", "w").close()
    while n < 0:
        pass
    os.remove("busy")
    return was_busy
"""
    assert judged({"m.py": module}, {"m.py": module.replace("n < 0", "0 > n")}).name == "same"


def test_an_exact_type_test_meets_an_enum_however_it_is_written(judged):
    old = "def text(value: str):\n    return value if isinstance(value, str) else str(value)\n"
    new = old.replace("return", "cls = type(value)\n    return")
    new = new.replace("isinstance(value, str)", "cls is str")
    assert judged({"m.py": old}, {"m.py": new}).name == "differs"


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
