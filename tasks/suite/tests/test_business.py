from datetime import date

import business

PAYMENTS = [("A-1", 500), ("B-7", 120), ("A-1", 250), ("C-3", 0)]


def test_spend_by_customer():
    assert business.spend_by_customer(PAYMENTS) == {"A-1": 750, "B-7": 120, "C-3": 0}


def test_unpaid_invoices():
    assert business.unpaid_invoices(["A-1", "C-3", "D-9"], PAYMENTS) == ["C-3", "D-9"]


def test_peak_occupancy():
    assert business.peak_occupancy([(1, 4), (2, 3), (3, 6), (2, 5), (9, 10)]) == 3


def test_working_days():
    assert business.working_days(date(2024, 1, 1), date(2024, 3, 1)) == 44


def test_league_ranks():
    points = {"north": 7, "south": 9, "east": 7, "west": 1}
    assert business.league_ranks(points) == {"north": 2, "south": 1, "east": 2, "west": 4}


def test_latest_prices():
    assert business.latest_prices([("tea", 4), ("mug", 9), ("tea", 5)]) == {"tea": 5, "mug": 9}


def test_next_ticket():
    assert business.next_ticket([2, 1, 5, 3]) == 4
    assert business.next_ticket(list(range(300, 0, -1))) == 301


def test_worst_drawdown():
    assert business.worst_drawdown([100, 140, 90, 160, 130]) == 50
