import pytest
from shop.cart import Cart, dedupe


@pytest.fixture
def cart():
    cart = Cart()
    cart.add("mug", 900, 2)
    cart.add("gift-card", 2500)
    cart.add("tea", 450, 3)
    return cart


def test_dedupe_keeps_the_first_of_each():
    assert dedupe(["tea", "mug", "tea", "pot", "mug"]) == ["tea", "mug", "pot"]


def test_dedupe_of_nothing():
    assert dedupe([]) == []


def test_total(cart):
    assert cart.total() == 5650


def test_quantity_must_be_positive(cart):
    with pytest.raises(ValueError, match="cannot add 0"):
        cart.add("mug", 900, 0)


def test_coupons_skip_excluded_products(cart):
    assert [line.sku for line in cart.discountable(["gift-card", "stamp"])] == ["mug", "tea"]
