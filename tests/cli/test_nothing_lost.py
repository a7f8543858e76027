"""Output flags spare the user's files, and a run that fails or is cut short keeps what it has."""

import errno
import json
import os
import shutil
import signal
import sqlite3
import threading
from contextlib import closing

import pytest

import coderefine
from coderefine.cli import commands, main
from coderefine.errors import CoderefineError
from coderefine.github.sarif import sarif
from coderefine.project import outputs
from coderefine.report.steps import STEP_OPENING
from tests.model.server import Raw, Server, block, completion, error

TARGET = "cart.py::dedupe"
MINE = {
    "empty/__init__.py": "",
    "marked.py": "# coderefine: skip-file\ncoderefine_recording = 1\n",
    "README.md": "# coderefine report card\n",
    "index.html": "<!doctype html>\n<title>shop</title>\n",
    "mine.patch": "diff --git a/a b/a\n--- a/a\n+++ b/a\n",
    "other.sarif": '{"runs": [{"tool": {"driver": {"name": "ruff"}}}]}',
}
KINDS = [x for x in vars(outputs).values() if isinstance(x, outputs.OutputKind)]


def asking(server, rounds=1):
    search = ("--no-rules", "--rounds", rounds, "--feedback", "execution")
    return "--model", "test", "--base-url", server.url, *search, "--json"


@pytest.mark.parametrize("kind", KINDS, ids=lambda kind: kind.flag)
def test_no_kind_of_output_replaces_a_file_of_the_users(workdir, kind):
    workdir.write(MINE)
    (workdir.root / "link.txt").symlink_to("empty/__init__.py")
    for name in (*MINE, "link.txt"):
        with pytest.raises(CoderefineError, match=f"{kind.flag} would replace"):
            outputs.check_paths({kind: str(workdir.root / name)})


@pytest.mark.parametrize(
    "command",
    [
        ("optimize", "--patch", "cart.py", "test_cart.py"),
        ("verify", TARGET, "cart.py", "--html", "cart.py"),
        ("report", "--markdown", "cart.py"),
        ("review", "--base", "HEAD", "--sarif", "cart.py"),
        ("optimize", TARGET, "--model-command", "cat", "--record", "cart.py"),
        ("optimize", TARGET, "--emit-tests", "cart.py"),
    ],
)
def test_each_flag_is_checked_before_any_work(cart, command):
    done = cart.run(*command)
    assert (done.status, done.out, len(done.err.splitlines())) == (2, "", 1)
    assert "would replace cart.py" in done.err
    assert cart.read("cart.py") == cart.SLOW


@pytest.mark.parametrize(
    ("command", "name"),
    [
        (("optimize", TARGET, "--model", "none", "--emit-tests"), "test_pinned_cart_dedupe.py"),
        (("verify", TARGET, "cart.py", "--emit-tests", "pins"), "pins/test_pinned_cart_dedupe.py"),
        (("verify", "--emit-tests", "../pins"), "../pins/test_difference.py"),
    ],
)
def test_a_name_that_emit_tests_makes_up_is_checked_before_any_work(cart, command, name):
    cart.write({name: "mine = 1\n"})
    done = cart.run(*command)
    assert (done.status, done.out, len(done.err.splitlines())) == (2, "", 1)
    assert f"would replace {name}" in done.err


def test_earlier_outputs_are_replaced_but_only_by_their_own_kind(cart):
    files = {"--patch": "p", "--html": "h", "--markdown": "m", "--emit-tests": "t.py"}
    flags = [word for pair in files.items() for word in pair]
    cart.write({"new.py": cart.FAST, "p": "", "s": sarif([])})
    assert cart.run("verify", TARGET, "new.py", "--same", *flags).status == 0
    for flag, name in (files | {"--sarif": "s"}).items():
        accepted = []
        for kind in KINDS:
            try:
                outputs.check_paths({kind: str(cart.root / name)})
            except CoderefineError:
                continue
            accepted.append(kind.flag)
        assert accepted == [flag]


def test_two_outputs_cannot_share_a_file(cart):
    done = cart.run("optimize", TARGET, "--patch", "out", "--html", "./out")
    assert (done.status, "both name" in done.err) == (2, True)


@pytest.mark.slow
@pytest.mark.parametrize("failure", [completion(None), error(401, "no"), error(400, "flagged")])
def test_a_models_failure_is_not_stored(cart, failure):
    with Server([failure, block("def dedupe(): 1")]) as server:
        assert cart.run("optimize", TARGET, *asking(server)).status == 2
        assert "No results are stored" in cart.run("report").err
        assert cart.run("optimize", TARGET, *asking(server)).verdicts == {TARGET: "invalid"}


def test_a_search_that_lost_a_reply_is_not_reused(cart):
    with Server([completion("def", "length")]) as server:
        runs = [cart.run("optimize", TARGET, *asking(server)) for _ in range(2)]
    assert [(x.results[0]["cached"], x.results[0]["lost_requests"]) for x in runs] == [
        (False, 1)
    ] * 2


def test_a_module_that_does_not_import_is_not_stored(cart):
    cart.write({"cart.py": "import not_installed\n" + cart.SLOW})
    assert cart.run("optimize", ".", "--model", "none", "--json").verdicts == {TARGET: "skipped"}
    assert "No results are stored" in cart.run("report").err


def test_an_interrupted_run_prints_and_stores_its_verdicts(cart):
    cart.write({"other.py": cart.SLOW})
    waiting = threading.Event()

    def hang(body):
        waiting.set()
        return Raw(hang=True)

    wrong = block("def dedupe(): 1")
    with Server([wrong, wrong, block(cart.FAST), hang]) as server:
        process = cart.start("optimize", "other.py::dedupe", TARGET, *asking(server, 2), "--apply")
        while not waiting.wait(0.1):
            assert process.poll() is None, process.communicate()
        process.send_signal(signal.SIGINT)
        out, _ = process.communicate()
    finished, unfinished = json.loads(out)["results"]
    assert (process.returncode, cart.read("cart.py")) == (130, cart.SLOW)
    assert (finished["verdict"], unfinished["verdict"]) == ("invalid", "unproven")
    assert [attempt["verdict"] for attempt in unfinished["attempts"]] == ["faster"]
    assert cart.run("report", "--json").results == [unfinished, finished]


def test_a_verdict_reached_on_a_full_disk_is_not_stored(cart, monkeypatch):
    full = shutil.disk_usage(cart.root)._replace(free=0)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: full)
    with pytest.raises(OSError, match="No space"):
        coderefine.verify(TARGET, "def other(): pass", root=cart.root)
    assert "No results are stored" in cart.run("report").err


def fill_sqlite():
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.execute("PRAGMA max_page_count = 1")
        connection.execute("CREATE TABLE t (x)")


def fail_a_copy():
    raise shutil.Error([("a", "b", str(OSError(errno.EDQUOT, os.strerror(errno.EDQUOT))))])


def fail_while_cleaning_up():
    try:
        raise OSError(errno.ENOSPC, "")
    finally:
        raise ValueError("closed file")


@pytest.mark.parametrize("fail", [fill_sqlite, fail_a_copy, fail_while_cleaning_up])
def test_a_full_disk_is_exit_2(fail, monkeypatch, capsys):
    monkeypatch.setattr(main, "_interrupt_on_signals", lambda: None)
    monkeypatch.setattr(commands, "run_command", lambda argv: fail())
    assert main.main(["scan"]) == 2
    assert "The disk is full" in capsys.readouterr().err


def test_a_function_of_a_patch_is_not_applied_without_the_rest(cart):
    helper = "def _unique(items):\n    return list(dict.fromkeys(items))\n"
    cart.commit().write({"cart.py": helper + "def dedupe(items):\n    return _unique(items)\n"})
    cart.write({"../new.diff": cart.git("diff").out.encode()}).git("checkout", ".")
    assert cart.run("verify", "--diff", "../new.diff", "--same").status == 0
    assert "part of a patch" in cart.run("report", "--apply").err
    assert cart.read("cart.py") == cart.SLOW


@pytest.mark.slow
def test_a_run_with_no_steps_leaves_the_earlier_ones(cart):
    cart.write({"steps/0001-f.patch": STEP_OPENING})
    done = cart.run("optimize", "cart.py::dedupe", "--model", "none", "--steps", "steps")
    assert "use --patch" in done.err and (cart.root / "steps/0001-f.patch").exists()
