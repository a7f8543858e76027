"""Renders seeded Markdown pages. Run it from the root of mistune 3.0.2."""

import hashlib
import random
import sys

sys.path.insert(0, "src")
import mistune

draw = random.Random(1)
WORDS = "the build cache reads each file once and then serves it from memory until a key changes"


def words(count):
    return " ".join(draw.choices(WORDS.split(), k=count))


def sentence():
    mark = draw.choice(["*{}*", "**{}**", "`{}`", "[{}](/docs/a?b=1&c=2)", "~~{}~~", "{} & co"])
    return f"{words(7).capitalize()} {mark.format(words(2))} {words(4)}."


def block():
    return draw.choice(
        [
            f"## {words(3)}",
            "\n".join(sentence() for _ in range(4)),
            "\n".join(f"{'  ' * (at % 2)}- {sentence()}" for at in range(5)),
            f"> {sentence()}\n> {sentence()}",
            f"```python\nprint('{words(3)}' < 'b')\n```",
            "| a | b |\n| - | - |\n" + "\n".join(f"| {words(1)} | {words(3)} |" for _ in range(4)),
        ]
    )


digest = hashlib.sha256()
for _ in range(60):
    digest.update(mistune.html("\n\n".join(block() for _ in range(25))).encode())
print(digest.hexdigest())
