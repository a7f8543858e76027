"""Turns seeded newsletters into text. Run it from the root of html2text 2024.2.26."""

import hashlib
import random
import sys

sys.path.insert(0, ".")
import html2text

draw = random.Random(1)
WORDS = "our spring range is in the shop now with 20 new colours and free delivery on every order"


def words(count):
    return " ".join(draw.choices(WORDS.split(), k=count))


def sentence():
    mark = draw.choice(["<b>{}</b>", "<em>{}</em>", '<a href="/p/7">{}</a>', "{} &amp; more"])
    return f"{words(9).capitalize()} {mark.format(words(2))} {words(5)}."


def block():
    rows = "".join(f"<tr><td>{words(1)}</td><td>{words(3)}</td></tr>" for _ in range(3))
    return draw.choice(
        [
            f"<h2>{words(3)}</h2>",
            f"<p>{' '.join(sentence() for _ in range(4))}</p>",
            f"<ul>{''.join(f'<li>{sentence()}</li>' for _ in range(4))}</ul>",
            f"<blockquote><p>{sentence()}</p></blockquote>",
            f'<div style="color: red"><img src="a.png" alt="{words(2)}"><br>{sentence()}</div>',
            f"<table>{rows}</table>",
        ]
    )


digest = hashlib.sha256()
for _ in range(60):
    page = "\n".join(block() for _ in range(25))
    digest.update(html2text.html2text(f"<html><body>{page}</body></html>").encode())
print(digest.hexdigest())
