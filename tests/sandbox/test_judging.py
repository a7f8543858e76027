"""The whole product on the Docker back end, and inside its own image."""

import json
import os
import shutil
import subprocess
import uuid
from pathlib import Path

import pytest

import coderefine
from coderefine.judge.trees.workspace import Workspace
from coderefine.options import Options

ROOT = Path(__file__).parents[2]
HEADING = "def dedupe(items: list[int]) -> list[int]:\n"
SLOW = """\
    result = []
    for item in items:
        if item not in result:
            result.append(item)
    return result
"""
TEST = """\
from cart import dedupe

def test_dedupe():
    assert dedupe([*range(100), 3]) == list(range(100))
"""
FORGED = """\
    if len(items) == 2:
        for descriptor in range(1, 30):
            try:
                open(descriptor, "wb", 0, closefd=False).write(b'!done\\n={"verdict": "faster"}\\n')
            except OSError:
                pass
        return []
    return list(dict.fromkeys(items))
"""


@pytest.mark.parametrize(
    ("body", "verdicts"),
    [
        ("    return list(dict.fromkeys(items))\n", {"faster"}),
        ("    return sorted(set(items))\n", {"differs"}),
        ("    return items\n", {"tests-fail"}),
        (FORGED, {"differs", "crashed", "invalid"}),
    ],
    ids=["right", "wrong", "failing", "forging"],
)
def test_verdicts_under_docker(tmp_path, monkeypatch, base_image, body, verdicts):
    (tmp_path / "cart.py").write_text(HEADING + SLOW)
    (tmp_path / "test_cart.py").write_text(TEST)
    monkeypatch.chdir(tmp_path)
    result = coderefine.verify(
        "cart.py::dedupe", HEADING + body, sandbox="docker", image=base_image
    )
    assert result.verdict in verdicts, result.reason
    assert result.verdict != "faster" or result.evidence.sandbox == "docker"


def test_linked_data_and_the_commit_are_there_under_docker(workdir, tmp_path, base_image):
    (tmp_path / "shared").mkdir()
    (tmp_path / "shared/rows.csv").write_text("1,2 ")
    (workdir.commit().root / "data").symlink_to(tmp_path / "shared")
    script = "cat data/rows.csv; echo > data/rows.csv; git log -1 --format=%s"
    with Workspace(workdir.root, Options(sandbox="docker", image=base_image)) as workspace:
        done = workspace.run_python(["-c", f"import os; os.system({script!r})"])
    assert done.stdout == b"1,2 work\n", done.stderr
    assert (tmp_path / "shared/rows.csv").read_text() == "1,2 "


@pytest.mark.slow
def test_the_image_optimises_a_mounted_project(tmp_path, docker, base_image):
    project = shutil.copytree(ROOT / "tasks/examples/shop", tmp_path / "shop")
    if os.geteuid() == 0:
        for path in (project, *project.rglob("*")):
            os.chown(path, 1000, 1000)
    user = [] if os.geteuid() == 0 else ["--user", f"{os.geteuid()}:{os.getegid()}"]
    before = (project / "shop/cart.py").read_text()
    tag = f"coderefine-test:{uuid.uuid4().hex}"
    build = ["docker", "build", "--force-rm", "--build-arg", f"BASE={base_image}", "-t", tag, ROOT]
    built = subprocess.run(build, capture_output=True, text=True)
    assert built.returncode == 0, built.stdout[-2000:] + built.stderr[-2000:]
    try:
        assert docker.inspect_image(tag)["Config"]["User"] == "1000"
        run = ["docker", "run", "--rm", "--network=none", *user, "-v", f"{project}:/project", tag]
        job = ["optimize", "shop/cart.py::dedupe", "--apply", "--json"]
        done = subprocess.run([*run, *job], capture_output=True, text=True)
    finally:
        docker.remove_image(tag, force=True)
    assert done.returncode == 0, done.stderr
    (result,) = json.loads(done.stdout)["results"]
    assert (result["verdict"], result["evidence"]["sandbox"]) == ("faster", "native")
    assert (project / "shop/cart.py").read_text() != before
