"""Nothing that a patch changes may go untried."""

import pytest

RARE = "hash(str(n)) == 1"


@pytest.mark.parametrize(
    ("module", "old", "new"),
    [
        (f"if {RARE}:\n        return False\n    return n < 0 or True", "False", "n < 0 or True"),
        (f"if {RARE}:\n        n += 1\n        n *= 2\n    n *= 2", "1\n        n *= 2", "1"),
        (f"match n:\n        case int() if {RARE}:\n            return 1", "== 1", "== 2"),
    ],
    ids=["a statement that stands elsewhere too", "one of two cut", "a case's guard"],
)
def test_a_change_that_nothing_reaches(judged, module, old, new):
    module = f"def f(n: int):\n    {module}\n"
    verdict = judged({"m.py": module}, {"m.py": module.replace(old, new)})
    assert verdict.reason_code == "unreached-line"


def test_a_setter_is_not_excused_with_its_getter(judged):
    module = """\
class Bag:
    def __init__(self):
        self._items = []

    @property
    def items(self):
        found = tuple(self._items)
        return found

    @items.setter
    def items(self, given: list[int]):
        self._items = list(given)
"""
    test = "from m import Bag\ndef test():\n    assert Bag().items == ()\n"
    patched = module.replace("found", "held").replace("list(given)", "sorted(given)")
    assert not judged({"m.py": module, "test_m.py": test}, {"m.py": patched}).kept


def test_guessed_types_do_not_count_beside_known_ones(judged):
    module = "def f(n: int):\n    return n + n\ndef g(items):\n    return len(list(items))\n"
    patched = module.replace("n + n", "2 * n").replace("list(items)", "[*items]")
    verdict = judged({"m.py": module}, {"m.py": patched})
    assert verdict.reason_code == "guessed-inputs" and "`g`" in verdict.reason


def test_a_module_that_is_only_named_like_a_test(judged):
    files = {
        "shop/__init__.py": "\n",
        "shop/ab_test.py": "def bucket(user):\n    return user % 2\n",
        "shop/core.py": "from . import ab_test\ndef f(n: int):\n    return n + n\n",
    }
    patched = {x: text.replace("2", "3").replace("n + n", "n * 2") for x, text in files.items()}
    assert judged(files, patched).reason_code == "unjudged-file"


def test_a_test_that_only_the_patch_makes_flaky(judged):
    module = "import pathlib\ndef f():\n    return True\n"
    coin = "m = pathlib.Path.home() / 'm'; m.unlink() if m.exists() else m.touch(); "
    patched = module.replace("return True", coin + "return not m.exists()")
    files = {"m.py": module, "test_m.py": "from m import f\ndef test():\n    assert f()\n"}
    assert judged(files, {"m.py": patched}).reason_code == "test-unsteady"


REGISTRY = """\
_RULES = []
def _rule(function):
    _RULES.append(function)
    return function
"""
FIRST, SECOND = ("@_rule\ndef " + name + "(n):\n    return n\n" for name in ("first", "second"))


def test_functions_that_register_themselves_keep_their_order(judged):
    verdict = judged({"m.py": REGISTRY + FIRST + SECOND}, {"m.py": REGISTRY + SECOND + FIRST})
    assert verdict.reason_code == "untried-change" and "another order" in verdict.reason


def test_a_statement_may_not_move_above_what_it_needs(judged):
    function, use = "def f():\n    return 1\n", "ONE = f()\n"
    assert judged({"m.py": function + use}, {"m.py": use + function}).name == "invalid"


@pytest.mark.parametrize(
    "statement",
    ["logging.getLogger('x').setLevel(40)", "from atexit import register\nregister(print)"],
)
def test_a_setting_of_a_library_is_not_dropped_unseen(judged, statement):
    module = f"import logging\n{statement}\n"
    patched = module.rpartition("\n")[0].rpartition("\n")[0] + "\n"
    assert "acts on a library" in judged({"m.py": module}, {"m.py": patched}).reason


@pytest.mark.parametrize(
    "listing",
    [
        "__all__ = []\n__all__ += string.__all__",
        "__all__ = []\ndef _export(x):\n    __all__.append(x)",
    ],
)
def test_a_computed_list_of_names_hides_nothing(judged, listing):
    module = f"import string\n{listing}\n"
    verdict = judged({"m.py": module + "def total():\n    return 1\n"}, {"m.py": module})
    assert verdict.reason_code == "name-gone"


@pytest.mark.slow
def test_a_rounded_duration_in_the_workloads_output_is_no_difference(judged):
    module = "def f(n: bool):\n    return n + n\n"
    script = """\
import m, time
start = time.time()
time.sleep(0.55 * (not hasattr(m, "_QUICK")))
print(round(time.time() - start), "s")
"""
    patched = {"m.py": "_QUICK = 2\n" + module.replace("n + n", "n * _QUICK")}
    assert judged({"m.py": module, "work.py": script}, patched, workload="work.py").name == "same"


def test_a_table_that_calls_fill_on_import_is_searched(judged):
    module = """\
_RATES = {}
def _add(key, rate):
    _RATES[key] = rate
_add(True, 1)
_add(False, 2)
def rate(key: bool):
    return _RATES.get(key)
"""
    verdict = judged({"m.py": module}, {"m.py": module.replace("_add(False, 2)", "")})
    assert verdict.name == "differs"


def test_a_property_is_asked_though_only_the_patch_has_private_state(judged):
    module = """\
class Cart:
    def __init__(self, prices):
        self.prices = prices

    @property
    def total(self):
        return sum(self.prices)

    def add(self, price):
        self.prices.append(price)
"""
    test = "from m import Cart\ndef test():\n    cart = Cart([1])\n    cart.add(2)\n"
    patched = module.replace("= prices", "= prices\n        self._total = sum(prices)")
    patched = patched.replace("return sum(self.prices)", "return self._total")
    assert judged({"m.py": module, "test_m.py": test}, {"m.py": patched}).name == "differs"
