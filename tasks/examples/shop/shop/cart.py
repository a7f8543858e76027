"""Shopping carts."""

from dataclasses import dataclass, field


def dedupe(skus: list[str]) -> list[str]:
    """Return the SKUs without repeats, in the order first seen."""
    unique = []
    for sku in skus:
        if sku not in unique:
            unique.append(sku)
    return unique


@dataclass(frozen=True)
class Line:
    sku: str
    price: int
    quantity: int = 1


@dataclass
class Cart:
    lines: list[Line] = field(default_factory=list)

    def add(self, sku: str, price: int, quantity: int = 1) -> None:
        if quantity < 1:
            raise ValueError(f"cannot add {quantity} of {sku}")
        self.lines.append(Line(sku, price, quantity))

    def total(self) -> int:
        return sum(line.price * line.quantity for line in self.lines)

    def discountable(self, excluded: list[str]) -> list[Line]:
        """Return the lines that a coupon applies to."""
        return [line for line in self.lines if line.sku not in excluded]
