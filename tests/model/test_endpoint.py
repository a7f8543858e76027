import json
import time
from urllib.parse import urlsplit

import pytest

from coderefine.errors import CoderefineError
from coderefine.model import address, choice, embedded, retry
from coderefine.model.protocol import (
    Message,
    ModelError,
    OutOfTime,
    PromptTooLong,
    Request,
    RequestFailed,
)
from coderefine.options import Options
from coderefine.progress import silent
from tests.model.server import Raw, Server, completion, error

KEY = "sk-test-0123456789abcdef"
HELLO = (Message("user", "hello"),)


@pytest.fixture(autouse=True)
def environment(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
    monkeypatch.delenv("AZURE_OPENAI_API_KEY", raising=False)


@pytest.fixture(autouse=True)
def pauses(monkeypatch):
    slept = []
    monkeypatch.setattr(retry, "sleep", slept.append)
    return slept


def ask(server, request=None, progress=silent, **settings):
    options = Options(model="test", base_url=server.url, **settings)
    with choice.open_models(options, progress) as models:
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
        (error(404, "no such model"), "does not know test", 2),
        (error(400, "temperature\nis \x1b[31mfixed"), "temperature is", 1),
        (error(429, "slow down"), "rate-limiting", 7),
        (error(429, "slow down", Retry_After="3600"), "rate-limiting", 1),
        (Raw("<html>Bad gateway</html>", 502), "HTTP 502", 7),
        (Raw({"error": {"message": "overloaded"}}), "overloaded", 7),
        (Raw("<html>Sign in</html>", headers={"Content-Type": "text/html"}), "/v1", 3),
        (Raw([1, 2]), "chat completion", 3),
        (Raw('{"choices": [{"mess'), "broke off its reply", 7),
        (Raw({"error": {"message": "x", "code": "insufficient_quota"}}, 429), "quota", 1),
        (Raw([{"error": {"message": "API key not valid"}}], 400), "refused the key", 1),
        (error(429, "Too many tokens, please wait before trying again."), "rate-limiting", 7),
        (Raw({"choices": []}), "chat completion", 3),
    ],
)
def test_a_failure_is_one_clean_line_without_the_key(answer, words, tries):
    with Server([answer]) as server, pytest.raises(ModelError, match=words) as raised:
        ask(server)
    assert type(raised.value) is ModelError
    assert str(raised.value).isprintable()
    assert "cdef" not in str(raised.value)
    assert len(server.requests) == tries


def test_a_passing_failure_is_waited_out_for_a_minute(pauses):
    with Server([*[error(503, "loading")] * 6, "hi"]) as server:
        assert ask(server).text == "hi"
    assert 60 <= sum(pauses) <= 90


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({"Retry_After": "120"}, 120),
        ({"retry_after_ms": "45000", "Retry_After": "46"}, 45),
        (
            {
                "Retry_After": "Fri, 01 Jan 2021 00:01:30 GMT",
                "Date": "Fri, 01 Jan 2021 00:00:00 GMT",
            },
            90,
        ),
        ({"Retry_After": "Fri Jan  1 00:00:00 2021"}, 1),
        ({"Retry_After": "soon"}, 1),
    ],
)
def test_retry_after_is_honoured_and_shown(headers, seconds, pauses):
    events = []
    with Server([error(429, "wait", **headers), "hi"]) as server:
        assert ask(server, progress=events.append).text == "hi"
    assert pauses == [seconds]
    assert f"trying again in {seconds} s" in events[0].note


def test_a_refused_prompt_costs_neither_the_model_nor_the_schema():
    flagged = Raw({"error": {"message": "It was flagged.", "code": "invalid_prompt"}}, 400)
    with Server(critiques=[flagged]) as server, pytest.raises(RequestFailed) as raised:
        ask(server, Request(HELLO, schema={"type": "object"}), temperature=0.5)
    assert "--temperature" not in str(raised.value)
    assert len(server.requests) == 1


def test_a_server_that_is_down_is_named_without_its_password():
    with Server() as server:
        server.url = server.url.replace("//", "//me:hunter2@")
    with pytest.raises(ModelError, match="cannot be reached") as raised:
        ask(server)
    assert "hunter2" not in str(raised.value)


def test_a_time_out_is_not_retried():
    with Server([Raw(hang=True)]) as server, pytest.raises(RequestFailed, match="--model-timeout"):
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


@pytest.mark.parametrize(
    "answer",
    [
        error(400, "This model's maximum context length is 4096 tokens."),
        error(400, "Input tokens exceed the configured limit of 272000 tokens."),
        Raw({"error": {"message": "No.", "code": "context_length_exceeded"}}, 400),
        Raw([{"error": {"message": "The input token count (9) exceeds the maximum (8)."}}], 400),
        Raw("", 413),
    ],
)
def test_a_full_context_is_told_apart(answer):
    with Server([answer]) as server, pytest.raises(PromptTooLong):
        ask(server)


def response(text, **more):
    message = {"type": "message", "content": [{"type": "output_text", "text": text}]}
    thought = {"type": "reasoning", "content": [{"type": "reasoning_text", "text": "a draft"}]}
    usage = {"input_tokens": 7, "output_tokens": 3}
    return Raw({"output": [thought, message], "usage": usage, "error": None, **more})


def test_a_model_that_chat_does_not_serve_is_asked_through_responses():
    def answer(body):
        return response("hi") if "input" in body else error(404, "Only in v1/responses.")

    with Server([answer], [answer]) as server:
        options = Options(model="m", base_url=server.url, reasoning_effort="high", reply_tokens=99)
        with choice.open_models(options, silent) as models:
            reply = models.writer.ask(Request(HELLO))
            models.writer.ask(Request(HELLO, purpose="critique", schema={"type": "object"}))
    assert (reply.text, reply.prompt_tokens, reply.completion_tokens) == ("hi", 7, 3)
    assert server.paths == ["/v1/chat/completions", "/v1/responses", "/v1/responses"]
    assert server.requests[0]["reasoning_effort"] == "high"
    schema = {
        "type": "json_schema",
        "name": "critique",
        "strict": True,
        "schema": {"type": "object"},
    }
    assert server.requests[-1] == {
        "model": "m",
        "input": [vars(HELLO[0])],
        "store": False,
        "reasoning": {"effort": "high"},
        "max_output_tokens": 99,
        "text": {"format": schema},
    }


def test_an_incomplete_response_is_not_used():
    cut = response("def", status="incomplete", incomplete_details={"reason": "max_output_tokens"})
    with Server([cut]) as server:
        server.url += "/responses"
        assert "cut off" in ask(server, reasoning_effort="high").problem


@pytest.mark.parametrize(
    ("given", "asked"),
    [
        ("/openai/deployments/d", "/openai/deployments/d/chat/completions"),
        ("/openai/deployments/d/chat/completions", "/openai/deployments/d/chat/completions"),
        ("/", "/openai/deployments/test/chat/completions"),
        ("/openai/v1/", "/openai/v1/chat/completions"),
        ("/openai/deployments/d/responses", "/openai/responses"),
    ],
)
def test_azures_addresses(given, asked):
    query = "?api-version=2024-10-21"
    with Server([lambda body: response("hi") if "input" in body else "hi"]) as server:
        server.url = server.url.replace("/v1", given + query)
        assert ask(server).text == "hi"
    assert (server.paths, server.headers[0]["api-key"]) == ([asked + query], KEY)


def thinker(body):
    if body.get("reasoning_effort") in ("none", "low"):
        return "hi"
    return completion("", "length", reasoning="Let me see")


def test_a_model_that_thinks_its_reply_away_is_asked_to_think_less():
    with Server([thinker]) as server:
        reply = ask(server)
        assert (reply.text, reply.completion_tokens) == ("hi", 20)
        assert "cut off" in ask(server, reasoning_effort="high").problem
    assert [body.get("reasoning_effort") for body in server.requests] == [None, "low", "high"]


def test_ollama_is_known_by_its_port_and_an_old_one_is_not_told_to_stop_thinking(monkeypatch):
    with Server([error(400, 'invalid think value: "none"'), "hi"]) as server:
        monkeypatch.setattr(address, "_OLLAMA_PORT", urlsplit(server.url).port)
        assert ask(server).text == "hi"
    sent = [(body["temperature"], body.get("reasoning_effort")) for body in server.requests]
    assert sent == [(0.7, "none"), (0.7, None)]


def test_ollama_is_known_on_any_port_by_its_answer():
    signed = Raw(thinker({}).body | {"system_fingerprint": "fp_ollama"})
    with Server([signed, thinker, signed]) as server:
        assert ask(server).text == "hi"
        with pytest.raises(PromptTooLong):
            ask(server, Request((Message("user", "long " * 5000),)))
    assert server.requests[1]["reasoning_effort"] == "none"


def test_no_code_leaves_unless_a_model_is_named(monkeypatch):
    monkeypatch.setattr(embedded, "installed", lambda: False)
    events = []
    with Server() as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        with choice.open_models(Options(), events.append) as models:
            assert models is None
        assert "pip install '.[local]'" in events[0].note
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
