"""Taking candidates and critiques out of replies."""

import contextlib
import json
import textwrap

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from coderefine.errors import InvalidCandidate
from coderefine.refine import critique
from coderefine.refine.extract import extract, script
from coderefine.refine.screen import Screen
from coderefine.refine.step import Offer
from coderefine.source.files import SourceFile
from coderefine.source.target import find_target
from tests.model.server import block

OLD = "def total(xs):\n    return sum([x for x in xs])\n"
NEW = "def total(xs):\n    result = sum(xs)\n    return result\n"
DRAFT = "def total(xs):\n    return 0\n"
TARGET = find_target(SourceFile("a.py", f"LIMIT = 3\n\n\n{OLD}".encode()), "total")


def admitted(reply):
    return Screen(TARGET).admit(Offer("model:test", extract(TARGET, reply)[0]), 1)


@pytest.mark.parametrize(
    "reply",
    [
        NEW,
        f"Here it is:\n\n{NEW}\nThis is faster, isn't it?\nYes.",
        block(NEW, "Sure!") + "Hope that helps.",
        block(NEW).replace("\n", "\r\n"),
        block(OLD, "Before:") + block(NEW, "After:") + block("print(total([1]))", "Use:"),
        block(NEW, "New:") + block(OLD, "It replaces:"),
        block(DRAFT, "First try:") + block(NEW, "Better:"),
        f"```bash\npip install x\n```\n~~~py\n{NEW}~~~",
        f"```\n{NEW}",
        f"Try this: ```python\n{NEW.rstrip()}```",
        f"<think>{block(DRAFT)}</think>{block(NEW)}",
        f"{block(DRAFT)}</think>\n{NEW}",
        "1. Replace it:\n" + textwrap.indent(block(NEW), "   "),
        f"```python\n{textwrap.indent(NEW, '    ')}```",
        f"```python\n {NEW}```",
        block(NEW.replace("    result", "\tresult")),
        block(NEW.replace("    ", "")),
        block(NEW.replace("total", "total_fast")),
    ],
)
def test_the_candidate_is_found(reply):
    assert admitted(reply).code.expandtabs(4) == NEW


def test_helpers_and_imports_are_gathered():
    reply = block("def _add(xs):\n    return math.fsum(Counter(xs).elements())")
    text = admitted(reply + block("def total(xs):\n    return _add(xs)")).file.text
    assert all(x in text for x in ("def _add", "import math", "from collections import Counter"))


def test_strings_in_the_code_stay_as_they_are():
    code = 'def total(xs):\n    return """\n    ```\n    a""" + "</think>"\n'
    assert admitted(block(code)).code == code
    indented = '    def total(xs):\n        return """\n    a"""\n'
    assert admitted(f"```\n{indented}```").node.body[0].value.value == "\n    a"


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        ("I cannot help with that.", "no code"),
        (f"<think>{block(NEW)}", "no code"),
        (block("# answer goes here"), "placeholder"),
        (block("def total(xs):\n    ..."), "placeholder"),
        (block('def total(xs):\n    """Add."""\n    pass'), "placeholder"),
        (block("def total(xs):\n    for x in xs:\n        ...\n    return 0"), "placeholder"),
        (block("def total(xs):\n    raise NotImplementedError"), "placeholder"),
        (block("def total(xs: list):\n  # faster\n  return sum([x for x in xs])"), "the original"),
        (block("def total(xs):\n    return sum(xs"), "syntax"),
    ],
)
def test_what_is_no_answer_is_refused(reply, words):
    with pytest.raises(InvalidCandidate, match=words):
        admitted(reply)


def test_a_cut_script_keeps_its_whole_calls():
    assert script("```python\ntotal([1])\ntotal([\n2,\n3", cut=True) == "total([1])\n"


FINDING = {"line": 2, "kind": "copy", "severity": "major", "advice": "Drop the list."}
WHOLE = json.dumps(
    {"correctness": 9, "efficiency": 4, "readability": 7, "findings": [FINDING], "stop": False}
)


@pytest.mark.parametrize(
    "reply",
    [
        WHOLE,
        f"My review:\n```json\n{WHOLE}\n```\nDone.",
        f'<think>{{"correctness": 1}}</think>{WHOLE}',
        WHOLE.partition("]")[0] + ', {"line": 1, "adv',
        WHOLE.replace(": 9", ': "9/10"').replace("efficiency", "Efficiency"),
        "- **Correctness**: 9/10\n- Efficiency: 4\nReadability score is 7.\n\n"
        "1. Line 2 (major): Drop the list.\nStop: no",
    ],
)
def test_a_critique_is_recovered(reply):
    found = critique.read(reply, OLD, TARGET)
    assert (found.correctness, found.efficiency, found.readability) == (9, 4, 7)
    [finding] = found.findings
    assert (finding.line, finding.severity, finding.measured) == (5, "major", False)
    assert "Drop the list." in finding.advice
    assert not found.stop


def test_a_critique_is_validated():
    odd = {"correctness": 95, "efficiency": True, "readability": 8, "stop": "maybe"}
    odd["findings"] = [FINDING | {"line": 99, "severity": 3}, 7, {"advice": "..."}]
    found = critique.read(json.dumps(odd), OLD, TARGET)
    assert (found.correctness, found.efficiency, found.readability) == (None, None, 8)
    assert [(x.line, x.severity) for x in found.findings] == [(None, "minor")]
    assert not critique.satisfied(found, 8, "readability")
    assert critique.read("Looks fine to me.", OLD, TARGET) is None


PIECES = ["```", "```python\n", "\n", "    ", "\t", "</think>", "<think>", "def total(", "\0", "{"]
PIECES += [NEW, OLD, WHOLE, '{"findings": ', '"correctness": ', "[", "]", "}", "- line ", "9" * 20]


@settings(max_examples=200, derandomize=True, database=None, deadline=None)
@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=5), max_size=12).map("".join))
def test_no_reply_breaks_the_readers(reply):
    with contextlib.suppress(InvalidCandidate):
        assert admitted(reply).name == "total"
    if found := critique.read(reply, OLD, TARGET):
        assert found.correctness in (None, *range(1, 11))
        assert all(finding.advice.isprintable() for finding in found.findings)
