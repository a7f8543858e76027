"""Every old use of a name must still fit, however the name is made."""

import pytest

WRAPPED = """\
import functools
def _kept(function):
    @functools.wraps(function)
    def wrapper(*args, **kwargs):
        return function(*args, **kwargs)
    return wrapper
@_kept
def f(n: int):
    return n
"""


@pytest.mark.parametrize(
    ("module", "old", "new", "code"),
    [
        ("__version__ = '1'\nN = 1\n", "__version__", "M", "name-gone"),
        (
            "import enum\nclass E(enum.Enum):\n  def f(self, low): ...",
            "low",
            "x",
            "signature-changed",
        ),
        (WRAPPED, ", **kwargs", "", "signature-changed"),
        (
            "def top(a, b): return max(a, b)",
            "def top(a, b): return max(a, b)",
            "top = max",
            "signature-changed",
        ),
    ],
    ids=["version", "enum", "wrapper", "built-in"],
)
def test_it_is_invalid(judged, module, old, new, code):
    assert judged({"m.py": module}, {"m.py": module.replace(old, new)}).reason_code == code


@pytest.mark.parametrize(("offered", "name"), [("N", "same"), ("M", "invalid")])
def test_a_package_may_import_a_name_only_when_it_is_asked_for(judged, offered, name):
    lazy = f"""\
__all__ = ["N"]
def __getattr__(name):
    if name != {offered!r}:
        raise AttributeError(name)
    from ._heavy import N
    return N
"""
    files = {"p/__init__.py": "from ._heavy import N\n", "p/_heavy.py": "N = 1\n"}
    assert judged(files, {"p/__init__.py": lazy}).name == name


EAGER = """\
import functools
class Text:
    def __init__(self, text: str):
        self._text = text
        self.words = text.split()
def made(text: str):
    return Text(text)
"""
LAZY = "    @functools.cached_property\n    def words(self):\n        return self._text.split({})\n"


@pytest.mark.parametrize(("cut", "name"), [("", "same"), ("' '", "differs")])
def test_an_attribute_may_become_a_property(judged, cut, name):
    lazy = EAGER.replace("        self.words = text.split()\n", LAZY.format(cut))
    assert judged({"m.py": EAGER}, {"m.py": lazy}).name == name


@pytest.mark.parametrize(("body", "name"), [("2 * n", "same"), ("abs(2 * n)", "differs")])
def test_a_module_may_become_a_package(judged, body, name):
    module = "def twice(n: int):\n    return {}\n"
    package = {"m/__init__.py": "from .sums import twice\n", "m/sums.py": module.format(body)}
    assert judged({"m.py": module.format("n + n")}, {"m.py": None, **package}).name == name
