"""Puts definitions into a file: each replaces the one of its name, or else is added."""

import ast
import sys
import textwrap
from dataclasses import replace
from itertools import takewhile

from coderefine.errors import InvalidCandidate
from coderefine.source import layout, names
from coderefine.source.files import parse, split_lines
from coderefine.source.outline import Piece, joined, outline
from coderefine.source.target import role_of

OMITTED = "[docstring omitted]"  # stands for a long docstring, in prompts and so in replies


def merge(text: str, code: str, holder: str = "") -> str:
    """`holder` names the class that bare methods belong to. Raises SyntaxError, InvalidCandidate.

    A class in `code` need list only the members that change.
    """
    code = code if code[:1].strip() or _parses(code) else textwrap.dedent(code)
    pieces, offered = outline(text), list[Piece]()
    known = {piece.name for piece in pieces}
    written = outline(code)
    given = {piece.name for piece in written}
    for piece in written:
        if piece.owner and piece.owner not in known:  # a new class goes in whole
            offered[-1] = replace(offered[-1], text=offered[-1].text + piece.text)
        elif piece.node and not (names.is_filler(piece.node) or names.is_main_guard(piece.node)):
            if inner := _inner_namesake(piece, text, holder, given):
                text = _with_inner(text, inner, piece)
            else:
                offered.append(_homed(piece, pieces, holder, given))
    for index, piece in enumerate(offered):
        text = _put(text, piece, offered[:index], offered[index + 1 :])
    return text


def _parses(code: str) -> bool:
    try:
        return bool(parse(code))
    except SyntaxError:
        return False


def _inner_namesake(piece: Piece, text: str, holder: str, given: set[str]) -> ast.stmt | None:
    """The closure, or the function under an `if`, that a bare function is meant to replace."""
    if piece.owner or not isinstance(piece.node, names.Function):
        return None
    name, found = piece.node.name, []
    for outer in outline(text):
        if isinstance(outer.node, names.Definition) and outer.node.name == name:
            return None
        if isinstance(outer.node, names.Function) and outer.name in given:
            continue  # it is replaced whole, so the closure has been lifted out of it
        if outer.node and not isinstance(outer.node, ast.ClassDef) and holder in ("", outer.name):
            inside = (x for x in ast.walk(outer.node) if isinstance(x, names.Function))
            found += [x for x in inside if x.name == name]
    if len(found) > 1:
        raise InvalidCandidate(f"The file has several `{name}`; use SEARCH and REPLACE for it.")
    return found[0] if found else None


def _with_inner(text: str, old: ast.stmt, piece: Piece) -> str:
    lines = split_lines(text)
    unit = layout.indent_unit(lines, parse(text).body)
    new = _fitted(piece, layout.indentation(lines[old.lineno - 1]), unit)
    new = _with_docstring(new, _docstring_of(old, lines, 0))
    return "".join([*lines[: names.first_line(old) - 1], new, *lines[names.last_line(old) :]])


def _homed(piece: Piece, pieces: list[Piece], holder: str, given: set[str]) -> Piece:
    """A method that came without its class gets it back."""
    node = piece.node
    if piece.owner or not isinstance(node, names.Function):
        return piece
    owners = [x.owner for x in pieces if x.name == f"{x.owner}.{node.name}".lstrip(".")]
    owners = [x for x in owners if f"{x}.{node.name}" not in given]  # which has its own new text
    takes_self = [x.arg for x in names.parameters(node)[:1]] in (["self"], ["cls"])
    if holder and (holder in owners or takes_self):
        owner = holder
    elif "" in owners or not (owners or takes_self):
        return piece
    elif len(set(owners)) == 1:
        [owner, *_] = owners
    else:
        raise InvalidCandidate(
            f"It does not say whose method `{node.name}` is; put it in its class."
        )
    return replace(piece, name=f"{owner}.{node.name}", owner=owner)


def _put(text: str, piece: Piece, earlier: list[Piece], later: list[Piece]) -> str:
    pieces = outline(text)
    texts = [x.text for x in pieces]
    if isinstance(piece.node, names.Import) and not piece.owner:
        return _with_import(pieces, piece.node)
    old = _counterpart(piece, pieces)
    if old and isinstance(piece.node, ast.ClassDef) and _is_abridged(piece.node, old):
        return text
    unit = layout.indent_unit(split_lines(text), parse(text).body)
    new = _fitted(piece, _margin(piece.owner, pieces), unit)
    if old:
        texts[pieces.index(old)] = _replacing(old, new)
        return joined(texts)
    new = _with_docstring(new, []) if isinstance(piece.node, names.Function) else new
    is_definition = isinstance(piece.node, names.Definition)
    index = _place(piece, pieces, earlier, later)
    if is_definition and pieces[index].node and not texts[index].startswith("\n"):
        new += "\n" if piece.owner else "\n\n"
    gap = _blank_lines(pieces[index - 1], piece) if index else 0
    texts.insert(index, "\n" * gap + new)
    return joined(texts)


def _blank_lines(above: Piece, piece: Piece) -> int:
    if above.node is None or (isinstance(above.node, ast.ClassDef) and above.name == piece.owner):
        return 0
    has_definition = any(isinstance(x.node, names.Definition) for x in (above, piece))
    if has_definition or above.owner != piece.owner:
        return 1 if piece.owner else 2
    return int(isinstance(above.node, names.Import) or names.is_text(above.node))


def _counterpart(piece: Piece, pieces: list[Piece]) -> Piece | None:
    """Of several with one name, as a property and its setter, the one that is most like it."""
    assert piece.node
    same = [x for x in pieces if x.name == piece.name and _kind(x.node) == _kind(piece.node)]
    if not _kind(piece.node):
        return next((x for x in same if x.text.strip() == piece.text.strip()), None)
    same = [x for x in same if _role(x) == _role(piece)]  # a setter replaces no getter
    alike = [x for x in same if _decorators(x) == _decorators(piece)]
    return next(reversed(alike or same), None)


def _kind(node: ast.stmt | None) -> str | None:
    if isinstance(node, ast.Assign | ast.AnnAssign) and names.bound(node):
        return "assignment"
    if isinstance(node, names.Definition):
        return "class" if isinstance(node, ast.ClassDef) else "function"
    return None


def _role(piece: Piece) -> str:
    return role_of(piece.node) if isinstance(piece.node, names.Function) else ""


def _decorators(piece: Piece) -> list[str]:
    return [ast.unparse(x) for x in getattr(piece.node, "decorator_list", ())]


def _is_abridged(heading: ast.ClassDef, old: Piece) -> bool:
    """A heading that is there only to say whose the members are must not drop the real one's."""
    bare = not (heading.bases or heading.keywords or heading.decorator_list)
    return bare or (bool(_decorators(old)) and not heading.decorator_list)


def _margin(owner: str, pieces: list[Piece]) -> str:
    member = next((x for x in pieces if x.owner == owner and x.node), None)
    if not member and owner:
        raise InvalidCandidate(f"The file has no class `{owner}` to put a method in.")
    if not member or not member.node:
        return ""
    return layout.indentation(split_lines(member.text)[member.node.lineno - member.start - 1])


def _fitted(piece: Piece, margin: str, unit: str) -> str:
    lines = split_lines(piece.text.lstrip("\n\f"))
    return "".join(layout.reindent(lines, margin, unit)).rstrip("\n") + "\n"


def _replacing(old: Piece, new: str) -> str:
    """The new text in the old one's place, keeping a docstring and comments that it leaves out."""
    assert old.node
    lines = split_lines(old.text)
    above = "".join(lines[: names.first_line(old.node) - old.start - 1])
    if new.lstrip().startswith("#"):
        above = above[: len(above) - len(above.lstrip("\n"))]
    if isinstance(old.node, names.Function):
        new = _with_docstring(new, _docstring_of(old.node, lines, old.start))
    return above + new


def _docstring_of(node: ast.stmt, lines: list[str], start: int) -> list[str]:
    """`lines` follow line `start` of the file."""
    opening, *_ = getattr(node, "body", [node])
    has_own_lines = names.is_text(opening) and opening.lineno > node.lineno
    return lines[opening.lineno - start - 1 : names.last_line(opening) - start] * has_own_lines


def _with_docstring(function: str, docstring: list[str]) -> str:
    # Under an `if`, a method parses with its indentation.
    lines = split_lines(f"if 1:\n{function}" if function[0] in " \t" else f"\n{function}")
    node, *_ = parse("".join(lines)).body
    node = node.body[0] if isinstance(node, ast.If) else node
    if not isinstance(node, names.Function) or not layout.starts_line(lines, node.body[0]):
        return function
    heading, opening = layout.header_end(lines, node).line, node.body[0]
    if not names.is_text(opening):
        return "".join(lines[1:heading] + docstring + lines[heading:])
    if OMITTED in (ast.get_docstring(node) or ""):
        return "".join(lines[1:heading] + docstring + lines[names.last_line(opening) :])
    return function


def _place(piece: Piece, pieces: list[Piece], earlier: list[Piece], later: list[Piece]) -> int:
    """The index that a new piece takes: beside what it came with, and below what it needs."""
    assert piece.node

    def span(name: str) -> list[int]:
        """The pieces of the sibling that is, or holds, the named one."""
        prefix = f"{piece.owner}." if piece.owner else ""
        if not name.startswith(prefix):
            return []
        sibling = prefix + name.removeprefix(prefix).partition(".")[0]
        return [i for i, x in enumerate(pieces) if f"{x.name}.".startswith(f"{sibling}.")]

    def spans(others: list[Piece]) -> list[list[int]]:
        named = (x.name for x in others if not isinstance(x.node, names.Import))
        return [found for name in named if (found := span(name))]

    siblings = [(i, x) for i, x in enumerate(pieces) if x.owner == piece.owner and x.node]
    # What follows the last definition may run the module as a script.
    defined = [(i, x) for i, x in siblings if isinstance(x.node, names.Definition)] or siblings
    end = max(((span(x.name) or [i])[-1] + 1 for i, x in defined), default=0)
    if before := spans(earlier):
        index = before[-1][-1] + 1
    elif after := spans(later):
        index = after[0][0]
    else:  # above the first that uses it, or else after the last definition
        own = names.bound(piece.node)
        users = (i for i, x in siblings if x.node and own & names.used(x.node))
        index = next(users, end)
    needs = names.used_at_once(piece.node)
    givers = [(i, x) for i, x in siblings if x.node and needs & names.affected(x.node)]
    return max([index, *((span(x.name) or [i])[-1] + 1 for i, x in givers)])


def _with_import(pieces: list[Piece], node: names.Import) -> str:
    """Names that the file already binds are left alone; the rest join its opening imports."""
    texts = [x.text for x in pieces]
    line = _missing_part(node, pieces)
    if not line:
        return joined(texts)
    opening = _opening(pieces)
    lower = [i for i, x in enumerate(opening) if _rank(x) <= _rank(node)]
    index = lower[-1] + 1 if lower else 0
    if index and names.is_text(opening[index - 1]):
        line = f"\n{line}"
        texts[index] = texts[index].lstrip("\n") if index < len(opening) else texts[index]
    elif not index:  # a shebang or a licence stays on top
        first = pieces[0]
        rows = split_lines(first.text)
        top = names.first_line(first.node) - 1 if first.node else len(rows)
        line = "".join(rows[:top]) + line
        texts[0] = ("" if opening else "\n\n") + "".join(rows[top:])
    texts.insert(index, f"{line}\n")
    return joined(texts)


def _missing_part(node: names.Import, pieces: list[Piece]) -> str:
    """Empty if the file has all of it."""
    tops = (x.node for x in pieces if x.node and not x.owner)
    known = names.bound(*(x for x in tops if not _is_for_type_checkers(x)))
    present = {ast.unparse(x.node) for x in pieces if isinstance(x.node, names.Import)}
    aliases = [x for x in node.names if names.alias_name(x) not in known or "." in x.name]
    line = names.import_line(node, aliases)
    return line if aliases and line not in present else ""


def _opening(pieces: list[Piece]) -> list[ast.stmt]:
    """The docstring and imports that the file begins with."""
    nodes = (x.node for x in pieces if x.node)
    return list(takewhile(lambda x: isinstance(x, names.Import) or names.is_text(x), nodes))


def _is_for_type_checkers(node: ast.stmt) -> bool:
    return isinstance(node, ast.If) and ast.unparse(node.test).endswith("TYPE_CHECKING")


def _rank(node: ast.stmt) -> tuple[bool, bool, bool, str]:
    """As isort would: the docstring and `__future__`, the standard library, then the rest."""
    if isinstance(node, ast.Import):
        module = node.names[0].name
    elif isinstance(node, ast.ImportFrom) and node.module != "__future__":
        module = "." * node.level + (node.module or "")
    else:
        return False, False, False, ""
    foreign = module.partition(".")[0] not in sys.stdlib_module_names
    return module.startswith("."), foreign, isinstance(node, ast.ImportFrom), module
