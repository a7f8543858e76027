import json
import subprocess
import sys

import pytest

import coderefine


@pytest.mark.full_effort
def test_a_kept_candidate_is_formatted_applied_and_pinned(cart):
    source = cart.SLOW.replace("\n", "\r\n") + "\r\n\r\nodd   = 'spacing'\r\n"
    cart.write({"cart.py": source.encode(), "ruff.toml": ""})
    cart.write({"../new.py": cart.FAST.replace("(items))", "( items ))")})
    done = cart.run("verify", "cart.py::dedupe", "../new.py", "--apply", "--emit-tests")
    assert done.status == 0, done
    assert "+    return list(dict.fromkeys(items))\n" in done.out
    assert "99% interval" in done.out
    assert max(map(len, done.out.splitlines())) <= 80
    assert (cart.root / "cart.py").read_bytes() == (
        b"def dedupe(items: list[int]) -> list[int]:\r\n"
        b"    return list(dict.fromkeys(items))\r\n\r\n\r\nodd   = 'spacing'\r\n"
    )
    pinned = [sys.executable, "-m", "pytest", "-q", "test_pinned_cart_dedupe.py"]
    assert subprocess.run(pinned, cwd=cart.root, capture_output=True).returncode == 0
    assert cart.run("report", "--json").verdicts == {"cart.py::dedupe": "faster"}


def test_a_refused_candidate_leaves_no_trace(cart):
    cart.write({"../new.py": "def dedupe(items):\n    return sorted(set(items))\n"}).commit()
    done = cart.run("verify", "cart.py::dedupe", "../new.py", "--apply", "--json")
    (result,) = done.results
    assert (done.status, result["verdict"], result["diff"]) == (1, "differs", None)
    assert "dedupe(" in result["counterexample"]
    assert cart.git("status", "--short", "--ignored").out == "!! .coderefine/\n"
    assert not list(cart.scratch.iterdir())


def test_the_python_api(cart):
    result = coderefine.verify("cart.py::dedupe", "def dedupe(other): pass", root=cart.root)
    assert (result.verdict, result.kept) == ("invalid", False)
    (result,) = coderefine.optimize("cart.py", root=cart.root, model="none", apply=True)
    assert result.kept
    assert result.timing.low > 1
    assert cart.read("cart.py") != cart.SLOW


def test_base_accepts_a_refactoring(cart):
    cart.commit()
    assert cart.run("verify", "--base", "HEAD", "--json").results == []
    helper = "def _unique(items):\n    return list(dict.fromkeys(items))\n"
    cart.write({"cart.py": helper + "def dedupe(items):\n    return _unique(items)\n"})
    cart.write({"test_cart.py": cart.read("test_cart.py").replace("def test_", "def test_new_")})
    done = cart.run("verify", "--base", "HEAD", "--same", "--json")
    assert (done.status, done.verdicts) == (0, {"cart.py::dedupe": "same"})


def test_the_verdict_on_a_patch_is_borne_out_by_its_entries(workdir):
    price = "from rates import VAT\ndef gross(net: int):\n    return net * VAT\n"
    workdir.write({"rates.py": "VAT = 2\n", "price.py": price}).commit()
    workdir.write({"price.py": price.replace("net * VAT", "VAT * net"), "rates.py": "VAT = 3\n"})
    done = workdir.run("verify", "--same", "--json", "--emit-tests")
    patch = json.loads(done.out)["patch"]
    assert (done.status, patch["verdict"], patch["reason_code"]) == (1, "differs", "differs")
    assert set(done.verdicts) == {"price.py::gross", "rates.py"}
    assert "differs" in done.verdicts.values()
    assert workdir.read(patch["reproducer"]["path"]) == patch["reproducer"]["source"]
    assert workdir.run("verify", "price.py", "--same").status == 0


def test_a_module_that_was_renamed_breaks_its_importers(cart):
    cart.commit().git("mv", "cart.py", "basket.py")
    cart.git("rm", "test_cart.py")
    done = cart.run("verify", "--base", "HEAD", "--same", "--json")
    assert done.verdicts["cart.py::dedupe"] == "invalid"


def test_a_diff_is_judged_without_touching_the_tree_and_cannot_loosen_the_judge(cart):
    cart.write({"pyproject.toml": ""}).commit()
    cart.write({"pyproject.toml": "[tool.coderefine]\nexclude = ['cart.py']\n"})
    cart.write({"cart.py": "def dedupe(items):\n    return items\n"})
    assert cart.run("verify", "--same").status == 1
    diff = cart.git("diff").out
    cart.git("checkout", ".")
    assert coderefine.verify_patch(diff=diff, root=cart.root).verdict == "tests-fail"
    assert coderefine.verify_patch(root=cart.root) is None
    assert cart.git("status", "--short").out == ""
    done = cart.write({"../stale.diff": diff.replace("seen", "met")}).run(
        "verify", "--diff=../stale.diff"
    )
    assert done.status == 2 and "does not apply" in done.err


def test_doctor_tries_each_part_and_prints_the_fix(workdir):
    done = workdir.run("doctor", "--model", "none")
    assert done.status == 0, done
    assert "with pytest" in " ".join(done.out.split())
    done = workdir.run("doctor", "--python", "./nothing", "--model-command", "false")
    assert (done.status, done.out.count("FAILED")) == (2, 2)
