"""One change to every value of a kind, so that what holds between the values still does."""

import datetime
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import count, islice

from coderefine.judge.inputs.recipes import is_sealed, open_parts, with_scalars
from coderefine.judge.inputs.related import is_unshared
from coderefine.judge.inputs.shapes import Form, Shape
from coderefine.wire.values import Node, Value, dumps

MAX_CAPITALS, MAX_FIELDS, MAX_CYCLED, MAX_PARTS = 3, 4, 8, 2000
# The earliest day moves to these: where a week's year is not the day's, and before a leap day.
_DAYS = tuple(map(datetime.date.fromisoformat, ("2024-12-30", "2021-01-01", "2024-02-28")))
_DAY = re.compile(r"(?<!\d)\d{4}-\d\d-\d\d(?!\d)")
_NUMBER = re.compile(r"(?<![\w.:/-])\d+(\.\d+)?(?![\w.:/-])")  # and no part of a name or a date
_UNIQUE = ("dict", "set", "frozenset")

# Most changes would spoil a value that a text describes, such as a date.
_changed = partial(with_scalars, in_texts=False)


def throughout(data: Node, form: Form) -> Iterator[Node]:
    parts = list(islice(open_parts(data), MAX_PARTS))
    texts = [each for each in parts if type(each) is str]
    ways = [*_inexact(data, parts), *_at_other_days(data, texts), *_accented(data, texts)]
    ways += _levelled(data)
    unique = {dumps(each): each for each in (data, *ways)}
    return filter(Shape([form]).holds, islice(unique.values(), 1, None))


def _inexact(data: Node, parts: list[Value]) -> Iterator[Node]:
    """Tests' floats tend to add up exactly, and few of them fall into one sum."""

    def longer(times: int, value: Value) -> Value:
        if type(value) is not Node or is_sealed(value) or value.tag in _UNIQUE:
            return value
        if value.tag == "list" and is_unshared(value):
            return value.with_children([*value.children[:MAX_CYCLED]] * times)
        return value.with_children([longer(times, each) for each in value.children])

    if any(type(each) is float for each in parts):
        tenths = (1 + 3 * turn % 7 for turn in count())
        for each in (data, *(longer(times, data) for times in (3, 5, 8))):
            yield _changed(each, lambda x: x + next(tenths) / 10 if type(x) is float else x)


def _at_other_days(data: Node, texts: list[str]) -> Iterator[Node]:
    def moved(by: datetime.timedelta, value: Value) -> Value:
        if type(value) is not str:
            return value
        return _DAY.sub(lambda x: str(datetime.date.fromisoformat(x.group()) + by), value)

    days = [x for text in texts for x in _DAY.findall(text)]
    with suppress(ValueError, OverflowError):  # one is no day
        for day in _DAYS if days else ():
            by = day - datetime.date.fromisoformat(min(days))
            yield with_scalars(data, partial(moved, by), in_texts=True)


def _accented(data: Node, texts: list[str]) -> Iterator[Node]:
    """A letter in both its cases, which some ways of ignoring case know only in ASCII."""

    def translated(table: dict[int, int], value: Value) -> Value:
        return value.translate(table) if type(value) is str else value

    capitals = dict.fromkeys(x for text in texts[::-1] for x in re.findall("[A-Z]", text))
    for capital in islice(capitals, MAX_CAPITALS):
        yield _changed(data, partial(translated, str.maketrans(capital + capital.lower(), "Éé")))


def _levelled(data: Node) -> Iterator[Node]:
    """The numbers of one collection or text are all zero, which is false, or all negative."""

    def zero(value: Value) -> Value:
        if type(value) in (int, float):
            return type(value)(0)
        return _NUMBER.sub("0", value) if type(value) is str else value

    def negative(value: Value) -> Value:
        if type(value) in (int, float):
            return -abs(value)
        return _NUMBER.sub(r"-\g<0>", value) if type(value) is str else value

    fields = data.fields
    changed = (
        (name, _changed(value, change))
        for name, value in fields.items()
        for change in (zero, negative) * (type(value) in (Node, str))
    )
    new = ((name, each) for name, each in changed if dumps(each) != dumps(fields[name]))
    for name, each in islice(new, 2 * MAX_FIELDS):
        yield data.with_children(list((fields | {name: each}).values()))
