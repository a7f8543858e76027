from coderefine.judge.inputs.spelled import enums_in, with_other_lists, with_other_members
from coderefine.judge.inputs.trials import Origin, Role, Source, Step, Trial
from coderefine.source.files import SourceFile
from coderefine.wire.values import Node

MODULE = b"class Size(enum.IntEnum):\n    S = 1\n    M = 2\n    L = 3\nclass Box:\n    S = 1"


def test_each_mention_gives_way_to_another_member_the_unnamed_first():
    steps = (Step("pack(m.Size.S, Size.L, Box.S)", Role.WRITTEN), Step("Size.S", Role.WRITTEN))
    trial = Trial(Source("test"), Node("data"), steps, Origin.REAL, 1)
    varied = with_other_members(trial, 1, enums_in([SourceFile("m.py", MODULE)]))
    assert [each.steps[0].text for each in varied] == [
        "pack(m.Size.M, Size.L, Box.S)",
        "pack(m.Size.S, Size.M, Box.S)",
        "pack(m.Size.L, Size.L, Box.S)",
        "pack(m.Size.S, Size.S, Box.S)",
    ]


def test_a_list_of_objects_changes_in_length_and_order():
    steps = (Step("[x, y] = f([a, b])", Role.WRITTEN),)
    varied = with_other_lists(Trial(Source("test"), Node("data"), steps, Origin.REAL, 1), 1)
    lists = ["", "b", "a", "a, b, a", "b, a"]
    assert [each.steps[0].text for each in varied] == [f"[x, y] = f([{x}])" for x in lists]
