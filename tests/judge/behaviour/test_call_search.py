"""Which calls are tried, and what is said when they show too little."""

import pytest

from coderefine.judge import search

XS = "def f(xs: list[int]):\n    "
N = "def f(n: int):\n    "


def test_a_seed_reproduces_a_run(court):
    module, candidate = XS + "return sum(xs)\n", XS + "return sum(reversed(xs))"
    runs = [court(module, seed=seed).judge(candidate).evidence for seed in (5, 5)]
    assert runs[0] == runs[1] and runs[0].seed == 5


def test_an_earlier_counterexample_is_tried_first(court):
    judge = court(N + "return n\n")
    assert judge.judge(N + "return 0 if n == 71234 else n").name == "differs"
    later = judge.judge(N + "return 0 if str(n)[::-1] == '43217' else n")
    assert (later.counterexample.call, later.evidence.inputs) == ("f(71234)", 0)


def test_an_assumption_narrows_the_domain_and_is_listed(court):
    module, candidate = N + "return abs(n)\n", N + "return n"
    assert "--assume" in court(module).judge(candidate).reason
    verdict = court(module, assume=("n >= 0",)).judge(candidate)
    assert (verdict.name, verdict.evidence.assumed) == ("same", ("n >= 0",))
    assert court(module, assume=("n is None",)).judge(candidate).name == "unproven"


def test_recorded_rows_keep_their_keys_and_gain_duplicates(court):
    module = """\
def f(orders, users):
    return [next(u["name"] for u in users if u["id"] == o["user"])
            for o in orders if any(u["id"] == o["user"] for u in users)]
"""
    tests = """\
from m import f
def test():
    assert f([{"user": 70}], [{"id": 70, "name": "a"}, {"id": 80, "name": "b"}]) == ["a"]
"""
    judge = court(module, tests)
    candidate = """\
def f(orders, users):
    names = {u["id"]: u["name"] for u in ORDER(users)}
    return [names[o["user"]] for o in orders if o["user"] in names]
"""
    assert judge.judge(candidate.replace("ORDER", "list")).name == "differs"
    assert judge.judge(candidate.replace("ORDER", "reversed")).name == "same"


def test_a_list_that_was_only_seen_empty_is_still_filled(court):
    judge = court("def f(xs):\n    return [x * 2 for x in xs]\n", call=("f([])",))
    assert judge.judge("def f(xs):\n    return []").name == "differs"


def test_a_value_that_is_tested_for_its_type_also_gets_another(court):
    module = "def f(xs):\n    return [x if isinstance(x, int) else x.upper() for x in xs]\n"
    assert court(module, call=("f([1])",)).judge(module.replace("upper", "lower")).name == "differs"


def test_an_untested_function_that_is_slow_on_every_input_is_still_run(court):
    judge = court(N + "return sum(range(6_000_000)) + n\n")
    assert judge.judge(N + "return n").name == "differs"


def test_one_thing_that_may_be_a_list_is_also_given_as_several(court):
    module = """\
        def f(text, endings):
            if isinstance(endings, list):
                return any(text.endswith(each) for each in endings)
            return text.endswith(endings)
    """
    tests = "from m import f\ndef test():\n    assert f('a.py', '.py') and not f('a.py', '.c')\n"
    assert court(module, tests).verify(module.replace("any(", "all(")).name == "differs"
    assert court(module, tests).verify(module.replace("each", "one")).name == "same"


@pytest.mark.parametrize(("calls", "is_drawn"), [((), True), (("f([1, 2])",), False)])
def test_hypothesis_draws_calls_where_none_was_recorded(court, monkeypatch, calls, is_drawn):
    asked, drawn = [], search._drawn
    monkeypatch.setattr(search, "_drawn", lambda *given: asked.append(given[0]) or drawn(*given))
    verdict = court(XS + "return sum(xs)", call=calls).verify(XS + "return sum(iter(xs))")
    assert verdict.name == "same"
    assert ("draw_calls" in asked) is is_drawn


MEMO = "seen = {{}}\n    return [seen.setdefault({0}, str({0})) for x in xs]"
EQUAL = {
    "float": ("list[float]", "x", "-0.0"),
    "decimal": ("list[Decimal]", "x", "Decimal("),
    "within": ("list[tuple[str, float]]", "x[1]", "-0.0"),
}


@pytest.mark.parametrize("name", EQUAL)
def test_items_that_are_equal_but_print_differently_meet_in_one_list(court, name):
    hint, item, words = EQUAL[name]
    start = f"def f(xs: {hint}):\n    "
    module = f"from decimal import Decimal\n{start}return [str({item}) for x in xs]\n"
    verdict = court(module).judge(start + MEMO.format(item))
    assert verdict.name == "differs" and words in verdict.counterexample.call


def test_an_argument_is_edited_while_a_generator_that_reads_it_is_half_used(court):
    start = "def f(words: list[str], wanted: list[str]):\n    "
    tests = "from m import f\ndef test():\n    assert list(f(['a', 'b'], ['b'])) == ['b']\n"
    body = "yield from (x for x in words if x in wanted)\n"
    verdict = court(start + body, tests).judge(f"{start}wanted = set(wanted)\n    {body}")
    assert verdict.name == "differs" and "wanted." in verdict.counterexample.call


@pytest.mark.parametrize(("assume", "name"), [((), "differs"), (("len(xs) < 900",), "same")])
def test_a_slow_originals_largest_call_is_compared_unless_assumed_away(court, assume, name):
    module = XS + "return sum(max(xs) for _ in xs)\n"
    candidate = XS + "return max(xs, default=0) * int(str(len(xs))[-3:])"
    assert court(module, assume=assume).judge(candidate).name == name


def test_a_text_that_only_a_pattern_suggests_is_tried(court):
    module = "import re\ndef f(s: str):\n    return re.fullmatch(r'[A-C]{3}:\\d{4}!', s) and 1\n"
    candidate = module.removeprefix("import re\n").replace("and 1", "and 2")
    assert court(module).judge(candidate).name == "differs"


def test_a_cache_that_nothing_watches_is_still_found(court):
    judge = court(XS + "return sum(xs)", call=("f([1, 2])",))
    hidden = "import math\n    known = vars(math).setdefault('_known', {})\n    "
    verdict = judge.judge(XS + hidden + "return known.setdefault(len(xs), sum(xs))")
    assert not verdict.kept


UNPROVEN = {
    "varies": (
        "import os\n",
        N + "return os.getpid()",
        None,
        "varies from run to run in the result",
    ),
    "unreached": (
        "",
        N + "return n",
        N + "if hash(str(n)) == hash(str(n + 1)):\n        return 0\n    return n",
        "change at line 3",
    ),
    "cut-unreached": (
        "",
        N + "if hash(str(n)) == 1:\n        n += 1\n        n *= 2\n    return n",
        N + "if hash(str(n)) == 1:\n        n += 1\n    return n",
        "change at line 4",
    ),
    "nothing-known": ("", "def f(a):\n    return a", None, "type hints"),
}


@pytest.mark.parametrize("name", UNPROVEN)
def test_too_little_evidence(court, name):
    rest, original, candidate, words = UNPROVEN[name]
    verdict = court(f"{rest}{original}\n").judge(candidate or original)
    assert verdict.name == "unproven", verdict.reason
    assert words in verdict.reason
