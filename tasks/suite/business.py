"""Accounts, bookings and staff. Money is in whole cents."""

from datetime import date, timedelta


def spend_by_customer(payments: list[tuple[str, int]]) -> dict[str, int]:
    totals = {}
    for customer, _ in payments:
        totals[customer] = sum(amount for name, amount in payments if name == customer)
    return totals


def unpaid_invoices(invoices: list[str], payments: list[tuple[str, int]]) -> list[str]:
    unpaid = []
    for invoice in invoices:
        paid = False
        for reference, amount in payments:
            if reference == invoice and amount > 0:
                paid = True
        if not paid:
            unpaid.append(invoice)
    return unpaid


def peak_occupancy(stays: list[tuple[int, int]]) -> int:
    """The most guests present at once. A stay includes its first day and not its last."""
    peak = 0
    for day, _ in stays:
        present = len([1 for arrives, leaves in stays if arrives <= day < leaves])
        peak = max(peak, present)
    return peak


def working_days(start: date, end: date) -> int:
    """Weekdays from `start` up to, not including, `end`."""
    days = 0
    while start < end:
        if start.strftime("%w") not in ("0", "6"):
            days += 1
        start += timedelta(days=1)
    return days


def league_ranks(points: dict[str, int]) -> dict[str, int]:
    """Teams on equal points share a rank."""
    ranks = {}
    for team, own in points.items():
        ranks[team] = 1 + sum(1 for other in points.values() if other > own)
    return ranks


def latest_prices(changes: list[tuple[str, int]]) -> dict[str, int]:
    prices = {}
    for sku, _ in changes:
        history = [price for other, price in changes if other == sku]
        prices[sku] = history[-1]
    return prices


def next_ticket(taken: list[int]) -> int:
    """The lowest positive number that is free."""
    number = 1
    while number in taken:
        number += 1
    return number


def worst_drawdown(balances: list[int]) -> int:
    """The largest fall from any balance to a later one."""
    worst = 0
    for i in range(len(balances)):
        for j in range(i + 1, len(balances)):
            if balances[i] - balances[j] > worst:
                worst = balances[i] - balances[j]
    return worst
