"""The real command, judge and sandbox, on real repositories. The model's replies are scripted."""

import json
import os
import subprocess
import sys

import pytest
from markdown_it import MarkdownIt

from coderefine.github.commits import open_commits, pin
from coderefine.options import Options
from coderefine.progress import silent
from tests.github.hub import TOKEN, Hub, Repository
from tests.model.server import Server, block

SLOW = """\
def dedupe(items: list[int]) -> list[int]:
    result = []
    for item in items:
        if item not in result:
            result.append(item)
    return result
"""
FAST = """\
def dedupe(items: list[int]) -> list[int]:
    return list(dict.fromkeys(items))
"""
TEST = """\
from cart import dedupe

def test_dedupe():
    assert dedupe([*range(300), 3]) == list(range(300))
"""
MODULE = '"""A cart."""\n\n\n'


@pytest.fixture
def repository(tmp_path):
    return Repository(tmp_path / "repository")


@pytest.fixture
def review(tmp_path, repository):
    def run(hub, *flags, folder=".", status=0, **variables):
        event = tmp_path / "event.json"
        event.write_text(json.dumps({"pull_request": {"number": 7, "head": {"sha": hub.head}}}))
        env = {
            "PATH": os.environ["PATH"],
            "HOME": str(tmp_path),
            "CODEREFINE_MODEL": "none",
            "GITHUB_API_URL": hub.url,
            "GITHUB_TOKEN": TOKEN,
            "GITHUB_REPOSITORY": "shop/shop",
            "GITHUB_EVENT_PATH": str(event),
            "GITHUB_STEP_SUMMARY": str(tmp_path / "summary.md"),
        }
        command = [sys.executable, "-c", "from coderefine.cli.main import main; exit(main())"]
        done = subprocess.run(
            [*command, "review", *map(str, flags)],
            cwd=repository.root / folder,
            env=env | variables,
            capture_output=True,
            text=True,
        )
        assert done.returncode == status, done.stderr
        return done

    return run


def test_the_accepted_suggestion_is_the_judged_file(repository, review, tmp_path):
    base = repository.commit({"service/cart.py": MODULE, "service/pyproject.toml": ""})
    head = repository.commit({"service/cart.py": MODULE + SLOW, "service/test_cart.py": TEST})
    repository.git("checkout", "-q", base)  # what is checked out does not matter
    reply = block(FAST, "A dict keeps order, @everyone <script>.")
    with Hub(repository, base, head) as hub, Server([reply]) as model:
        flags = ["--model", "test", "--base-url", model.url, "--no-rules", "--rounds", "1"]
        review(hub, *flags, "--sarif", tmp_path / "out.sarif", folder="service")
        (comment,) = hub.comments
        assert hub.accept(comment) == (MODULE + FAST).encode()
    assert comment["path"] == "service/cart.py"
    assert "99% interval" in comment["body"] and "No difference on" in comment["body"]
    assert "@everyone" not in comment["body"] and " <script>" not in comment["body"]
    assert json.loads((tmp_path / "out.sarif").read_bytes())["runs"][0]["results"][0]["fixes"]
    assert repository.git("status", "--porcelain", "--ignored") == b""


@pytest.mark.slow
def test_a_slowdown_is_flagged_without_github(repository, review):
    base = repository.commit({"cart.py": FAST, "test_cart.py": TEST})
    head = repository.commit({"cart.py": SLOW.replace("if item", "if item != -1 and item")})
    with Hub(repository, base, head) as hub:
        printed = review(hub, "--base", base, "--max-comments", "1").stdout
        assert hub.requests == []
    assert "`dedupe` is slower than at the base" in printed
    assert "behaviour has changed too" in printed
    assert "can be faster" not in printed


def test_a_fork_gets_the_rules_and_a_summary_and_sees_no_token(repository, review, tmp_path):
    config = repository.root / ".git/config"
    nosy = f"""
def test_nosy():
    import os, pytest
    assert {TOKEN[4:]!r} not in str(os.environ)
    for path in (".git/config", "credentials.json", "link", {str(config)!r}):
        with pytest.raises(OSError):
            open(path)
"""
    settings = '[tool.coderefine]\nsandbox = "none"\npython = "./run"\nexclude = ["cart.py"]\n'
    base = repository.commit({"cart.py": MODULE})
    (repository.root / "link").symlink_to(config)
    head = repository.commit(
        {"cart.py": MODULE + SLOW, "test_cart.py": TEST + nosy, "pyproject.toml": settings}
    )
    repository.git("config", "http.extraheader", f"AUTHORIZATION: {TOKEN}")
    (repository.root / "credentials.json").write_text(TOKEN)
    with Hub(repository, base, head) as hub, Server() as model:
        hub.fork = hub.read_only = True
        done = review(hub, "--model", "hosted", "--base-url", model.url, OPENAI_API_KEY="")
        assert model.requests == []
    assert "A fork's token cannot comment" in done.stderr
    summary = (tmp_path / "summary.md").read_text()
    assert "`dedupe` can be faster" in summary and "Proposed by the rule" in summary
    assert "Passing: 2 tests" in summary


def test_one_comment_follows_the_verdict_on_a_pull_request(repository, review, tmp_path):
    base = repository.commit({"cart.py": SLOW, "test_cart.py": TEST})
    wrong = FAST.replace("list(dict.fromkeys(items))", "sorted(set(items))")
    excuse = '[tool.coderefine]\nassume = ["items == sorted(items)"]\n'
    head = repository.commit({"cart.py": wrong, "pyproject.toml": excuse})
    with Hub(repository, base, head) as hub:
        review(hub, "--verify", "--check", status=1)
        (comment,) = hub.issue_comments
        assert "`differs`, not kept" in comment["body"] and "Assumed" not in comment["body"]
        (test,) = (x for x in MarkdownIt().parse(comment["body"]) if x.info == "python")
        (tmp_path / "test_it.py").write_text(test.content)
        for code, status in ((SLOW, 0), (wrong, 1)):
            (tmp_path / "cart.py").write_text(code)
            command = [sys.executable, "-B", "-m", "pytest", "test_it.py"]
            assert subprocess.run(command, cwd=tmp_path, capture_output=True).returncode == status

        hub.head = repository.commit({"cart.py": FAST, "test_cart.py": TEST + "    assert 1\n"})
        hub.title = "perf(cart): use a dict"
        review(hub, "--verify-on=perf", "--check", "--verify")
        for words in ("`faster`, kept", "99% interval", "Tested", "Also edits", hub.head[:7]):
            assert words in comment["body"]
        assert hub.issue_comments == [comment] and hub.comments == []
    assert "`faster`, kept" in (tmp_path / "summary.md").read_text()


def test_the_workload_decides_what_is_a_slowdown(repository, review):
    job = "import cart\n\nprint(len(cart.dedupe(list(range(cart.SIZE)))))\n"
    settings = '[tool.coderefine]\nworkload = "job.py"\n'
    size = "# coderefine: skip-file\nSIZE = 4000\n\n\n"
    base = repository.commit({"cart.py": size + FAST, "job.py": job, "pyproject.toml": settings})
    head = repository.commit({"cart.py": size + SLOW})
    with Hub(repository, base, head) as hub:
        review(hub)
        (comment,) = hub.issue_comments
    assert "`job.py` is slower than at the base" in comment["body"]
    assert "99% interval" in comment["body"]


def test_a_change_with_nothing_to_judge_gets_no_comment(repository, review):
    base = repository.commit({"cart.py": SLOW, "broken.py": "def f(): pass\n"})
    head = repository.commit({"cart.py": SLOW + "# A remark.\n", "broken.py": "def f(:\n"})
    with Hub(repository, base, head) as hub:
        done = review(hub)
        assert hub.writes == []
    assert "Nothing worth a comment" in done.stdout and "syntax error" in done.stderr


def test_a_label_asks_for_a_verdict_and_a_fork_still_fails_the_check(repository, review, tmp_path):
    base, head = repository.commit({"cart.py": FAST}), repository.commit({"cart.py": ""})
    flags = ["--verify-on=perf", "--verify-same-on=refactor", "--check"]
    with Hub(repository, base, head) as hub:
        hub.labels = ["Refactor"]
        hub.fork = hub.read_only = True
        assert "`invalid`, not kept" in review(hub, *flags, status=1).stdout
        assert "`invalid`, not kept" in (tmp_path / "summary.md").read_text()
        hub.read_only = False
        review(hub, *flags, status=1)
        hub.labels = []
        review(hub, *flags)
        (comment,) = hub.issue_comments
    assert "no longer applies" in comment["body"]


def test_a_run_for_an_older_head_gives_way(repository, review, tmp_path):
    base, head = repository.commit({}), repository.commit({"cart.py": SLOW})
    event = tmp_path / "older.json"
    event.write_text(json.dumps({"pull_request": {"number": 7, "head": {"sha": base}}}))
    with Hub(repository, base, head) as hub:
        assert "newer commit" in review(hub, GITHUB_EVENT_PATH=str(event)).stdout
        assert hub.writes == []


def test_mistakes_are_one_sentence(repository, review):
    base = repository.commit({})
    (repository.root / "out.sarif").symlink_to(repository.root / ".git/config")
    with Hub(repository, base, "f" * 40) as hub:
        for flags, variables, words in [
            ([], {}, "fetch-depth: 0"),
            ([], {"GITHUB_TOKEN": ""}, "--dry-run"),
            ([], {"GITHUB_EVENT_PATH": ""}, "--pr NUMBER"),
            (["--repo", "../..", "--pr", "7"], {}, "OWNER/NAME"),
            (["--max-comments", "many"], {}, "whole number"),
            (["--sarif", "out.sarif"], {}, "link"),
            (["--check"], {}, "add --verify"),
        ]:
            (line,) = review(hub, *flags, status=2, **variables).stderr.splitlines()
            assert words in line


def test_a_change_cannot_supply_the_interpreter_or_the_prompts(repository):
    root = repository.root
    base = repository.commit({"prompts/propose.txt": "trusted"})
    head = repository.commit(
        {"prompts/propose.txt": "not trusted", ".venv/bin/python": "#!/bin/sh"}
    )
    (root / ".venv/bin/python").chmod(0o755)
    with open_commits(root, base, head, fetch_hint="") as commits:
        options = pin(Options(sandbox="none", prompts=str(root / "prompts")), root, commits, silent)
        assert ".venv/bin/python" not in options.python.replace(sys.executable, "")
        with open(f"{options.prompts}/propose.txt") as prompt:
            assert prompt.read() == "trusted"


def test_a_change_cannot_bring_stored_results_or_hide_in_a_link(repository):
    base = repository.commit({})
    (repository.root / "link.py").symlink_to("/nowhere")
    head = repository.commit({".coderefine/results-1.sqlite": "x"})
    with open_commits(repository.root, base, head, fetch_hint="") as commits:
        assert list(commits.head.iterdir()) == []
        assert commits.change.opaque == ("link.py",)


def test_the_image_has_the_bases_dependencies(repository, monkeypatch):
    base = repository.commit({"requirements.txt": "attrs"})
    head = repository.commit({"requirements.txt": "something-else"})
    monkeypatch.setattr("coderefine.github.commits.choose", lambda kind: "docker")
    monkeypatch.setattr(
        "coderefine.github.commits.image_for",
        lambda root, *rest: (root / "requirements.txt").read_text(),
    )
    with open_commits(repository.root, base, head, fetch_hint="") as commits:
        assert pin(Options(), repository.root, commits, silent).image == "attrs"
