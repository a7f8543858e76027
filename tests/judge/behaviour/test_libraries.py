"""What a function does through the objects of Python's library is seen like anything else."""

import textwrap

import pytest

IMPORTS = """\
import collections, concurrent.futures, dataclasses, io, logging, os, re, sqlite3, subprocess
import sys, tempfile, threading, time, urllib.request
"""
# name: (the module, text in it, what a wrong patch puts there)
WRONG = {
    "a request": (
        "def f(n: int):\n    return urllib.request.Request('http://x', headers={'N': str(n)})",
        "str(n)",
        "str(-n)",
    ),
    "a finished process": (
        "def f(n: int):\n    return subprocess.CompletedProcess([], n)",
        "[], n",
        "[], 0",
    ),
    "a future": (
        """
        def f(n: int):
            future = concurrent.futures.Future()
            future.set_result(n)
            return future
        """,
        "result(n)",
        "result(-n)",
    ),
    "an event": (
        "def f(n: int):\n    done = threading.Event()\n    done.set()\n    return done, n",
        "done.set()",
        "done.clear()",
    ),
    "a temporary file": (
        """
        def f(n: int):
            file = tempfile.SpooledTemporaryFile(mode="w+")
            file.write(str(n))
            file.seek(0)
            return file
        """,
        "seek(0)",
        "flush()",
    ),
    "a column's name": (
        """
        def f(n: bool):
            db = sqlite3.connect(":memory:")
            db.row_factory = sqlite3.Row
            return db.execute("SELECT ? AS total", [n]).fetchone()
        """,
        "AS total",
        "AS amount",
    ),
    "a renamed folder": (
        """
        def f(n: int):
            os.mkdir("stage")
            with open("stage/page", "w") as page:
                page.write(str(n))
            os.rename("stage", "site")
        """,
        "str(n)",
        "str(-n)",
    ),
    "a stream bound on import": (
        "def f(n: int):\n    _say(n)\ndef _say(n, out=sys.stdout):\n    print(n, file=out)",
        "_say(n)",
        "_say(-n)",
    ),
    "a logged exception": (
        """
        def f(n: int):
            try:
                return 1 // n
            except ZeroDivisionError:
                logging.getLogger("m").exception("none")
        """,
        ".exception",
        ".error",
    ),
    "a record's extras": (
        "def f(n: int):\n    logging.getLogger('m').info('seen', extra={'count': n})",
        "': n",
        "': -n",
    ),
    "another clock": ("def f(n: int):\n    return n, time.time()", "time.time", "time.monotonic"),
    "another pattern": (
        "_A, _B = re.compile('a'), re.compile('b')\ndef f(n: int):\n    return n, _A",
        "n, _A",
        "n, _B",
    ),
    "the order of a global": (
        """
        RECENT = collections.OrderedDict(a=1, b=2)
        def f(n: int):
            RECENT.move_to_end("a")
            return n
        """,
        '"a")',
        '"b")',
    ),
    "a dataclass's lock": (
        """
        @dataclasses.dataclass
        class _Guard:
            lock: object = dataclasses.field(default_factory=threading.Lock)
        def f(n: int):
            with _Guard().lock:
                return n
        """,
        "_Guard().lock",
        "io.StringIO()",
    ),
    "a late error's message": (
        "def f(n: int):\n    yield from range(3)\n    raise ValueError(f'row {n}')",
        "{n}",
        "{n + 1}",
    ),
    "a connection's setting": (
        """
        def f(n: bool):
            db = sqlite3.connect(":memory:")
            db.execute("PRAGMA foreign_keys = ON")
            return db
        """,
        "= ON",
        "= OFF",
    ),
    "warnings that stay off": (
        "import warnings\ndef f(n: bool):\n    return n",
        "return n",
        "return warnings.simplefilter('ignore') or n",
    ),
    "a row that is hashed by its id": (
        """
        class User:
            def __init__(self, id):
                self.id, self.roles = id, 0
            def __eq__(self, other):
                return self.id == other.id
            def __hash__(self):
                return hash(self.id)
        def f(n: bool):
            return [[User(n) for _ in "ab"]]
        """,
        'User(n) for _ in "ab"]',
        "User(n)] * 2",
    ),
    "a read-only array": (
        "import numpy\ndef f(n: bool):\n    return numpy.tile([n], (2, 1))",
        "tile",
        "broadcast_to",
    ),
    "an index's frequency": (
        """
        import pandas
        def f(n: bool):
            days = pandas.date_range("2020", periods=2 + n)
            return days
        """,
        "return days",
        "return pandas.DatetimeIndex(days.to_numpy())",
    ),
    "what an unsaved row is linked to": (
        """
        from sqlalchemy import Column, ForeignKey, Integer, orm
        Base = orm.declarative_base()
        class Line(Base):
            __tablename__ = "line"
            id = Column(Integer, primary_key=True)
            cart_id = Column(ForeignKey("cart.id"))
        class Cart(Base):
            __tablename__ = "cart"
            id = Column(Integer, primary_key=True)
            lines = orm.relationship(Line)
        def f(n: bool):
            return Cart(lines=[Line(id=1)] * n)
        """,
        " * n",
        "",
    ),
    "a moment's zone": (
        """
        from datetime import UTC, datetime
        from zoneinfo import ZoneInfo
        def f(n: bool):
            return datetime(2024, 1, 1 + n, tzinfo=ZoneInfo("Europe/London"))
        """,
        'ZoneInfo("Europe/London")',
        "UTC",
    ),
    "a statement that is not yet run": (
        """
        from sqlalchemy import column, select
        def f(n: bool):
            return select(column("id")).where(column("age") > 17 + n)
        """,
        "17",
        "18",
    ),
    "NumPy's errors that stay off": (
        "import numpy\ndef f(n: bool):\n    return n",
        "return n",
        "return numpy.seterr(all='ignore') and n",
    ),
    "a long batch": (
        """
        def f(sink: collections.abc.Callable[[list[int]], None]):
            sink([*range(3000)])
        """,
        "range(3000)",
        "range(1, 3001)",
    ),
}


def _module(text):
    return f"{IMPORTS}{textwrap.dedent(text)}\n"


@pytest.mark.parametrize("name", WRONG)
def test_it_is_seen(judged, name):
    text, old, new = WRONG[name]
    verdict = judged({"m.py": _module(text)}, {"m.py": _module(text.replace(old, new))})
    assert verdict.name == "differs"


MAILING = """\
class Letter:
    def __init__(self, to):
        self.to = to

def post(mailer, names):
    batch = [Letter(name) for name in names]
    mailer.send(batch)
    mailer.count = len(batch)
    batch.clear()
"""
MAILING_TEST = """\
from unittest.mock import Mock
from m import post
def test():
    mailer = Mock(servers=[Mock()])
    post(mailer, ["a", "b"])
    assert mailer.send.call_count == 1
"""


@pytest.mark.parametrize(
    ("old", "new", "name"),
    [
        ("Letter(name)", "Letter(names[0])", "differs"),
        ("len(batch)", "1", "differs"),
        ("[Letter(name) for name in names]", "list(map(Letter, names))", "same"),
        ("self.to = to", "self.to = self.first = to", "same"),
    ],
)
def test_what_a_mock_is_given_is_seen_as_it_was_then(judged, old, new, name):
    files = {"m.py": MAILING, "test_m.py": MAILING_TEST}
    assert judged(files, {"m.py": MAILING.replace(old, new)}).name == name


def test_a_lost_call_to_a_mock_has_a_reproducer(judged):
    files = {"m.py": MAILING, "test_m.py": MAILING_TEST}
    patched = MAILING.replace("    mailer.send(batch)", "    batch and mailer.send(batch)")
    assert "mailer.mock_calls" in judged(files, {"m.py": patched}).reproducer.source


def test_text_that_a_mock_is_given_is_only_text(judged):
    module = "def post(mailer, names):\n    mailer.send(' <- {' + names[0])\n"
    files = {"m.py": module, "test_m.py": MAILING_TEST}
    assert judged(files, {"m.py": module.replace("[0]", "[-1]")}).name == "differs"


def test_a_future_is_waited_for_only_if_a_thread_may_finish_it(judged):
    module = _module(
        "def f(n: bool):\n    return n, [concurrent.futures.Future() for _ in 'a' * 60]"
    )
    verdict = judged({"m.py": module}, {"m.py": module.replace("'a' * 60", "range(60)")})
    assert verdict.name == "same"


def test_an_address_in_capitals_is_no_variation(judged):
    module = "def f(n: bool):\n    return n + n, f'<at 0x{id(object()):X}>'\n"
    assert judged({"m.py": module}, {"m.py": module.replace("n + n", "2 * n")}).name == "same"


def test_a_pattern_may_be_hoisted(judged):
    module = "import re\ndef f(n: int):\n    return n, re.compile('a+')\n"
    patched = "import re\n_A = re.compile('a+')\ndef f(n: int):\n    return n, _A\n"
    assert judged({"m.py": module}, {"m.py": patched}).name == "same"


def test_a_duration_may_be_taken_from_another_clock(judged):
    module = _module("def f(n: int):\n    t = time.time()\n    time.sleep(0.1)\n")
    module += "    return n, time.time() - t\n"
    patched = module.replace("time.time", "time.perf_counter")
    assert judged({"m.py": module}, {"m.py": patched}).name == "same"


def test_a_file_that_was_open_already_is_a_blind_spot(judged):
    module = "_LOG = open('audit.log', 'a')\ndef f(n: int):\n    _LOG.write(str(n))\n"
    verdict = judged({"m.py": module}, {"m.py": module.replace("str(n)", "str(-n)")})
    assert verdict.reason_code == "blind-spot" and "`_LOG`" in verdict.reason


@pytest.mark.slow
def test_a_global_frame_may_not_be_changed_in_place(judged):
    module = """\
import pandas
PRICES = pandas.DataFrame({"net": [3, 1, 2]})
def f(n: bool):
    prices = PRICES.copy()
    prices["net"] += n
    return int(prices["net"].sum())
"""
    assert judged({"m.py": module}, {"m.py": module.replace(".copy()", "")}).name == "differs"


def test_numpys_nan_is_nan(judged):
    module = "import numpy\ndef f(n: bool):\n    return float('nan')\n"
    patched = {"m.py": module.replace("float(", "numpy.float64(")}
    assert judged({"m.py": module}, patched, allow=("numeric-types",)).name == "same"
