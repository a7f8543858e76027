import json
import tomllib
from pathlib import Path

import pytest
import yaml
from pre_commit.clientlib import load_config

from coderefine.cli.commands import run_command
from coderefine.errors import CoderefineError

HOSTS = [f"--mcp={host}" for host in ("claude", "codex", "cursor", "vscode")]
EVERYTHING = ["--skill", *HOSTS, "--pre-commit", "--workflow=OWNER/coderefine@main"]
SERVER = {"command": "coderefine", "args": ["mcp"]}
HOOKS = ".pre-commit-config.yaml"


@pytest.fixture
def init(cart, monkeypatch, capsys):
    monkeypatch.chdir(cart.commit().root)

    def run(*flags):
        assert run_command(["init", *flags]) == 0
        return capsys.readouterr().out

    return run


def test_it_offers_and_shows_before_it_writes(cart, init):
    assert "--skill" in init()
    assert "+name: coderefine" in init(*EVERYTHING, "--dry-run")
    assert cart.git("status", "--porcelain").out == ""


def test_each_file_is_what_its_reader_expects_and_a_second_run_changes_nothing(cart, init):
    init(*EVERYTHING)
    for folder in (".agents", ".claude"):
        heading = yaml.safe_load(cart.read(f"{folder}/skills/coderefine/SKILL.md").split("---")[1])
        assert heading["name"] == "coderefine" and 0 < len(heading["description"]) <= 1024
    for name in (".mcp.json", ".cursor/mcp.json"):
        assert json.loads(cart.read(name)) == {"mcpServers": {"coderefine": SERVER}}
    assert json.loads(cart.read(".vscode/mcp.json"))["servers"]["coderefine"]["type"] == "stdio"
    assert tomllib.loads(cart.read(".codex/config.toml"))["mcp_servers"]["coderefine"] == SERVER
    assert load_config(HOOKS)["repos"][0]["hooks"][0]["entry"] == "coderefine hook"
    example = (Path(__file__).parents[2] / "docs/workflow.yml").read_text()
    assert cart.read(".github/workflows/coderefine.yml") == example.partition("\n")[2]
    cart.write({".agents/skills/coderefine/SKILL.md": "Edited.\n"}).commit()
    assert "Wrote" not in init(*EVERYTHING)
    assert cart.git("status", "--porcelain").out == ""


@pytest.mark.parametrize(
    "old",
    [
        "# Ours.\nrepos:\n- repo: meta # why\n  hooks:\n  - id: identity",
        "repos:\r\n    -   repo: meta\r\n        hooks: [{id: identity}]\r\n\r\nfiles: py\r\n",
        "repos:\n- repo: meta\n  hooks: [{id: identity}]\n# - id: coderefine\nfail_fast: true\n",
    ],
)
def test_the_hook_joins_the_others_and_every_line_stays(cart, init, old):
    cart.write({HOOKS: old.encode()})
    init("--pre-commit")
    assert [x["hooks"][0]["id"] for x in load_config(HOOKS)["repos"]] == ["identity", "coderefine"]
    new = (cart.root / HOOKS).read_bytes().decode()
    assert set(old.split("\n")) <= set(new.split("\n"))
    assert new.count("\r") in (0, new.count("\n"))


def test_other_servers_stay(cart, init):
    codex = '# Ours.\n[mcp_servers.other]\ncommand = "é"\n'
    cart.write({".mcp.json": '{"mcpServers": {"other": {}}, "é": 1}', ".codex/config.toml": codex})
    init("--mcp=claude", "--mcp=codex")
    servers = {"other": {}, "coderefine": SERVER}
    assert json.loads(cart.read(".mcp.json")) == {"mcpServers": servers, "é": 1}
    assert cart.read(".codex/config.toml").startswith(codex + "\n[mcp_servers.coderefine]")


@pytest.mark.parametrize(
    ("flag", "name", "old"),
    [
        ("--mcp=vscode", ".vscode/mcp.json", '{\n  // Ours.\n  "servers": {}\n}'),
        ("--mcp=claude", ".mcp.json", "[]"),
        ("--mcp=codex", ".codex/config.toml", "mcp_servers = {}"),
        ("--pre-commit", HOOKS, "repos: [{repo: meta, hooks: []}]"),
        ("--pre-commit", HOOKS, "repos: ["),
    ],
)
def test_a_file_that_cannot_be_extended_is_left_for_the_user(cart, init, flag, name, old):
    cart.write({name: old})
    assert "Add this to it" in init(flag)
    assert cart.read(name) == old


def test_the_workflow_of_a_subproject_goes_to_the_top(cart, init, monkeypatch):
    monkeypatch.chdir(cart.write({"a: b/pyproject.toml": ""}).root / "a: b")
    init("--workflow", "us/coderefine@v1")
    workflow = yaml.safe_load(cart.read(".github/workflows/coderefine.yml"))
    step = workflow["jobs"]["review"]["steps"][-1]
    assert (step["uses"], step["with"]["working-directory"]) == ("us/coderefine@v1", "a: b")


def test_a_mistake_writes_nothing(cart, init, tmp_path):
    (cart.root / ".cursor").symlink_to(tmp_path)
    for flag, words in [("--mcp=cursor", "leaves the project"), ("--workflow=x\ny", "address")]:
        with pytest.raises(CoderefineError, match=words):
            init("--skill", flag)
    assert not (cart.root / ".agents").exists() and not (tmp_path / "mcp.json").exists()
