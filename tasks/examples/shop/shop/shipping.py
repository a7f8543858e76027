"""Packing and postage."""

RATES = ((500, 399), (2_000, 699), (10_000, 1_299))  # up to so many grams, so many cents


def postage(grams: int) -> int:
    for limit, price in RATES:
        if grams <= limit:
            return price
    raise ValueError(f"{grams} g is too heavy for a parcel")


def fewest_boxes(items: int) -> int:
    """Return how few boxes of 1, 4 and 6 hold exactly this many items."""
    if items <= 0:
        return 0
    return 1 + min(fewest_boxes(items - size) for size in (1, 4, 6) if size <= items)
