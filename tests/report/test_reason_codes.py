import re
from pathlib import Path

from coderefine.judge.criteria import Code

PAGE = Path(__file__).parents[2] / "docs" / "reasons.md"
OF_THE_LOOP = [("nothing-tried", "unproven"), ("clearer", "clearer")]


def test_the_manual_has_one_entry_for_each_code_with_its_verdict():
    entries = re.findall(r"^\| `(\S+)` \| `(\S+)` \| .+ \| .+ \|$", PAGE.read_text("utf-8"), re.M)
    codes = [(code.text, code.verdict) for code in Code]
    assert sorted(entries) == sorted(codes + OF_THE_LOOP)
