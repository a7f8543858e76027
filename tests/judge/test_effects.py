"""Effects that leave every result as it was. Each refusal comes with a reproducer."""

import pytest

from coderefine.guest.effects import network
from coderefine.guest.effects.effect import notes

START = """\
import asyncio, contextvars, logging, threading, warnings
from asyncio import sleep
from typing import Callable
L = logging.getLogger("m")
"""
N, WAITING = "def f(n: bool):\n    ", "async def f(n: bool):\n    "
MOCKED = "from unittest.mock import Mock\nfrom m import f\ndef test():\n    f(Mock(), Mock())\n"

# name: (the module, what the patch replaces, with what, words of the reason)
DIFFERENT = {
    "stacklevel": (N + "L.warning('a', stacklevel=2)", "'a'", "'b'", "logs"),
    "log filter": (
        "L.addFilter(lambda record: not record.args)\n" + N + "L.warning('%s', n)",
        "'%s', n",
        "str(n)",
        "logs",
    ),
    "a logger's level": (
        N + "was = L.level; L.setLevel(40); L.setLevel(was)",
        "L.level",
        "L.getEffectiveLevel()",
        "`level` of the logger `m`",
    ),
    "a logger by name": (
        N + "logging.getLogger('db').propagate = True",
        "= True",
        "= False",
        "`propagate` of the logger `db`",
    ),
    "a handler left on": (
        N + "L.addHandler(h := logging.Handler()); L.removeHandler(h)",
        "; L.removeHandler(h)",
        "",
        "handlers of the logger `m`",
    ),
    "warning filter": (
        N + "pass",
        "pass",
        "warnings.simplefilter('error', UserWarning)",
        "filters",
    ),
    "imported sleep": (WAITING + "await sleep(0.02)", "0.02", "0.01", "sleeps"),
    "overlap": (
        WAITING + "await asyncio.sleep(0.01); await asyncio.sleep(0.01)",
        "asyncio.sleep(0.01); await asyncio.sleep(0.01)",
        "asyncio.gather(asyncio.sleep(0.01), asyncio.sleep(0.01))",
        "--allow concurrency",
    ),
    "task": (WAITING + "pass", "pass", "asyncio.create_task(asyncio.Event().wait())", "tasks"),
    "context": ("V = contextvars.ContextVar('v')\n" + WAITING + "pass", "pass", "V.set(n)", "`V`"),
    "event": ("E = threading.Event()\n" + N + "E.set()", "set", "clear", "`E`"),
    "inherited": (
        "class _A:\n    seen = []\nclass B(_A): ...\n" + N + "B.seen.append(1)",
        "(1)",
        "(2)",
        "`B.seen`",
    ),
    "reused buffer": (
        "def f(g: Callable[[list[int]], None]):\n    held = [1]\n    g(held)\n    held = []",
        "held = []",
        "held.clear()",
        "callback's arguments",
    ),
    "which callback": (
        "def f(g: Callable[[], None], h: Callable[[], None]):\n    g()",
        "    g()",
        "    h()",
        "callback",
    ),
    "two mocks": (
        "def f(a, b):\n    a.save(); b.tell()",
        "a.save(); b.tell()",
        "b.tell(); a.save()",
        "mocks",
    ),
    "a mock's part": ("def f(a, b):\n    a.bar.value = 1", "= 1", "= 2", "differ"),
}


@pytest.mark.parametrize("name", DIFFERENT)
def test_it_is_seen(judged, name):
    module, old, new, words = DIFFERENT[name]
    files = {"m.py": START + module, "test_m.py": MOCKED if "mock" in name else None}
    verdict = judged(files, {"m.py": START + module.replace(old, new)})
    assert verdict.name == "differs" and words in verdict.reason and verdict.reproducer


_IN_FOLDER = """\
import os, pathlib, sqlite3
def f(n: bool):
    sqlite3.connect("shop.db").execute("CREATE TABLE t (x)")
    box = os.open("data", os.O_RDONLY)
    try:
        pass
    finally:
        os.close(box)
"""
FILE_CHANGES = {
    "beside a database": ("pathlib.Path('shop.db.bak').touch()", "shop.db.bak"),
    "removed": ("os.remove('old.txt', dir_fd=box)", "removes data/old.txt"),
    "renamed": ("open('a', 'w').close(); os.rename('a', 'b', dst_dir_fd=box)", "data/b"),
    "a new folder": ("os.mkdir('sub', dir_fd=box)", "data/sub"),
    "opened": ("os.close(os.open('new', os.O_CREAT, dir_fd=box))", "data/new"),
    "a link": ("os.symlink('old.txt', 'link', dir_fd=box)", "data/link"),
}


@pytest.mark.parametrize("name", FILE_CHANGES)
def test_a_file_is_seen_however_it_is_named(judged, name):
    change, path = FILE_CHANGES[name]
    files = {"m.py": _IN_FOLDER, "data/old.txt": "text"}
    verdict = judged(files, {"m.py": _IN_FOLDER.replace("pass", change)})
    assert verdict.name == "differs" and path in str(verdict.counterexample)


def test_a_global_that_is_set_to_none_is_said_to_be(judged):
    module = "LAST = 0\n" + N + "global LAST"
    told = judged({"m.py": module}, {"m.py": module + "; LAST = None"}).counterexample
    assert (told.original, told.candidate) == ("does nothing of the kind", "leaves it as None")


def test_a_logger_that_is_put_back_or_only_fetched_is_no_difference(judged):
    module = START + N + "logging.getLogger('db').info('a')"
    patched = (
        START + "D = logging.getLogger('db')\n" + N + "D.setLevel(9); D.setLevel(0); D.info('a')"
    )
    assert judged({"m.py": module}, {"m.py": patched}).name == "same"


def test_writes_keep_their_order_across_connections_that_were_open_already(monkeypatch):
    monkeypatch.setattr(notes, "is_active", True)
    requests = network.Requests()
    requests.start(thorough=False)
    send = requests._noting(lambda sender, data: len(data))
    for at, sender in enumerate("abab"):
        send(sender, b"POST /%d HTTP/1.1\r\nAccept-Language: de\r\nAccept: */*\r\n\r\n" % at)
    (change,) = requests.changes()
    assert change.value == [f"POST /{at} accept-language: de " for at in range(4)]
