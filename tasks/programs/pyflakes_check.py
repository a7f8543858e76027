"""Checks seeded modules for mistakes. Run it from the root of pyflakes 3.2.0."""

import hashlib
import io
import random
import sys

sys.path.insert(0, ".")
from pyflakes import api, reporter

draw = random.Random(1)
NAMES = ["total", "rows", "limit", "item", "price", "found"]
LINES = [
    "{0} = {1} + {2} * 2",
    "{0} = [each for each in {1} if each > {2}]  # keep these",
    "if {0} is not None and {1}:\n        return {2}",
    "for {0} in range(len({1})):\n        {2}.append({1}[{0}])",
    "{0} = dict(name='a b', size={1},\n        other={2})",
    "print('%s: %d' % ({0}, {1}), file={2})",
    "{0}={1}[1:{2}]",
]


def function(number):
    body = (draw.choice(LINES).format(*draw.sample(NAMES, 3)) for _ in range(8))
    return f'def step_{number}(rows, limit=10):\n    """One step."""\n    ' + "\n    ".join(body)


said = io.StringIO()
for _ in range(25):
    text = "import os\n\n\n" + "\n\n\n".join(map(function, range(20))) + "\n"
    api.check(text, "module.py", reporter.Reporter(said, said))
print(hashlib.sha256(said.getvalue().encode()).hexdigest())
