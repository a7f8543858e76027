"""From remarks to comments. The remarks are made up here; test_review.py has real ones."""

import json
import random
import re
import time
from dataclasses import replace

import pytest
from markdown_it import MarkdownIt

from coderefine.errors import CoderefineError
from coderefine.github import pull
from coderefine.github.audience import PullRequest
from coderefine.github.client import Client
from coderefine.github.joint import join
from coderefine.github.placement import replacement
from coderefine.github.post import Moved, Poster
from coderefine.github.remarks import Remark, noticeable
from coderefine.github.review import place
from coderefine.github.sarif import sarif
from coderefine.github.trigger import Claim, claim_of
from coderefine.github.verdict import verdict_comment
from coderefine.judge.verdict import Evidence, FailedTest, Reproducer, Speedup
from coderefine.options import Options
from coderefine.progress import silent
from coderefine.report import markup
from coderefine.report.result import Result
from coderefine.source.files import SourceFile
from coderefine.source.splice import splice
from coderefine.source.target import find_target
from tests.github.hub import TOKEN, Hub, Repository

PADDING = "".join(f"VALUE_{n} = {n}\n" for n in range(20))
FUNCTION = "def total(xs):\n    t = 0\n    for x in xs:\n        t += x\n    return t\n"
HEAD = f"{PADDING}\n\n{FUNCTION}"
JUDGED = f"{PADDING}\n\ndef total(xs):\n    return sum(xs)\n"
TIMING = Speedup(4.0, 3.5, 4.5, "3 recorded calls", original_seconds=0.04, candidate_seconds=0.01)
PATH = "shop/ünï cart.py"
PERSON = {"login": "person", "type": "User"}


def remark(judged=JUDGED, head=HEAD, timing=TIMING, kind="faster", **fields):
    target = find_target(SourceFile(PATH, head.encode()), "total")
    result = Result(
        target=target.id, verdict="faster", kept=True, reason="", data=judged.encode(), **fields
    )
    return Remark(kind, "", target, result, timing)


@pytest.fixture
def hub(tmp_path):
    repository = Repository(tmp_path / "repository")
    base = repository.commit({PATH: PADDING})
    head = repository.commit({PATH: HEAD, "a.txt": "a", "b.bin": b"\0"})
    with Hub(repository, base, head) as hub:
        hub.page_size = 2
        yield hub


@pytest.fixture
def waits(monkeypatch):
    monkeypatch.setattr(time, "sleep", (waited := []).append)
    return waited


def post(hub, *remarks, prefix="", before=lambda: None):
    client = Client(hub.url, TOKEN, silent)
    found = pull.fetch(client, "shop/shop", 7)
    comments = place(remarks, pull.hunks(client, found))
    before()
    Poster(client, found, prefix).post(comments)


def test_accepting_the_suggestion_gives_the_judged_file(hub):
    judged = JUDGED.replace("sum(xs)", 'sum(xs) + len("""\n```\n@someone <b>\n""") * 0')
    post(hub, remark(judged))
    (comment,) = hub.comments
    assert hub.accept(comment) == judged.encode()
    assert "4.00× (99% interval 3.50–4.50) on 3 recorded calls, 40 ms → 10 ms" in comment["body"]


def test_a_change_that_needs_an_import_is_a_diff(hub):
    post(hub, remark("import math\n" + JUDGED))
    (comment,) = hub.comments
    assert "```suggestion" not in comment["body"]
    (block,) = (x for x in MarkdownIt().parse(comment["body"]) if x.info == "diff")
    (patch := hub.repository.root / "fix.patch").write_text(block.content)
    hub.repository.git("apply", patch)
    assert (hub.repository.root / PATH).read_text() == "import math\n" + JUDGED


def test_a_change_across_two_hunks_is_a_diff(hub):
    def version(first, last):
        return f"def total(xs):\n    t = {first}\n" + "    t += 0\n" * 20 + f"    return {last}\n"

    hub.base = hub.repository.commit({PATH: version(1, "-t")})
    hub.head = hub.repository.commit({PATH: version(0, "t")})
    post(hub, remark("def total(xs):\n    return 0\n", version(0, "t")))
    assert "```diff" in hub.comments[0]["body"]


@pytest.mark.parametrize("trouble", ["patchless", "rejects_reviews"])
def test_what_cannot_go_on_the_diff_goes_in_one_comment(hub, trouble):
    setattr(hub, trouble, True)
    post(hub, remark())
    post(hub, remark(explanation="Newer words."))
    (comment,) = hub.issue_comments
    assert "+    return sum(xs)" in comment["body"] and "Newer words." in comment["body"]
    assert hub.reviews == []
    post(hub)
    assert "no longer applies" in comment["body"]


@pytest.mark.parametrize("author", [None, PERSON])
def test_a_rerun_updates_and_never_duplicates(hub, author):
    hub.author = author or hub.author
    for _ in range(3):  # ours must be found beyond the first page
        hub.add(hub.comments, PERSON, path=PATH, body="Looks fine.", line=23)
    post(hub, remark())
    post(hub, remark())
    assert hub.writes == ["POST"]
    post(hub, remark(timing=replace(TIMING, ratio=4.2)))
    assert hub.writes == ["POST", "PATCH"]
    assert len(hub.comments) == 4 and "4.20×" in hub.comments[-1]["body"]


def test_an_outdated_comment_is_replaced_and_a_discussed_one_withdrawn(hub):
    post(hub, remark())
    del hub.comments[0]["line"]
    post(hub, remark())
    (comment,) = hub.comments
    assert comment["line"] == 27
    hub.add(hub.comments, PERSON, path=PATH, body="Why?", in_reply_to_id=comment["id"])
    post(hub)
    assert [x["body"][-8:] for x in hub.comments] == [f"{hub.head[:7]}.", "Why?"]
    assert "suggestion" not in comment["body"]


def test_other_authors_and_other_projects_are_left_alone(hub):
    post(hub, remark())
    post(hub, prefix="service/")
    assert hub.writes == ["POST"]
    hub.comments[0]["user"] = PERSON
    post(hub)
    assert hub.writes == ["POST"]


def test_nothing_found_means_no_comment(hub):
    post(hub)
    assert hub.writes == []


def test_nothing_is_posted_on_a_head_that_moved(hub):
    with pytest.raises(Moved):
        post(hub, remark(), before=lambda: setattr(hub, "head", hub.repository.commit({})))
    assert hub.writes == []


@pytest.mark.parametrize("patchless", [False, True])
def test_code_too_long_to_post_is_left_out_whole(hub, patchless):
    hub.patchless = patchless
    post(hub, remark(JUDGED + "    # é\n" * 20_000, explanation="Long. " * 50_000))
    (comment,) = hub.comments + hub.issue_comments
    assert "too long to show" in comment["body"] and "```" not in comment["body"]


@pytest.mark.parametrize(
    ("title", "labels", "claim"),
    [
        ("Perf(db)!: cache rows", [], Claim.FASTER),
        ("[refactor] split it", [], Claim.SAME),
        ("refactor: split it", ["⚡ Speed"], Claim.FASTER),
        ("perf: split it", ["refactor"], Claim.SAME),
        ("Perform a backup", ["performance"], None),
        ("fix: perf", [], None),
    ],
)
def test_a_label_or_the_titles_first_word_makes_a_claim(hub, title, labels, claim):
    hub.title, hub.labels = title, labels
    found = pull.fetch(Client(hub.url, TOKEN, silent), "shop/shop", 7)
    assert claim_of(found, ["perf, ⚡ speed,"], ["refactor"]) is claim


@pytest.mark.parametrize("repeats", [1, 30_000])
def test_a_verdict_is_text_of_a_size_that_github_takes(hub, repeats):
    words = "@team <b> [a](b) ```\n😀" * repeats
    patch = Result(
        target="",
        verdict="differs",
        kept=False,
        reason=words,
        counterexample=words,
        failed_tests=(FailedTest(words, words),) * 9,
        reproducer=Reproducer(words, words),
        evidence=Evidence(tests=1, assumed=(words,), edited=(words,) * 9),
    )
    client = Client(hub.url, TOKEN, silent)
    poster = Poster(client, pull.fetch(client, "shop/shop", 7), "")
    for _ in range(2):
        poster.post_general({"verdict": verdict_comment(patch, hub.head, words)})
    assert hub.writes == ["POST"]
    body = hub.issue_comments[0]["body"].partition("\n")[2]
    page = re.sub(r"(?s)<code.*?</code>", "", MarkdownIt().render(body))
    assert not re.search(r"@team|<b>|<a ", page)
    assert ("too long to show" in body) == (repeats > 1)


def test_gains_are_judged_together_and_posted_as_one_patch(hub):
    def gain(name, answer):
        target = find_target(SourceFile("sums.py", head.encode()), name)
        code = f"import math\n\n\ndef {name}():\n    return math.floor({answer})\n"
        fields = {"code": code, "data": splice(target, code).data}
        result = Result(target=target.id, verdict="faster", kept=True, reason="", **fields)
        return Remark("faster", "", target, result, TIMING)

    head = PADDING + "".join(f"\n\ndef {name}():\n    return 1\n" for name in "abc")
    hub.head = hub.repository.commit({"sums.py": head})
    gains = [gain("a", 1), gain("b", 1), gain("c", 2)]
    remarks, comment = join(hub.repository.root, gains, Options(), silent)
    client = Client(hub.url, TOKEN, silent)
    audience = PullRequest(client, pull.fetch(client, "shop/shop", 7), silent, dry_run=False)
    audience.tell_review("", remarks, {"patch": comment})
    assert ["```diff" in x["body"] for x in hub.comments] == [False, False, True]
    (posted,) = hub.issue_comments
    assert "Do not take the suggestion for `sums.py::c`" in posted["body"]
    (block,) = (x for x in MarkdownIt().parse(posted["body"]) if x.info == "diff")
    (patch := hub.repository.root / "all.patch").write_text(block.content)
    hub.repository.git("apply", patch)
    patched = (hub.repository.root / "sums.py").read_text()
    assert (patched.count("import math"), patched.count("math.floor")) == (1, 2)


def test_rate_limits_are_waited_out(hub, waits):
    reset = {"x-ratelimit-remaining": "0", "x-ratelimit-reset": str(int(time.time()) - 5)}
    hub.interruptions += [
        ("GET", 502, {}, b"<html>"),
        ("GET", 403, reset, {"message": "API rate limit exceeded"}),
        ("POST", 429, {"retry-after": "7"}, {"message": "slow down"}),
        ("POST", 403, {}, {"message": "You have exceeded a secondary rate limit"}),
    ]
    post(hub, remark())
    assert waits == [1, 1, 7, 60]
    assert len(hub.reviews) == 1


@pytest.mark.parametrize(
    ("interruption", "words"),
    [
        (("GET", 429, {"retry-after": "3600"}, {}), "3,600 seconds; run again later"),
        (("GET", 401, {}, {"message": "Bad credentials"}), "valid token"),
        (("GET", 404, {}, {"message": "Not Found"}), "check --repo and --pr"),
        (("GET", 200, {}, b"<html>"), "check GITHUB_API_URL"),
        (("GET", 200, {}, {"head": 3}), "check GITHUB_API_URL"),
        (("POST", 502, {}, b""), "answered 502"),  # it may have worked, so it is not repeated
    ],
)
def test_failures_name_their_fix(hub, waits, interruption, words):
    hub.interruptions.append(interruption)
    with pytest.raises(CoderefineError, match=words):
        post(hub, remark())
    assert waits == []


def test_the_token_does_not_follow_a_link_to_another_server(hub):
    with Hub(hub.repository, hub.base, hub.head) as other:
        hub.interruptions.append(("GET", 200, {"Link": f'<{other.url}/x>; rel="next"'}, []))
        with pytest.raises(CoderefineError):
            list(Client(hub.url, TOKEN, silent).items("/repos/shop/shop/pulls/7/files"))
        assert other.requests == []


def test_only_large_and_noticeable_gains_are_kept_with_losses_first():
    tiny = replace(TIMING, original_seconds=4e-6, candidate_seconds=1e-6)
    unsure = replace(TIMING, low=1.4)
    loss = remark(timing=replace(tiny, ratio=0.5, low=0.4, high=0.8), kind="slower")
    remarks = [remark(timing=tiny), remark(timing=unsure), remark(timing=tiny, classes=(TIMING,))]
    assert [x.timing for x in noticeable([*remarks, loss], 1.5, 0.001)] == [loss.timing, TIMING]
    assert "slower than at the base: 2.00× (99% interval 1.25–2.50)" in loss.body()


def test_any_text_stays_one_paragraph_of_text():
    pieces = [
        "`",
        "```",
        "\n",
        "\r",
        " ",
        "<img src=x>",
        "<!--",
        "@team",
        "#1",
        "[a](b)",
        "![",
        "*",
    ]
    pieces += ["\\", "&#64;x", "https://a.example", "- ", "1. ", "123. ", "~~~", "> ", "\x1b", "_"]
    chance, parser = random.Random(0), MarkdownIt().enable(["table", "strikethrough"])
    for _ in range(3000):
        words = "".join(chance.choices(pieces, k=chance.randrange(1, 9)))
        blocks = parser.parse(markup.text(words))
        assert [x.type for x in blocks] in ([], ["paragraph_open", "inline", "paragraph_close"])
        for token in blocks[1].children if blocks else ():
            assert token.type in ("text", "code_inline"), words
            assert token.type != "text" or not re.search(r"[@#]\w|://", token.content), words
        (fence,) = parser.parse(markup.block("diff", words))
        assert fence.type == "fence"


def test_keys_in_the_environment_are_never_posted(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-very-secret")
    leaky = remark(JUDGED + "    # sk-very-secret\n", explanation="sk-very-secret")
    assert "very-secret" not in place([leaky], {PATH: [range(1, 99)]})[0].body
    assert b"very-secret" not in sarif([leaky])


def test_a_replacement_is_exact_or_is_not_offered():
    chance, offered = random.Random(0), 0
    lines = [b"a\n", b"b\n", b"c\n", b"\n"] * 5 + [b"d\r\n", b"\xe9\n", b"\xef\xbb\xbf\n", b"e"]
    for _ in range(3000):
        old, new = (b"".join(chance.choices(lines, k=chance.randrange(1, 6))) for _ in "ab")
        if change := replacement(old, new):
            offered += 1
            result = old.splitlines(True)
            result[change.lines[0] - 1 : change.lines[-1]] = [change.text.encode()]
            assert b"".join(result) == new
            assert "\r" not in change.text
    assert offered > 1000


def test_sarif_has_the_place_and_a_fix_that_gives_the_judged_file():
    (run,) = json.loads(sarif([remark(), remark("import math\n" + JUDGED)]))["runs"]
    fixed, described = run["results"]
    (change,) = fixed["fixes"][0]["artifactChanges"]
    assert change["artifactLocation"]["uri"] == "shop/%C3%BCn%C3%AF%20cart.py"
    (edit,) = change["replacements"]
    lines, region = HEAD.split("\n"), edit["deletedRegion"]
    lines[region["startLine"] - 1 : region["endLine"]] = [edit["insertedContent"]["text"]]
    assert "\n".join(lines) == JUDGED
    assert "fixes" not in described and "+import math" in described["message"]["markdown"]
