"""mini-swe-agent as the proposer. It is large, so this runs only where `mini` is on the PATH."""

import json
import shlex
import shutil

import pytest

from tests.model.server import Server, completion


def bash(command):
    function = {"name": "bash", "arguments": json.dumps({"command": command})}
    answer = completion(
        "",
        "tool_calls",
        role="assistant",
        tool_calls=[{"id": "1", "type": "function", "function": function}],
    )
    answer.body["choices"][0]["index"] = 0
    return answer


@pytest.mark.skipif(not shutil.which("mini"), reason="pip install mini-swe-agent, on its own")
def test_mini_swe_agent_speeds_up_a_workload(cart, tmp_path):
    cart.write({"main.py": "import cart\nprint(len(cart.dedupe(list(range(4000)))))\n"})
    cart.env |= {
        "OPENAI_API_KEY": "made-up",
        "MSWEA_CONFIGURED": "1",
        "MSWEA_COST_TRACKING": "ignore_errors",
        "MSWEA_GLOBAL_CONFIG_DIR": str(tmp_path / "mini"),
        "LITELLM_LOCAL_MODEL_COST_MAP": "True",  # or it would fetch a price list
    }
    replies = [
        bash(f"printf %s {shlex.quote(cart.FAST)} > cart.py"),
        bash("echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT"),
    ]
    with Server(replies) as server:
        mini = (
            'mini -y --exit-immediately -m openai/test -t "$(cat)" '
            f"-c mini.yaml -c model.model_kwargs.api_base={server.url}"
        )
        agent = ("--agent-command", shlex.join(["sh", "-c", mini]))
        done = cart.run(
            "optimize", "--workload", "main.py", *agent, "--no-rules", "--top", "1", "--json"
        )
    assert done.verdicts == {"cart.py::dedupe": "faster"}, done.err
    assert "The call tree" in server.prompts()[0]
