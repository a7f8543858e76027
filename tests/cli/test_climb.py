"""Whole programs through the real command. Each gain is far above the threshold."""

import json
import shutil
from pathlib import Path

import pytest

from tests.model.server import Server, block

HELPDESK = Path(__file__).parents[2] / "tasks/examples/helpdesk"
MAIN = "import cart\nfor _ in range(40):\n    print(len(cart.unique(cart.dedupe([*range(300)]))))\n"
BRIEF = ("--compare-seconds", "8")


@pytest.mark.slow
def test_the_readmes_recording_replays(workdir):
    shutil.copytree(HELPDESK, workdir.root, dirs_exist_ok=True)
    done = workdir.run(
        "optimize", "--workload", "day.py", "--replay", "climb.jsonl", "--top", "1", *BRIEF
    )
    assert "This is a replay" in done.err
    assert "step 1  100% of the gain" in done.out
    assert "helpdesk/answers.py::excerpt" in done.out


def test_steps_resume_and_add_up_to_the_patch(cart):
    slow = cart.SLOW + "\n\n" + cart.SLOW.replace("dedupe", "unique")
    cart.write({"cart.py": slow, "main.py": MAIN}).commit()
    command = ("optimize", "--workload", "main.py", "--model", "none", "--json", *BRIEF)
    process = cart.start(*command)
    assert any(": faster" in line for line in process.stderr)
    process.kill()
    process.communicate()

    done = cart.run(*command, "--steps", "steps")
    assert "Resuming after 1 place" in done.err
    assert done.verdicts == {"cart.py::dedupe": "faster", "cart.py::unique": "faster"}
    found = json.loads(done.out)
    assert found["program"] == found["patch"]["timing"]
    assert sum(step["share"] for step in found["steps"]) == pytest.approx(1)
    assert [x["cached"] for x in cart.run(*command).results] == [True, True]

    slowest, *_ = found["profile"]["rows"]
    before, after = slowest["seconds"]
    assert slowest["function"] in done.verdicts
    assert before > after

    cart.run("report", "--patch", "whole.patch", "--markdown", "report.md")
    assert "### Step 2" in cart.read("report.md")
    assert cart.read("whole.patch") == found["patch"]["diff"]
    cart.git("am", *sorted((cart.root / "steps").iterdir()))
    assert cart.git("log", "--format=%s").out.count("Speed up") == 2
    cart.git("apply", "-R", "whole.patch")
    assert cart.read("cart.py") == slow


@pytest.mark.slow
def test_a_fault_that_only_the_sum_shows_is_mended_and_replays(cart, tmp_path):
    # A step is spared the test files that do not name what it changes, if there are many.
    tests = {f"test_{n}.py": "def test(): ...\n" for n in range(25)}
    tests["test_tag.py"] = "import cart\ndef test():\n    assert cart._TAG == 1\n"
    main = MAIN.replace("cart.unique", "list")
    cart.write({"cart.py": f"_TAG = 1\n\n\n{cart.SLOW}", "main.py": main, **tests})
    replies = [block(f"_TAG = 2\n\n\n{cart.FAST}", "cart.py"), block("_TAG = 1", "cart.py")]
    recording = tmp_path / "run.jsonl"
    command = ("optimize", "--workload", "main.py", "--json", "--top", "1", *BRIEF)
    with Server(replies) as server:
        model = ("--model", "m", "--base-url", server.url, "--record", recording)
        found = json.loads(cart.run(*command, *model).out)
    assert "test_tag.py::test" in server.prompts()[-1]
    assert found["patch"]["verdict"] == "faster" and "+_TAG" not in found["patch"]["diff"]
    first, mend = found["steps"]
    assert (first["share"], mend["share"], mend["changed"]) == (1, None, ["cart.py::_TAG"])
    again = json.loads(cart.run(*command, "--replay", recording).out)
    assert [x["diff"] for x in again["steps"]] == [first["diff"], mend["diff"]]


def test_drafts_are_run_and_profiled_but_only_the_judge_keeps_them(cart):
    cart.write({"cart.py": cart.SLOW, "main.py": MAIN.replace("cart.unique", "list")})
    heading, _, _ = cart.SLOW.partition("\n")
    bodies = [
        "return eval('items')",
        "return []",
        "return list(dict.fromkeys(items))[len(items) == 300 :]",
        "return _firsts(items)[:400]\n\n\ndef _firsts(x):\n    return [*dict.fromkeys(x)]",
    ]
    drafts = [block(f"{heading}\n    {x}", "cart.py") + "measure: now" for x in bodies]
    command = ("optimize", "--workload", "main.py", "--json", "--top", "1", "--no-rules", *BRIEF)
    with Server([*drafts, "submit: It hashes.", "decline: I give up."]) as server:
        done = cart.run(*command, "--model", "m", "--base-url", server.url)
    _, gated, broken, cut, sound, judged = server.prompts()
    assert "Verdict: invalid" in gated and "Verdict: tests-fail" in broken
    assert "Verdict: differs" in cut and "299" in cut.partition("Verdict:")[2]
    assert "Draft 4, in the code above" in sound and "\ndef _firsts(x):" in sound
    assert "Verdict: differs" in judged and done.verdicts == {"cart.py::dedupe": "differs"}


def test_salvage_names_the_fault_and_writes_the_rest(cart):
    last = "\n\ndef last(items: list[int]) -> int:\n    return items[{}]\n"
    cart.write({"cart.py": cart.SLOW + last.format(-1)}).commit()
    fast = cart.SLOW.partition("\n")[0] + "\n    return list(dict.fromkeys(items))\n"
    cart.write({"cart.py": fast + last.format(0)})
    done = cart.run("verify", "--salvage", "--json", "--patch", "sound.patch", *BRIEF)
    salvaged = json.loads(done.out)["salvaged"]
    assert (done.status, salvaged["verdict"]) == (1, "faster")
    assert [x["change"] for x in salvaged["faults"]] == ["cart.py::last"]
    assert cart.read("sound.patch") == salvaged["diff"]
    cart.git("checkout", "cart.py")
    cart.git("apply", "sound.patch")
    assert cart.read("cart.py") == fast + last.format(-1)


def test_salvage_leaves_out_a_link_that_cannot_be_judged(cart):
    cart.commit()
    cart.write({"cart.py": cart.SLOW.partition("\n")[0] + "\n" + cart.FAST.partition("\n")[2]})
    (cart.root / "basket.py").symlink_to("cart.py")
    cart.git("add", "basket.py")
    done = cart.run("verify", "--salvage", "--json", "--patch", "sound.patch", *BRIEF)
    salvaged = json.loads(done.out)["salvaged"]
    assert (done.status, salvaged["verdict"]) == (1, "faster")
    (fault,) = salvaged["faults"]
    assert (fault["change"], fault["reason_code"]) == ("basket.py", "unjudged-file")
    assert cart.read("sound.patch") == salvaged["diff"]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["optimize"], "give --workload"),
        (["optimize", ".", "--steps", "."], "holds other files"),
        (["optimize", ".", "--agent-command", "no-such-agent"], "names no program"),
        (["optimize", ".", "--agent-command", "true", "--jobs", "2"], "drop --jobs"),
        (["verify", "cart.py::dedupe", "cart.py", "--salvage"], "takes a patch apart"),
    ],
)
def test_a_mistake_gets_one_sentence(cart, arguments, words):
    done = cart.run(*arguments)
    assert (done.status, words in done.err) == (2, True), done.err
