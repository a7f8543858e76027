"""However a test comes by its data, that data is varied."""

import pytest

MODULE = "def best(client):\n    return max({}, key=lambda each: each[1])\n"
ROWS = "[('a', 7), ('b', 9)]"
IMPORTS = "import unittest\nfrom unittest import mock\nimport pytest\nfrom m import best\n"
STYLES = {
    "a conftest's fixture with a local of its own name": {
        "conftest.py": f"""{IMPORTS}
@pytest.fixture
def client(request):
    client = mock.Mock()
    client.scores.return_value = {ROWS}
    request.addfinalizer(client.close)
    return client
""",
        "test_m.py": "from m import best\ndef test(client):\n    assert best(client)\n",
    },
    "a mock of the whole class": {
        "test_m.py": f"""{IMPORTS}
class Test(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.client = mock.Mock(**{{"scores.return_value": {ROWS}}})
    def setUp(self):
        super().setUp()
    def test(self):
        self.assertTrue(best(self.client))
"""
    },
    "a fixture of the whole module": {
        "test_m.py": f"""{IMPORTS}
class Fake:
    def __init__(self, rows):
        self.scores = lambda: rows
@pytest.fixture(scope="module")
def client():
    return Fake({ROWS})
def test(client):
    assert best(client)
"""
    },
    "a JSON file that the class reads once": {
        "rows.json": '{"a": 7, "b": 9}',
        "test_m.py": f"""{IMPORTS}import json, pathlib, types
class Test(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        rows = json.loads(pathlib.Path("rows.json").read_text())
        cls.client = types.SimpleNamespace(scores=lambda: list(rows.items()))
    def test(self):
        self.assertTrue(best(self.client))
""",
    },
    "a fake that reads a constant": {
        "test_m.py": f"""{IMPORTS}
ROWS = {ROWS}
class Fake:
    def __init__(self):
        self.pending = (each for each in ())
    def scores(self):
        return list(ROWS)
def test():
    assert best(Fake())
"""
    },
}


@pytest.mark.parametrize("name", STYLES)
def test_a_tie_is_found(judged, name):
    files = {"m.py": MODULE.format("client.scores()"), **STYLES[name]}
    verdict = judged(files, {"m.py": MODULE.format("client.scores()[::-1]")})
    assert verdict.name == "differs" and verdict.reproducer


SAVING = """
import logging
def save(rows, path):
    logging.getLogger("m").info("saving %d", len(rows))
    with open(path, "a") as stream:
        {}
    return path.read_text()
"""
SAVING_TESTS = """
import logging, pytest
from m import save
@pytest.fixture
def begun(tmp_path):
    (tmp_path / "out").write_text("head")
    return tmp_path / "out"
def test_new(tmp_path):
    assert save(["a", "b"], tmp_path / "out") == "ab"
def test_begun(begun):
    assert save(["a", "b"], begun) == "headab"
def test_logged(tmp_path, caplog):
    caplog.set_level(logging.INFO)
    save(["a"], tmp_path / "out")
    assert caplog.messages == ["saving 1"]
"""


@pytest.mark.parametrize(
    ("writing", "name"),
    [
        ("stream.writelines(rows)", "same"),
        ("stream.writelines(dict.fromkeys(rows))", "differs"),
    ],
)
def test_tests_that_take_turns_each_find_their_own_set_up(judged, writing, name):
    files = {"m.py": SAVING.format("for row in rows: stream.write(row)"), "test_m.py": SAVING_TESTS}
    assert judged(files, {"m.py": SAVING.format(writing)}).name == name
