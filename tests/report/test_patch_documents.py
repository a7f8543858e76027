"""A patch in HTML, Markdown and JSON, from results made by hand."""

import re
from dataclasses import replace

import pytest
from markdown_it import MarkdownIt

from coderefine.errors import CoderefineError
from coderefine.jobs.merge import gather, store_steps
from coderefine.jobs.store import Store
from coderefine.judge.verdict import Evidence, LeftOut, Reproducer, Speedup
from coderefine.profiling.profile import Frame, Function, Profile, Stack
from coderefine.progress import silent
from coderefine.report.diffs import unified
from coderefine.report.document import Document, load_document
from coderefine.report.html import render_html
from coderefine.report.markdown import render_markdown
from coderefine.report.patch import patch
from coderefine.report.profile import ProfileResult, ProfileRow, profile_result
from coderefine.report.result import Result
from coderefine.report.steps import FaultResult, Salvaged, StepResult

MARKUP = "</td></pre><img src=x> | [a](b) \x1b[2J"
FILES = {"a.py": b"x = 1\ny = slow()\n"}, {"a.py": f"x = 1\ny = {MARKUP!r}\n".encode()}
DIFF = patch(*FILES).decode()
TIMING = Speedup(4, 3.5, 4.5, "the whole workload")
EVIDENCE = Evidence(inputs=9, queries=(41, 2), left_out=(LeftOut("test_mail", MARKUP),))
WHOLE = Result(target="patch", verdict="faster", kept=True, reason=MARKUP, evidence=EVIDENCE)
STEP = StepResult(
    place="a.py::f", changed=("a.py::f",), author=f"model:{MARKUP}", reason=MARKUP, timing=TIMING
)
CLIMB = Document(
    [replace(WHOLE, target="a.py::f", in_climb=True)],
    patch=replace(WHOLE, timing=TIMING, diff=DIFF),
    steps=[replace(STEP, share=0.75, diff=DIFF), replace(STEP, share=0.25, reason="Looks once.")],
    profile=ProfileResult("workload", (2.0, 0.5), (ProfileRow(f"a.py::{MARKUP}", (1.75, 0.375)),)),
)
DIFFERS = replace(
    WHOLE, verdict="differs", kept=False, reproducer=Reproducer("test_it.py", f"f({MARKUP})")
)
FAULT = FaultResult(change="a.py::g", verdict="differs", reason=MARKUP, reason_code="differs")
REFUSED = Document(
    [replace(DIFFERS, target="a.py::f")],
    patch=DIFFERS,
    judged=FILES,
    salvaged=Salvaged(WHOLE, (), (FAULT,)),
)


def markdown_as_html(document):
    return MarkdownIt("commonmark").enable("table").render(render_markdown(document))


@pytest.fixture(params=[render_html, markdown_as_html])
def read(request):
    def words_of(document):
        page = request.param(document)
        assert not re.search(r"<img|<a |\x1b", page)
        return re.sub("<[^>]*>", "", page)

    return words_of


def test_a_climb_shows_its_gain_steps_profile_and_diff_in_order(read):
    gain = ["4.00× (99% interval 3.50–4.50) on the whole workload", "41 → 2"]
    steps = ["75% of the gain", "25% of the gain", "Looks once."]
    profile = ["1.75 s", "375 ms", "all others", "250 ms", "125 ms"]
    assert re.search(
        ".*".join(map(re.escape, [*gain, *steps, *profile, "slow()"])), read(CLIMB), re.S
    )


def test_a_refused_patch_shows_its_diff_reproducer_and_salvage(read):
    page = read(REFUSED)
    for words in ("y = slow()", "test_it.py", "f(&lt;/td&gt;", "test_mail", "a.py::g"):
        assert words in page
    assert "Steps" not in page


def test_a_diff_numbers_its_lines_and_names_its_files():
    before = {"a.py": b"x\n" * 9 + b"-- y\n", "old.py": b"z\n"}
    after = {"a.py": b"x\n" * 9 + b"++ y\n", "old.py": None, "my data": b"\0\n"}
    page = unified(patch(before, after).decode())
    assert re.findall("<code>(.*?)</code>([^<]*)", page) == [
        ("a.py", ""),
        ("my data", " (new)"),
        ("old.py", " (removed)"),
    ]
    rows = [re.findall(">([^<]*)</td>", row) for row in re.findall("<tr>.*?</tr>", page)]
    assert rows[2:] == [["9", "9", "x"], ["10", "", "-- y"], ["", "10", "++ y"], ["1", "", "z"]]


def test_a_profile_keeps_the_top_of_each_side_and_follows_a_function_that_moved():
    def profile(seconds, line):
        frames = {x: (Frame(Function("a.py", x, line), line),) for x in seconds}
        return Profile(tuple(Stack(frames[x], seconds[x], 1) for x in seconds), runs=2)

    before = profile({f"f{n}": n for n in range(1, 21)}, line=1)
    found = profile_result("tests", before, profile({"f1": 2, "new": 4}, line=5))
    rows = {row.function.removeprefix("a.py::"): row.seconds for row in found.rows}
    assert list(rows) == ["f20", "f19", "f18", "f17", "f16", "f15", "f1", "new"]
    assert (*rows["f1"], *rows["new"]) == pytest.approx((0.5, 1, 0, 2))
    assert found.seconds == (105, 3)


def test_steps_and_profile_come_back_from_json(tmp_path):
    (tmp_path / "climb.json").write_text(CLIMB.dump())
    assert gather(tmp_path, [str(tmp_path / "climb.json")], silent).dump() == CLIMB.dump()
    with pytest.raises(CoderefineError, match="`seconds` has the wrong type"):
        load_document(CLIMB.dump().replace("1.75", '"slow"').encode(), "climb.json")


def test_stored_steps_are_shown_only_with_their_own_patch(tmp_path):
    store = Store(tmp_path)
    for result in (*CLIMB.results, CLIMB.patch):
        store.put(result)
    store_steps(store, CLIMB)
    assert gather(tmp_path, [], silent).dump() == CLIMB.dump()
    store.put(replace(CLIMB.patch, diff="another"))
    assert gather(tmp_path, [], silent).steps == []


def test_the_patch_of_a_later_climb_does_not_stand_for_an_earlier_one(tmp_path):
    store = Store(tmp_path)
    for result in (*CLIMB.results, CLIMB.patch, replace(WHOLE, target="b.py::g", in_climb=True)):
        store.put(result)
    store_steps(store, CLIMB)
    assert gather(tmp_path, [], silent).patch is None
