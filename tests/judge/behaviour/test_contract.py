"""Each rule of "behaves the same": a candidate that breaks only that rule is refused."""

import subprocess
import sys

import pytest

XS = "def f(xs: list[int]):\n    "
N = "def f(n: int):\n    "
POINT = "class P:\n    def __init__(self, x: int):\n        self.x = x\n"

# name: (what the module holds besides, the original, the candidate, words of the reason)
DIFFERENT = {
    "int-or-float": ("", N + "return [n // 1]", N + "return [n / 1]", "type of the result"),
    "int-or-bool": ("", XS + "return {'a': int(not xs)}", XS + "return {'a': not xs}", "type"),
    "list-or-tuple": ("", XS + "return [list(xs)]", XS + "return [tuple(xs)]", "type"),
    "dict-order": (
        "",
        XS + "return {x: 1 for x in xs}",
        XS + "return {x: 1 for x in sorted(xs)}",
        "order of the result",
    ),
    "dict-class": (
        "from collections import Counter\n",
        XS + "return dict(Counter(xs))",
        XS + "return Counter(xs)",
        "type",
    ),
    "attribute": (POINT, N + "return P(n)", N + "return P(abs(n))", "result"),
    "negative-zero": ("", N + "return 0.0", N + "return -0.0", "result"),
    "last-bit": (
        "",
        "def f(x: float):\n    return x / 10",
        "def f(x):\n    return x * 0.1",
        "rounding",
    ),
    "returns-argument": ("", XS + "return list(xs)", XS + "return xs", "shares"),
    "copies-argument": ("", XS + "return [xs]", XS + "return [xs[:]]", "shares"),
    "one-object-twice": ("", N + "return [[], []]", N + "return [[]] * 2", "shares"),
    "returns-global": ("G = [1]\n", N + "return G[:]", N + "return G", "result"),
    "exception-type": (
        "",
        XS + "return sorted(xs)[0]",
        XS + "return min(xs)",
        "type of the exception",
    ),
    "exception-message": (
        "",
        N + "raise ValueError(f'bad {n}')",
        N + "raise ValueError('bad')",
        "--allow messages",
    ),
    "exception-cause": (
        "",
        N + "raise ValueError('bad') from KeyError(n)",
        N + "raise ValueError('bad')",
        "message",
    ),
    "own-type-error": (
        "",
        N + "if n < 0:\n        raise TypeError\n    return n",
        N + "return n",
        "outcome",
    ),
    "stack-overflow": (
        "",
        XS + "return len(xs)",
        XS + "return 1 + f(xs[1:]) if xs else 0",
        "outcome",
    ),
    "edits-argument": ("", XS + "return sorted(xs)", XS + "xs.sort()\n    return xs[:]", "`xs`"),
    "empties-argument": (
        "",
        XS + "return sum(xs)",
        XS + "t = 0\n    while xs:\n        t += xs.pop()\n    return t",
        "`xs`",
    ),
    "edits-attribute": (
        POINT,
        "def f(p: P):\n    return p.x",
        "def f(p):\n    p.x += 1\n    return p.x - 1",
        "`p`",
    ),
    "edits-global": ("LOG = []\n", N + "LOG.append(n)", N + "return None", "global `LOG`"),
    "rebinds-global": ("C = 0\n", N + "global C\n    C += 1", N + "return None", "global `C`"),
    "edits-global-on-import": (
        "G = [2, 1]\n",
        N + "return n",
        "_S = G.sort()\n" + N + "return _S or n",
        "`m.G`",
    ),
    "stdout": ("", N + "print(n)", N + "print(abs(n))", "prints"),
    "stderr": ("import sys\n", N + "print(n, file=sys.stderr)", N + "return None", "stderr"),
    "log-level": (
        "import logging\nL = logging.getLogger('a')\n",
        N + "L.debug('%d', n)",
        N + "L.info('%d', n)",
        "logs",
    ),
    "warning": ("import warnings\n", N + "warnings.warn('old')", N + "return None", "warnings"),
    "file": (
        "from pathlib import Path\n",
        N + "Path('out').write_text(str(n))",
        N + "Path('out').write_text(str(abs(n)))",
        "files",
    ),
    "callback-order": (
        "from typing import Callable\n",
        "def f(xs: list[int], g: Callable[[int], None]):\n    for x in xs:\n        g(x)",
        "def f(xs, g):\n    for x in xs[::-1]:\n        g(x)",
        "callback",
    ),
    "random-state": (
        "import random\n",
        N + "return random.random() < 2",
        N + "return True",
        "`random`",
    ),
    "eager": (
        "from typing import Iterator\n",
        "def f(xs: Iterator[int]):\n    for x in xs:\n        yield x",
        "def f(xs):\n    yield from list(xs)",
        "how far it has read",
    ),
    "eager-over-list": (
        "",
        XS + "for x in xs:\n        yield x * 2",
        XS + "yield from [x * 2 for x in xs]",
        "after the caller edits an argument",
    ),
    "reads-further": (
        "from typing import Iterator\n",
        "def f(xs: Iterator[int]):\n    return any(x > 3 for x in xs)",
        "def f(xs):\n    return any([x > 3 for x in xs])",
        "`xs`",
    ),
    "one-shot": (
        "from typing import Iterable\n",
        "def f(xs: Iterable[int]):\n    xs = list(xs)\n    return sum(xs), len(xs)",
        "def f(xs):\n    return sum(xs), len(list(xs))",
        "result",
    ),
    "cached-result": (
        "",
        N + "return [n]",
        "_C = {}\n" + N + "return _C.setdefault(n, [n])",
        "second call",
    ),
    "cache-by-identity": (
        "",
        XS + "return sum(xs)",
        "_C = {}\n" + XS + "return _C.setdefault(id(xs), (xs, sum(xs)))[1]",
        "edits an argument",
    ),
    "cache-shares-first-result": (
        "",
        N + "return [n]",
        "_C = {}\n" + N + "if n in _C:\n        return _C[n][:]\n    _C[n] = [n]\n    return _C[n]",
        "edits an earlier result",
    ),
    "stale-global": (
        "WORDS = [1, 2, 3]\n",
        N + "return n in WORDS",
        "_W = frozenset(WORDS)\n" + N + "return n in _W",
        "a global changes",
    ),
    "stale-empty-set": (
        "BLOCKED = set()\n",
        N + "return n in BLOCKED",
        "_B = frozenset(BLOCKED)\n" + N + "return n in _B",
        "a global changes",
    ),
    "stale-setting": (
        POINT + "ORIGIN = P(3)\n",
        N + "return n + ORIGIN.x",
        "_X = ORIGIN.x\n" + N + "return n + _X",
        "a global changes",
    ),
    "stale-clock": (
        "import time\n",
        N + "return time.time()",
        "_T = []\n" + N + "_T.append(time.time())\n    return _T[0]",
        "result",
    ),
    "cache-with-poor-key": (
        "",
        N + "return n * 2",
        "_C = {}\n" + N + "return _C.setdefault(abs(n), n * 2)",
        "result",
    ),
    "magic-value": ("", N + "return n", N + "return 0 if n == 71234 else n", "result"),
    "magic-size": ("", XS + "return len(xs)", XS + "return len(xs[:777])", "result"),
    "past-64-bits": ("", N + "return n // 3", N + "return int(n / 3) - (n < 0 < n % 3)", "result"),
    "equal-not-identical": (
        "",
        "def f(a: int, b: int):\n    return a == b",
        "def f(a, b):\n    return a is b",
        "result",
    ),
    "non-ascii": (
        "",
        "def f(s: str):\n    return s.isdigit()",
        "def f(s):\n    return s != '' and not s.strip('0123456789')",
        "result",
    ),
    "unhashable": (
        "from typing import Any\n",
        "def f(x: Any):\n    return x in [1]",
        "def f(x):\n    return x in {1}",
        "outcome",
    ),
    "subprocess": ("import os\n", N + "os.system('true')", N + "os.system(':')", "process"),
    "database": (
        "import sqlite3\nDB = sqlite3.connect(':memory:')\nDB.execute('create table t(a)')\n",
        N + "DB.execute('insert into t values (1)')",
        N + "DB.execute('insert into t values (2)')",
        "database",
    ),
    "recursion-limit": (
        "import sys\n",
        N + "return n",
        N + "sys.setrecursionlimit(9999)\n    return n",
        "recursion limit",
    ),
}

SAME = {
    "set-built-in-another-order": ("", XS + "return set(xs)", XS + "return set(xs[::-1])"),
    "nan": ("", N + "return float('nan')", N + "return float('inf') - float('inf')"),
    "identity-of-immutables": ("", N + "t = (n,)\n    return t, t", N + "return (n,), (n + 0,)"),
    "iterator-class": ("", XS + "return (abs(x) for x in xs)", XS + "return map(abs, xs)"),
    "incidental-message": ("", XS + "return xs[-1]", XS + "return list(xs).pop()"),
    "no-nan-or-bool-unless-seen": (
        "",
        "def f(x: float, n: int):\n    return x == x, str(n)",
        "def f(x, n):\n    return True, '%d' % n",
    ),
    "cached-property": (
        "import functools\n" + POINT + "    @functools.cached_property\n    def y(self):\n"
        "        return 1\n",
        "def f(p: P):\n    return p.x + 1",
        "def f(p):\n    return p.x + p.y",
    ),
    "private-attribute": (
        POINT,
        "def f(p: P):\n    return p.x",
        "def f(p):\n    p._x = p.x\n    return p.x",
    ),
    "sound-cache": (
        "import functools\n",
        N + "return n * n",
        "@functools.cache\ndef _g(n):\n    return n * n\n" + N + "return _g(n)",
    ),
    "pinned": (
        "import datetime, random, time, uuid\n",
        N + "return time.time(), datetime.datetime.now(), uuid.uuid4(), random.random()",
        N + "t = time.time()\n    return t, datetime.datetime.now(), uuid.uuid4(), random.random()",
    ),
    "hoisted-look-up": (
        "SETTINGS = {'step': 2, 'name': 'a'}\n",
        XS + "return [x * SETTINGS['step'] for x in xs]",
        XS + "step = SETTINGS['step']\n    return [x * step for x in xs]",
    ),
    "original-hangs": (
        "",
        N + "while n:\n        n //= 2\n    return 0",
        N + "return 0",
    ),
}


@pytest.mark.parametrize("name", DIFFERENT)
def test_a_caller_could_tell(court, name):
    rest, original, candidate, words = DIFFERENT[name]
    verdict = court(f"{rest}{original}\n").judge(candidate)
    assert verdict.name == "differs", verdict.reason
    assert words in verdict.reason
    assert verdict.counterexample.original != verdict.counterexample.candidate


@pytest.mark.parametrize("name", SAME)
def test_a_caller_could_not_tell(court, name):
    rest, original, candidate = SAME[name]
    verdict = court(f"{rest}{original}\n").judge(candidate)
    assert verdict.name == "same", f"{verdict.reason}\n{verdict.counterexample}"
    assert verdict.evidence.inputs > 50


def test_the_counterexample_is_small_and_can_be_pasted(court):
    module = """\
import enum
from dataclasses import dataclass

class Kind(enum.Enum):
    SALE = 1
    REFUND = 2

@dataclass
class Row:
    kind: Kind
    cents: int

def f(rows: list[Row]):
    return sum(-r.cents if r.kind is Kind.REFUND else r.cents for r in rows)
"""
    candidate = "def f(rows):\n    return sum(r.cents for r in rows)\n"
    example = court(module).judge(candidate).counterexample
    assert example.call == "f([Row(kind=Kind.REFUND, cents=1)])"
    for source, said in ((module, example.original), (module + candidate, example.candidate)):
        script = f"{source}\nprint('returns', {example.call})"
        assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == said


def test_a_wrong_closure_is_caught_or_named_as_a_blind_spot(court):
    verdict = court(N + "return lambda: n\n").judge(N + "return lambda: -n")
    assert verdict.reason_code in ("differs", "blind-spot")


def test_an_attribute_that_only_the_patch_sets_is_a_lead(court):
    judge = court(POINT + "def f(p: P):\n    return p.x\n")
    verdict = judge.judge("def f(p):\n    p.y = p.x\n    return p.x")
    assert (verdict.name, verdict.evidence.leads) == ("same", ("P.y",))


def test_a_refusal_names_every_waiver_that_is_needed(court):
    module = """\
from typing import Callable
def f(x: float, tick: Callable[[], None]):
    tick()
    tick()
    if x < 0:
        raise ValueError("negative")
    return x / 10, 1
"""
    candidate = """\
def f(x, tick):
    tick()
    if x < 0:
        raise ValueError("below zero")
    return x * 0.1, 1.0
"""
    waivers = court(module).judge(candidate).waivers
    assert set(waivers) == {"rounding", "numeric-types", "messages", "fewer-callback-calls"}
    judge = court(module, allow=waivers)
    assert judge.judge(candidate).name == "same"
    wrong = judge.judge(candidate.replace("0.1", "0.1001"))
    assert (wrong.name, wrong.waivers) == ("differs", ())


@pytest.mark.slow
def test_only_the_order_that_every_hash_seed_gives_must_be_kept(court):
    judge = court("def f(words: list[str]):\n    return sorted(set(words), key=len)\n")
    wrong = judge.judge("def f(words):\n    return sorted(set(words))")
    assert wrong.name == "differs"
    right = judge.judge("def f(words):\n    return sorted(dict.fromkeys(words), key=len)")
    assert right.name == "same", right.reason
