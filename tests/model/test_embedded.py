"""The real runtime, on the smallest chat model. The weights are downloaded once."""

import os
import subprocess
import sys
import time

import pytest

from coderefine.errors import CoderefineError
from coderefine.judge import cores
from coderefine.model import choice, weights
from coderefine.model.protocol import Message, ModelError, Request, in_background
from coderefine.options import Options
from coderefine.progress import silent

TINY = "local:HuggingFaceTB/SmolLM2-135M-Instruct"


def alive(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True)
    return state.stdout.strip()[:1] not in ("", "Z")


def test_the_converted_model_talks_sense_and_is_idle_while_anything_is_timed():
    question = (Message("user", "What is the capital of France?"),)
    schema = {"type": "object", "properties": {"ok": {"type": "boolean"}}, "required": ["ok"]}
    with choice.open_models(Options(model=TINY), silent) as models:
        assert "Paris" in models.writer.ask(Request(question, expected_tokens=16)).text
        with cores.timing():
            request = Request(question, schema=schema, expected_tokens=8)
            reply = in_background(lambda: models.writer.ask(request))
            with pytest.raises(TimeoutError):
                reply.result(1)
        assert '"ok"' in reply.result().text
        pid = models.writer._process.pid
    assert not alive(pid)


def test_the_server_dies_when_coderefine_is_killed():
    script = f"""
from coderefine.model import choice
from coderefine.model.protocol import Message, Request
from coderefine.options import Options
with choice.open_models(Options(model={TINY!r}), lambda event: None) as models:
    models.writer.ask(Request((Message("user", "hi"),), expected_tokens=1))
    print(models.writer._process.pid, flush=True)
    input()
"""
    pipe = subprocess.PIPE
    with subprocess.Popen([sys.executable, "-c", script], stdin=pipe, stdout=pipe) as host:
        pid = int(host.stdout.readline())
        assert alive(pid)
        os.kill(host.pid, 9)
    deadline = time.monotonic() + 30
    while alive(pid) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert not alive(pid)


def test_damaged_weights_are_named(tmp_path):
    (tmp_path / "my model.gguf").write_text("not weights")
    with pytest.raises(ModelError, match=r"could not load .*my model\.gguf"):
        choice.check(Options(model=f"local:{tmp_path}/my model.gguf"), silent)


@pytest.mark.parametrize("name", ["missing.gguf", "../up", "bare"])
def test_a_wrong_name_is_refused_without_the_hub(name):
    with pytest.raises(CoderefineError, match="local:"):
        weights.fetch(name, silent)


def test_a_refused_default_falls_back_and_says_so(monkeypatch, tmp_path):
    def from_hub(repository, progress):
        if repository == weights.DEFAULT:
            raise weights._Refused("refused")
        return repository

    monkeypatch.setattr(weights, "_from_hub", from_hub)
    monkeypatch.setattr(weights, "_cached", lambda repository: tmp_path / "absent")
    events = []
    assert weights.fetch(None, events.append) == weights.FALLBACK
    assert weights.FALLBACK in events[0].note
    with pytest.raises(CoderefineError, match="refused"):
        weights.fetch(weights.DEFAULT, silent)


def test_weights_that_are_already_there_are_used_without_the_hub(monkeypatch, tmp_path):
    monkeypatch.setattr(weights, "_cached", lambda repository: tmp_path / repository.split("/")[1])
    assert weights.known(None) == "HuggingFaceTB/SmolLM3-3B"
    for name in ("SmolLM2-1.7B-Instruct", "Qwen2.5-Coder-1.5B-Instruct-GGUF", "SmolLM3-3B"):
        (tmp_path / name).touch()
        assert weights.fetch(None, silent) == tmp_path / name


def test_the_four_bit_file_is_preferred():
    names = ["m-fp16.gguf", "m-q4_k_m-00001-of-00002.gguf", "mmproj-q4_0.gguf", "m-Q4_K_M.gguf"]
    assert weights.best_file(names) == "m-Q4_K_M.gguf"
    assert weights.best_file(["README.md"]) is None
