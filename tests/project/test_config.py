import dataclasses
import os

import pytest

from coderefine.errors import CoderefineError
from coderefine.options import Options
from coderefine.project.config import load_options, user_file
from coderefine.project.settings import SETTINGS


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "home"))
    for name in [name for name in os.environ if name.startswith("CODEREFINE_")]:
        monkeypatch.delenv(name)

    def load(project="", user="", codec="utf-8", **given):
        user_file().parent.mkdir(parents=True, exist_ok=True)
        user_file().write_text(user)
        (tmp_path / "pyproject.toml").write_text("[tool.coderefine]\n" + project, codec)
        load.notes = []
        return load_options(tmp_path, given, lambda event: load.notes.append(event.note))

    return load


def test_every_option_is_a_setting():
    assert set(SETTINGS) == {field.name for field in dataclasses.fields(Options)}


def test_precedence(load, monkeypatch):
    monkeypatch.setenv("CODEREFINE_TOP", "3")
    monkeypatch.setenv("CODEREFINE_JOBS", "3")
    options = load("seed = 2\ntop = 2", "rounds = 1\nseed = 1", jobs=4)
    assert (options.rounds, options.seed, options.top, options.jobs) == (1, 2, 3, 4)


@pytest.mark.parametrize(
    "line",
    [
        'model-command = "sh"',
        'base_url = "http://127.0.0.1:9"',
        'sandbox = "none"',
        'model = "remote"',
        'critic-model = "local:some/weights"',
        'record = "out"',
        'from = "x.py"',
        'prompts = "../elsewhere"',
    ],
)
def test_only_the_user_is_trusted_with(load, line):
    assert load(line) == Options()
    assert "not trusted" in load.notes[0]
    assert load(user=line) != Options()


def test_a_project_cannot_overrule_the_users_sandbox(load):
    assert load('sandbox = "native"', 'sandbox = "docker"').sandbox == "docker"


@pytest.mark.parametrize("codec", ["utf-8-sig", "utf-16"])
def test_files_saved_on_windows(load, codec):
    assert load('allow = "rounding, messages"', codec=codec).allow == ("rounding", "messages")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("min-sped = 2", "nearest is `min-speedup`"),
        ('rounds = "3"', "whole number"),
        ("rounds = true", "whole number"),
        ("min-speedup = nan", "number from 1"),
        ('search = "best"', "one of greedy"),
        ("tests = [1]", "list of strings"),
        ("rounds = ", "not valid TOML"),
    ],
)
def test_mistakes_name_their_fix(load, line, message):
    with pytest.raises(CoderefineError, match=message):
        load(line)
