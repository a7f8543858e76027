"""The rules alone, through the real command. Each gain is far above the threshold."""

import shutil
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "tasks" / "examples"


@pytest.mark.parametrize(
    ("project", "target", "rule"),
    [
        ("shop", "shop/cart.py::dedupe", "list-membership"),
        ("shop", "shop/shipping.py::fewest_boxes", "overlapping-recursion"),
        ("shop", "shop/catalog.py::all_tags", "list-growth"),
        ("shop", "shop/reports.py::shares", "loop-invariant"),
        ("legacy", "weblog.py::visitors", "list-membership"),
    ],
)
@pytest.mark.slow
def test_the_rules_alone_speed_up_the_examples(workdir, project, target, rule):
    shutil.copytree(EXAMPLES / project, workdir.root, dirs_exist_ok=True)
    flags = ["--model", "none", "--json", "--python", sys.executable]
    flags += ["--workload", "nightly.py 600"] if project == "legacy" else []
    (result,) = workdir.run("optimize", target, *flags).results
    assert (result["verdict"], result["author"]) == ("faster", f"rule:{rule}"), result["reason"]
