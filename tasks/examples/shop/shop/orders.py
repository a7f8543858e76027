"""Orders, and the customers who placed them."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Customer:
    id: int
    email: str


@dataclass(frozen=True)
class Order:
    number: int
    customer_id: int
    total: int
    paid: bool = False


def reminders(orders: list[Order], customers: list[Customer]) -> list[tuple[str, int]]:
    """Return the address and the order's number for each unpaid order."""
    due = []
    for order in orders:
        for customer in customers:
            if customer.id == order.customer_id and not order.paid:
                due.append((customer.email, order.number))
    return due


def repeat_buyers(emails: list[str]) -> list[str]:
    """Return, sorted, the addresses that occur more than once."""
    return sorted({email for email in emails if emails.count(email) > 1})


def has_unpaid(orders: list[Order]) -> bool:
    return len([order for order in orders if not order.paid]) > 0


def revenue(orders: list[Order]) -> int:
    return sum(order.total for order in orders if order.paid)
