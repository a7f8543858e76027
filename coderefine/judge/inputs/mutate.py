"""Draws data from a shape, and changes data while keeping its structure."""

from collections.abc import Callable, Iterable
from random import Random

from coderefine.guest.values.callbacks import FAILS
from coderefine.judge.inputs import recipes
from coderefine.judge.inputs.constants import Constants
from coderefine.judge.inputs.recipes import fields_of, with_fields
from coderefine.judge.inputs.scalars import Scalars
from coderefine.judge.inputs.shapes import SCALARS, Form, Shape
from coderefine.wire.values import REF, Node, Value, tag_of

MAX_ITEMS = 40  # longer collections come from scaling
_LENGTHS = (0, 1, 1, 2, 2, 3, 3, 4, 5, 6, 8, 13)
_LONGEST_BY_DEPTH = (20, 4, 2, 1)
_ECHOED = ("int", "float", "str")

Items = list[Value]


class CannotDraw(Exception):
    """A required part has no known form."""


class Mutator:
    def __init__(self, constants: Constants, seed: object, *, is_scenario: bool = False) -> None:
        self.random, self.constants = Random(str(seed)), constants
        self._scalars = Scalars(self.random, constants)
        self._scalars.is_scenario = is_scenario
        # The values already in this input. Reusing them makes duplicates, ties and ids that join.
        self._echoes: dict[str, list[Value]] = {}
        self._echo_chance, self._is_tame = 0.3, False
        self.begin(())

    def begin(self, echoes: Iterable[Value], *, tame: bool = False, chance: float = 0.3) -> None:
        """A `tame` input is an everyday one: a few items each, and no awkward values."""
        self._is_tame, self._echo_chance = tame, chance
        self._scalars.wildness = 0 if tame else self.random.choice((0, 0.01, 0.1, 0.1, 0.4))
        self._echoes = {tag: [] for tag in _ECHOED}
        for each in echoes:
            self._echoes[tag_of(each)].append(each)

    def draw_record(self, form: Form, *, tame: bool = False) -> Node:
        self.begin((), tame=tame)
        drawn: Node = self.draw_form(form, Shape(), 0)
        return drawn

    def mutate_record(self, data: Node, form: Form) -> Node:
        self.begin(recipes.scalars_in(data))
        for _ in range(self.random.choice((1, 1, 1, 2, 2, 3, 5))):
            data = self._mutate_fields(data, form, 0)
        return data

    def draw(self, shape: Shape, depth: int) -> Value:
        pick = self.random.choice
        forms = [form for form in shape.forms if form.tag != "object"]
        if shape.seen and (not forms or self.random.random() < 0.25):
            return pick(shape.seen)
        if not forms:
            raise CannotDraw
        if self._is_tame:
            forms = [form for form in forms if form.tag != "none"][:1] or forms
        return self.draw_form(pick(forms), shape, depth)

    def draw_form(self, form: Form, shape: Shape, depth: int) -> Value:
        if form.tag == "choice":
            return self.random.choice(form.values)
        if form.tag in SCALARS:
            return self._scalar(form, shape, None)
        if form.fields is not None:
            names = [
                name
                for name, inner in form.fields.items()
                if name in form.required or (inner.is_known and self.random.random() < 0.7)
            ]
            return with_fields(form.empty(), {x: self.draw(form.fields[x], depth) for x in names})
        assert form.item
        items = [self.draw(form.item, depth + 1) for _ in range(self._length(form, depth))]
        fails = form.tag == "callback" and not self._is_tame and self.random.random() < 0.15
        return Node(form.tag, f"{form.detail or ''} {FAILS}" if fails else form.detail, items)

    def _length(self, form: Form, depth: int) -> int:
        if not form.item or not form.item.is_known or depth >= len(_LONGEST_BY_DEPTH):
            return 0
        count = self.random.randint(4, 8) if self._is_tame else self.random.choice(_LENGTHS)
        return 3 if form.tag == "callback" else min(count, _LONGEST_BY_DEPTH[depth])

    def _scalar(self, form: Form, shape: Shape, near: Value) -> Value:
        echoes = self._echoes.get(form.tag, [])
        if echoes and self.random.random() < self._echo_chance:
            echo = self.random.choice(echoes)
            near = echo if type(echo) is str or shape.allows(echo) else near
            if near is not None and self.random.random() < 0.75:
                return near
        value = self._scalars.draw(form, shape, near)
        value = "word" if self._is_tame and value == "" else value
        echoes.append(value)
        if (
            form.tag in self.constants.converted
            and not self._is_tame
            and self.random.random() < 0.1
        ):
            return Node("subclass", self.random.choice(("enum", "class")), [value])
        return value

    def mutate(self, recipe: Value, shape: Shape, depth: int) -> Value:
        try:
            return self._mutated(recipe, shape, depth)
        except CannotDraw:
            return recipe

    def _mutated(self, recipe: Value, shape: Shape, depth: int) -> Value:
        form = shape.form_of(recipe)
        if form is None or form.tag in ("choice", "none", "callback") or self.random.random() < 0.1:
            is_shared = type(recipe) is Node and (recipe.tag == REF or recipe.label)
            return recipe if is_shared else self.draw(shape, depth)
        if form.tag in SCALARS:
            return self._scalar(form, shape, recipe)
        if form.fields is not None:
            return self._mutate_fields(recipe, form, depth)
        return recipe.with_children(self._mutate_items(list(recipe.children), form, depth + 1))

    def _mutate_fields(self, recipe: Node, form: Form, depth: int) -> Node:
        shapes, fields = form.fields or {}, fields_of(recipe)
        names = [name for name, shape in shapes.items() if shape.is_known]
        if not names:
            return recipe
        name = self.random.choice(names)
        if name in fields and name not in form.required and self.random.random() < 0.15:
            del fields[name]
        elif name in fields:
            fields[name] = self.mutate(fields[name], shapes[name], depth)
        else:
            try:
                fields[name] = self.draw(shapes[name], depth)
            except CannotDraw:
                return recipe
            if form.tag != "dict":  # arguments keep the order of their parameters
                fields = {each: fields[each] for each in {**shapes, **fields} if each in fields}
        return with_fields(recipe, fields)

    def _mutate_items(self, items: Items, form: Form, depth: int) -> Items:
        random, shape = self.random, form.item or Shape()
        if len(items) > MAX_ITEMS:
            start = random.choice((0, random.randrange(len(items))))
            return items[start : start + random.randint(1, 12)]
        at, other = int(random.random() * len(items)), int(random.random() * len(items))
        before, chosen, after = items[:at], items[at : at + 1], items[at + 1 :]

        def inserted(new: Items) -> Items:
            return [*items[:other], *new, *items[other:]]

        def changed(some: Items) -> Items:
            return [self.mutate(each, shape, depth) for each in some]

        def grown() -> Items:
            return inserted([self.draw(shape, depth) for _ in range(random.choice((1, 1, 2, 4)))])

        ways: list[Callable[[], Items]] = [
            *[grown] * 2,
            *[lambda: before + changed(chosen) + after] * 4,
            # A near twin: the same key with another value, or the reverse.
            *[lambda: inserted(changed(chosen))] * 2,
            lambda: inserted(chosen),
            lambda: before + after,
            lambda: random.choice(([], items[:1], before, chosen + after)),
            lambda: random.sample(items, len(items)),
            lambda: _sorted(items, reverse=at % 3 == 0),
            lambda: changed(items),
            lambda: self._with_one_twice(items, at, form),
            lambda: (items * 2)[:MAX_ITEMS],
        ]
        return random.choice(ways)() if items else grown()

    def _with_one_twice(self, items: Items, at: int, form: Form) -> Items:
        if form.tag != "list" or tag_of(items[at]) not in ("list", "dict", "new"):
            return items + items[at : at + 1]
        label = items[at].label or -self.random.randint(1, 10**6)
        return [*items[:at], items[at].with_label(label), *items[at + 1 :], Node(REF, label)]


def _sorted(items: Items, *, reverse: bool) -> Items:
    kinds = set(map(tag_of, items))
    is_sortable = len(kinds) == 1 and kinds <= set(_ECHOED)
    return sorted(items, reverse=reverse) if is_sortable else items[::-1]
