"""Each mode of the search, through the real command, judge and sandbox, with scripted replies."""

import shlex
import sys

import pytest

from tests.model.server import Server, block, critique, error

RIGHT = block("def dedupe(items):\n    return list(dict.fromkeys(items))")
# Both pass the project's test.
SORTED = block("def dedupe(items):\n    return sorted(set(items))")
POSITIVE = block("def dedupe(items):\n    return [x for x in dict.fromkeys(items) if x >= 0]")
ADVICE = "Mind the order of arrival."


def optimize(project, server, *flags, rules=False):
    model = ("--model", "test", "--base-url", server.url) if server else ()
    flags += () if rules else ("--no-rules",)
    return project.run("optimize", "cart.py::dedupe", "--json", *model, *flags)


def verdicts(result):
    return [attempt["verdict"] for attempt in result["attempts"]]


@pytest.mark.slow
def test_a_counterexample_repairs_a_wrong_candidate_and_the_run_replays(cart, tmp_path):
    def repair(body):
        told = "this attempt:" in body["messages"][-1]["content"]
        return RIGHT if told else SORTED

    cart.env["OPENAI_API_KEY"] = key = "sk-test-0123456789abcdef"
    recording = tmp_path / "run.jsonl"
    with Server([repair], [critique(9, ADVICE)]) as server:
        done = optimize(cart, server, "--record", recording, "--show-prompts")
    [result] = done.results
    assert verdicts(result) == ["differs", "faster"]
    assert (result["author"], result["stopped"]) == ("model:test", "critique satisfied")
    assert (result["prompt_tokens"], result["completion_tokens"]) == (400, 40)
    assert "dict.fromkeys" in result["diff"]

    first, second = server.prompts()
    call = result["attempts"][0]["counterexample"].partition("\n")[0]
    assert "hot line at `if item not in seen:`" in first
    assert second.index(call) < second.index(ADVICE)
    assert call in server.prompts("critique")[0]
    assert second in done.err
    assert server.keys[0] == key
    assert key not in done.out + done.err + recording.read_text()

    [again] = optimize(cart, None, "--replay", recording).results
    assert (again["diff"], verdicts(again)) == (result["diff"], verdicts(result))
    assert not again["cached"]


@pytest.mark.parametrize(
    ("mode", "told"),
    [
        ("execution", ["this attempt:"]),
        ("self", [ADVICE]),
        ("generic", ["could be faster"]),
        ("none", []),
    ],
)
def test_feedback_modes(cart, mode, told):
    with Server([SORTED, POSITIVE], [critique(3, ADVICE)]) as server:
        [result] = optimize(cart, server, "--feedback", mode, "--rounds", 2).results
    prompt = server.prompts()[1]
    assert [x for x in ("this attempt:", ADVICE, "could be faster") if x in prompt] == told
    assert "sorted(set(items))" in prompt
    assert ["differs" in x for x in server.prompts("critique")] == [False] * (mode == "self")
    assert not result["kept"]


@pytest.mark.parametrize(
    ("search", "rounds", "moved"),
    # The round limit scales the temperature: so many rounds make annealing all but sure to move.
    [
        ("greedy", 3, False),
        pytest.param("always", 3, True, marks=pytest.mark.slow),
        pytest.param("anneal", 100, True, marks=pytest.mark.slow),
    ],
)
def test_searches(cart, search, rounds, moved):
    with Server([RIGHT, SORTED, ""]) as server:
        [result] = optimize(cart, server, "--search", search, "--rounds", rounds).results
    improving = server.prompts()[2].partition("The attempt to improve")[2]
    assert ("sorted(set" in improving, "fromkeys" in improving) == (moved, not moved)
    assert "dict.fromkeys" in result["diff"]


@pytest.mark.slow
def test_samples_a_second_critic_and_the_projects_own_prompt(cart):
    cart.write({"prompts/propose.txt": b"\xef\xbb\xbfHurry $name along, for $$5:\r\n\r\n$code\r\n"})
    flags = ("--samples", 3, "--critic-model", "critic", "--prompts", "prompts")
    with Server([SORTED, RIGHT, block("def dedupe(items):\n    ...")], [critique(9)]) as server:
        [result] = optimize(cart, server, *flags).results
    assert sorted(verdicts(result)) == ["differs", "faster", "invalid"]
    assert [body["model"] for body in server.requests] == ["test"] * 3 + ["critic"]
    assert server.prompts()[0].startswith("Hurry dedupe along, for $5:\n\n```python\ndef dedupe")
    assert "fromkeys" in server.prompts("critique")[0]


@pytest.mark.slow
def test_an_attempt_from_a_file_is_repaired_until_the_tokens_run_out(cart):
    cart.write({"attempt.py": "def dedupe(items):\n    return items\n"})
    with Server([RIGHT]) as server:
        [result] = optimize(cart, server, "--from", "attempt.py", "--max-tokens", 200).results
    assert (verdicts(result), result["stopped"]) == (["tests-fail", "faster"], "token limit")
    assert "test_dedupe fails" in server.prompts()[0]
    assert "[1, 2, 1]" in server.prompts()[0]


def test_a_spent_time_limit_asks_the_model_nothing(cart):
    with Server([RIGHT], []) as server:
        [result] = optimize(cart, server, "--max-seconds", 0.001).results
    assert (result["stopped"], result["kept"], server.prompts()) == ("time limit", False, [])


@pytest.mark.slow
def test_a_rule_seeds_the_search_and_outlives_the_model(cart):
    with Server([SORTED, error(401, "expired")]) as server:
        done = optimize(cart, server, rules=True)
    [result] = done.results
    assert (done.status, result["kept"], result["author"][:5]) == (0, True, "rule:")
    assert "Verdict: faster" in server.prompts()[0]
    assert "expired" in done.err


def test_a_wrong_key_is_one_sentence(cart):
    with Server([error(401, "wrong key")]) as server:
        done = optimize(cart, server)
    assert done.status == 2
    assert "OPENAI_API_KEY" in done.err
    assert "Traceback" not in done.err


@pytest.mark.slow
def test_readability_with_a_command_as_the_writer(cart):
    program = f"import sys; assert '`dedupe` easier to read' in sys.stdin.read(); print({RIGHT!r})"
    flags = ("--model-command", shlex.join([sys.executable, "-c", program]))
    flags += ("--goal", "readability", "--critic-model", "critic")
    with Server(critiques=[critique(9)]) as server:
        [result] = optimize(cart, None, *flags, "--base-url", server.url).results
    assert (result["verdict"], result["kept"]) == ("clearer", True)
    assert "complexity 3 → 1" in result["reason"]
    assert ["fromkeys" in prompt for prompt in server.prompts("critique")] == [True]


@pytest.mark.slow
def test_the_model_writes_inputs_for_code_that_has_none(workdir):
    workdir.write(
        {
            "cart.py": """\
            def dedupe(order):
                seen = []
                for item in order["basket"]["items"]:
                    if item not in seen:
                        seen.append(item)
                return seen
            """
        }
    )
    fast = block('def dedupe(order):\n    return list(dict.fromkeys(order["basket"]["items"]))')
    calls = block('dedupe({"basket": {"items": [*range(400), 1]}})')
    with Server([fast], inputs=[calls]) as server:
        [result] = optimize(workdir, server, "--rounds", 1).results
    assert len(server.prompts("inputs")) == 1
    assert result["verdict"] == "faster"


@pytest.mark.slow
def test_the_embedded_runtime_runs_the_whole_loop(cart):
    flags = ("--model", "local:HuggingFaceTB/SmolLM2-135M-Instruct", "--rounds", 1)
    done = optimize(cart, None, *flags, "--reply-tokens", 100)
    [result] = done.results
    [attempt] = result["attempts"]
    assert (done.status, attempt["author"]) == (0, "model:SmolLM2-135M-Instruct")
    assert result["completion_tokens"] > 0
