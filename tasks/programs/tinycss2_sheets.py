"""Parses seeded style sheets and writes them out again. Run it from the root of tinycss2 1.4.0."""

import hashlib
import random
import sys

sys.path.insert(0, ".")
import tinycss2
from tinycss2 import color3

draw = random.Random(1)
SELECTORS = ["a:hover", ".card > .title", "#menu li.active", 'input[type="text"]', "h1, h2", "p"]
DECLARATIONS = [
    "color: #3a7bd5",
    "color: rgba(20, 40, 60, 0.5)",
    "margin: 0 auto 1.5em",
    "padding: 4px 12px !important",
    'font: 14px/1.4 "Open Sans", sans-serif',
    "background: url(images/back.png) no-repeat",
    "width: calc(100% - 2rem)",
    "transition: opacity .2s ease-in-out",
]


def rule():
    body = ";\n  ".join(draw.sample(DECLARATIONS, 4))
    text = f"{draw.choice(SELECTORS)} {{\n  {body};\n}}\n"
    return draw.choice([text, text, f"/* part */\n{text}", f"@media (min-width: 40em) {{{text}}}"])


digest = hashlib.sha256()
for _ in range(25):
    rules = tinycss2.parse_stylesheet("".join(rule() for _ in range(100)), skip_whitespace=True)
    for each in (x for x in rules if x.type == "qualified-rule"):
        for line in tinycss2.parse_blocks_contents(each.content, skip_whitespace=True):
            if line.lower_name == "color":
                digest.update(repr(color3.parse_color(line.value[-1])).encode())
    digest.update(tinycss2.serialize(rules).encode())
print(digest.hexdigest())
