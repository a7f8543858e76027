import shlex
import sys

import pytest

from coderefine.errors import CoderefineError
from coderefine.model import choice
from coderefine.model.protocol import Message, ModelError, NotRecorded, Request
from coderefine.options import Options
from coderefine.progress import silent


def command(code):
    return shlex.join([sys.executable, "-c", code])


SHOUT = command("import sys; print(sys.stdin.read().upper())")


def ask(text="hello", round=1, **settings):
    with choice.open_models(Options(**settings), silent) as models:
        return models.writer.ask(Request((Message("user", text),), "a.py::f", round=round))


@pytest.fixture
def file(tmp_path):
    ask("took 93%", model_command=SHOUT, record=str(tmp_path / "run.jsonl"))
    return tmp_path / "run.jsonl"


def test_a_reply_is_found_though_the_prompt_has_other_timings(file):
    assert "TOOK 93%" in ask("took 91%", replay=str(file)).text
    with pytest.raises(NotRecorded):
        ask(round=2, replay=str(file))


def test_a_recording_survives_windows_and_a_killed_run(file):
    file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n") + b'{"target": "a')
    assert "TOOK" in ask(replay=str(file)).text


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "not a recording"),
        ("[1]", "not a recording"),
        ('{"coderefine_recording": 3}', "format"),
    ],
)
def test_other_files_are_not_replayed(tmp_path, text, words):
    (tmp_path / "other").write_text(text)
    with pytest.raises(CoderefineError, match=words):
        ask(replay=str(tmp_path / "other"))


def test_recording_overwrites_nothing_else(tmp_path, file):
    (tmp_path / "notes").write_text("mine")
    with pytest.raises(CoderefineError, match="would replace"):
        ask(model_command=SHOUT, record=str(tmp_path / "notes"))
    with pytest.raises(CoderefineError, match="overwrite"):
        ask(replay=str(file), record=str(file))
    assert (tmp_path / "notes").read_text() == "mine"
    assert "TOOK" in file.read_text()


def test_a_failing_command_is_quoted():
    with pytest.raises(ModelError, match=r"status 1 \(no such model\)"):
        ask(model_command=command("raise SystemExit('no such model')"))


def test_a_hanging_command_is_ended():
    with pytest.raises(ModelError, match="--model-timeout"):
        ask(model_command=command("import time; time.sleep(600)"), model_timeout=0.3)
