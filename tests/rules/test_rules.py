import ast
import copy
import inspect
import random
from pathlib import Path

import pytest

from coderefine import rules
from coderefine.rules.engine import RULES
from coderefine.source.files import SourceFile, read
from coderefine.source.splice import splice
from coderefine.source.target import find_target, list_targets

HERE = Path(__file__).parent
WASTEFUL = [t for t in list_targets(read(HERE, "wasteful.py")) if ast.get_docstring(t.node)]
REWRITTEN = [t for t in WASTEFUL if not ast.get_docstring(t.node).endswith("!")]


def numbers(rng):
    return [rng.randint(-3, 4) for _ in range(rng.choice([0, 1, 2, 5, 8]))]


def rows(rng):
    return [{"id": x, "n": rng.randrange(3)} for x in numbers(rng)]


INPUTS = {
    "xs": numbers,
    "ys": numbers,
    "rows": rows,
    "others": rows,
    "table": lambda rng: {x: rng.randrange(3) for x in numbers(rng)},
    "text": lambda rng: "".join(rng.choices("12é", k=rng.randrange(6))),
    "n": lambda rng: rng.randint(-2, 9),
}


def rule_of(target):
    return ast.get_docstring(target.node).removesuffix("!")


def target_in(source, name):
    return find_target(SourceFile("module.py", source.encode()), name)


def load(file, name):
    namespace = {}
    exec(file.text, namespace)
    return namespace[name]


def outcome(function, arguments):
    arguments = copy.deepcopy(arguments)
    try:
        result = function(*arguments)
        return repr(list(result) if inspect.isgenerator(result) else result), arguments
    except Exception as error:
        return type(error), arguments


def test_each_rule_has_a_subject_and_a_row_in_the_manual():
    manual = (HERE.parents[1] / "docs" / "rules.md").read_text(encoding="utf-8")
    assert {rule_of(target) for target in WASTEFUL} == {rule.name for rule in RULES}
    assert [rule.name for rule in RULES if f"| `{rule.name}` |" not in manual] == []


@pytest.mark.parametrize("target", WASTEFUL, ids=lambda target: target.name)
def test_waste_is_found_on_a_line_of_the_target(target):
    found = [f for f in rules.findings(target) if f.kind == rule_of(target)]
    assert found
    assert all(target.def_line < f.line <= target.last_line for f in found)
    offered = rule_of(target) in dict(rules.candidates(target))
    assert offered == (target in REWRITTEN)


@pytest.mark.parametrize("target", REWRITTEN, ids=lambda target: target.name)
def test_candidates_behave_as_the_original_does(target):
    original = load(target.file, target.name)
    names = [name for name in inspect.signature(original).parameters if name in INPUTS]
    for _, candidate in rules.candidates(target):
        rewritten = load(splice(target, candidate), target.name)
        rng = random.Random(0)
        for _ in range(200):
            arguments = [INPUTS[name](rng) for name in names]
            assert outcome(rewritten, arguments) == outcome(original, arguments), candidate


@pytest.mark.parametrize("target", list_targets(read(HERE, "fine.py")), ids=lambda t: t.name)
def test_fine_code_is_left_alone(target):
    assert rules.findings(target) == []
    assert rules.candidates(target) == []


def test_a_scan_misses_only_what_hangs_on_unstated_types_or_seldom_matters():
    scanned = rules.scan_file(WASTEFUL[0].file)
    assert {t.name for t in WASTEFUL} - set(scanned) == {"unhinted_list", "matches"}


def test_the_combination_comes_first():
    target = find_target(
        read(HERE.parents[1], "tasks/examples/shop/shop/catalog.py"), "subcategories"
    )
    names = [name for name, _ in rules.candidates(target)]
    assert names == ["list-membership+list-as-queue", "list-membership", "list-as-queue"]


def test_a_method_uses_what_its_class_says_and_keeps_its_comments():
    source = """\
class Gate:
    def __init__(self):
        self.blocked = []
        self.open = set()

    def valid(self, name):
        return name.isalpha()

    def admit(self, names):
        # Blocked names go first.
        return [n for n in names if n not in self.blocked and n in self.open and self.valid(n)]
"""
    target = target_in(source, "Gate.admit")
    (finding,) = rules.findings(target)
    assert (finding.line, finding.severity) == (11, "major")
    assert "`blocked_set = set(self.blocked)`" in finding.advice
    ((_, candidate),) = rules.candidates(target)
    assert "    # Blocked names go first.\n    blocked_set = set(self.blocked)\n" in candidate


def test_new_names_do_not_capture_old_ones():
    target = target_in("def f(xs, counts):\n    return [xs.count(x) + counts for x in xs]\n", "f")
    versions = [load(splice(target, candidate), "f") for _, candidate in rules.candidates(target)]
    assert [version([1, 1, 2], 10) for version in versions] == [[12, 12, 11]] * 2


def test_code_that_libcst_cannot_read_has_no_findings():
    source = f"def f(xs):\n    return [max(xs) + {' + '.join(['x'] * 900)} for x in xs]\n"
    target = target_in(source, "f")
    assert (rules.findings(target), rules.candidates(target)) == ([], [])
    assert rules.scan_file(target.file) == {}


@pytest.mark.parametrize("target", REWRITTEN, ids=lambda target: target.name)
def test_a_rewrite_leaves_nothing_for_its_rule_to_do(target):
    candidate = dict(rules.candidates(target))[rule_of(target)]
    rewritten = find_target(splice(target, candidate), target.name)
    assert rule_of(target) not in {finding.kind for finding in rules.findings(rewritten)}


@pytest.mark.parametrize(
    "source",
    [
        "def f(xs, ys):\n    for x in xs:\n        if x: top = max(ys)\n    return top\n",
        "def f(xs): return [x / sum(xs) for x in xs]\n",
        "def f(xs): return [sum(xs[:i]) for i in range(len(xs))]\n",
        "def f(n, k=0, *, m=1):\n    return n and f(n - 1, m=m) + f(n - 2, k + 1)\n",
    ],
)
def test_unusual_layouts_give_findings_and_only_valid_candidates(source):
    target = target_in(source, "f")
    assert rules.findings(target)
    for _, code in rules.candidates(target):
        assert ast.parse(splice(target, code).text)
