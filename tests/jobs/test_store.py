import dataclasses
import json
import subprocess
import sys

from coderefine.jobs.fingerprint import fingerprint
from coderefine.jobs.store import Store
from coderefine.judge.verdict import Counterexample, Speedup, Verdict
from coderefine.options import Options
from coderefine.report.result import Result, result_of
from coderefine.result import Attempt, Critique, Finding, Search
from coderefine.source.files import SourceFile
from coderefine.source.target import find_target

WRITER = """
import pathlib, sys
from coderefine.report.result import Result
from coderefine.jobs.store import Store
store = Store(pathlib.Path(sys.argv[1]), print)
for i in range(25):
    store.put(Result(target=f"{sys.argv[2]}.py::f{i}", verdict="same", kept=True, reason=""), "k")
"""


def full_result():
    target = find_target(SourceFile("a.py", b"def f():\n    return 1\n"), "f")
    wrong = Verdict("differs", "no", counterexample=Counterexample("f()", "1", "2", "the result"))
    critique = Critique(1, None, 3, (Finding(1, "kind", "major", "advice"),))
    files = {"a.py": b"def f():\n    return +1\n"}
    right = Verdict("faster", "yes", files=files, speedup=Speedup(2, 1.5, 3, "calls"))
    return result_of(target, Search(right, attempts=(Attempt(1, "model:m", wrong, critique),)))


def test_a_result_survives_json_and_the_store(tmp_path):
    result = full_result()
    assert Result.from_json(json.loads(json.dumps(result.to_json())) | {"later": 1}) == result
    Store(tmp_path).put(result, "key")
    found = Store(tmp_path).get("a.py::f", "key")
    assert (found, found.data) == (dataclasses.replace(result, cached=True), result.data)
    assert Store(tmp_path).get("a.py::f", "other") is None


def test_a_damaged_store_starts_afresh(tmp_path):
    store = Store(tmp_path)
    store.put(full_result())
    next(tmp_path.glob(".coderefine/*.sqlite")).write_bytes(b"junk" * 999)
    assert store.latest() == []
    store.put(full_result())
    assert len(store.latest()) == 1


def test_a_link_is_not_followed_out_of_the_project(workdir):
    (workdir.root / ".coderefine").symlink_to(workdir.scratch)
    notes = []
    Store(workdir.root, notes.append).put(full_result())
    assert "not stored" in notes[0].note
    assert not list(workdir.scratch.iterdir())


def test_runs_at_once_lose_nothing(tmp_path):
    writers = [subprocess.Popen([sys.executable, "-c", WRITER, tmp_path, x]) for x in "abc"]
    assert [writer.wait() for writer in writers] == [0, 0, 0]
    assert len(Store(tmp_path).latest()) == 75


def test_the_key_follows_files_and_options_but_not_outputs(cart):
    def key(**options):
        return fingerprint(cart.root, Options(**options))

    keys = [key(), key(seed=1)]
    cart.write({"out.patch": "x", "out.json": '{"schema": 1, "results": []}', ".venv/a.py": ""})
    cart.write({"out.md": "# coderefine report\n"})
    assert key(jobs=2) == keys[0]
    for name in ("test_cart.py", "lib/helper.py", "data/rates.csv"):
        cart.write({name: "changed"})
        keys.append(key())
    assert len(set(keys)) == 5
