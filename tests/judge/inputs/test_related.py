from coderefine.judge.inputs import related
from coderefine.judge.inputs.constants import Constants
from coderefine.wire.observation import Approach, Comparison
from coderefine.wire.values import Node, record


def test_a_line_is_crowded_with_numbered_copies_of_itself():
    constants = Constants()
    constants.strings.append("%s_%d")
    (data,) = related.crowded(record("data", None, {"text": "Intro\n"}), constants)
    lines = data.fields["text"].split()
    assert lines.count("Intro") > 1 and {each.rstrip("0123456789") for each in lines} == {
        "Intro",
        "Intro_",
    }


def test_a_bound_is_met_in_public_state_alone():
    def moved(attribute):
        data = record("data", None, {"tank": record("object", "m:Tank", {attribute: 3})})
        found = related.at_bounds(data, [Comparison(3, 10)])
        return [each.fields["tank"].fields[attribute] for each in found]

    assert 10 in moved("level") and moved("_level") == []


def test_a_list_of_numbers_is_no_text_to_crowd():
    data = record("data", None, {"sizes": Node("list", None, [1, 2])})
    assert not list(related.crowded(data, Constants()))


def test_words_and_lists_are_cut_or_stretched_by_what_a_count_was_off():
    data = record("data", None, {"text": "ab 0x1F", "rows": Node("list", None, [1, 2, 3])})
    found = list(related.meeting(data, Approach(0, 1, Comparison(4, 3))))
    assert {"ab 0x1", "ab 0x1FF", "a 0x1F"} <= {each.fields["text"] for each in found}
    assert {2, 4} <= {len(each.fields["rows"].children) for each in found}


def test_an_object_whose_private_parts_refer_back_to_it_is_left_as_it_is():
    pump = record("object", "m:Pump", {"_tank": Node("ref", 1)})
    tank = record("object", "m:Tank", {"level": 3, "pump": pump}, 1)
    assert not list(related.at_bounds(record("data", None, {"tank": tank}), [Comparison(3, 10)]))
