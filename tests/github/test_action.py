import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from coderefine.github.commits import without_secrets
from coderefine.github.sarif import sarif
from coderefine.options import Options
from coderefine.progress import silent

ROOT = Path(__file__).parents[2]
ACTION = yaml.safe_load((ROOT / "action.yml").read_text())


@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not installed")
def test_the_action_and_the_example_pass_actionlint(tmp_path):
    subprocess.run(["git", "init", "-q", tmp_path], check=True)
    shutil.copy(ROOT / "action.yml", tmp_path)
    (workflows := tmp_path / ".github/workflows").mkdir(parents=True)
    example = (ROOT / "docs/workflow.yml").read_text()
    (workflows / "example.yml").write_text(example)
    # Used locally, the action's metadata and inputs are checked. Its steps are checked only if
    # they are a workflow's.
    (workflows / "local.yml").write_text(example.replace("OWNER/coderefine@main", "./"))
    inputs = {name: {"type": "string"} for name in ACTION["inputs"]}
    job = {"runs-on": "ubuntu-latest", "steps": ACTION["runs"]["steps"]}
    steps = {"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"steps": job}}
    (workflows / "steps.yml").write_text(yaml.safe_dump(steps))
    done = subprocess.run(["actionlint"], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_review_step_passes_inputs_as_text_and_keeps_the_status(tmp_path):
    (program := tmp_path / "coderefine/bin/coderefine").parent.mkdir(parents=True)
    program.write_text('#!/bin/sh\nprintf "%s\\n" "$@"\nexit 2\n')
    program.chmod(0o755)
    env = {
        "RUNNER_TEMP": str(tmp_path),
        "ARGUMENTS": "--assume=n > $(id)\n\n--top=2",
        "SARIF": "a b",
        "VERIFY_ON": "perf, $(id)",
        "VERIFY_SAME_ON": "",
        "CHECK": "true",
    }
    script = ACTION["runs"]["steps"][-1]["run"]
    done = subprocess.run(
        ["bash", "-eo", "pipefail", "-c", script],
        env=os.environ | env,
        capture_output=True,
        text=True,
    )
    stop, *arguments, resume = done.stdout.splitlines()
    assert arguments[:3] == ["review", "--assume=n > $(id)", "--top=2"]
    assert arguments[3:] == ["--verify-on=perf, $(id)", "--check", "--sarif=a b"]
    assert resume == stop.replace("stop-commands::", "") + "::"
    assert done.returncode == 2


def run_step(name, project, **env):
    [script] = [step["run"] for step in ACTION["runs"]["steps"] if step.get("name") == name]
    command = ["bash", "-eo", "pipefail", "-c", script]
    done = subprocess.run(
        command, cwd=project.root, env=project.env | env, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def program(path, script):
    path.parent.mkdir(parents=True)
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)
    return f"{path.parent}{os.pathsep}{os.environ['PATH']}"


@pytest.mark.parametrize(
    ("pinned", "version"), [({".python-version": "3.14.2\n"}, "3.14"), ({}, "3.12")]
)
def test_the_image_follows_the_base_branchs_python(cart, tmp_path, pinned, version):
    cart.write(pinned).commit().write({".python-version": "3.9"}).commit()
    path = program(tmp_path / "bin/docker", '[ "$1" = pull ] && echo "$2"')
    output = tmp_path / "output"
    pulled = run_step("Pull the image", cart, PATH=path, BASE="HEAD~", GITHUB_OUTPUT=str(output))
    assert pulled == f"python:{version}-slim\n"
    assert output.read_text() == f"base={pulled}"


def test_the_project_runs_under_the_runners_python_and_not_the_actions(cart, tmp_path):
    code = (
        "import coderefine.project.interpreter as x; print(x.find_interpreter(x.Path.cwd(), None))"
    )
    program(tmp_path / "coderefine/bin/coderefine", shlex.join([sys.executable, "-c", code]))
    path = program(tmp_path / "bin/python", "")
    assert str(tmp_path / "bin/python") in run_step(
        "Review", cart, PATH=path, RUNNER_TEMP=str(tmp_path)
    )


@pytest.mark.parametrize(
    ("actor", "server", "model"),
    [
        ("someone", None, "none"),
        ("dependabot[bot]", "http://127.0.0.1/v1", "none"),
        ("someone", "http://127.0.0.1/v1", "m"),
    ],
)
def test_a_job_with_no_key_falls_back_on_the_rules(actor, server, model, monkeypatch):
    for name in ("OPENAI_API_KEY", "AZURE_OPENAI_API_KEY", "OPENAI_BASE_URL"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("GITHUB_ACTOR", actor)
    options = without_secrets(Options(model="m", base_url=server), silent, from_fork=False)
    assert options.model == model


def test_sarif_rules_have_what_code_scanning_requires():
    rules = json.loads(sarif([]))["runs"][0]["tool"]["driver"]["rules"]
    texts = [
        rule[x]["text"] for rule in rules for x in ("shortDescription", "fullDescription", "help")
    ]
    assert len(texts) == 6 and all(texts)
