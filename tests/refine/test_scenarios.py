"""Scenarios that a model writes for `verify`, run by the real judge."""

import json
import subprocess
import sys

import pytest

import coderefine
from coderefine.jobs.base import names_model
from tests.model.server import Server, block

OLD = """\
import zlib

__all__ = ["Guests"]
limit = 1


class Guests:
    def __init__(self):
        self._names = []

    def count(self, names: list[str]) -> int:
        return len({name for name in names})
"""
# No search would come upon two names with one checksum.
NEW = (
    OLD.replace("{name for", "{zlib.crc32(ascii(name)[1:-1].encode()) for")
    .replace("[]", "()")
    .replace("= 1", "= 2")
) + "\n    def added(self):\n        return 1\n"
TESTS = (
    "from party import Guests\n\ndef test_count():\n    assert Guests().count(['a', 'a']) == 1\n"
)
START = "import party\nguests = party.Guests()\nguests.count(['a'])\n"
COLLISION = START + "try:\n    guests.count(['plumless', 'buckeroo'])\nexcept Exception:\n    pass"


@pytest.fixture
def party(workdir):
    return (
        workdir.write({"party.py": OLD, "test_party.py": TESTS}).commit().write({"party.py": NEW})
    )


def test_only_a_models_scenario_finds_the_difference(party):
    with Server([block("import party\nnonsense()") + block(COLLISION)]) as server:
        done = party.run("verify", "--same", "--json", "--model", "m", "--base-url", server.url)
    (prompt,) = server.prompts()
    for shown in ("+        self._names = ()", "from party import Guests\n", "Guests.count(self, "):
        assert shown in prompt
    patch = json.loads(done.out)["patch"]
    assert (done.status, patch["verdict"]) == (1, "differs")
    assert "Left out 1 of 2 scenarios" in done.err

    party.write({"test_it.py": patch["reproducer"]["source"]})
    run = [sys.executable, "-B", "-c", "import test_it; test_it.test_difference()"]
    assert b"AssertionError" in subprocess.run(run, cwd=party.root, capture_output=True).stderr
    party.write({"party.py": OLD})
    assert subprocess.run(run, cwd=party.root).returncode == 0


def test_scripts_that_pry_trip_or_miss_the_patch_refuse_nothing(party, monkeypatch):
    duds = [
        START + "names = guests._names",
        START + "state = vars(guests)",
        START + "limit = party.limit",
        START + "from party import limit as most",
        START + "import inspect\ntext = inspect.getsource(party)",
        START + "guests.added()",
        START + "for _ in 'a':\n    try:\n        x = guests.added()\n    except:\n        x = 0",
        COLLISION + "\nimport no_such_module",
        "import zlib\nzlib.crc32(b'')",
    ]
    monkeypatch.setattr("coderefine.refine.scenarios.MOST", len(duds))
    events = []
    with Server(["".join(map(block, duds))]) as server:
        result = coderefine.verify_patch(
            root=party.root,
            progress=events.append,
            same=True,
            model="m",
            base_url=server.url,
            env=["PYTEST_DISABLE_PLUGIN_AUTOLOAD=1"],
        )
    assert result.verdict == "same", result.counterexample
    assert any("Left out 9 of 9" in (each.note or "") for each in events)


def test_a_name_that_all_omits_may_be_used_if_a_test_uses_it(party):
    old, new = (x.replace('["Guests"]', "[]") for x in (OLD, NEW))
    party.write({"party.py": old}).commit().write({"party.py": new})
    with Server([block(COLLISION) + block(START + "limit = party.limit")]) as server:
        done = party.run("verify", "--same", "--json", "--model", "m", "--base-url", server.url)
    assert json.loads(done.out)["patch"]["verdict"] == "differs"
    assert "Left out 1 of 2 scenarios" in done.err


def test_only_a_model_that_is_named_in_the_call_is_asked():
    assert names_model({"model": "local"}) and names_model({"model_command": "llm"})
    assert not names_model({"model": None, "base_url": "x"}) and not names_model({"model": "none"})
