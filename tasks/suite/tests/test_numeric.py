import pytest

import numeric


def test_moving_sums():
    assert numeric.moving_sums([1, 5, 2, 8, -3], 3) == [8, 15, 7]
    with pytest.raises(ValueError, match="positive"):
        numeric.moving_sums([1], 0)


def test_rescale():
    assert numeric.rescale([10, 30, 15, 20]) == [0.0, 1.0, 0.25, 0.5]


def test_primes_below():
    assert numeric.primes_below(20) == [2, 3, 5, 7, 11, 13, 17, 19]
    assert len(numeric.primes_below(200)) == 46


def test_pairs_adding_to():
    assert numeric.pairs_adding_to([5, 5, 3, 7, 5, 1], 10) == 4


def test_smallest_gap():
    assert numeric.smallest_gap([40, 3, 25, 29]) == 4
    assert numeric.smallest_gap([1]) is None


def test_at_or_below():
    assert numeric.at_or_below([12, 40, 7, 25, 25], [25, 5, 100]) == [4, 0, 5]


def test_lattice_paths():
    assert numeric.lattice_paths(2, 2) == 6
    assert numeric.lattice_paths(7, 6) == 1716
