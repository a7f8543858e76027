import json
import os
import signal
import time
from contextlib import suppress
from pathlib import Path

import pytest

from tests.model.server import Raw, Server, block

RULES = ("--model", "none", "--json")
BOTH = {"cart.py::dedupe": "faster", "cart.py::unique": "faster"}


@pytest.fixture
def pair(cart):
    return cart.write({"cart.py": cart.SLOW + "\n\n" + cart.SLOW.replace("dedupe", "unique")})


def asking(server):
    return "--model", "test", "--base-url", server.url, "--no-rules", "--rounds", "1"


def processes_in(folder):
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            found += [process] if os.readlink(process / "cwd").startswith(str(folder)) else []
    return found


@pytest.mark.slow
def test_a_folder_in_threads_then_in_shards_from_the_store(pair):
    pair.write({"main.py": "import cart\ncart.unique(cart.dedupe(list(range(500))))\n"}).commit()
    command = ("optimize", ".", *RULES, "--workload", "main.py")
    done = pair.run(*command, "--jobs", "2", "--check", "--patch", "whole.patch")
    assert (done.status, done.verdicts) == (1, BOTH)
    assert json.loads(done.out)["program"]["workload"] == "the whole workload"
    assert pair.git("status", "--short", "--ignored").out == "?? whole.patch\n!! .coderefine/\n"

    shards = [pair.run(*command, "--shard", f"{index}/3") for index in (1, 2, 3)]
    results = [result for shard in shards for result in shard.results]
    assert sorted((x["target"], x["cached"]) for x in results) == [(x, True) for x in BOTH]
    pair.write({f"{index}.json": shard.out for index, shard in enumerate(shards)})
    merge = ("report", "0.json", "1.json", "2.json", "--json", "--patch", "merged.patch")
    assert pair.run(*merge, "--html", "report.html").verdicts == BOTH
    assert pair.read("merged.patch") == pair.read("whole.patch")
    assert "cart.py::unique" in pair.read("report.html")

    pair.git("apply", "merged.patch")
    assert pair.run("optimize", ".", *RULES).results == []
    assert "not the file that was judged" in pair.run(*merge).err


@pytest.mark.slow
def test_winners_that_collide_are_not_both_kept(pair):
    def reply(name, code):
        return block(f"def _fast(xs):\n    return {code}\ndef {name}(items):\n return _fast(items)")

    replies = [reply("dedupe", "list(dict.fromkeys(xs))"), reply("unique", "[*dict.fromkeys(xs)]")]
    with Server(replies) as server:
        done = pair.run("optimize", *BOTH, *asking(server), "--json", "--apply")
    assert list(done.verdicts.values()) == ["faster", "invalid"]
    assert pair.read("cart.py").count("def _fast") == 1


@pytest.mark.slow
def test_a_wrong_key_is_the_users_to_fix_and_is_not_remembered(cart):
    with Server(
        [Raw({"error": {"message": "no"}}, status=401), block("def dedupe(): 1")]
    ) as server:
        done = cart.run("optimize", "cart.py::dedupe", *asking(server))
        assert (done.status, done.out) == (2, "")
        assert "key" in done.err.splitlines()[-1].lower()
        done = cart.run("optimize", "cart.py::dedupe", *asking(server), "--json")
        assert done.verdicts == {"cart.py::dedupe": "invalid"}


@pytest.mark.parametrize(("number", "jobs"), [(signal.SIGINT, 1), (signal.SIGTERM, 2)])
def test_an_interrupted_run_leaves_nothing(pair, number, jobs):
    stuck = "import cart, time\ndef test_it():\n    open('running', 'w')\n    time.sleep(200)\n"
    pair.write({"test_cart.py": stuck + "    cart.dedupe(cart.unique([]))\n"}).commit()
    process = pair.start("optimize", *BOTH, *RULES, "--jobs", jobs)
    while process.poll() is None and not any("running" in x[2] for x in os.walk(pair.scratch)):
        time.sleep(0.05)
    assert processes_in(pair.scratch)
    process.send_signal(number)
    _, err = process.communicate(timeout=100)
    assert (process.returncode, "Traceback" in err) == (130, False)
    assert not processes_in(pair.scratch)
    assert not list(pair.scratch.iterdir())
    assert pair.git("status", "--short").out == ""
