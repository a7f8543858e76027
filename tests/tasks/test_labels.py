"""The labels of the missed mutations, their check and their table."""

import sys

import pytest

from coderefine import CoderefineError
from tasks import labels, missed
from tasks.benchmarks import packages
from tasks.releases import Package, Release


def test_each_missed_mutation_has_a_witness_or_a_reason():
    found = labels.load()
    assert list(found) == [each.name for each in missed.load()]
    assert all(bool(each.witness) != bool(each.why) for each in found.values())


@pytest.mark.parametrize(
    ("witness", "holds"),
    [
        ("print(shop.RATE)", True),
        ("1 / shop.RATE", True),
        ("print(shop.RATE < 5)", False),
        ("shop.misspelt", False),
        ("import os; print(os.urandom(8))", False),
    ],
)
def test_a_witness_holds_only_on_a_steady_difference(tmp_path, monkeypatch, witness, holds):
    (tmp_path / "shop.py").write_text("RATE = 2\n")
    monkeypatch.setattr(Release, "python", sys.executable)
    release = Release(Package("shop", "1", "shop.py", "tests"), tmp_path, tmp_path)
    assert labels.holds(f"import shop\n{witness}", release, {"shop.py": b"RATE = 0\n"}) is holds
    assert (tmp_path / "shop.py").read_text() == "RATE = 2\n"


def _table(**reproducers):
    row = {"package": "toolz", "verdict": "different", "reason": "judged"}
    return packages.table(
        {f"{n} mutation": row | {"reproducer": r} for n, r in reproducers.items()}
    )


def test_the_table_counts_reproducers_among_visible_changes(monkeypatch):
    seen, unseen = labels.Label(witness="print()"), labels.Label(why="Dead code.")
    monkeypatch.setattr(labels, "load", lambda: {"a": seen, "b": seen, "c": unseen, "d": unseen})
    text = _table(a=True, b=False, c=False, d=True)
    head, unshown, invisible, disputed = text.split("<details>")
    assert "| those that change public behaviour | 2 | 2 |" in head
    assert "Of the 2 that change public behaviour, 1 got a reproducer (50%)." in head
    assert "| b |" in unshown
    assert "| a |" not in unshown
    assert invisible.count("Dead code.") == 2
    assert "| d |" in disputed
    assert "| c |" not in disputed
    assert "Of the 0 that change" in _table(c=False)
    with pytest.raises(CoderefineError, match="no label for e"):
        _table(e=True)
