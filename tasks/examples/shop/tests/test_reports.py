import pytest
from shop.reports import best_seller, money, running_totals, shares


def test_running_totals():
    assert running_totals([500, 0, 1250, -250]) == [500, 500, 1750, 1500]


def test_shares():
    assert shares({"mug": 300, "tea": 600, "pot": 100}) == {"mug": 30.0, "tea": 60.0, "pot": 10.0}


def test_best_seller():
    assert best_seller({"mug": 3, "tea": 8, "pot": 8, "tray": 1}) == "tea"


def test_no_best_seller_without_sales():
    with pytest.raises(ValueError, match="nothing was sold"):
        best_seller({})


def test_money():
    assert money(123456) == "$1,234.56"
    assert money(-5) == "-$0.05"
