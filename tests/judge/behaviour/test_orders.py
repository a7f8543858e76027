from random import Random

from coderefine.judge.behaviour.orders import SEEDS, Place, free_places
from coderefine.wire.values import Node, record


def bags(first):
    random = Random(0)
    orders = ([*first, *random.sample(range(8), 8)] for _ in range(SEEDS))
    return [record("object", "m:Bag", {"items": Node("list", None, each)}) for each in orders]


def test_an_attribute_is_free_only_if_no_item_keeps_its_place():
    assert list(free_places(bags([]))) == [Place("m:Bag", "items")]
    assert list(free_places(bags(["header"]))) == []
