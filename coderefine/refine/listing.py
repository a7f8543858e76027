"""Source for a prompt: the code that matters, with its heat and without long docstrings."""

import ast
import re
import textwrap
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from functools import cache

from coderefine.errors import CoderefineError
from coderefine.model.protocol import count_tokens
from coderefine.profiling.profile import Profile
from coderefine.refine.answers import GAP
from coderefine.refine.templates import fenced
from coderefine.refine.tree import Tree
from coderefine.source import layout, names
from coderefine.source.files import split_lines
from coderefine.source.merge import OMITTED
from coderefine.source.modules import Modules
from coderefine.source.outline import Piece, outline

_DOCSTRING_LINES = 6
_VALUE_LINES = 25  # of a constant, unless it is asked for
_WARM = 0.01  # of the time
_MOST_LINES = 400  # of one reading
_SCRIPT_LINES = 120
_FILLER_TOKENS = 16_000  # code that is not hot is shown only while the listing is under this
_MOST_MATCHES = 40
_WIDEST = 200


class Listing:
    def __init__(self, tree: Tree, profile: Profile | None = None) -> None:
        """With a profile, which must be of this tree, lines carry their heat."""
        self._tree, self._profile = tree, profile
        self._modules = Modules(tree.paths, tree.read)
        self._outline = cache(self._read_outline)
        counted = profile.counts.hits.items() if profile else ()
        self._hits = {(x.path, line): n for x, hits in counted for line, n in hits.items()}

    def of(
        self, targets: Sequence[str], tokens: int, *, filler: Sequence[str] = (), known: str = ""
    ) -> str:
        """As many targets as fit, in order, each with what it uses. The first always does.

        `filler` follows where there is room, and then the other definitions in the files shown.
        A function that stands in `known`, another part of the prompt, is not repeated.
        """
        shown: dict[str, set[Piece]] = {}
        spent = 0

        def add(path: str, pieces: Collection[Piece], most: int) -> bool:
            nonlocal spent
            old = shown.get(path, set())
            new = {x for x in set(pieces) - old if not self._is_in(known, path, x)}
            size = sum(count_tokens(self._text(path, piece)) for piece in new)
            fits = spent + size <= most or not shown
            if new and fits:
                shown[path], spent = old | new, spent + size
            return fits

        rounds = [(targets[:1], tokens), (targets[1:], tokens)]
        for group, most in (*rounds, (filler, min(tokens, _FILLER_TOKENS))):
            # Functions come before other modules' data, which could crowd them out.
            wanted = (target.partition("::") for target in group)
            own = ((path, list(self._with_surroundings(path, name))) for path, _, name in wanted)
            for path, pieces in [(path, x) for path, x in own if add(path, x, most)]:
                for home, data in self._imported_data(path, pieces):
                    add(home, data, most)
        # What the workload never runs is what a fast path must fall back on, and agree with.
        # Other constants stay out, and so do a class's texts: one may be a secret.
        for path in [*filter(self._tree.in_reach, shown)] if filler else ():
            rest = (x for x in self._outline(path) if _holds_no_secret(x))
            add(path, list(rest), min(tokens, _FILLER_TOKENS))
        return "\n\n".join(f"{path}\n{self._file(path, pieces)}" for path, pieces in shown.items())

    def _is_in(self, text: str, path: str, piece: Piece) -> bool:
        is_function = isinstance(piece.node, names.Function)
        return bool(text) and is_function and self._text(path, piece).strip("\n") in text

    def script(self, path: str) -> str:
        """The workload's. A long one keeps its start and its end, where the work is done."""
        text = "".join(self._text(path, piece) for piece in self._outline(path))
        lines = [x if len(x) <= _WIDEST else f"{x[:100]} … {x[-60:]}" for x in split_lines(text)]
        if len(lines) > _SCRIPT_LINES:
            cut = f"# ... cut short; to see it all, read: {path}\n"
            lines[_SCRIPT_LINES // 4 : -_SCRIPT_LINES * 3 // 4] = [cut]
        return fenced("".join(lines))

    def read(self, what: str) -> str:
        """The answer to `read:`."""
        found = re.fullmatch(r"(.*?)(?:::([\w.]+)|:(\d{1,9})(?:-(\d{1,9}))?)?", what)
        assert found
        given, name, first, last = found.groups()
        if not (path := self._tree.resolve(given)):
            paths = ", ".join(self._tree.paths[:_MOST_MATCHES])
            return f"There is no such Python file. The project has {paths}."
        if name:
            pieces = [x for x in self._outline(path) if f".{name}." in f".{x.name}."]
            text = "".join(self._text(path, x, whole=True) for x in pieces)
            return _clipped(text) if pieces else f"{path} has no `{name}`."
        if first:
            start = max(int(first), 1)
            end = int(last or start + _MOST_LINES)
            return _clipped("".join(self._lines(path)[start - 1 : end])) or "It has no such lines."
        return _clipped("".join(self._text(path, x, whole=True) for x in self._outline(path)))

    def search(self, text: str) -> str:
        """The answer to `search:`. It is plain text, as a pattern could run for ever."""
        matches = [
            f"{path}:{number}: {line.strip()[:_WIDEST]}"
            for path in self._tree.paths
            for number, line in enumerate(self._lines(path), 1)
            if text in line
        ]
        more = len(matches) - _MOST_MATCHES
        lines = matches[:_MOST_MATCHES] + ([f"and {more:,} more"] if more > 0 else [])
        return "\n".join(lines) or "No line holds that text."

    def _lines(self, path: str) -> list[str]:
        with suppress(CoderefineError):
            return self._tree.file(path).lines
        return []

    def _read_outline(self, path: str) -> list[Piece]:
        with suppress(SyntaxError):
            return outline("".join(self._lines(path)))
        return []

    def _with_surroundings(self, path: str, name: str) -> Iterator[Piece]:
        """The function, what it needs of its class, and the imports and constants used."""
        pieces = self._outline(path)
        own = _with_its_class(pieces, name)
        used = names.used(*(x.node for x in own if x.node and not isinstance(x.node, ast.ClassDef)))
        yield from own
        for piece in reversed(pieces) if own else ():  # a constant is made of those above it
            if piece.node and not piece.owner and not isinstance(piece.node, names.Definition):
                is_import = isinstance(piece.node, names.Import)
                # A table that a loop fills would otherwise seem to be empty.
                made = names.bound(piece.node) | names.altered(piece.node)
                if is_import or made & (used | {"__all__"}):
                    used |= names.used(piece.node)
                    yield piece

    def _imported_data(self, path: str, pieces: list[Piece]) -> Iterator[tuple[str, list[Piece]]]:
        """Other modules' constants, and their classes' fields, that these functions name."""
        nodes = [each.node for each in pieces if isinstance(each.node, names.Function)]
        words = names.used(*nodes).union(*map(names.attributes, nodes))
        for other in sorted(self._modules.imported_by(path)) if nodes else ():
            every = self._outline(other)
            data = (x for x in every if isinstance(x.node, ast.Assign | ast.AnnAssign))
            found = [x for x in data if (x.owner or x.name) in words]
            owners = {each.owner for each in found if each.owner}
            yield other, [*found, *(each for each in every if each.name in owners)]

    def _file(self, path: str, shown: set[Piece]) -> str:
        pieces = self._outline(path)
        texts = (self._text(path, x) + _gap(x, pieces, shown) for x in pieces if x in shown)
        return fenced("".join(texts).lstrip("\n"))

    def _text(self, path: str, piece: Piece, whole: bool = False) -> str:
        lines = [
            self._with_heat(path, number, line)
            for number, line in enumerate(split_lines(piece.text), piece.start + 1)
        ]
        node = piece.node
        docstring = node.body[0] if isinstance(node, names.Function) else node
        if isinstance(node, names.Import) and not whole:  # above it may stand a licence
            del lines[: node.lineno - piece.start - 1]
        elif docstring and names.is_text(docstring):
            first, last = (
                docstring.lineno - piece.start - 1,
                names.last_line(docstring) - piece.start,
            )
            if last - first > _DOCSTRING_LINES:
                lines[first:last] = [f'{layout.indentation(lines[first])}"""{OMITTED}"""\n']
        elif not whole and not isinstance(node, names.Definition) and len(lines) > _VALUE_LINES:
            lines[_VALUE_LINES:] = [f"# ... cut short; to see it all, read: {path}::{piece.name}\n"]
        return "".join(lines)

    def _with_heat(self, path: str, number: int, line: str) -> str:
        share = self._profile.heat.get((path, number), 0) if self._profile else 0
        if share < _WARM or line.rstrip().endswith("\\"):
            return line
        hits = self._hits.get((path, number))
        return f"{line.rstrip()}  # [{share:.0%}{f', {hits:,} times' if hits else ''}]\n"


def _with_its_class(pieces: Sequence[Piece], name: str) -> list[Piece]:
    """The function, and its class's heading, fields and constructor."""
    own = [x for x in pieces if x.name == name or name in x.name.split(", ")]
    owners = {x.owner for x in own if x.owner}
    return own + [
        x
        for x in pieces
        if x.name in owners
        or (x.owner in owners and isinstance(x.node, ast.Assign | ast.AnnAssign))
        or (x.owner in owners and x.name.endswith(".__init__"))
    ]


def _gap(heading: Piece, pieces: Sequence[Piece], shown: Collection[Piece]) -> str:
    """A class that is shown in part would otherwise seem to have no other members."""
    members = (x.node for x in pieces if x.owner == heading.name and x not in shown and x.node)
    hidden = sorted(names.bound(*members)) if isinstance(heading.node, ast.ClassDef) else []
    listed = textwrap.shorten(", ".join(hidden), _WIDEST, placeholder=" …")
    margin = layout.indentation(heading.text.lstrip("\n"))
    return f"{margin}    {GAP}{listed}\n" if hidden else ""


def _holds_no_secret(piece: Piece) -> bool:
    if not piece.owner or not isinstance(piece.node, ast.Assign | ast.AnnAssign):
        return bool(piece.owner) or isinstance(piece.node, names.Definition)
    values = (x.value for x in ast.walk(piece.node) if isinstance(x, ast.Constant))
    return not any(isinstance(each, str | bytes) for each in values)


def _clipped(text: str) -> str:
    lines = split_lines(text.lstrip("\n"))
    if len(lines) > _MOST_LINES:
        lines[_MOST_LINES:] = [f"# ... {len(lines) - _MOST_LINES:,} more lines; ask by name\n"]
    return fenced("".join(lines))
