"""Writes recipes as Python, to be pasted into the target's module."""

import keyword
import math
from collections.abc import Sequence
from inspect import Parameter
from typing import Any

from coderefine.judge.inputs import recipes
from coderefine.judge.inputs.recipes import Recipe, fields_of, tag_of

OWN_MODULE = "<target>"
_BRACKETS = {
    "list": "[{}]",
    "set": "{{{}}}",
    "frozenset": "frozenset({{{}}})",
    "iter": "iter([{}])",
}
_EMPTY = {"set": "set()", "frozenset": "frozenset()"}
_CALLBACK = (
    "(lambda *args, **_: {}[0 if ' at 0x' in repr(args) else zlib.crc32(repr(args).encode()) % {}])"
)


class Speller:
    """Statements that an expression needs gather in `lines`. A `brief` one is only to be read."""

    def __init__(self, *, brief: bool = False, shared: dict[int, Recipe] | None = None) -> None:
        self.lines: list[str] = []
        self.own_names: set[str] = set()  # of the target's module
        self.is_exact = True  # whether running the text makes the same objects
        self._brief, self._shared = brief, shared or {}
        self._variables: dict[int, str] = {}
        self._open: set[int] = set()
        self._count = 0

    def _import(self, module: str) -> str:
        if not self._brief and f"import {module}" not in self.lines:
            self.lines.insert(0, f"import {module}")
        return module

    def name(self, name: str) -> str:
        home, _, path = name.partition(":")
        if home == OWN_MODULE:
            self.own_names.add(path.partition(".")[0])
        if path and (self._brief or home in (OWN_MODULE, "builtins", "global")):
            return path
        return ".".join(filter(None, [self._import(home), path]))

    def _variable(self, stem: str, value: str) -> str:
        self._count += 1
        self.lines.append(f"{stem}{self._count} = {value}")
        return f"{stem}{self._count}"

    def spell(self, recipe: Recipe) -> str:
        if type(recipe) is float and not math.isfinite(recipe):
            return f"float('{recipe}')"
        if type(recipe) is str and len(recipe) > 40 and len(set(recipe)) == 1:
            return f"{recipe[0]!r} * {len(recipe)}"
        if type(recipe) is not list:
            return repr(recipe)
        tag, detail, children = recipe
        if tag in ("label", "ref"):
            return self._reference(recipe)
        if tag in ("new", "object"):
            return self._new(recipe) if tag == "new" else self._object(recipe, None)
        if tag == "dict":
            return self._dict(detail, children)
        if tag in ("array", "series", "frame", "scalar"):
            return self._table(tag, detail, f"[{self._items(children)}]")
        if tag == "list" and (run := self._run(children)):
            return run
        return self._other(tag, detail, children)

    def _items(self, items: Sequence[Recipe]) -> str:
        return ", ".join(map(self.spell, items[:60] if self._brief else items))

    def _run(self, items: list[Recipe]) -> str | None:
        if len(items) < 12:
            return None
        if (
            all(type(each) is int for each in items)
            and (step := items[1] - items[0])
            and items == list(range(items[0], items[0] + step * len(items), step))
        ):
            return f"list(range({items[0]}, {items[-1] + step}, {step}))"
        if len({recipes.key(each) for each in items}) > 1:
            return None
        if type(items[0]) is not list:
            return f"[{self.spell(items[0])}] * {len(items)}"
        simple = not {tag_of(each) for each in recipes.walk(items[0])} & {"object", "label", "new"}
        return f"[{self.spell(items[0])} for _ in range({len(items)})]" if simple else None

    def _other(self, tag: str, detail: Any, children: list[Recipe]) -> str:
        items = self._items(children)
        if tag in _BRACKETS:
            return (
                _BRACKETS[tag].format(items)
                if items
                else _EMPTY.get(tag, _BRACKETS[tag].format(""))
            )
        if tag == "tuple":
            return f"({items}{',' * (len(children) == 1)})"
        if tag in ("bytes", "bytearray"):
            data = repr(detail.encode("latin-1", "replace"))
            return data if tag == "bytes" else f"bytearray({data})"
        if tag in ("name", "bigint"):
            return self.name(detail) if tag == "name" else str(detail)
        if tag == "deque":
            return f"{self.name('collections:deque')}([{items}]{f', {detail}' if detail else ''})"
        if tag == "range":
            return f"range({items})"
        if tag == "text":
            return f"{self.name(detail)}{'.fromisoformat' * detail.startswith('datetime')}({items})"
        if tag == "callback":
            if len({recipes.key(each) for each in children}) < 2:
                answer = self.spell(children[0]) if children else "args[0] if args else None"
                return f"(lambda *args, **_: {answer})"
            self._import("zlib")
            return _CALLBACK.format(f"[{items}]", len(children))
        if tag == "reduced" and children[2:] == [None, ["list", None, []], ["list", None, []]]:
            return f"{self.spell(children[0])}({self._items(children[1][2])})"
        if tag == "live" and children and children[0]:
            return f"({children[0]})"
        self.is_exact = False
        if tag == "live":
            return f"<the {detail[1]} that the test passed>"
        if tag == "feed":
            return f"<an iterator, {detail} taken>"
        return f"<{str(detail or tag).rpartition(':')[2]}{' ' * bool(items)}{items}>"

    def _dict(self, detail: Any, pairs: list[Recipe]) -> str:
        shown = pairs[:60] if self._brief else pairs
        text = "{" + ", ".join(f"{self.spell(p[2][0])}: {self.spell(p[2][1])}" for p in shown) + "}"
        if not detail:
            return text
        factory = f"{self.name(detail[1]) if detail[1] else None}, " if len(detail) > 1 else ""
        return f"{self.name('collections:' + detail[0])}({factory}{text})"

    def _table(self, tag: str, detail: Any, rows: str) -> str:
        if tag == "scalar":
            return f"{self._import('numpy')}.dtype({detail!r}).type({rows[1:-1]})"
        if tag == "array":
            shape = f".reshape(-1, *{detail['shape']})" if detail["shape"] and rows == "[]" else ""
            return f"{self._import('numpy')}.array({rows}, dtype={detail['dtype']!r}){shape}"
        pandas, columns, dtypes = self._import("pandas"), detail["columns"], detail["dtypes"]
        if tag == "series":
            return f"{pandas}.Series({rows}, dtype={dtypes[0]!r}, name={columns[0]!r})"
        types = dict(zip(columns, dtypes, strict=True))
        return f"{pandas}.DataFrame({rows}, columns={columns!r}).astype({types!r})"

    def _keywords(self, arguments: list[Recipe]) -> str:
        named = [
            (each[1], self.spell(each[2][0])) for each in arguments if each[0] in ("arg", "attr")
        ]
        return ", ".join(f"{name}={value}" for name, value in named)

    def _new(self, recipe: Recipe) -> str:
        made = f"{self.name(recipe[1])}({self._keywords(recipe[2])})"
        history = fields_of(recipe).get(recipes.HISTORY)
        if not history or not history[2]:
            return made
        made = self._variable(recipe[1].rpartition(":")[2].rpartition(".")[2].lower(), made)
        for _, method, arguments in history[2]:
            self.lines.append(f"{made}.{method}({self._keywords(arguments)})")
        return made

    def _object(self, recipe: Recipe, label: int | None) -> str:
        cls = self.name(recipe[1])
        base = [self.spell(each[2][0]) for each in recipe[2] if each[0] == "base"]
        if self._brief:
            return f"{cls}({', '.join(filter(None, [*base, self._keywords(recipe[2])]))})"
        self.is_exact = self.is_exact and not base
        made = self._variable("made", f"{cls}({base[0]})" if base else f"object.__new__({cls})")
        if label is not None:
            self._variables[label] = made
        for _, name, (value,) in (each for each in recipe[2] if each[0] == "attr"):
            self.lines.append(f"object.__setattr__({made}, {name!r}, {self.spell(value)})")
        return made

    def _reference(self, recipe: Recipe) -> str:
        tag, label, children = recipe
        if self._brief:
            inner = children[0] if children else self._shared.get(label)
            if inner is None or label in self._open or len(self._open) > 2:
                return "…"
            self._open.add(label)
            text = self.spell(inner)
            self._open.discard(label)
            return text
        if tag == "ref":
            self.is_exact = self.is_exact and label in self._variables
            return self._variables.get(label, "...")
        (inner,) = children
        if tag_of(inner) == "object":
            return self._object(inner, label)
        cyclic = ["ref", label, []] in recipes.walk(inner)
        if cyclic and tag_of(inner) in ("list", "dict"):
            made = self._variables[label] = self._variable("shared", self.spell([*inner[:2], []]))
            self.lines.append(
                f"{made}.{'extend' if inner[0] == 'list' else 'update'}({self.spell(inner)})"
            )
        else:
            self._variables[label] = self._variable("shared", self.spell(inner))
        return self._variables[label]


def spell_call(name: str, binding: str, parameters: list[list[Any]], given: dict[str, str]) -> str:
    """The call of the target with these arguments, which are already spelled."""
    parts, by_position = [], True
    for parameter, kind in parameters:
        if parameter not in given:
            by_position = by_position and kind > Parameter.POSITIONAL_OR_KEYWORD
        elif kind in (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD):
            if given[parameter] not in ("()", "{}"):
                parts.append(
                    "*" * (1 if kind == Parameter.VAR_POSITIONAL else 2) + given[parameter]
                )
        elif by_position and kind != Parameter.KEYWORD_ONLY:
            parts.append(given[parameter])
        else:
            parts.append(f"{parameter}={given[parameter]}")
    if binding in ("method", "property", "class") and parts:
        member = name.rpartition(".")[2]
        if member.startswith("__") and not member.endswith("__"):
            member = f"_{name.split('.')[-2].lstrip('_')}{member}"
        name = f"{parts.pop(0)}.{member}"
    return name if binding == "property" else f"{name}({', '.join(parts)})"


def variable_for(parameter: str) -> str:
    return "instance" if parameter == "self" or keyword.iskeyword(parameter) else parameter
