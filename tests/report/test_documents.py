import html
import json
import re
import shutil
import subprocess
from dataclasses import replace

import pytest
from markdown_it import MarkdownIt

from coderefine.judge.verdict import Evidence, FailedTest, HotLine, Speedup
from coderefine.report.document import Document
from coderefine.report.html import render_html
from coderefine.report.markdown import render_markdown
from coderefine.report.result import AttemptResult, Result
from coderefine.result import Critique, Finding

MARKUP = "</script></pre></td><img src=x> | ``` [a](b) \x1b[2J"
ORIGINAL = f"def f(xs):\n    tag = {MARKUP!r}\n    x = 1\n    y = slow(xs)\n    x = 1\n"
CODE = "import heapq\n\n\n" + ORIGINAL.replace("slow", "fast")
CLASSES = tuple(
    Speedup(n / 5, n / 6, n / 4, f"{n} items", n, True, n * n * 1e-8, n * 5e-8) for n in (10, 1000)
)
KEPT = Result(
    target="my shop/__init__.py::f",
    verdict="faster",
    kept=True,
    speedup=200,
    reason="It holds.",
    diff=f"--- a\n+++ b\n-{MARKUP}\r\n```\n+fast\n",
    timing=CLASSES[1],
    classes=CLASSES,
    evidence=Evidence(inputs=1200, assumed=("a | b",)),
    original=ORIGINAL,
    code=CODE,
    original_hot_lines=(HotLine(43, "y = slow(xs)", 9, 0.9), HotLine(44, "x = 1", 9, 0.1)),
    hot_lines=(HotLine(44, "y = fast(xs)", 9, 0.6),),
    explanation=MARKUP,
    attempts=(
        AttemptResult(
            round=1,
            author=f"model:{MARKUP}",
            verdict="differs",
            reason=MARKUP,
            code=CODE,
            counterexample=f"f([{MARKUP!r}])",
            critique=Critique(3, None, 8, (Finding(2, "bug", "major", MARKUP),)),
        ),
    ),
)
REFUSED = Result(
    target="a|b<i>.py::g",
    verdict="tests-fail",
    kept=False,
    reason=MARKUP,
    failed_tests=(FailedTest("test_g", MARKUP),),
)

# Runs in a page of the test's own, since the report forbids scripts.
PROBE = """
const page = document.querySelector("iframe").contentDocument;
const texts = query => [...page.querySelectorAll(query)].map(node => node.textContent);
document.body.textContent = JSON.stringify({
  strays: page.querySelectorAll("script, img, i, link").length,
  headings: texts("h2"),
  original: texts(".sides td.code:nth-child(2)"),
  heat: texts(".sides td.heat:first-child"),
  added: texts(".added"),
  dots: page.querySelectorAll("svg circle").length,
  rounds: texts("details").join(),
  background: page.defaultView.getComputedStyle(page.body).backgroundColor,
  overflows: page.documentElement.scrollWidth > page.documentElement.clientWidth,
});
"""


def in_browser(folder, page, *, dark, width):
    chromium = (
        shutil.which("chromium-headless-shell")
        or shutil.which("chromium")
        or shutil.which("chromium-browser")
    )
    if not chromium:
        pytest.skip("Chromium is not installed")
    path = folder / "probe.html"
    path.write_text(
        f'<meta charset="utf-8"><iframe width="{width}" srcdoc="{html.escape(page)}"></iframe>'
        f"<script>onload = () => {{{PROBE}}}</script>",
        encoding="utf-8",
    )
    flags = [
        *("--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking"),
        "--host-resolver-rules=MAP * ~NOTFOUND",
        f"--user-data-dir={folder / 'profile'}",
        f"--blink-settings=preferredColorScheme={int(not dark)}",
    ]
    done = subprocess.run(
        [chromium, *flags, "--dump-dom", path.as_uri()], capture_output=True, timeout=120
    )
    return json.loads(html.unescape(re.search("<body>(.*)</body>", done.stdout.decode(), re.S)[1]))


@pytest.mark.parametrize(("dark", "width"), [(False, 1200), (True, 380)])
def test_a_browser_shows_code_as_text(tmp_path, dark, width):
    seen = in_browser(tmp_path, render_html(Document([REFUSED, KEPT])), dark=dark, width=width)
    assert seen["strays"] == 0
    assert seen["headings"] == ["my shop/__init__.py::f faster", "a|b<i>.py::g tests-fail"]
    assert seen["original"] == ORIGINAL.splitlines()
    assert seen["heat"] == ["", "", "", "90%", "10%"]
    assert seen["added"] == ["import heapq", "", "", "    y = fast(xs)"]
    assert seen["dots"] == 4
    assert "correctness 3/10, readability 8/10" in seen["rounds"]
    assert f"f([{MARKUP!r}])" in seen["rounds"]
    assert (seen["background"] == "rgb(255, 255, 255)") != dark
    assert not seen["overflows"]


def test_the_page_needs_nothing_else():
    page = render_html(Document([KEPT, REFUSED]))
    assert not re.search(r"<script|<img|<link|url\(|@import|https?://|\x1b", page)
    assert re.findall('href="(.*?)"', page) == ["#target-1", "#target-2"]


@pytest.mark.parametrize("seconds", [0.0, float("nan"), float("inf")])
def test_times_that_cannot_be_plotted_are_left_out(seconds):
    classes = (CLASSES[0], replace(CLASSES[1], candidate_seconds=seconds))
    assert "<svg" not in render_html(Document([replace(KEPT, classes=classes)]))


def test_markdown_keeps_text_as_text():
    document = render_markdown(Document([REFUSED, KEPT]))
    page = MarkdownIt("commonmark").enable("table").render(document)
    assert not re.search(r"<script|</script|<img|<i>|<a |\x1b", page)
    assert page.count("<h2>") == 2
    assert "<td><code>a|b&lt;i&gt;.py::g</code></td>\n<td>tests-fail</td>" in page
    assert "```\n+fast\n</code></pre>" in page


@pytest.mark.parametrize("render", [render_html, render_markdown])
def test_a_speed_up_comes_with_its_interval_and_what_was_assumed(render):
    document = render(Document([KEPT]))
    assert "(99% interval 167–250) on 1000 items" in document
    assert "a | b" in document
    assert "There are no results." in render(Document())
