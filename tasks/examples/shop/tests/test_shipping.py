import pytest
from shop.shipping import fewest_boxes, postage


def test_postage():
    assert [postage(grams) for grams in (20, 500, 501, 9_000)] == [399, 399, 699, 1_299]


def test_too_heavy():
    with pytest.raises(ValueError, match="too heavy"):
        postage(10_001)


@pytest.mark.parametrize(("items", "boxes"), [(0, 0), (3, 3), (8, 2), (13, 3), (21, 5)])
def test_fewest_boxes(items, boxes):
    assert fewest_boxes(items) == boxes
