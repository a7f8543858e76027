"""Translates seeded CSS selectors to XPath. Run it from the root of cssselect 1.2.0."""

import hashlib
import random
import sys

sys.path.insert(0, ".")
import cssselect

draw = random.Random(1)
TAGS = ["div", "a", "li", "p", "table", "input", "span", "h2", ""]
WORDS = ["card", "menu", "price", "title", "active", "row", "item", "nav-bar", "col"]
STATES = [":first-child", ":nth-child(2n+1)", ":not(.hidden)", ":checked", ":last-child"]
JOINS = [" ", " ", " > ", " + ", " ~ "]


def part():
    word = f"{draw.choice(WORDS)}-{draw.randrange(40)}"
    tests = [f".{word}", f".{word}", f"#{word}", f'[href^="/{word}"]', f"[data-id={word}]"]
    return draw.choice(TAGS) + draw.choice(tests) + draw.choice(["", "", draw.choice(STATES)])


def selector():
    return part() + "".join(draw.choice(JOINS) + part() for _ in range(draw.randrange(4)))


translator, digest = cssselect.HTMLTranslator(), hashlib.sha256()
for _ in range(2500):
    group = ", ".join(selector() for _ in range(draw.choice([1, 1, 2])))
    ranks = [(each.specificity(), each.canonical()) for each in cssselect.parse(group)]
    digest.update(repr((translator.css_to_xpath(group), ranks)).encode())
print(digest.hexdigest())
