import re

import pytest

from coderefine.judge.inputs.draws import draw_matches


@pytest.mark.parametrize("pattern", [r"[A-C]{3}:\d{4}!", "é+x", r"(?P<x>\d+)-(?P=x)"])
def test_texts_are_drawn_that_match_a_pattern(pattern):
    texts = draw_matches(pattern, 5, 0)
    assert len(set(texts)) > 1 and all(re.fullmatch(pattern, each) for each in texts)
    assert draw_matches(pattern, 5, 0) == texts


def test_what_is_no_pattern_has_no_matches():
    assert draw_matches("(", 5, 0) == []
