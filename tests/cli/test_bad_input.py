import subprocess
import sys

import pytest

from coderefine.cli import commands, main
from coderefine.source.files import MAX_BYTES

RULES = ("--model", "none")


@pytest.mark.parametrize(
    ("args", "advice"),
    [
        (("optimise", "cart.py"), "optimize"),
        (("optimize", "crat.py::dedupe"), "did you mean cart.py?"),
        (("optimize", "cart.py::dedup"), "did you mean cart.py::dedupe?"),
        (("optimize", "cart.py:dedupe"), "write cart.py::dedupe"),
        (("optimize", "notes.txt"), "not a Python module"),
        (("optimize", "broken.py::f"), "broken.py:1 has a syntax error"),
        (("optimize", "needy.py::dedupe", *RULES), "not_installed"),
        (("optimize", "cart.py", "--aply"), "did you mean --apply?"),
        (("optimize", "cart.py", "--rounds", "many"), "--rounds must be a whole number"),
        (("optimize", "cart.py", "--shard", "3/2"), "I/N"),
        (("optimize", "cart.py", "--patch", "no/such.patch"), "no folder"),
        (("optimize", "cart.py", "--python", "./nothing", *RULES), "no Python at"),
        (("optimize", "cart.py", "--emit-tests", "test_cart.py"), "did not write it"),
        (("verify", "cart.py::dedupe"), "CANDIDATE.py"),
        (("verify", "cart.py", "cart.py"), "FILE.py::NAME"),
        (("verify", "cart.py::dedupe", "gone.py"), "Cannot read gone.py"),
        (("verify", "--base", "HEAD"), "not in a Git repository"),
        (("report",), "No results are stored"),
        (("report", "cart.py"), "not what `coderefine --json` prints"),
        (("scan", "\x1b[2J"), "\\x1b[2J"),
    ],
)
def test_a_mistake_gets_one_sentence(cart, args, advice):
    cart.write({"notes.txt": ""})
    cart.write({"broken.py": "def f(:", "needy.py": "import not_installed\n" + cart.SLOW})
    done = cart.run(*args)
    assert (done.status, done.out) == (2, "")
    assert advice in done.err.splitlines()[-1]
    assert "Traceback" not in done.err


@pytest.mark.parametrize("args", [("--diff", "-"), ("cart.py::dedupe", "-")])
def test_too_much_on_the_standard_input_is_refused_and_not_cut(cart, args):
    process = cart.start("verify", *args, stdin=subprocess.PIPE)
    _, err = process.communicate("\n" * (MAX_BYTES + 1))
    assert (process.returncode, "standard input is over the limit" in err) == (2, True)


def test_a_bug_of_ours_exits_3_with_a_log(monkeypatch, tmp_path, capsys):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    monkeypatch.setattr(main, "_interrupt_on_signals", lambda: None)
    monkeypatch.setattr(commands, "run_command", lambda argv: 1 / 0)
    assert main.main(["scan"]) == 3
    (log,) = tmp_path.iterdir()
    assert str(log) in capsys.readouterr().err
    assert "Traceback" in log.read_text()


@pytest.mark.parametrize("command", ["", *commands.COMMANDS])
def test_help_imports_nothing_heavy(command):
    argv = [sys.executable, "-X", "importtime", "-m", "coderefine", *command.split(), "--help"]
    done = subprocess.run(argv, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "usage: coderefine" in done.stdout
    assert not imported & {"libcst", "rich", "openai", "hypothesis", "docker", "sqlite3"}
