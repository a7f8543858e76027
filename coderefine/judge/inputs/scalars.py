"""Numbers and text: ordinary ones near those seen, and awkward ones."""

import datetime
import math
import re
import uuid
from random import Random

from coderefine.judge.inputs.constants import Constants
from coderefine.judge.inputs.recipes import Recipe
from coderefine.judge.inputs.shapes import Form, Shape

# Case that does not round-trip, digits and spaces outside ASCII, and what patterns treat specially.
ODD_CHARACTERS = "\n\n\n  \t\r_-.,:/\\'\"()[]{}*+?$%&=<0É\x00éüßΣİıǅ٣²\u00a0\u2028\u0301中😀"
ORDINARY = "abcab ABxyz019eiou"
_WORDS = ("a", "b", "A", "ab", "Ab", "ba", "abc", "a b", "a,b", "10", "9", "x", "aa", "Éa", "aΣ")
_LARGE = (255, 256, 257, 1000, 2**31, 2**32, 2**53, 2**63, 2**64, 10**18, 10**20, 10**30)
_FLOATS = (0.0, -0.0, 0.1, 0.2, 0.3, 0.5, 1.0, -1.0, 1.5, 2.5, -0.5, 1 / 3, 1e-9, 1e9, 1e16)


class Scalars:
    def __init__(self, random: Random, constants: Constants) -> None:
        self.random, self.constants = random, constants
        self.wildness = 0.1  # how often a value is an awkward one

    def _wild(self) -> bool:
        return self.random.random() < self.wildness

    def draw(self, form: Form, shape: Shape, near: Recipe = None) -> Recipe:
        """A value of this form; a small change to `near`, if that is given."""
        pick = self.random.choice
        if near is None and form.values and self.random.random() < 0.6:
            near = pick(form.values)
            if self.random.random() < 0.5:
                return near
        if form.tag == "int":
            value = self._int(near)
            return value if shape.bits is None or abs(value) < 2**shape.bits else value % 100
        if form.tag == "float":
            return self._float(near, shape.special_floats)
        if form.tag == "str":
            return self._text(near, form.values)
        if form.tag == "bytes":
            text = self._text(near and near[1], [each[1] for each in form.values])
            return ["bytes", "".join(chr(ord(each) % 256) for each in text), []]
        if form.tag == "text":
            text = self._value_text(form.detail.rpartition(":")[2], near and near[2][0])
            return ["text", form.detail, [text]]
        return pick((True, False)) if form.tag == "bool" else None

    def _int(self, near: int | None) -> int:
        pick, roll = self.random.choice, self.random.random()
        if self._wild():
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
            return (
                pick((math.nan, math.inf, -math.inf)) if special and roll < 0.4 else pick(_FLOATS)
            )
        if near is not None and math.isfinite(near) and roll < 0.5:
            return pick((near + 0.1, near + 1, near * 2, near / 3, -near, float(round(near))))
        if self.constants.floats and roll > 0.85:
            return pick(self.constants.floats) + pick((0.0, 0.0, 1e-9, -1e-9))
        digits = pick((0, 1, 1, 2, 6))
        return round(self.random.uniform(-5 if self.wildness else 0, pick((3, 10, 100))), digits)

    def _piece(self, seen: list[str]) -> str:
        pick, roll = self.random.choice, self.random.random()
        if self._wild():
            return pick(ODD_CHARACTERS)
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
        start = between(0, len(near))
        end = min(len(near), start + pick((0, 1, 1, 2, 6)))
        way = between(0, 11)
        if way < 4:
            return near[:start] + self._piece(seen) + near[end:]
        if way == 4:
            extra = pick(("\n", " ", pick(ODD_CHARACTERS))) if self.wildness else self._piece(seen)
            return pick((near + extra, near + extra, extra + near))
        if way == 5:
            return pick((near.upper(), near.lower(), near.title(), near.swapcase(), near[::-1]))
        if way == 6:
            return pick((near[:start], near[start:], near[:start] + near[end:], near[start:end]))
        if way == 7:
            return near[:end] + near[start:end] * between(1, 3) + near[end:]
        if way == 8 and len(near) < 300:
            return near + pick(("", " ")) + pick([near, *seen[:5]])
        if way == 9 and (numbers := list(re.finditer(r"[0-9]{1,18}", near))):
            found = pick(numbers)
            return near[: found.start()] + str(abs(self._int(int(found[0])))) + near[found.end() :]
        parts = re.split(r"(\W)", near)
        words = parts[::2]
        parts[::2] = [pick(words) if self.random.random() < 0.4 else word for word in words]
        return "".join(parts)

    def _value_text(self, kind: str, near: str | None) -> str:
        """The text of a Decimal, Fraction, date, UUID or path."""
        pick, between = self.random.choice, self.random.randint
        if kind == "Decimal":
            return f"{self._int(None)}{pick(('', '.0', '.5', '.10', '.99', '.005'))}"
        if kind == "Fraction":
            return f"{self._int(None)}/{between(1, 12)}"
        if kind in ("date", "datetime"):
            days = pick((0, 1, -1, 7, 30, 365, between(-800, 800)))
            try:
                moment = datetime.datetime.fromisoformat(near or "2024-02-28")
                moment += datetime.timedelta(days, pick((0, 0, 1, 3600, 86399)))
            except (ValueError, OverflowError):
                moment = datetime.datetime(2024, 2, 29)
            return (moment.date() if kind == "date" else moment).isoformat()
        return str(uuid.UUID(int=between(0, 9))) if kind == "UUID" else near or "0"
