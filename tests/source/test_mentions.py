"""Which globals a function writes."""

import pytest

from coderefine.source.files import SourceFile
from coderefine.source.mentions import written_by
from coderefine.source.target import find_target

MODULE = """\
import logging

log = logging.getLogger(__name__)
journal = Journal()


def f(items):
    for item in items:
        {}
"""


@pytest.mark.parametrize(
    ("statement", "written"),
    [
        ("log.warning('%s', item)", set()),
        ("log.setLevel(item)", {"log"}),
        ("journal.warning(item)", {"journal"}),
        ("journal.rows[item] += 1", {"journal"}),
    ],
)
def test_logging_writes_no_state(statement, written):
    file = SourceFile("m.py", MODULE.format(statement).encode())
    assert written_by(find_target(file, "f")) == written
