from shop.orders import Customer, Order, has_unpaid, reminders, repeat_buyers, revenue

CUSTOMERS = [Customer(1, "a@example.com"), Customer(2, "b@example.com")]
ORDERS = [Order(100, 2, 1800), Order(101, 1, 450, paid=True), Order(102, 1, 900)]


def test_reminders_go_to_those_who_owe():
    assert reminders(ORDERS, CUSTOMERS) == [("b@example.com", 100), ("a@example.com", 102)]


def test_repeat_buyers():
    emails = ["b@example.com", "a@example.com", "c@example.com", "b@example.com"]
    assert repeat_buyers(emails) == ["b@example.com"]


def test_has_unpaid():
    assert has_unpaid(ORDERS)
    assert not has_unpaid(ORDERS[1:2])


def test_revenue_counts_paid_orders():
    assert revenue(ORDERS) == 450
