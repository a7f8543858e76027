"""A class of calls is timed as one, which must not hide the loss of an early exit."""

MODULE = """\
def f(items: list[int]):
    for each in items:
        if each < 0:
            return True
        sum(range(100))
    return False
"""
TEST = """\
from m import f
def test():
    assert not f(list(range(4000))) and f(list(range(-1, 4000)))
"""


def test_a_patch_may_not_work_through_what_the_original_leaves_early(court):
    judge = court(MODULE, TEST, same=False)
    eager = judge.judge("def f(items):\n    return any([each < 0 for each in items])\n")
    assert eager.name == "not-faster"
    assert "1 recorded call that the original ends early" in eager.reason
    assert judge.judge("def f(items):\n    return any(each < 0 for each in items)\n").kept
