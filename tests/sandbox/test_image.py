import uuid

import pytest

from coderefine.errors import CoderefineError
from coderefine.options import Options
from coderefine.progress import silent
from coderefine.project.image import build_context, image_for
from coderefine.sandbox import Policy, open_sandbox, run

PYPROJECT = b"""
[project]
name = "My_Shop"
dependencies = ["attrs>=23", "sibling @ file:///home/sibling"]
[project.optional-dependencies]
test = ["my-shop[fast]", "freezegun"]
fast = ["numpy"]
docs = ["sphinx"]
[dependency-groups]
dev = [{include-group = "lint"}]
lint = ["ruff", {include-group = "dev"}]
"""


def test_the_dependencies_of_the_project_and_its_tests_are_listed():
    context = build_context({"pyproject.toml": PYPROJECT}.get, "base")
    assert context["lists/pyproject.txt"].split() == ["attrs>=23", "freezegun", "numpy", "ruff"]


def test_included_lists_are_followed_and_the_projects_own_code_is_left_out():
    files = {
        "requirements/test.txt": b"-r ../pins.txt\r\n-e .\r\n-r ../../outside.txt\r\n",
        "pins.txt": "six==1.16.0\n-r requirements/test.txt\n".encode("utf-16"),
        "../outside.txt": b"private",
    }
    context = build_context(files.get, "base")
    assert context["lists/pins.txt"].startswith("six==1.16.0\n")
    assert "-e" not in context["lists/requirements/test.txt"]
    assert "private" not in "".join(context.values())


def test_a_database_server_is_installed_only_for_a_run_that_asks_for_one():
    assert "postgresql" in build_context({}.get, "base", postgres=True)["Dockerfile"]
    assert "postgresql" not in build_context({}.get, "base")["Dockerfile"]


def test_broken_dependencies_are_one_sentence():
    with pytest.raises(CoderefineError, match=r"pyproject\.toml cannot be read"):
        build_context({"pyproject.toml": b"[project]\ndependencies = [3]"}.get, "base")


def test_a_missing_base_is_not_pulled(tmp_path, docker):
    with pytest.raises(CoderefineError, match="docker pull coderefine-absent"):
        image_for(tmp_path, Options(base_image="coderefine-absent"), {}, silent)


@pytest.mark.slow
def test_an_image_is_built_once_for_each_content(tmp_path, docker, base_image):
    options, events = Options(base_image=base_image), []
    (tmp_path / "requirements.txt").write_text("--no-index\nabsent-package\n")
    with pytest.raises(CoderefineError, match=r"could not be installed.*absent-package"):
        image_for(tmp_path, options, {}, silent)

    files = {"requirements.txt": f"--no-index\npytest  # {uuid.uuid4()}\n".encode()}
    tag = image_for(tmp_path, options, files, events.append)
    try:
        assert image_for(tmp_path, options, files, events.append) == tag
        assert len(events) == 1
        sandbox = open_sandbox("docker", Policy(tmp_path), image=lambda: tag)
        done = run(sandbox, ["python3", "-c", "import pytest"], tmp_path, {}, timeout=60)
        sandbox.close()
        assert done.status == 0
    finally:
        docker.remove_image(tag)
