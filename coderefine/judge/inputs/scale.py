"""Grows a call: its collections together, by cycling each one whole."""

import re
from collections import Counter
from collections.abc import Callable, Iterator

from coderefine.judge.inputs import recipes
from coderefine.judge.inputs.recipes import Recipe, bare, fields_of, like, tag_of, with_fields
from coderefine.judge.inputs.shapes import Form, Shape

MAX_NODES = 350_000
# Repeated: every cycle is the same. Fresh: every cycle has new values. Mixed: each comes twice.
# Rising and falling: fresh, then sorted.
MODES = ("fresh", "repeated", "mixed", "rising", "falling")
_SORTABLE = ({int}, {float}, {str})
_UNIQUE = ("dict", "set", "frozenset")

Change = Callable[[Recipe, Form], Recipe]


def _outermost(recipe: Recipe, form: Form) -> Iterator[tuple[Recipe, Form]]:
    """The collections and scalars that are not themselves inside a collection."""
    if form.fields is None:
        yield recipe, form
        return
    for name, value in fields_of(recipe).items():
        inner = form.fields[name].form_of(bare(value)) if name in form.fields else None
        if inner:
            yield from _outermost(bare(value), inner)


def _changed(recipe: Recipe, form: Form, change: Change) -> Recipe:
    if form.fields is None:
        return change(recipe, form)
    fields = fields_of(recipe)
    for name, value in fields.items():
        inner = form.fields[name].form_of(bare(value)) if name in form.fields else None
        if inner:
            fields[name] = like(value, _changed(bare(value), inner, change))
    return with_fields(recipe[0], recipe[1], fields)


def _length(recipe: Recipe, form: Form) -> int:
    if form.item is not None:
        return 0 if form.tag == "callback" else len(recipe[2])
    if form.tag in ("str", "bytes"):
        return len(recipe if form.tag == "str" else recipe[1])
    return max(recipe, 0) if form.tag == "int" else 0


class Scaler:
    def __init__(self, call: Recipe, form: Form, keep: set[str]) -> None:
        """`keep` holds strings with a meaning in the code, such as a status, which never change."""
        self._call, self._form, self._keep = call, form, keep
        parts = [(r, f, _length(r, f)) for r, f in _outermost(call, form) if _length(r, f)]
        collections = [part for part in parts if part[1].item is not None]
        texts = [part for part in parts if part[1].tag in ("str", "bytes")]
        longest = max((length for _, _, length in texts), default=0)
        if collections:  # then a short string is a name or an option, not data
            growing = collections + [p for p in texts if p[2] > 20 and " " in str(p[0])]
        else:
            growing = [part for part in texts if part[2] * 2 > longest] or parts
        self._growing = {(recipes.key(r), id(f)) for r, f, _ in growing}
        self.size = max((length for _, _, length in growing), default=0)
        self.unit = {"int": "", "str": "characters", "bytes": "bytes"}.get(
            growing[0][1].tag if growing else "", "items"
        )
        numbers = [each for each in recipes.walk(call) if type(each) in (int, float)]
        self._span = 1 + int(min(max((abs(n) for n in numbers if n == n), default=0), 10**6))
        self._nodes = sum(1 for r, f, _ in growing if f.item for _ in recipes.walk(r))

    def length(self, size: int) -> int:
        """How long it really is when scaled to `size`, since sequences are cycled whole."""
        return -(-size // self.size) * self.size if self.unit else size

    def scaled(self, size: int, mode: str, *, exact: bool = False) -> Recipe | None:
        """About `size` long; None if it does not grow to that."""
        if not self.size or size <= self.size:
            return None
        cycles = -(-size // self.size)
        if cycles * self._nodes > MAX_NODES or (self.unit and size > MAX_NODES):
            return None

        def grow(recipe: Recipe, form: Form) -> Recipe:
            if (recipes.key(recipe), id(form)) not in self._growing:
                return recipe
            if form.tag == "int":
                return recipe * size // self.size
            cut = size if exact else None
            if form.item is None:
                text = self._text(recipe if form.tag == "str" else recipe[1], cycles, mode)[:cut]
                return text if form.tag == "str" else ["bytes", text, []]
            way = "fresh" if form.tag in _UNIQUE else mode
            items = [
                self._fresh(item, form.item, _turn(cycle, way))
                for cycle in range(cycles)
                for item in recipe[2]
            ]
            if mode in ("rising", "falling") and {type(each) for each in items} in _SORTABLE:
                items.sort(reverse=mode == "falling")
            return recipes.with_items(recipe, items[:cut])

        return _changed(self._call, self._form, grow)

    def _text(self, text: str, cycles: int, mode: str) -> str:
        marks = Counter(re.findall(r"(?<=\w)[\s,;&|/.](?=\w)", text))
        joint = marks.most_common(1)[0][0] if marks and text[-1].isalnum() else ""
        joint = "\n" if "\n" in text[:-1] and not text.endswith("\n") else joint

        def cycle(turn: int) -> str:
            if not turn or not joint:
                return text
            return re.sub(r"[^\W\d]{2,}", lambda word: self._word(word[0], turn), text)

        return joint.join(cycle(_turn(each, mode)) for each in range(cycles))

    def _word(self, text: str, turn: int) -> str:
        if text in self._keep or not any(map(str.isalnum, text)):
            return text
        if number := re.search(r"[0-9]{1,18}(?=\D*$)", text):
            grown = str(int(number[0]) + turn * 10 ** min(len(number[0]), 3))
            return text[: number.start()] + grown.zfill(len(number[0])) + text[number.end() :]
        letters = ""
        while turn:
            turn, digit = divmod(turn, 26)
            letters += chr(ord("a") + digit)
        return text + (letters.upper() if text.isupper() else letters)

    def _fresh(self, recipe: Recipe, shape: Shape, turn: int) -> Recipe:
        """The same value always changes in the same way, so ids still join across collections."""
        inner = bare(recipe)
        form = shape.form_of(inner) if turn else None
        if form is None:
            return recipe

        def shift(value: Recipe, form: Form) -> Recipe:
            if form.item is not None:
                return recipes.with_items(
                    value, [self._fresh(v, form.item, turn) for v in value[2]]
                )
            if form.tag in ("int", "float") and not (shape.bits and tag_of(value) == "int"):
                return value + turn * self._span * (-1 if value < 0 else 1)
            if form.tag == "int":
                return (value + turn) % 2 ** (shape.bits or 0)
            return self._word(value, turn) if form.tag == "str" else value

        return like(recipe, _changed(inner, form, shift))


def _turn(cycle: int, mode: str) -> int:
    return {"repeated": 0, "mixed": cycle // 2}.get(mode, cycle)
