import pytest

from coderefine import CoderefineError
from tasks.graft import grafted

OLD = b"import re\n\nclass A:\n    def f(self): return 1\n    def g(self): return 2\n"
NEW = b"import re\nimport os\n\nclass A:\n    @staticmethod\n    def f():\n        return 3\n"


def test_a_definition_is_replaced_added_or_removed_and_the_rest_stays():
    replaced = grafted(OLD, NEW, "A.f")
    assert b"@staticmethod\n    def f():\n        return 3" in replaced and b"return 2" in replaced
    assert grafted(OLD, NEW, "os") == OLD.replace(b"import re\n", b"import re\n\nimport os\n")
    assert b"def g" not in grafted(OLD, NEW, "A.g")


def test_a_name_that_neither_has_is_refused():
    with pytest.raises(CoderefineError, match="Neither"):
        grafted(OLD, NEW, "A.h")
