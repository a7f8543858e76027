import sys

import pytest

from coderefine.errors import CoderefineError
from coderefine.source import names
from coderefine.source.files import SourceFile
from coderefine.source.splice import splice
from coderefine.source.target import find_target


@pytest.mark.parametrize(
    "body",
    [
        "    try:\n        return x\n    except KeyError, Missing:\n        return 0\n",
        "    try:\n        x()\n    except* KeyError, Missing:\n        pass\n",
        '    return t"{x!r:>{Missing}}"\n',
        '    return show(\n        x, rt"""a\n{Missing}""",\n    )\n',
    ],
)
def test_python_3_14_is_read_and_left_as_it_is(body):
    newer = f"def f(x):\n{body}\n\n"
    file = SourceFile("a.py", f"{newer}def g():\n    return 1\n".encode())
    assert "Missing" in names.used(find_target(file, "f").node)
    spliced = splice(find_target(file, "g"), "def g():\n    return 2\n")
    assert spliced.text == f"{newer}def g():\n    return 2\n"


@pytest.mark.skipif(sys.version_info >= (3, 14), reason="this Python reads it")
def test_newer_syntax_that_cannot_be_respelt_is_not_called_a_mistake():
    with pytest.raises(CoderefineError, match="install coderefine under"):
        find_target(SourceFile("a.py", b'def f(x):\n    return t"{x}" t"{x}"\n'), "f")
