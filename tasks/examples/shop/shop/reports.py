"""Figures for the sales dashboard."""


def running_totals(daily_sales: list[int]) -> list[int]:
    """Return the sales to date for each day."""
    totals = []
    for day in range(len(daily_sales)):
        totals.append(sum(daily_sales[: day + 1]))
    return totals


def shares(sales: dict[str, int]) -> dict[str, float]:
    """Return each product's percentage of all sales."""
    return {sku: round(100 * amount / sum(sales.values()), 1) for sku, amount in sales.items()}


def best_seller(units: dict[str, int]) -> str:
    """Return the product that sold most; the earliest listed wins a tie."""
    if not units:
        raise ValueError("nothing was sold")
    return sorted(units, key=units.get, reverse=True)[0]


def money(cents: int) -> str:
    sign = "-" if cents < 0 else ""
    return f"{sign}${abs(cents) // 100:,}.{abs(cents) % 100:02}"
