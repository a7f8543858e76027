"""The target's domain: what its hints allow, filled in from the calls that were recorded."""

from dataclasses import dataclass, field
from typing import Any

from coderefine.judge.inputs import recipes
from coderefine.judge.inputs.constants import Constants
from coderefine.judge.inputs.recipes import SEQUENCES, Recipe, bare, fields_of, tag_of

MAX_SAMPLES = 300
MAX_DEPTH = 7
SCALARS = ("none", "bool", "int", "float", "str", "bytes", "text")
_BY_DETAIL = ("new", "object", "method", "text", "dict", "array", "series", "frame", "scalar")
_RECORDS = ("call", "new", "method", "pair")

Hint = dict[str, Any]


@dataclass(eq=False)
class Form:
    """One kind of value. With neither `item` nor `fields`, a scalar or a choice among `values`."""

    tag: str
    detail: Any = None
    item: "Shape | None" = None
    fields: "dict[str, Shape] | None" = None
    required: frozenset[str] = frozenset()
    values: list[Recipe] = field(default_factory=list)  # the choices, or the scalars seen

    def fits(self, recipe: Recipe) -> bool:
        if self.tag == "choice":
            return any(type(each) is type(recipe) and each == recipe for each in self.values)
        if self.tag != tag_of(recipe):
            return False
        if self.tag in SEQUENCES and self.fields is not None:
            return len(self.fields) == len(recipe[2])
        return self.tag not in _BY_DETAIL or self.detail == recipe[1]


@dataclass(eq=False)
class Shape:
    """All that may stand at one place in a call."""

    forms: list[Form] = field(default_factory=list)
    seen: list[Recipe] = field(default_factory=list)
    special_floats: bool = False  # NaN and infinity
    bits: int | None = None  # of an integer in an array

    def form_of(self, recipe: Recipe) -> Form | None:
        for form in self.forms:
            if form.fits(recipe):
                return form
        return None

    @property
    def is_known(self) -> bool:
        return bool(self.forms or self.seen)


def _any_forms(hashable: bool, depth: int = 2) -> list[Form]:
    forms = [Form(tag) for tag in ("int", "str", "int", "str", "none", "float", "bool")]
    if depth:
        inner = Shape(_any_forms(hashable, depth - 1))
        forms.append(Form("tuple", item=inner))
        if not hashable:
            pair = Form(
                "pair", None, None, {"0": Shape([Form("str")]), "1": inner}, frozenset("01")
            )
            forms += [Form("list", item=inner), Form("dict", item=Shape([pair]))]
    return forms


@dataclass(frozen=True)
class _Place:
    depth: int = 0
    nested: bool = False  # one of many in a collection
    hashable: bool = False
    tested: frozenset[str] = frozenset()


class Learner:
    def __init__(self, constants: Constants, used_names: set[str]) -> None:
        self._constants = constants
        self._strings = set(constants.strings)
        self._used_names = used_names
        self.guessed = False  # whether some required part has neither a hint nor an example

    def call(self, hint: Hint, calls: list[Recipe]) -> Form:
        self._has_calls = bool(calls)
        # A field that is None in one object of a class may be so in any, as at the end of a chain.
        made = (each for call in calls[:40] for each in recipes.walk(call) if tag_of(each) == "new")
        self._optional = {
            (each[1], name) for each in made for name, v in fields_of(each).items() if v is None
        }
        return self._form(hint, calls, _Place())

    def _shape(self, hints: list[Hint] | None, samples: list[Recipe], place: _Place) -> Shape:
        step = max(1, len(samples) // MAX_SAMPLES)
        samples = [each for each in samples[::step] if tag_of(each) != "ref"]
        shape = Shape(seen=[each for each in samples[:40] if _is_portable(each)])
        samples = [bare(each) for each in samples]
        shape.special_floats = self._constants.mentions_nan or any(
            type(each) is float and each - each != 0 for each in samples
        )
        if place.depth > MAX_DEPTH:
            return shape
        tags = {hint["tag"] for hint in hints or ()}
        exact = [hint for hint in hints or () if hint["tag"] not in ("any", "loose")]
        for hint in exact:
            mine = [each for each in samples if _allows(hint, each)]
            shape.forms.append(self._form(hint, mine, place))
        groups: dict[str, list[Recipe]] = {}
        for each in samples:
            if not shape.form_of(each):
                detail = each[1] if tag_of(each) in _BY_DETAIL else None
                groups.setdefault(recipes.key([tag_of(each), detail]), []).append(each)
        for group in groups.values():
            tag = tag_of(group[0])
            hint = {"tag": tag, "detail": group[0][1] if tag in (*_BY_DETAIL, "deque") else None}
            shape.forms += filter(None, [self._unhinted(hint, group, place)])
        if "any" in tags:
            shape.forms += _any_forms(place.hashable)
        elif not exact or "loose" in tags:
            shape.forms += self._loose_forms(hints or [], shape, place)
        return shape

    def _loose_forms(self, hints: list[Hint], shape: Shape, place: _Place) -> list[Form]:
        if not shape.is_known:
            for hint in hints:
                if "array" in hint:
                    detail = {"dtype": hint["array"], "shape": []}
                    return [self._table({"tag": "array", "detail": detail}, [], place)]
                if hint.get("guess"):  # a type variable: any one type will do
                    return [Form("int")]
            return []
        forms = []
        tags = {form.tag for form in shape.forms}
        if tags and tags <= place.tested:  # the code asks if it is that, so it may not be
            forms += [Form(tag) for tag in ("int", "str") if tag not in place.tested][:1]
        item = next((form.item for form in shape.forms if form.tag in SEQUENCES), None)
        for tag in sorted(place.tested - tags):
            if tag in SCALARS:
                forms.append(Form(tag))
            elif tag == "dict" and not place.hashable:
                forms.append(_any_forms(False)[-1])
            elif not place.hashable or tag in ("tuple", "frozenset"):
                forms.append(Form(tag, item=item or Shape([Form("int")])))
        return forms

    def _unhinted(self, hint: Hint, samples: list[Recipe], place: _Place) -> Form | None:
        tag = hint["tag"]
        if tag in ("array", "series", "frame"):
            return self._table(hint, samples, place)
        if tag in ("tuple", "list") and _is_record(samples, place):
            hint["fields"] = dict.fromkeys(fields_of(samples[0]))
        if tag == "object":
            # Its other attributes may depend on these, so only those that the target reads vary.
            names = self._used_names & fields_of(samples[0]).keys()
            public = sorted(name for name in names if not name.startswith("_"))
            simple = all(not name.startswith(("_", "<")) for name in fields_of(samples[0]))
            entangled = any(tag_of(each) == "ref" for each in recipes.walk(samples[0]))
            hint["fields"] = dict.fromkeys(public if simple and not entangled else ())
        if tag in (*SCALARS, *SEQUENCES, *_RECORDS, "dict", "object", "calls"):
            return self._form(hint, samples, place)
        return None

    def _form(self, hint: Hint, samples: list[Recipe], place: _Place) -> Form:
        tag = hint["tag"]
        form = Form(tag, hint.get("detail"), values=hint.get("values", []))
        if tag in SCALARS:
            form.values = samples[:60]
        elif tag in _RECORDS or "fields" in hint:
            self._learn_fields(form, hint, samples, place)
        elif tag == "dict" and self._is_row(hint, samples, place):
            value = hint["item"][0]["fields"]["1"] if hint.get("item") else None
            keys = dict.fromkeys(name for each in samples for name in fields_of(each))
            self._learn_fields(form, {"fields": dict.fromkeys(keys, value)}, samples, place)
        elif tag != "choice":
            items = [item for each in samples if tag != "callback" for item in each[2]]
            tested = frozenset(self._constants.tested.get("", ()))
            hashable = place.hashable or tag in ("set", "frozenset")
            inner = _Place(place.depth + 1, True, hashable, tested)
            form.item = self._shape(hint.get("item"), items, inner)
            if not form.item.is_known and tag != "callback":
                self.guessed = self.guessed or not self._has_calls
                form.item.forms += _guessed_items(tag) if samples and place.depth < 3 else []
        return form

    def _learn_fields(self, form: Form, hint: Hint, samples: list[Recipe], place: _Place) -> None:
        rows = [fields_of(each) for each in samples]
        hinted = dict(hint.get("fields") or {})
        if form.tag != "object":
            hinted |= {name: None for row in rows for name in row if name not in hinted}
        always = [name for name in hinted if all(name in row for row in rows)]
        form.required = frozenset(hint.get("required", always))
        form.fields = {}
        for name, hints in hinted.items():
            values = [row[name] for row in rows if name in row]
            values += [hint["seen"][name]] if name in hint.get("seen", ()) else []
            values += [None] if form.tag == "new" and (form.detail, name) in self._optional else []
            tested = self._constants.tested.get(name if form.tag == "call" else "", ())
            hashable = place.hashable or (form.tag, name) == ("pair", "0")
            nested = place.nested and form.tag == "pair"
            inner = _Place(place.depth + 1, nested, hashable, frozenset(tested))
            form.fields[name] = self._shape(hints, values, inner)
            if name in form.required and not form.fields[name].is_known and not self._has_calls:
                self.guessed = True

    def _is_row(self, hint: Hint, samples: list[Recipe], place: _Place) -> bool:
        """Whether its keys are field names, which stay, or data, which varies."""
        value = hint["item"][0]["fields"]["1"] if hint.get("item") else None
        if not samples or (value and value[0]["tag"] not in ("any", "loose") and len(value) == 1):
            return False
        rows = [fields_of(each) for each in samples]
        if any(len(row) != len(each[2]) for row, each in zip(rows, samples, strict=True)):
            return False
        common = set(rows[0]).intersection(*rows)
        mixed = any(len({tag_of(bare(each)) for each in row.values()}) > 1 for row in rows)
        named = any(row.keys() & self._strings for row in rows)
        return named or (bool(common) and (mixed or (place.nested and len(rows) > 1)))

    def _table(self, hint: Hint, samples: list[Recipe], place: _Place) -> Form:
        detail = hint["detail"]
        rows = [row for each in samples for row in each[2]][:MAX_SAMPLES]

        def cells(dtype: str, dimensions: list[int], seen: list[Recipe]) -> Shape:
            if dimensions:
                inner = cells(dtype, dimensions[1:], [cell for row in seen for cell in row[2]])
                return _row([inner] * dimensions[0])
            kind = next((k for k in ("float", "int", "bool") if k in dtype), None)
            shape = self._shape([{"tag": kind}] if kind else None, seen, _Place(place.depth + 1))
            shape.special_floats, shape.bits = True, 7 if dtype.endswith("t8") else 15
            return shape

        if hint["tag"] == "frame":
            columns = [[row[2][at] for row in rows] for at in range(len(detail["dtypes"]))]
            item = _row(
                [cells(t, [], seen) for t, seen in zip(detail["dtypes"], columns, strict=True)]
            )
        else:
            item = cells(detail.get("dtype") or detail["dtypes"][0], detail.get("shape", []), rows)
        return Form(hint["tag"], detail, item=item)


def _guessed_items(tag: str) -> list[Form]:
    """For a collection that was only ever seen empty, which would otherwise test nothing."""
    if tag == "dict":
        fields = {"0": Shape([Form("str")]), "1": Shape([Form("int")])}
        return [Form("pair", fields=fields, required=frozenset(fields))]
    nested = [Form("tuple" if tag.endswith("set") else "list", item=Shape([Form("int")]))]
    return [] if tag == "calls" else [Form("int"), Form("int"), Form("str"), *nested]


def _row(shapes: list[Shape]) -> Shape:
    fields = {str(at): shape for at, shape in enumerate(shapes)}
    return Shape([Form("tuple", fields=fields, required=frozenset(fields))])


def _allows(hint: Hint, recipe: Recipe) -> bool:
    """Whether a sample says something about this hinted form."""
    tag = tag_of(recipe)
    if hint["tag"] in SEQUENCES and "fields" not in hint:
        return tag in SEQUENCES  # a recorded list also shows what an iterator would hold
    if tag != hint["tag"]:
        return False
    if tag == "tuple":
        return len(hint["fields"]) == len(recipe[2])
    return tag not in _BY_DETAIL or hint.get("detail") == recipe[1]


def _is_record(samples: list[Recipe], place: _Place) -> bool:
    """Whether a tuple or list has positions with meanings, rather than any number of items."""
    lengths = {len(each[2]) for each in samples}
    if len(lengths) > 1 or not 0 < min(lengths) <= 12:
        return False
    mixed = all(len({tag_of(bare(item)) for item in each[2]}) > 1 for each in samples)
    if samples[0][0] == "tuple":
        return mixed or place.nested or min(lengths) in (2, 3)
    return place.nested and len(samples) > 1


def _is_portable(recipe: Recipe) -> bool:
    """Whether it can be put into another call."""
    labels: set[int] = set()
    refs: set[int] = set()
    for count, each in enumerate(recipes.walk(recipe)):
        tag = tag_of(each)
        if tag == "live" or count > 3000:
            return False
        if tag in ("label", "ref"):
            (labels if tag == "label" else refs).add(each[1])
    return refs <= labels
