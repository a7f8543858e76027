"""Gathers Options from flags, the environment, the project's file and the user's own."""

import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from coderefine.errors import CoderefineError
from coderefine.options import Options
from coderefine.progress import Event, Progress, silent
from coderefine.project import variables
from coderefine.project.settings import SETTINGS, Setting
from coderefine.project.workload import workload_argv
from coderefine.reading import codec_of, read_limited
from coderefine.typos import meant

_MAX_BYTES = 4 << 20
# These run a program, reach a server or touch a file outside the sandbox.
_USER_ONLY = ("model_command", "agent_command", "base_url", "record", "replay", "start", "readable")
# A project may suggest a safe value for these, but the user's own file outranks it.
_USER_FIRST = ("sandbox", "model", "critic_model")


def load_options(
    root: Path,
    given: Mapping[str, object],
    progress: Progress = silent,
    *,
    pyproject: bytes | None = None,
) -> Options:
    """`given` outranks the environment, then the project, then the user's file.

    `pyproject` stands in for the project's file: a pull request is judged by its base's.
    """
    user = _table(_toml(_bytes(user_file()), str(user_file())), str(user_file()))
    data = _bytes(root / "pyproject.toml") if pyproject is None else pyproject
    values = user | {
        name: value
        for name, value in _project(root, data, progress).items()
        if name not in _USER_FIRST or name not in user
    }
    for name, setting in SETTINGS.items():
        variable = "CODEREFINE_" + setting.key.upper().replace("-", "_")
        if text := os.environ.get(variable):
            values[name] = setting.parse(text, variable)
    for name, value in given.items():
        setting = _setting(name, "the call")
        if value is not None:
            values[setting.name] = setting.check(value, f"`{name}`")
    if values.get("workload") and pyproject is None:  # a pull request has a tree of its own
        workload_argv(root, values["workload"])
    options = Options(**values)
    variables.check(options.env)
    for name in options.env:
        if "=" not in name and name not in os.environ:
            progress(Event(note=f"--env names {name}, which is not set."))
    return options


def user_file() -> Path:
    home = os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")
    return Path(home, "coderefine", "config.toml")


def _project(root: Path, data: bytes, progress: Progress) -> dict[str, Any]:
    if b"coderefine" not in data.replace(b"\0", b""):
        return {}
    tools = _toml(data, "pyproject.toml").get("tool")
    table = tools.get("coderefine", {}) if isinstance(tools, dict) else {}
    values = _table(table, "[tool.coderefine] of pyproject.toml")
    if "prompts" in values:
        values["prompts"] = os.path.realpath(root / values["prompts"])
    if borrowed := [item for item in values.get("env", ()) if "=" not in item]:
        values["env"] = tuple(item for item in values["env"] if "=" in item)
        note = (
            f"Ignoring {', '.join(borrowed)} in the `env` of pyproject.toml, since a repository is "
            f"not trusted with your variables; pass --env, or put it in {user_file()}."
        )
        progress(Event(note=note))
        if not values["env"]:
            del values["env"]
    for name in [name for name, value in values.items() if not _trusted(root, name, value)]:
        del values[name]
        key = SETTINGS[name].key
        note = (
            f"Ignoring `{key}` in pyproject.toml, since a repository is not trusted with that "
            f"value; pass --{key}, or put it in {user_file()}."
        )
        progress(Event(note=note))
    return values


def _trusted(root: Path, name: str, value: Any) -> bool:
    if name in ("model", "critic_model"):
        return value in ("none", "local")
    if name == "prompts":
        return Path(value).is_relative_to(root.resolve())
    return name not in _USER_ONLY and (name, value) != ("sandbox", "none")


def _table(table: object, place: str) -> dict[str, Any]:
    if not isinstance(table, dict):
        raise CoderefineError(f"{place} must be a table of settings, such as `rounds = 3`.")
    settings = ((_setting(key, place), key, value) for key, value in table.items())
    return {x.name: x.check(value, f"`{key}` in {place}") for x, key, value in settings}


def _setting(key: str, place: str) -> Setting:
    if setting := SETTINGS.get("start" if key == "from" else key.replace("-", "_")):
        return setting
    near = meant(key, [setting.key for setting in SETTINGS.values()])
    advice = f"the nearest is `{near}`" if near else "remove it"
    raise CoderefineError(f"Unknown setting `{key}` in {place}; {advice}.")


def _bytes(path: Path) -> bytes:
    if not os.path.isfile(path):
        return b""
    return read_limited(path, path, _MAX_BYTES, "shorten it")


def _toml(data: bytes, place: str) -> dict[str, Any]:
    try:
        return tomllib.loads(data.decode(codec_of(data)))
    except UnicodeDecodeError:
        raise CoderefineError(f"{place} is not UTF-8, as TOML requires; save it so.") from None
    except (ValueError, RecursionError) as error:
        raise CoderefineError(f"{place} is not valid TOML ({error}); fix that line.") from None
