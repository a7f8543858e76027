"""Nested dicts with no fixed keys, such as a menu whose entries may carry an alias."""

MENU = """\
from contextlib import contextmanager

class Menu:
    def __init__(self, tree):
        self.tree = tree

    def _aliased(self):
        return [each for each in (self.tree, *self.tree.values()) if "alias" in each]

    @contextmanager
    def opened(self, name):
        named = [each for each in self._aliased() if each["alias"] == name]
        yield named[0] if named else self.tree[name]
"""
OTHERS = [{f"key{at}": 1} for at in range(12)] + [{"file": {"file": {}}}]
TESTS = f"""\
from menu import Menu

OTHERS = {OTHERS}

def test_open():
    tree = {{"file": {{"key1": 1}}}}
    menu = Menu(tree)
    with menu.opened("file") as entry:
        assert entry == {{"key1": 1}}
"""


def test_a_cache_behind_a_with_block_goes_stale_when_a_key_is_added(judged):
    cached = MENU.replace("    def _aliased", "    @cache\n    def _aliased")
    files = {"menu.py": MENU, "test_menu.py": TESTS}
    assert judged(files, {"menu.py": "from functools import cache\n" + cached}).name == "differs"
