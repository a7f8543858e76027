import json
import time

import pytest

from coderefine.errors import CoderefineError
from coderefine.model import choice, embedded, endpoint
from coderefine.model.protocol import Message, ModelError, OutOfTime, PromptTooLong, Request
from coderefine.options import Options
from coderefine.progress import silent
from tests.model.server import Raw, Server, completion, error

KEY = "sk-test-0123456789abcdef"
HELLO = (Message("user", "hello"),)


@pytest.fixture(autouse=True)
def environment(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
    monkeypatch.setattr(endpoint, "_PAUSES", (0, 0))


def ask(server, request=None, **settings):
    options = Options(model="test", base_url=server.url, **settings)
    with choice.open_models(options, silent) as models:
        return models.writer.ask(request or Request(HELLO))


def test_only_the_model_and_the_messages_are_sent_by_default():
    with Server(["hi"]) as server:
        reply = ask(server)
    assert server.requests == [{"model": "test", "messages": [vars(HELLO[0])]}]
    assert server.keys == [KEY]
    assert (reply.text, reply.prompt_tokens, reply.completion_tokens) == ("hi", 100, 10)


@pytest.mark.parametrize(
    ("answer", "words", "tries"),
    [
        (error(401, f"Incorrect key {KEY} (sk-te*****cdef)"), "OPENAI_API_KEY", 1),
        (error(404, "no such model"), "does not know test", 1),
        (error(400, "temperature\nis \x1b[31mfixed"), "temperature is", 1),
        (error(429, "slow down"), "rate-limiting", 3),
        (error(429, "slow down", Retry_After="3600"), "rate-limiting", 1),
        (Raw("<html>Bad gateway</html>", 502), "HTTP 502", 3),
        (Raw({"error": {"message": "overloaded"}}), "overloaded", 3),
        (Raw("<html>Sign in</html>", headers={"Content-Type": "text/html"}), "/v1", 3),
        (Raw([1, 2]), "chat completion", 3),
        (Raw('{"choices": [{"mess'), "chat completion", 3),
        (Raw({"choices": []}), "chat completion", 3),
    ],
)
def test_a_failure_is_one_clean_line_without_the_key(answer, words, tries):
    with Server([answer]) as server, pytest.raises(ModelError, match=words) as raised:
        ask(server)
    assert str(raised.value).isprintable()
    assert "cdef" not in str(raised.value)
    assert len(server.requests) == tries


def test_a_passing_failure_is_retried():
    with Server([error(429, "wait", Retry_After="0"), error(503, "loading"), "hi"]) as server:
        assert ask(server).text == "hi"


def test_a_server_that_is_down_is_named_without_its_password():
    with Server() as server:
        server.url = server.url.replace("//", "//me:hunter2@")
    with pytest.raises(ModelError, match="cannot be reached") as raised:
        ask(server)
    assert "hunter2" not in str(raised.value)


def test_a_time_out_is_not_retried():
    with Server([Raw(hang=True)]) as server, pytest.raises(ModelError, match="--model-timeout"):
        ask(server, model_timeout=0.3)
    assert len(server.requests) <= 1


def test_the_searchs_deadline_is_not_the_models_fault():
    with Server([Raw(hang=True)]) as server, pytest.raises(OutOfTime):
        ask(server, Request(HELLO, deadline=time.monotonic() + 0.3))


@pytest.mark.parametrize(
    ("answer", "text", "problem"),
    [
        (completion("def f(): return 1", "length"), "def f(): return 1", "cut off"),
        (completion("", "content_filter"), "", "content filter"),
        (completion(None, refusal="I cannot"), "", "I cannot"),
        (completion(None, reasoning_content="a draft"), "", None),
        (completion([{"type": "text", "text": "a"}, {"type": "text", "text": "b"}]), "ab", None),
        (completion("half \ud83d"), "half ?", None),
        (Raw({"choices": [{"message": {"content": "x"}}], "usage": None}), "x", None),
    ],
)
def test_odd_replies(answer, text, problem):
    with Server([answer]) as server:
        reply = ask(server)
    assert reply.text == text
    assert problem in reply.problem if problem else reply.problem is None
    assert reply.prompt_tokens > 0


def test_the_token_cap_takes_the_name_that_the_server_wants():
    with Server([error(400, "Use 'max_completion_tokens' instead."), "hi"]) as server:
        ask(server, reply_tokens=50, temperature=0.5)
    assert server.requests[0]["max_tokens"] == server.requests[1]["max_completion_tokens"] == 50
    assert "max_tokens" not in server.requests[1]
    assert server.requests[1]["temperature"] == 0.5


def test_a_refused_schema_is_dropped():
    with Server(["hi"], critiques=[error(400, "unknown field")]) as server:
        assert ask(server, Request(HELLO, schema={"type": "object"})).text == "hi"
    assert server.requests[0]["response_format"]["json_schema"]["schema"] == {"type": "object"}


def test_a_full_context_is_told_apart():
    answer = error(400, "This model's maximum context length is 4096 tokens.")
    with Server([answer]) as server, pytest.raises(PromptTooLong):
        ask(server)


def test_no_code_leaves_unless_a_model_is_named(monkeypatch):
    monkeypatch.setattr(embedded, "installed", lambda: False)
    events = []
    with Server() as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        with choice.open_models(Options(), events.append) as models:
            assert models is None
        assert "coderefine[local]" in events[0].note
        assert not server.requests
        assert choice.check(Options(model="test"), silent) == "test answered"


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"model": "test"}, "OPENAI_API_KEY"),
        ({"model": "test", "base_url": "localhost:80"}, "http or https"),
        ({"base_url": "http://127.0.0.1/v1"}, "add --model"),
        ({"model": "none", "rules": False}, "nothing proposes"),
        ({"model": "none", "goal": "readability"}, "needs a model"),
        ({"model_command": "no-such-program-here"}, "no program"),
        ({"model_command": "cat 'x"}, "quotes"),
    ],
)
def test_a_choice_that_cannot_work_is_refused_at_once(settings, words, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY")
    opening = choice.open_models(Options(**settings), silent)
    with pytest.raises(CoderefineError, match=words), opening:
        pass


def test_a_key_in_the_code_or_the_reply_is_neither_recorded_nor_shown(tmp_path):
    events, file = [], tmp_path / "run.jsonl"
    with Server([f"yours is {KEY}"]) as server:
        options = Options(model="test", base_url=server.url, record=str(file), show_prompts=True)
        with choice.open_models(options, events.append) as models:
            models.writer.ask(Request((Message("user", f"KEY = '{KEY}'"),)))
    for text in (file.read_text(), json.dumps([event.note for event in events])):
        assert text.count("<OPENAI_API_KEY>") == 2
        assert KEY not in text
