import pytest


def test_static_scan_skips_what_is_not_the_projects_source(cart):
    slow = cart.SLOW
    cart.write(
        {
            ".gitignore": "generated/\n",
            "generated/a.py": slow,
            "env/pyvenv.cfg": "",
            "env/a.py": slow,
            "tests/helpers.py": slow,
            "old/a.py": slow,
            "above.py": "# coderefine: skip\n" + slow,
            "beside.py": slow.replace(":\n", ":  # coderefine: skip\n", 1),
            "whole.py": "# coderefine: skip-file\n\nimport os\n" + slow,
            "broken.py": "def f(:",
            "deep.py": "def f(x):\n    return " + "+".join(["x"] * 2000),
            "fine.py": cart.FAST,
        }
    ).commit()
    done = cart.run("scan", "--static", "--json", "--exclude", "old")
    assert [row["target"] for row in done.results] == ["cart.py::dedupe"]
    assert "broken.py:1 has a syntax error" in done.err


@pytest.mark.parametrize("busy", ["a", "b"])
def test_the_workload_decides_the_order(workdir, busy):
    spin = "def spin(n):\n    while n:\n        n -= 1\n"
    main = f"import a, b\na.spin(30_000)\nb.spin(30_000)\n{busy}.spin(1_000_000)\n"
    workdir.write({"a.py": spin, "b.py": spin, "main.py": main})
    first = workdir.run("scan", "--json", "--workload", "main.py").results[0]
    assert first["target"] == f"{busy}.py::spin"
