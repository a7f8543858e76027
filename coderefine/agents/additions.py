"""What `coderefine init` adds to a project, each as a file's text before and after."""

import json
import os
import re
import textwrap
import tomllib
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from importlib import resources
from pathlib import Path

import yaml

from coderefine.errors import CoderefineError
from coderefine.reading import read_limited

_MAX_BYTES = 1 << 20
_NAME = "coderefine"
_SERVER = {"command": _NAME, "args": ["mcp"]}
_CODEX_SERVER = f'[mcp_servers.{_NAME}]\ncommand = "{_NAME}"\nargs = ["mcp"]\n'
# A local hook needs no address, and runs the coderefine that the agent and the user run.
_HOOK = """\
- repo: local
  hooks:
    - id: coderefine
      name: coderefine
      entry: coderefine hook
      language: system
      types: [python]
      stages: [pre-commit, pre-merge-commit]
      require_serial: true
      verbose: true
"""
_ACTION = re.compile(r"\w[\w.-]*/[\w./-]+@[\w./-]+", re.ASCII)


@dataclass(frozen=True)
class Addition:
    path: Path
    old: str | None  # None if there is no such file
    new: str | None  # None if it cannot be added without losing something of the user's
    entry: str  # what to paste by hand in that case


def skill(root: Path, *, for_claude: bool) -> list[Addition]:
    """Claude Code reads only its own folder; other hosts share `.agents`."""
    uses_claude = for_claude or any((root / x).exists() for x in (".claude", "CLAUDE.md"))
    folders = [".agents", ".claude"] if uses_claude else [".agents"]
    text = _template("SKILL.md")
    return [_whole_file(root, f"{folder}/skills/{_NAME}/SKILL.md", text) for folder in folders]


def server(root: Path, host: str) -> Addition:
    match host:
        case "claude":
            return _json_server(root, ".mcp.json", "mcpServers", _SERVER)
        case "cursor":
            return _json_server(root, ".cursor/mcp.json", "mcpServers", _SERVER)
        case "vscode":
            return _json_server(root, ".vscode/mcp.json", "servers", {"type": "stdio", **_SERVER})
        case _:
            return _addition(root, ".codex/config.toml", _CODEX_SERVER, _with_codex_server)


def hook(top: Path) -> Addition:
    entry = "repos:\n" + textwrap.indent(_HOOK, "  ")
    return _addition(top, ".pre-commit-config.yaml", entry, _with_hook)


def workflow(top: Path, root: Path, action: str) -> Addition:
    if not _ACTION.fullmatch(action):
        raise CoderefineError(
            f"--workflow takes the action's address, OWNER/coderefine@REF, not {action!r:.80}."
        )
    text = _template("workflow.yml").replace("OWNER/coderefine@main", action)
    if root != top:
        text += f"          working-directory: {json.dumps(root.relative_to(top).as_posix())}\n"
    return _whole_file(top, f".github/workflows/{_NAME}.yml", text)


def _template(name: str) -> str:
    return (resources.files(__package__) / "templates" / name).read_text("utf-8")


def _addition(folder: Path, name: str, entry: str, merge: Callable[[str], str | None]) -> Addition:
    """`merge` gives the text with the entry in it, or None; it may raise on a broken file."""
    path = folder / name
    if not Path(os.path.realpath(path)).is_relative_to(folder):
        raise CoderefineError(f"{name} goes through a link that leaves the project; remove it.")
    if not path.exists():
        return Addition(path, None, entry, entry)
    old = read_limited(path, name, _MAX_BYTES, "shorten it").decode(errors="surrogateescape")
    new = None
    with suppress(ValueError, RecursionError, yaml.YAMLError):
        new = merge(old.replace("\r\n", "\n")) if old.strip() else entry
    if new is not None and new == old.replace("\r\n", "\n"):
        new = old
    elif new is not None and "\r\n" in old:
        new = new.replace("\n", "\r\n")
    return Addition(path, old, new, entry)


def _whole_file(folder: Path, name: str, text: str) -> Addition:
    """One that exists may have been edited, and stays."""
    return _addition(folder, name, text, lambda old: old)


def _json_server(root: Path, name: str, key: str, entry: object) -> Addition:
    def merge(old: str) -> str | None:
        settings = json.loads(old)  # refuses comments, which rewriting would lose
        if not isinstance(settings, dict) or not isinstance(settings.setdefault(key, {}), dict):
            return None
        if _NAME in settings[key]:
            return old
        settings[key][_NAME] = entry
        indented = re.search(r"^[ \t]+", old, re.MULTILINE)
        return (
            json.dumps(settings, indent=indented[0] if indented else 2, ensure_ascii=False) + "\n"
        )

    return _addition(root, name, json.dumps({key: {_NAME: entry}}, indent=2) + "\n", merge)


def _with_codex_server(old: str) -> str:
    servers = tomllib.loads(old).get("mcp_servers")
    if isinstance(servers, dict) and _NAME in servers:
        return old
    new = f"{old.rstrip()}\n\n{_CODEX_SERVER}"
    tomllib.loads(new)  # an inline table cannot be extended
    return new


def _with_hook(old: str) -> str | None:
    """Spliced in as text, since writing YAML anew would lose its comments."""
    if re.search(rf"^[^#\n]*\bid: *[\"']?{_NAME}(?![\w-])", old, re.MULTILINE):
        return old
    document = yaml.compose(old, yaml.SafeLoader)
    pairs = document.value if isinstance(document, yaml.MappingNode) else ()
    repos = next((value for key, value in pairs if key.value == "repos"), None)
    if not isinstance(repos, yaml.SequenceNode) or repos.flow_style:
        return None
    before, after = old[: repos.end_mark.index], old[repos.end_mark.index :]
    entry = textwrap.indent(_HOOK, " " * repos.start_mark.column)
    new = before.removesuffix("\n") + "\n" + entry + after
    expected = yaml.safe_load(old)
    expected["repos"] += yaml.safe_load(_HOOK)
    return new if yaml.safe_load(new) == expected else None
