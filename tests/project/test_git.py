import pytest

from coderefine.errors import CoderefineError
from coderefine.project import git


@pytest.fixture
def forked(cart):
    """On a branch, which main has since moved on from."""
    cart.commit().git("branch", "work")
    cart.write({"cart.py": cart.FAST}).commit().git("switch", "work")
    return cart.write({"notes.txt": ""}).commit()


def test_a_branch_is_not_blamed_for_what_its_base_did_since(forked):
    done = forked.run("verify", "--base", "main", "--json")
    assert done.results == []


def test_a_merge_under_way_moves_the_merge_base(forked):
    forked.git("merge", "--no-commit", "main")
    assert git.merge_base(forked.root, "main") == git.commit_of(forked.root, "main")


def test_unrelated_histories_are_named(forked):
    forked.git("checkout", "--orphan", "apart")
    with pytest.raises(CoderefineError, match="share no commit"):
        git.merge_base(forked.commit().root, "main")
