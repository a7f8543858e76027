"""A project's own tests as scenarios: how they are varied, and what must not upset that."""

import textwrap

import pytest

from tests.judge.test_patches import INDEXED, LIBRARY, SHELF, WORDS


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


@pytest.mark.slow
def test_a_test_that_holds_much_data_floods_nothing(judged):
    steps = "".join(f"    shelf.lend('{number}')\n" for number in range(30))
    test = "def test_many():\n    numbers = list(range(300_000))\n    shelf = Shelf(['1'])\n"
    files = LIBRARY | {"test_shelf.py": f"from shelf import Shelf\n{test}{steps}"}
    assert judged(files, {"shelf.py": INDEXED}).name == "same"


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


def test_a_mocks_own_count_does_not_get_round_a_waiver(judged):
    module = "def total(codes, price):\n    return sum(price(each) for each in codes)\n"
    patched = """\
def total(codes, price):
    known = {each: price(each) for each in dict.fromkeys(codes)}
    return sum(known[each] for each in codes)
"""
    test = """\
from unittest.mock import Mock
from m import total

def test():
    price = Mock(return_value=3)
    assert total(["a", "b"], price) == 6
    assert price.call_count == 2
"""
    files = {"m.py": module, "test_m.py": test}
    assert judged(files, {"m.py": patched}, allow=("fewer-callback-calls",)).name == "same"
