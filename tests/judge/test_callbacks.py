"""Callbacks that call back, raise, or are given as bound methods."""

import textwrap

import pytest

pytestmark = pytest.mark.full_effort

TANK = """\
class Tank:
    def __init__(self):
        self._level, self._watchers = 0, []

    def watch(self, watcher):
        if watcher not in self._watchers:
            self._watchers.append(watcher)

    def unwatch(self, watcher):
        self._watchers.remove(watcher)

    def level(self):
        return self._level

    def fill(self, litres):
        self._level += litres
        for watcher in tuple(self._watchers):
            watcher(litres)
"""
TANK_TEST = """\
from m import Tank

def test():
    tank, one, other = Tank(), [], []
    tank.watch(one.append)
    tank.watch(other.append)
    tank.fill(3)
    tank.unwatch(one.append)
    assert one == other
"""
_LOOP = "        for watcher in tuple(self._watchers):\n            watcher(litres)\n"
_FILLING = "        self._level += litres\n"
_FINALLY = f"        try:\n{textwrap.indent(_LOOP, '    ')}        finally:\n    {_FILLING}"


@pytest.mark.parametrize(
    ("old", "new"),
    [("tuple(self._watchers)", "self._watchers"), (_FILLING + _LOOP, _FINALLY)],
    ids=["changes what is being looped over", "sees a state that is not yet stored"],
)
def test_a_callback_that_calls_back(judged, old, new):
    verdict = judged({"m.py": TANK, "test_m.py": TANK_TEST}, {"m.py": TANK.replace(old, new)})
    assert verdict.name == "differs" and "def calling_back" in verdict.reproducer.source


@pytest.mark.slow
def test_a_callback_that_calls_back_does_not_count_against_a_right_patch(judged):
    patched = TANK.replace("tuple(self._watchers)", "self._watchers[:]")
    assert judged({"m.py": TANK, "test_m.py": TANK_TEST}, {"m.py": patched}).name == "same"


def test_a_listener_is_given_as_a_bound_method(judged):
    module = TANK.replace("self._watchers.remove(watcher)", "self._keep(lambda x: x != watcher)")
    module += (
        "\n    def _keep(self, test):\n        self._watchers = [*filter(test, self._watchers)]\n"
    )
    test = """\
from m import Tank

def test():
    def gauge(litres):
        pass

    tank = Tank()
    tank.watch(gauge)
    tank.unwatch(gauge)
    tank.fill(1)
"""
    verdict = judged({"m.py": module, "test_m.py": test}, {"m.py": module.replace("!=", "is not")})
    assert verdict.name == "differs" and ".__call__" in verdict.reproducer.source


def test_a_callback_raises_the_error_that_the_patch_now_handles(judged):
    module = """\
from collections.abc import Callable

def rate(rates: dict[int, int], item: int, kind_of: Callable[[int], int]):
    kind = kind_of(item)
    return rates[kind] if kind in rates else 0
"""
    head, _, _ = module.partition("    kind =")
    body = "    try:\n        return rates[kind_of(item)]\n    except KeyError:\n        return 0\n"
    verdict = judged({"m.py": module}, {"m.py": head + body})
    assert verdict.name == "differs" and "KeyError('a fault')" in str(verdict.counterexample)


@pytest.mark.slow
def test_a_callback_is_not_made_to_ask_for_the_very_thing_that_it_is_loading(judged):
    module = """\
class Shelf:
    def __init__(self, load):
        self._load, self._names, self._books = load, [], {}

    def get(self, name):
        if name not in self._books:
            self._books[name] = self._load(name)
            self._names.append(name)
        return self._books[name]

    def names(self):
        return list(self._names)
"""
    test = "from m import Shelf\ndef test():\n    shelf = Shelf(lambda x: x * 2)\n"
    test += "    assert shelf.get('a') == 'aa' and shelf.names() == ['a']\n"
    patched = module.replace("list(self._names)", "list(self._books)")
    assert judged({"m.py": module, "test_m.py": test}, {"m.py": patched}).name == "same"


def test_a_callback_that_is_written_in_place_is_made_to_raise(judged):
    module = """\
class Drum:
    def __init__(self):
        self.beats = 0

    def hit(self, listener):
        self.beats += 1
        listener()
"""
    test = "from m import Drum\ndef test():\n    Drum().hit(lambda: None)\n"
    quiet = "try:\n            listener()\n        except RuntimeError:\n            pass"
    files = {"m.py": module, "test_m.py": test}
    verdict = judged(files, {"m.py": module.replace("listener()", quiet)})
    assert verdict.name == "differs" and verdict.reproducer
