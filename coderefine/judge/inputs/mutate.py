"""Draws calls from a shape, and changes calls while keeping their structure."""

from itertools import islice
from random import Random

from coderefine.judge.inputs import recipes
from coderefine.judge.inputs.constants import Constants
from coderefine.judge.inputs.recipes import Recipe, bare, fields_of, like, tag_of, with_fields
from coderefine.judge.inputs.scalars import Scalars
from coderefine.judge.inputs.shapes import SCALARS, Form, Shape

MAX_ITEMS = 40  # longer collections come from scaling
_LENGTHS = (0, 1, 1, 2, 2, 3, 3, 4, 5, 6, 8, 13)
_ECHOED = ("int", "float", "str")


class CannotDraw(Exception):
    """A required part has no known form."""


class Mutator:
    def __init__(self, call: Form, constants: Constants, seed: object) -> None:
        self.call = call
        self.random = Random(str(seed))
        self._scalars = Scalars(self.random, constants)
        # The values already in this call. Reusing them makes duplicates, ties and ids that join.
        self._echoes: dict[str, list[Recipe]] = {}
        self._tame = False

    def _begin(self, call: Recipe | None, tame: bool = False) -> None:
        self._tame = tame
        self._scalars.wildness = 0 if tame else self.random.choice((0, 0.01, 0.1, 0.1, 0.4))
        self._echoes = {tag: [] for tag in _ECHOED}
        for each in islice(recipes.walk(call) if call else (), 101):
            if type(each) in (int, float, str):
                self._echoes[type(each).__name__].append(each)

    def draw_call(self, *, tame: bool = False) -> Recipe:
        """A `tame` call is an everyday one: a few items each, and no awkward values."""
        self._begin(None, tame)
        return self._draw_form(self.call, Shape(), 0)

    def mutate_call(self, call: Recipe) -> Recipe:
        self._begin(call)
        for _ in range(self.random.choice((1, 1, 1, 2, 2, 3, 5))):
            call = self._mutate_fields(call, self.call, 0)
        return call

    def draw(self, shape: Shape, depth: int) -> Recipe:
        pick = self.random.choice
        forms = [form for form in shape.forms if form.tag != "object"]
        if shape.seen and (not forms or self.random.random() < 0.25):
            return pick(shape.seen)
        if not forms:
            raise CannotDraw
        if self._tame:
            forms = [form for form in forms if form.tag != "none"][:1] or forms
        return self._draw_form(pick(forms), shape, depth)

    def _draw_form(self, form: Form, shape: Shape, depth: int) -> Recipe:
        pick = self.random.choice
        if form.tag == "choice":
            return pick(form.values)
        if form.tag in SCALARS:
            return self._scalar(form, shape, None)
        if form.fields is not None:
            names = [
                name
                for name, inner in form.fields.items()
                if name in form.required or (inner.is_known and self.random.random() < 0.7)
            ]
            fields = {name: self.draw(form.fields[name], depth) for name in names}
            return with_fields(form.tag, form.detail, fields)
        assert form.item
        count = self.random.randint(4, 8) if self._tame else pick(_LENGTHS)
        count = min(count, (20, 4, 2, 1)[depth]) if depth < 4 and form.item.is_known else 0
        if form.tag == "callback":
            count = 3 if form.item.is_known else 0
        return [form.tag, form.detail, [self.draw(form.item, depth + 1) for _ in range(count)]]

    def _scalar(self, form: Form, shape: Shape, near: Recipe) -> Recipe:
        echoes = self._echoes.get(form.tag, []) if shape.bits is None else []
        if echoes and self.random.random() < 0.3:
            near = self.random.choice(echoes)
            if self.random.random() < 0.75:
                return near
        value = self._scalars.draw(form, shape, near)
        if self._tame and value == "":
            value = "word"
        echoes.append(value)
        return value

    def mutate(self, recipe: Recipe, shape: Shape, depth: int) -> Recipe:
        inner = bare(recipe)
        form = shape.form_of(inner)
        if form is None or form.tag in ("choice", "none") or self.random.random() < 0.1:
            try:
                return recipe if tag_of(inner) == "ref" else self.draw(shape, depth)
            except CannotDraw:
                return recipe
        if form.tag in SCALARS:
            return self._scalar(form, shape, inner)
        if form.fields is not None:
            return like(recipe, self._mutate_fields(inner, form, depth))
        assert form.item
        try:
            items = self._mutate_items(list(inner[2]), form, form.item, depth + 1)
        except CannotDraw:
            return recipe
        return like(recipe, recipes.with_items(inner, items))

    def _mutate_fields(self, recipe: Recipe, form: Form, depth: int) -> Recipe:
        assert form.fields is not None
        fields = fields_of(recipe)
        names = [name for name, shape in form.fields.items() if shape.is_known]
        if not names:
            return recipe
        name = self.random.choice(names)
        if name not in fields:
            try:
                fields[name] = self.draw(form.fields[name], depth)
            except CannotDraw:
                return recipe
            if form.tag != "dict":  # arguments keep the order of their parameters
                fields = {
                    each: fields[each] for each in {**form.fields, **fields} if each in fields
                }
        elif name not in form.required and self.random.random() < 0.15:
            del fields[name]
        else:
            fields[name] = self.mutate(fields[name], form.fields[name], depth)
        return with_fields(recipe[0], recipe[1], fields)

    def _mutate_items(
        self, items: list[Recipe], form: Form, shape: Shape, depth: int
    ) -> list[Recipe]:
        random = self.random
        if len(items) > MAX_ITEMS:
            start = random.choice((0, random.randrange(len(items))))
            return items[start : start + random.randint(1, 12)]
        way = random.randint(0, 15) if items else 0
        at, other = (random.randrange(len(items) or 1) for _ in range(2))
        if way < 2:
            for _ in range(random.choice((1, 1, 2, 4))):
                items.insert(random.randint(0, len(items)), self.draw(shape, depth))
        elif way < 6:
            items[at] = self.mutate(items[at], shape, depth)
        elif way < 8:  # a near twin: the same key with another value, or the reverse
            items.insert(other, self.mutate(items[at], shape, depth))
        elif way == 8:
            items.insert(other, items[at])
        elif way == 9:
            del items[at]
        elif way == 10:
            items = random.choice(([], items[:1], items[:at], items[at:]))
        elif way == 11:
            random.shuffle(items)
        elif way == 12:
            kinds = {tag_of(item) for item in items}
            sortable = len(kinds) == 1 and kinds <= set(_ECHOED)
            items = sorted(items, reverse=at % 3 == 0) if sortable else items[::-1]
        elif way == 13:
            items = [self.mutate(item, shape, depth) for item in items]
        elif way == 14 and form.tag == "list" and tag_of(items[at]) in ("list", "dict", "new"):
            label = -random.randint(1, 10**6)  # one object, twice
            items[at] = ["label", label, [items[at]]]
            items.append(["ref", label, []])
        else:
            items = (items * 2)[:MAX_ITEMS]
        return items
