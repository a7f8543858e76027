"""Calls drawn by Hypothesis: few and slow to make, but unlike those that we would think of."""

import gc
import math
import re
import string
import sys
import tempfile
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

from hypothesis import HealthCheck, Phase, Verbosity, configuration, given, seed, settings
from hypothesis import strategies as st
from hypothesis.errors import HypothesisException

from coderefine.judge.inputs.recipes import BINARY, with_fields
from coderefine.judge.inputs.scalars import CHARACTERS, ODD_CHARACTERS
from coderefine.judge.inputs.shapes import Form, Shape
from coderefine.wire.values import Node, Value

_LONGEST_MATCH = 200
_lock = threading.Lock()  # its storage folder is a global setting
# Strategies are built from our shapes, not by `from_type`: that would need the project's types in
# this process, makes only empty containers for bare `list`, and can hand out `os.environ`.
_CHARACTERS = st.one_of(
    st.integers(32, 126).map(chr),
    st.sampled_from(ODD_CHARACTERS),
    st.integers(0, CHARACTERS - 1).map(chr),
)


def draw_calls(call: Form, count: int, random_seed: int) -> list[Node]:
    return _draw(lambda: _of_form(call, Shape(), 0), count, random_seed)


def draw_matches(pattern: str, count: int, random_seed: int) -> list[str]:
    alphabet = sorted({*string.printable, *pattern})
    drawn = _draw(
        lambda: st.from_regex(pattern, fullmatch=True, alphabet=alphabet), count, random_seed
    )
    return [each for each in drawn if len(each) < _LONGEST_MATCH]


def _draw(
    strategy: Callable[[], st.SearchStrategy[Any]], count: int, random_seed: int
) -> list[Any]:
    drawn: list[Value] = []

    @seed(random_seed)
    @settings(
        max_examples=count,
        database=None,
        deadline=None,
        derandomize=False,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
        verbosity=Verbosity.quiet,
    )
    @given(st.deferred(strategy))
    def collect(recipe: Value) -> None:
        drawn.append(recipe)

    with _lock, tempfile.TemporaryDirectory(prefix="coderefine-") as home:
        configuration.set_hypothesis_home_dir(home)  # or it writes into the user's project
        try:
            with warnings.catch_warnings(action="ignore"), _without_local_constants(), _frozen():
                collect()
        except (HypothesisException, re.error, NotImplementedError):
            pass  # a part that cannot be drawn; the mutator keeps it as recorded
        finally:
            configuration.set_hypothesis_home_dir(None)
    return drawn


@contextmanager
def _frozen() -> Iterator[None]:
    """It would search all our objects for garbage, twice, before its first draw."""
    with ExitStack() as stack:
        if not gc.get_freeze_count():
            gc.freeze()
            stack.callback(gc.unfreeze)
        yield


@contextmanager
def _without_local_constants() -> Iterator[None]:
    """It would parse every module loaded here for values, which is slow and upsets the seed."""
    names = vars(sys.modules.get("hypothesis.internal.conjecture.providers", sys))
    if not {"_get_local_constants", "Constants"} <= names.keys():  # there is no public switch
        yield
        return
    miner, names["_get_local_constants"] = names["_get_local_constants"], names["Constants"]
    try:
        yield
    finally:
        names["_get_local_constants"] = miner


def _of_shape(shape: Shape, depth: int) -> st.SearchStrategy[Any]:
    ways = [_of_form(form, shape, depth) for form in shape.forms if form.tag != "object"]
    return st.one_of(*ways, *([st.sampled_from(shape.seen)] if shape.seen else []))


def _of_form(form: Form, shape: Shape, depth: int) -> st.SearchStrategy[Any]:
    if form.fields is not None:
        parts = {name: _of_shape(inner, depth) for name, inner in form.fields.items()}
        required = {name: part for name, part in parts.items() if name in form.required}
        optional = {name: part for name, part in parts.items() if name not in required}
        return st.fixed_dictionaries(required, optional=optional).map(partial(_ordered, form))
    if form.item is not None:
        items = _of_shape(form.item, depth + 1) if depth < 3 else st.nothing()
        sized = st.just([]) if items.is_empty else st.lists(items, max_size=(12, 4, 2)[depth])
        return sized.map(lambda drawn: Node(form.tag, form.detail, drawn))
    return _of_scalar(form, shape)


def _ordered(form: Form, fields: dict[str, Value]) -> Node:
    ordered = {name: fields[name] for name in form.fields or () if name in fields}
    return with_fields(form.empty(), ordered)


def _of_scalar(form: Form, shape: Shape) -> st.SearchStrategy[Any]:
    if form.tag == "int":
        return st.integers(*(int(x) if math.isfinite(x) else None for x in (shape.low, shape.high)))
    if form.tag == "float":
        # Bounded, so that sums do not overflow into infinities that the domain leaves out.
        return st.floats() if shape.special_floats else st.floats(-1e18, 1e18)
    if form.tag == "str":
        return st.lists(_CHARACTERS, max_size=10).map("".join)
    if form.tag in BINARY:
        return st.binary(max_size=20).map(lambda data: Node(form.tag, data.decode("latin-1")))
    if form.tag in ("bool", "none"):
        return st.booleans() if form.tag == "bool" else st.none()
    return st.sampled_from(form.values) if form.values else st.nothing()
