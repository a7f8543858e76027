"""Numbers and text: ordinary ones near those seen, and awkward ones."""

import math
import re
from collections.abc import Callable
from random import Random

from coderefine.guest.values import kind_for
from coderefine.judge.inputs.constants import Constants
from coderefine.judge.inputs.formats import respellings
from coderefine.judge.inputs.recipes import BINARY, as_text
from coderefine.judge.inputs.shapes import Form, Shape
from coderefine.wire.values import Node, Value

# Case that does not round-trip, digits and spaces outside ASCII, and what patterns treat specially.
ODD_CHARACTERS = "\n\n\n  \t\r_-.,:/\\'\"()[]{}*+?$%&=<0É\x00éüßΣİıǅ٣²\u00a0\u2028\u0301中😀"
ORDINARY = "abcab ABxyz019eiou"
CHARACTERS = 0x2500  # any below this may be drawn
ARBITRARY, EXTREME = 0.1, 0.4
MAX_DOUBLED = 300
_BITS, _LEAST_POWERS = (8, 16, 32, 64, 128), (-20, -60, -1074)
_BYTES = "\xff\xff\xff\xff\x00\x00\x01\x7f\x80"  # where carries and signs go wrong
_WORDS = ("a", "b", "A", "ab", "Ab", "ba", "abc", "a b", "a,b", "10", "9", "x", "aa", "Éa", "aΣ")
_LARGE = (255, 256, 257, 1000, 2**31, 2**32, 2**53, 2**63, 2**64, 10**18, 10**20, 10**30)
_FLOATS = (0.0, -0.0, 0.1, 0.2, 0.3, 0.5, 1.0, -1.0, 1.5, 2.5, -0.5, 1 / 3, 1e-9, 1e9, 1e16)


class Scalars:
    def __init__(self, random: Random, constants: Constants) -> None:
        self.is_scenario = False  # then a number that the code names may pass the bounds
        self.random, self.constants = random, constants
        self.wildness = 0.1  # how often a value is an awkward one

    def _wild(self) -> bool:
        return self.random.random() < self.wildness

    def _arbitrary(self) -> bool:
        """Of a wild value: whether it is any of its type, and not one that is known to be awkward.
        A scenario's stay near those seen."""
        return not self.is_scenario and self.random.random() < ARBITRARY

    def draw(self, form: Form, shape: Shape, near: Value = None) -> Value:
        """A value of this form; a small change to `near`, if that is given."""
        if near is None and form.values and self.random.random() < 0.6:
            near = self.random.choice(form.values)
            if self.random.random() < 0.5:
                return near
        if form.tag in ("int", "float"):
            return self._number(form, shape, near)
        if form.tag == "str":
            return self._text(near, form.values)
        if form.tag in BINARY and self.wildness and self.random.random() < EXTREME:
            return Node(form.tag, "".join(self.random.choices(_BYTES, k=self.random.randint(1, 9))))
        if form.tag in BINARY:
            text = self._text(near and near.detail, [each.detail for each in form.values])
            return as_text(form.tag, text)
        if form.tag in ("bool", "none"):
            return self.random.choice((True, False)) if form.tag == "bool" else None
        like = near or form.empty()
        return kind_for(like).vary(like, self.random)

    def _number(self, form: Form, shape: Shape, near: Value) -> Value:
        number = self._int(near) if form.tag == "int" else self._float(near, shape.special_floats)
        if shape.allows(number):
            return number
        is_named = shape.low < 0 and any(abs(number - x) <= 1 for x in self.constants.ints)
        if is_named and self.is_scenario:
            return number
        return type(number)(self.random.choice((shape.high, shape.high // 3, shape.low, 0, 1)))

    def _int(self, near: int | None) -> int:
        pick, roll = self.random.choice, self.random.random()
        if self._wild():
            if self._arbitrary():
                return self.random.getrandbits(pick(_BITS)) * pick((1, -1))
            value = pick(_LARGE) + pick((-1, -1, 0, 1))
            return pick((value, value, -value, -1, -self.random.randint(1, 100), 0, value**2 - 1))
        if near is not None and roll < 0.6:
            spread = self.random.randint(0, 2 * abs(near) + 2) * (-1 if near < 0 else 1)
            flipped = -near if self.wildness else near
            return pick(
                (near + 1, near - 1, near + 2, near * 2, near // 2, spread, spread, flipped)
            )
        if self.constants.ints and roll > 0.85:
            return pick(self.constants.ints) * pick((1, 1, 1, 1, 2, 3)) + pick((-1, 0, 0, 1))
        top = pick((2, 4, 10, 10, 30, 120))
        return self.random.randint(-top // 2 if self.wildness and roll < 0.75 else 0, top)

    def _float(self, near: float | None, special: bool) -> float:
        pick, roll = self.random.choice, self.random.random()
        if self._wild():
            if self._arbitrary():
                return math.ldexp(2 * roll - 1, self.random.randint(pick(_LEAST_POWERS), 60))
            return (
                pick((math.nan, math.inf, -math.inf)) if special and roll < 0.4 else pick(_FLOATS)
            )
        if near and self.constants.mentions_closeness and roll < 0.2:
            return math.nextafter(near, 0)
        if near is not None and math.isfinite(near) and roll < 0.5:
            return pick((near + 0.1, near + 1, near * 2, near / 3, -near, float(round(near))))
        if self.constants.floats and roll > 0.85:
            named = pick(self.constants.floats)
            return math.nextafter(named, pick((named, named, math.inf, -math.inf)))
        digits = pick((0, 1, 1, 2, 6))
        return round(self.random.uniform(-5 if self.wildness else 0, pick((3, 10, 100))), digits)

    def _piece(self, seen: list[str]) -> str:
        pick, roll = self.random.choice, self.random.random()
        if self._wild():
            return chr(int(roll * CHARACTERS)) if self._arbitrary() else pick(ODD_CHARACTERS)
        if self.constants.strings and roll < 0.25:
            text = pick(self.constants.strings)
            return text if len(text) < 2 or roll < 0.15 else pick(text)
        source = pick(seen) if seen else ""
        if source and roll < 0.9:
            start = self.random.randrange(len(source))
            return source[start : start + pick((1, 1, 1, 2, 5))]
        return pick(_WORDS) if roll < 0.5 and self.wildness else pick(ORDINARY)

    def _text(self, near: str | None, seen: list[str]) -> str:
        pick, between = self.random.choice, self.random.randint
        if near is None:
            return "".join(self._piece(seen) for _ in range(pick((0, 1, 1, 1, 2, 3, 4, 6, 12))))
        if "\n" in near.strip() and self.random.random() < 0.4:
            return self._other_lines(near, seen)
        if self.constants.texts and self.random.random() < 0.2:
            text = pick(self.constants.texts)
            return pick((text, f"{near}\n{text}", f"{text}\n{near}", self._text(text, seen)))
        start = between(0, len(near))
        head, middle = near[:start], near[start:][: pick((0, 1, 1, 2, 6))]
        tail = near[start + len(middle) :]
        ways: list[Callable[[], str]] = [lambda: head + self._piece(seen) + tail] * 4
        ways += [
            lambda: self._extended(near, seen),
            lambda: pick((near.upper(), near.lower(), near.title(), near.swapcase(), near[::-1])),
            lambda: pick((head, middle + tail, head + tail, middle)),
            lambda: head + middle * between(2, 4) + tail,
            lambda: near[:MAX_DOUBLED] + pick(("", " ")) + pick([near, *seen[:5]]),
            lambda: self._other_number(near),
            lambda: self._respelled(near) or self._other_words(near),
            lambda: self._other_words(near),
            lambda: self._other_words(near),
        ]
        return pick(ways)()

    def _respelled(self, near: str) -> str:
        others = respellings(near, self.constants.libraries) if len(near) < MAX_DOUBLED else ()
        return self.random.choice(list(others) or [""])

    def _extended(self, near: str, seen: list[str]) -> str:
        pick = self.random.choice
        extra = pick(("\n", " ", pick(ODD_CHARACTERS))) if self.wildness else self._piece(seen)
        return pick((near + extra, near + extra, extra + near))

    def _other_lines(self, near: str, seen: list[str]) -> str:
        """A document is varied by whole lines and fields, which more often leaves it valid."""
        pick, lines = self.random.choice, near.splitlines(keepends=True)
        for _ in range(pick((1, 1, 2, 4))):
            at, line = self.random.randrange(len(lines)), pick(lines).rstrip("\n")
            other = pick((pick(seen or [near]) or near).splitlines() or [line])
            fields = re.split(r"([,;\t ])", line)
            fields[self.random.randrange(0, len(fields), 2)] = pick(
                ("", pick(_WORDS), pick(fields))
            )
            numbered = f"{line}{pick(('_', '-', ' ', ''))}{self.random.randint(1, 9)}"
            new = pick((line, line, other, "", "".join(fields), numbered, self._text(line, seen)))
            lines[at : at + pick((0, 0, 1))] = [new + "\n"] * pick((0, 1, 1, 1, 2, 3))
            lines = lines or ["\n"]
        return "".join(lines)

    def _other_number(self, near: str) -> str:
        numbers = list(re.finditer(r"[0-9]{1,18}", near))
        if not numbers:
            return near + self.random.choice(("", "_", "-")) + str(self.random.randint(0, 9))
        found = self.random.choice(numbers)
        number = abs(self._int(int(found.group())))
        return f"{near[: found.start()]}{number}{near[found.end() :]}"

    def _other_words(self, near: str) -> str:
        pick = self.random.choice
        parts = re.split(r"(\W)", near)
        words = parts[::2]
        parts[::2] = [pick(words) if self.random.random() < 0.4 else word for word in words]
        return "".join(parts)
