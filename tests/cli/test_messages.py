"""What the user is told points the right way."""

import pytest

from coderefine.cli.commands import run_command
from coderefine.errors import CoderefineError

TARGET = "cart.py::dedupe"


@pytest.mark.parametrize(
    ("command", "typed", "offered"),
    [
        ("optimize", "--hmtl", "--html"),
        ("optimize", "--min_speedup=2", "--min-speedup"),
        ("verify", "--test", "--tests"),
        ("optimize", "--same", None),
        ("optimize", "--base", None),
        ("optimize", "--verbose", None),
        ("verify", "--model", None),
        ("verify", "--jobs", None),
        ("scan", "--apply", None),
    ],
)
def test_only_a_mistyped_flag_gets_a_suggestion(command, typed, offered):
    advice = f"did you mean {offered}\\?" if offered else "; see `coderefine"
    with pytest.raises(CoderefineError, match=advice):
        run_command([command, "cart.py", typed])


@pytest.mark.parametrize(
    "command",
    [
        ("optimize", ".", "--model", "none"),
        ("verify", TARGET, "cart.py"),
        ("verify", "--base", "HEAD"),
        ("review", "--base", "HEAD"),
    ],
)
def test_a_missing_workload_is_exit_2(cart, command):
    done = cart.commit().run(*command, "--workload", "python gone.py 3")
    assert (done.status, done.out) == (2, "")
    assert "--workload names gone.py" in done.err


def test_a_missing_workload_module_is_exit_2_and_skips_nothing(cart):
    cart.write({"other.py": cart.SLOW})
    targets = (TARGET, "other.py::dedupe")
    done = cart.run("optimize", *targets, "--model", "none", "--workload", "-m missing.module")
    assert (done.status, done.out) == (2, "")
    assert "--workload names -m missing.module, which is not a module" in done.err


@pytest.mark.slow
def test_a_fenced_candidate_is_read(cart):
    cart.write({"reply.md": f"Try this:\n\n```python\n{cart.FAST}```\n\nIt's linear.\n"})
    assert cart.run("verify", TARGET, "reply.md", "--same", "--json").results[0]["kept"]
    starting = ("--from", "reply.md", "--model", "none", "--no-rules", "--json")
    assert cart.run("optimize", TARGET, *starting).verdicts == {TARGET: "faster"}


def test_a_run_that_tried_nothing_says_so(cart):
    cart.write({"cart.py": cart.FAST})
    [result] = cart.run("optimize", TARGET, "--model", "none", "--json").results
    assert (result["verdict"], result["attempts"]) == ("unproven", [])
    assert result["reason"].startswith("Nothing was tried")
