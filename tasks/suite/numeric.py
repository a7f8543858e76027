"""Series and whole numbers."""


def moving_sums(readings: list[int], width: int) -> list[int]:
    if width < 1:
        raise ValueError("width must be positive")
    sums = []
    for start in range(len(readings) - width + 1):
        total = 0
        for i in range(start, start + width):
            total += readings[i]
        sums.append(total)
    return sums


def rescale(values: list[int]) -> list[float]:
    """Map the smallest value to 0 and the largest to 1."""
    return [(value - min(values)) / ((max(values) - min(values)) or 1) for value in values]


def primes_below(limit: int) -> list[int]:
    primes = []
    for number in range(2, limit):
        divisors = [d for d in range(2, number) if number % d == 0]
        if not divisors:
            primes.append(number)
    return primes


def pairs_adding_to(amounts: list[int], total: int) -> int:
    pairs = 0
    for i, first in enumerate(amounts):
        for second in amounts[i + 1 :]:
            if first + second == total:
                pairs += 1
    return pairs


def smallest_gap(times: list[int]) -> int | None:
    gaps = [abs(a - b) for i, a in enumerate(times) for j, b in enumerate(times) if i != j]
    return min(gaps) if gaps else None


def at_or_below(samples: list[int], thresholds: list[int]) -> list[int]:
    """How many samples are no greater than each threshold."""
    return [len([s for s in samples if s <= threshold]) for threshold in thresholds]


def lattice_paths(across: int, down: int) -> int:
    """Routes through a grid that only go right or down."""
    if across <= 0 or down <= 0:
        return 1
    return lattice_paths(across - 1, down) + lattice_paths(across, down - 1)
