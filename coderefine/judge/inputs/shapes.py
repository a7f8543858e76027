"""What may stand at each place of an input: what hints allow, filled in from what was seen."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from coderefine.guest.values import KINDS, kind_for
from coderefine.guest.values.kind import Cell
from coderefine.judge.inputs import recipes
from coderefine.judge.inputs.constants import Constants
from coderefine.judge.inputs.recipes import COLLECTIONS, SEQUENCES, TEXTS, fields_of
from coderefine.wire.messages import Field, Hint
from coderefine.wire.values import REF, Node, Value, dumps, nodes_in, tag_of

MAX_SAMPLES, MAX_DEPTH, MAX_RECORD_LENGTH = 300, 7, 12
# Numbers in a scenario or an array stay within this many times those seen.
NUMBER_RANGE = 1000
SCALARS = ("none", "bool", "int", "float", *TEXTS, *(x for k in KINDS for x in k.scalars))
_TYPED = ("array", "series", "frame", "scalar", "packed")
_BY_DETAIL = ("new", "object", "method", "text", "dict", *_TYPED)
_RECORDS = (*recipes.RECORDS, "pair")
_VAGUE = ("any", "loose")


@dataclass(eq=False)
class Form:
    """One kind of value. With neither `item` nor `fields`, a scalar or a choice among `values`."""

    tag: str
    detail: Any = None
    item: "Shape | None" = None
    fields: "dict[str, Shape] | None" = None
    required: frozenset[str] = frozenset()
    values: list[Value] = field(default_factory=list)  # the choices, or the scalars seen

    def fits(self, recipe: Value) -> bool:
        if self.tag == "choice":
            return dumps(recipe) in map(dumps, self.values)
        if self.tag != tag_of(recipe):
            return False
        if self.tag in SEQUENCES and self.fields is not None:
            return len(self.fields) == len(recipe.children)
        return self.tag not in _BY_DETAIL or self.detail == recipe.detail

    def empty(self) -> Node:
        return Node(self.tag, self.detail)


@dataclass(eq=False)
class Shape:
    """All that may stand at one place."""

    forms: list[Form] = field(default_factory=list)
    seen: list[Value] = field(default_factory=list)
    special_floats: bool = False  # NaN and infinity
    low: float = -math.inf
    high: float = math.inf

    def form_of(self, recipe: Value) -> Form | None:
        for form in self.forms:
            if form.fits(recipe):
                return form
        return None

    def holds(self, recipe: Value) -> bool:
        """Whether it fits at every depth."""
        form = self.form_of(recipe)
        if form is None or type(recipe) is not Node or form.tag == "choice":
            return form is not None
        if form.fields is None:
            return not form.item or all(map(form.item.holds, recipe.children))
        fields, shapes = fields_of(recipe), form.fields
        is_complete = form.required <= fields.keys() <= shapes.keys()
        return is_complete and all(shapes[name].holds(each) for name, each in fields.items())

    def unvaried(self, recipe: Value) -> Iterator[Value]:
        """Its parts that have no form, and so are only ever passed on as they were seen."""
        form = self.form_of(recipe)
        if form is None:
            yield recipe
        elif form.fields is not None:
            for name, each in fields_of(recipe).items():
                yield from form.fields.get(name, Shape()).unvaried(each)
        elif form.item:
            for each in recipe.children:
                yield from form.item.unvaried(each)

    @property
    def is_known(self) -> bool:
        return bool(self.forms or self.seen)

    def allows(self, number: float) -> bool:
        return self.low <= number <= self.high or (self.special_floats and type(number) is float)


def _pair(key: Shape, value: Shape) -> Form:
    return Form("pair", fields={"0": key, "1": value}, required=frozenset("01"))


def _any_forms(hashable: bool, depth: int = 2) -> list[Form]:
    forms = [Form(tag) for tag in ("int", "str", "int", "str", "none", "float", "bool")]
    if depth:
        inner = Shape(_any_forms(hashable, depth - 1))
        forms.append(Form("tuple", item=inner))
        if not hashable:
            pairs = Shape([_pair(Shape([Form("str")]), inner)])
            forms += [Form("list", item=inner), Form("dict", item=pairs)]
    return forms


@dataclass(frozen=True)
class _Place:
    depth: int = 0
    nested: bool = False  # one of many in a collection
    hashable: bool = False
    tested: frozenset[str] = frozenset()


class Learner:
    def __init__(self, constants: Constants, bound: float = math.inf) -> None:
        """No number may be further from zero than `bound`."""
        self._constants, self._bound = constants, bound
        self._strings = set(constants.strings)
        self._has_calls = True
        self._optional: set[tuple[str, str]] = set()
        self.guessed = False  # whether some required part has neither a hint nor an example

    def call(self, hint: Hint, calls: Sequence[Node]) -> Form:
        self._has_calls = bool(calls)
        # A field that is None in one object of a class may be so in any, as at the end of a chain.
        made = (each for call in calls[:40] for each in nodes_in(call) if each.tag == "new")
        self._optional = {
            (x.detail, name) for x in made for name, v in x.fields.items() if v is None
        }
        return self._form(hint, list(calls), _Place())

    def shape(self, samples: Sequence[Value]) -> Shape:
        return self._shape(None, list(samples), _Place(1))

    def _shape(self, hints: Sequence[Hint] | None, samples: list[Value], place: _Place) -> Shape:
        step = max(1, len(samples) // MAX_SAMPLES)
        samples = [each for each in samples[::step] if tag_of(each) != REF]
        shape = Shape(
            [], list(filter(recipes.is_portable, samples[:40])), False, -self._bound, self._bound
        )
        floats = (each for each in samples if type(each) is float)
        shape.special_floats = self._constants.mentions_nan or not all(map(math.isfinite, floats))
        if place.depth > MAX_DEPTH:
            return shape
        tags = {hint.tag for hint in hints or ()}
        for hint in (each for each in hints or () if each.tag not in _VAGUE):
            shape.forms.append(self._form(hint, [x for x in samples if _allows(hint, x)], place))
        is_exact = bool(shape.forms)
        for group in _by_kind([each for each in samples if not shape.form_of(each)]):
            shape.forms += filter(None, [self._unhinted(group, place)])
        if "any" in tags:
            shape.forms += _any_forms(place.hashable)
        elif not is_exact or "loose" in tags:
            shape.forms += self._loose_forms(hints or (), shape, place)
        return shape

    def _loose_forms(self, hints: Sequence[Hint], shape: Shape, place: _Place) -> list[Form]:
        if not shape.is_known:
            for dtype in (hint.detail for hint in hints if hint.detail):
                return [
                    Form("int") if dtype == "int" else self._table(Node("array", dtype), [], place)
                ]
            return []
        tags = {form.tag for form in shape.forms}
        forms = []
        if tags and tags <= place.tested:  # the code asks if it is that, so it may not be
            forms += [Form(tag) for tag in ("int", "str") if tag not in place.tested][:1]
        item = next((form.item for form in shape.forms if form.tag in SEQUENCES), None)
        # Code that asks if one thing is a list takes several of the same.
        alike = [each for each in shape.seen if each is not None]
        item = item or (Shape([Form("choice", values=alike)]) if alike else None)
        tested = (_tested_form(tag, item, place) for tag in sorted(place.tested - tags))
        return [*forms, *filter(None, tested)]

    def _unhinted(self, samples: list[Value], place: _Place) -> Form | None:
        first, *_ = samples
        tag = tag_of(first)
        if type(first) is Node and kind_for(first).cells(first) is not None:
            return self._table(first, samples, place)
        hint = Hint(tag, first.detail if tag in (*_BY_DETAIL, "deque") else None)
        if tag in ("tuple", "list") and _is_record(samples, place):
            hint = hint._replace(fields=tuple(Field(name, None) for name in fields_of(first)))
        if tag == "object":
            hint = hint._replace(fields=tuple(Field(name, None) for name in self._varying(first)))
        is_varied = tag in (*SCALARS, *COLLECTIONS, *_RECORDS, "object")
        return self._form(hint, samples, place) if is_varied else None

    def _varying(self, made: Node) -> list[str]:
        """Its other attributes may depend on these, so only those that the code reads vary."""
        is_simple = not any(name.startswith(("_", "<")) for name in made.names)
        is_entangled = any(each.tag == REF for each in nodes_in(made))
        read = sorted(self._constants.attributes.intersection(made.names))
        return read if is_simple and not is_entangled else []

    def _form(self, hint: Hint, samples: list[Value], place: _Place) -> Form:
        form = Form(hint.tag, hint.detail, values=list(hint.values.children if hint.values else ()))
        if hint.tag in SCALARS:
            form.values = samples[:60]
        elif hint.tag in _RECORDS or hint.fields is not None:
            self._learn_fields(form, hint.fields, samples, place)
        elif hint.tag == "dict" and self._is_row(hint, samples, place):
            rows = [fields_of(each) for each in samples]
            keys = dict.fromkeys(name for row in rows for name in row)
            fields = [Field(x, _value_hints(hint), all(x in row for row in rows)) for x in keys]
            self._learn_fields(form, fields, samples, place)
        elif hint.tag != "choice":
            self._learn_items(form, hint, samples, place)
        return form

    def _learn_items(self, form: Form, hint: Hint, samples: list[Value], place: _Place) -> None:
        items = [item for each in samples for item in each.children]
        hashable = place.hashable or hint.tag in ("set", "frozenset")
        inner = _Place(
            place.depth + 1, True, hashable, frozenset(self._constants.tested.get("", ()))
        )
        form.item = self._shape(hint.item, items, inner)
        if not form.item.is_known and hint.tag != "callback":
            self.guessed = self.guessed or not self._has_calls
            is_guessable = samples and place.depth < 3 and self._bound == math.inf
            form.item.forms += _guessed_items(hint.tag) if is_guessable else []

    def _learn_fields(
        self, form: Form, hinted: Sequence[Field] | None, samples: list[Value], place: _Place
    ) -> None:
        variants = (x for each in samples[:1] for x in kind_for(each).variants(each))
        rows = [fields_of(each) for each in (*samples, *variants)]
        fields = {each.name: each for each in hinted or ()}
        for name in (x for row in rows for x in row if form.tag != "object"):
            fields.setdefault(name, Field(name, None, all(name in row for row in rows)))
        form.required = frozenset(name for name, each in fields.items() if each.required)
        form.fields = {x: self._field(form, each, rows, place) for x, each in fields.items()}
        is_unknown = any(not form.fields[name].is_known for name in form.required)
        self.guessed = self.guessed or (is_unknown and not self._has_calls)

    def _field(
        self, form: Form, hinted: Field, rows: Sequence[Mapping[str, Value]], place: _Place
    ) -> Shape:
        name = hinted.name
        values = [row[name] for row in rows if name in row]
        values += hinted.default.children if hinted.default else ()
        values += [None] * (form.tag == "new" and (form.detail, name) in self._optional)
        tested = frozenset(self._constants.tested.get(name if form.tag == "call" else "", ()))
        hashable = place.hashable or (form.tag, name) == ("pair", "0")
        inner = _Place(place.depth + 1, place.nested and form.tag == "pair", hashable, tested)
        return self._shape(hinted.hints, values, inner)

    def _is_row(self, hint: Hint, samples: list[Value], place: _Place) -> bool:
        """Whether its keys are field names, which stay, or data, which varies."""
        tags = {each.tag for each in _value_hints(hint) or ()}
        if not samples or (len(tags) == 1 and tags.isdisjoint(_VAGUE)):
            return False
        rows = [fields_of(each) for each in samples]
        if any(len(row) != len(each.children) for row, each in zip(rows, samples, strict=True)):
            return False
        common = set.intersection(*map(set, rows))
        is_mixed = any(len(set(map(tag_of, row.values()))) > 1 for row in rows)
        is_named = any(row.keys() & self._strings for row in rows)
        return is_named or (bool(common) and (is_mixed or (place.nested and len(rows) > 1)))

    def _table(self, like: Node, samples: list[Value], place: _Place) -> Form:
        rows = [row for each in samples for row in each.children][:MAX_SAMPLES]
        return Form(like.tag, like.detail, self._cells(kind_for(like).cells(like), rows, place))

    def _cells(self, cells: Any, seen: list[Value], place: _Place) -> Shape:
        if isinstance(cells, Cell):
            return self._cell(cells, seen, replace(place, depth=place.depth + 1))
        columns = ([row.children[at] for row in seen] for at in range(len(cells)))
        shapes = [self._cells(x, column, place) for x, column in zip(cells, columns, strict=True)]
        fields = {str(at): shape for at, shape in enumerate(shapes)}
        return Shape([Form("tuple", fields=fields, required=frozenset(fields))])

    def _cell(self, cell: Cell, seen: list[Value], place: _Place) -> Shape:
        present = [each for each in seen if each == each or cell.tag]
        shape = self._shape([Hint(cell.tag)] if cell.tag else None, present, _Place(place.depth))
        shape.special_floats = bool(cell.missing) and cell.tag == "float"
        if cell.missing and not cell.tag:
            shape.forms += [*shape.forms, Form("choice", values=list(cell.missing))]
        if cell.bits:
            largest = max((abs(each) for each in seen if type(each) is int), default=0)
            shape.high = min(2 ** abs(cell.bits) - 1, NUMBER_RANGE * max(largest, 32))
            shape.low = 0 if cell.bits < 0 else -shape.high
        return shape


def _by_kind(samples: list[Value]) -> list[list[Value]]:
    groups: dict[str, list[Value]] = {}
    for each in samples:
        detail = each.detail if tag_of(each) in _BY_DETAIL else None
        groups.setdefault(dumps([tag_of(each), detail]), []).append(each)
    return list(groups.values())


def _value_hints(hint: Hint) -> tuple[Hint, ...] | None:
    """Of a dict's values."""
    fields = (each for pair in hint.item or () for each in pair.fields or ())
    return next((each.hints for each in fields if each.name == "1"), None)


def _tested_form(tag: str, item: Shape | None, place: _Place) -> Form | None:
    if tag in SCALARS:
        return Form(tag)
    if place.hashable and tag not in ("tuple", "frozenset"):
        return None
    if tag == "dict":
        return Form(tag, item=Shape([_pair(Shape([Form("str")]), Shape(_any_forms(False, 1)))]))
    return Form(tag, item=item or Shape([Form("int")]))


def _guessed_items(tag: str) -> list[Form]:
    """For a collection that was only ever seen empty, which would otherwise test nothing."""
    if tag == "dict":
        return [_pair(Shape([Form("str")]), Shape([Form("int")]))]
    nested = Form("tuple" if tag.endswith("set") else "list", item=Shape([Form("int")]))
    return [] if tag == "calls" else [Form("int"), Form("int"), Form("str"), nested]


def _allows(hint: Hint, recipe: Value) -> bool:
    """Whether a sample says something about this hinted form."""
    tag = tag_of(recipe)
    if hint.tag in SEQUENCES and hint.fields is None:
        return tag in SEQUENCES  # a recorded list also shows what an iterator would hold
    if tag != hint.tag:
        return False
    if tag == "tuple":
        return len(hint.fields or ()) == len(recipe.children)
    is_any_mapping = str(hint.detail).startswith("defaultdict")  # any dict shows what it would hold
    return tag not in _BY_DETAIL or hint.detail == recipe.detail or is_any_mapping


def _is_record(samples: list[Node], place: _Place) -> bool:
    """Whether a tuple or list has positions with meanings, rather than any number of items."""
    length, *others = {len(each.children) for each in samples}
    if others or not 0 < length <= MAX_RECORD_LENGTH:
        return False
    is_mixed = all(len(set(map(tag_of, each.children))) > 1 for each in samples)
    if all(each.tag == "tuple" for each in samples):
        return is_mixed or place.nested or length in (2, 3)
    return place.nested and len(samples) > 1
