import os
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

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
    }
    script = ACTION["runs"]["steps"][-1]["run"]
    done = subprocess.run(
        ["bash", "-eo", "pipefail", "-c", script],
        env=os.environ | env,
        capture_output=True,
        text=True,
    )
    stop, *arguments, resume = done.stdout.splitlines()
    assert arguments == ["review", "--assume=n > $(id)", "--top=2", "--sarif=a b"]
    assert resume == stop.replace("stop-commands::", "") + "::"
    assert done.returncode == 2
