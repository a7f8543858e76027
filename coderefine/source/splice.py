"""Puts a candidate in its target's place, leaving every other byte of the file as it was."""

import ast
import warnings

from coderefine.errors import CoderefineError, InvalidCandidate
from coderefine.source import layout, names
from coderefine.source.candidate import Candidate, read_candidate
from coderefine.source.files import SourceFile, parsable, parse, split_lines
from coderefine.source.imports import new_imports, place_imports
from coderefine.source.names import Definition, Function
from coderefine.source.target import Target

Insertion = tuple[int, str]  # the number of lines that precede it, and its text


def splice(target: Target, candidate: str) -> SourceFile:
    """The target's file with the candidate in it. Raises InvalidCandidate."""
    try:
        return _splice(target, read_candidate(target, candidate))
    except RecursionError:
        raise InvalidCandidate("It is nested too deeply.") from None


def _splice(target: Target, candidate: Candidate) -> SourceFile:
    _check_interface(target.node, candidate.function)
    file = target.file
    imports = new_imports(target, candidate)
    _check_shadowing(file, {x.name for x in imports} | names.bound(*candidate.helpers))

    unit = layout.indent_unit(file.lines, [target.node, *file.tree.body])
    base = layout.indentation(file.lines[target.def_line - 1])
    insertions = place_imports(target, imports)
    helpers = _place_helpers(target, candidate, unit)
    if insertions and helpers and insertions[-1] == (helpers[0][0], "\n\n"):
        # One blank line parts imports from a constant, and two from a definition.
        insertions[-1] = (helpers[0][0], "\n" * (1 + isinstance(candidate.helpers[0], Definition)))
    insertions += _place_members(target, candidate, base, unit) + helpers

    # One slot for each line of the file, so that no edit moves another.
    slots = [line.removesuffix("\n") + "\n" for line in file.lines] + [""]
    start = layout.start_line(file.lines, target.node) - 1
    function = _function(target, candidate, base, unit)
    slots[start : target.last_line] = [function] + [""] * (target.last_line - start - 1)
    for place, addition in reversed(insertions):
        slots[place] = addition + slots[place]
    text = "".join(slots)
    return _encode(file, text if file.text.endswith("\n") else text.removesuffix("\n"))


def _check_interface(old: Function, new: Function) -> None:
    if type(old) is not type(new):
        wanted = "async def" if isinstance(old, ast.AsyncFunctionDef) else "def"
        raise InvalidCandidate(f"It must stay a `{wanted}`.")
    if names.shape(old.args) != names.shape(new.args):
        raise InvalidCandidate(
            f"It changes the parameters or their defaults: ({ast.unparse(old.args)}) "
            f"became ({ast.unparse(new.args)})."
        )
    remaining = map(names.shape, new.decorator_list)
    for decorator in old.decorator_list:
        if names.shape(decorator) not in remaining:
            raise InvalidCandidate(f"It drops or moves the decorator `@{ast.unparse(decorator)}`.")


def _check_shadowing(file: SourceFile, added: set[str]) -> None:
    """A name that the file uses and never binds is a builtin, or comes from `import *`."""
    if any(name in file.text for name in added):
        borrowed = names.used(file.tree) - names.bound(*file.tree.body)
        inner = (x for x in ast.walk(file.tree) if isinstance(x, ast.comprehension | ast.Lambda))
        for node in inner:
            if isinstance(node, ast.Lambda):
                borrowed -= {x.arg for x in node.args.args}
            else:
                borrowed -= names.bound(node.target)
        if clash := sorted(added & borrowed):
            raise InvalidCandidate(f"It shadows `{clash[0]}`, which the file uses; rename it.")


def _function(target: Target, candidate: Candidate, base: str, unit: str) -> str:
    """The candidate's body under the original's heading and docstring."""
    lines, old, new = target.file.lines, target.node, candidate.function
    start = layout.start_line(candidate.lines, new)
    moved = layout.reindent(candidate.lines[start - 1 : new.end_lineno], base, unit)
    decorators = lines[layout.start_line(lines, old) - 1 : old.lineno - 1]
    if len(new.decorator_list) > len(old.decorator_list):
        decorators = moved[: new.lineno - start]

    row, column = layout.header_end(lines, old)
    heading = lines[old.lineno - 1 : row]
    opening = old.body[0]
    if not layout.starts_line(lines, opening):
        heading[-1] = heading[-1][:column] + "\n"
    if names.is_text(opening):
        if all(layout.starts_line(lines, x) for x in old.body[:2]):
            heading += lines[row : opening.end_lineno]
        else:
            heading.append(f"{base}{unit}{ast.get_source_segment(target.file.text, opening)}")
        heading[-1] = heading[-1].removesuffix("\n") + "\n"

    statements = names.without_docstring(new.body)
    if not statements:
        body = [] if names.is_text(opening) else [f"{base}{unit}pass\n"]
    elif not layout.starts_line(candidate.lines, statements[0]):
        body = [f"{base}{unit}{ast.unparse(x)}\n" for x in statements]
    else:
        end = layout.header_end(candidate.lines, new).line
        if names.is_text(new.body[0]):
            end = names.last_line(new.body[0])
        body = moved[end - start + 1 :]
    return "".join(decorators + heading + body)


def _text(candidate: Candidate, node: ast.stmt, base: str, unit: str) -> str:
    """One of the candidate's statements with its comments, indented for the file."""
    others = [x for x in ast.walk(candidate.tree) if isinstance(x, ast.stmt) and x is not node]
    crowded = any(x.lineno == node.end_lineno and x.col_offset > node.col_offset for x in others)
    simple = not hasattr(node, "body") and not isinstance(node, ast.Match)
    if not layout.starts_line(candidate.lines, node) or (crowded and simple):
        lines = split_lines(ast.unparse(node) + "\n")
    else:
        ends = (end for x in others if (end := names.last_line(x)) < node.lineno)
        start = layout.comments_start(candidate.lines, node, max(ends, default=0))
        lines = candidate.lines[start - 1 : node.end_lineno]
    return "".join(layout.reindent(lines, base, unit))


def _place_members(target: Target, candidate: Candidate, base: str, unit: str) -> list[Insertion]:
    """Methods follow the target; what the class body itself needs precedes it."""
    if not candidate.members:
        return []
    early = [x for x in candidate.members if not isinstance(x, Function)]
    wanted = names.used_at_once(candidate.function) | names.used(*early)
    above = _above(target.file, target.node, list(names.in_scope(target.classes[-1].body)))
    return [
        (above, _text(candidate, x, base, unit) + "\n")
        if x in early or names.bound(x) & wanted
        else (target.last_line, "\n" + _text(candidate, x, base, unit))
        for x in candidate.members
    ]


def _place_helpers(target: Target, candidate: Candidate, unit: str) -> list[Insertion]:
    """Just above the target, or as far below it as what they use makes necessary."""
    if not candidate.helpers:
        return []
    body = target.file.tree.body
    home = next(i for i, x in enumerate(body) if names.last_line(x) >= target.last_line)
    insertions = []
    for index, group in _grouped(target, candidate.helpers, home).items():
        text = ""
        for previous, node in zip([None, *group], group, strict=False):
            if previous and (isinstance(previous, Definition) or isinstance(node, Definition)):
                text += "\n\n"
            text += _text(candidate, node, "", unit)
        after_imports = index > 0 and isinstance(body[index - 1], names.Import)
        if index == home and after_imports and not isinstance(group[0], Definition):
            insertions.append((names.last_line(body[index - 1]), "\n" + text))
        elif index == home:
            insertions.append((_above(target.file, body[home], body), text + "\n\n"))
        else:
            insertions.append((names.last_line(body[index - 1]), "\n\n" + text))
    return insertions


def _grouped(target: Target, helpers: list[ast.stmt], home: int) -> dict[int, list[ast.stmt]]:
    """By the index of the statement that they precede. `home` is that of the target's own."""
    body = target.file.tree.body
    definitions = {x.name: x for x in [*body, *helpers] if isinstance(x, Definition)}
    own = target.name.partition(".")[0]
    callers = (i for i, x in enumerate(body) if i > home and own in _needs(x, definitions))
    first_use = next(callers, len(body))

    groups: dict[int, list[ast.stmt]] = {}
    for helper in helpers:
        index, needs = home, _needs(helper, definitions)
        for name in needs:
            writers = [i for i, x in enumerate(body) if name in names.affected(x)]
            writers = [i for i in writers if i < first_use] or writers[:1]
            index = max([index, *(i + 1 for i in writers)])
        for place, group in groups.items():
            if any(needs & names.affected(x) for x in group):
                index = max(index, place)
        groups.setdefault(index, []).append(helper)
    return groups


def _needs(statement: ast.stmt, definitions: dict[str, Definition]) -> set[str]:
    """The names that must exist when it runs, through any function that it may call."""
    needs = names.used_at_once(statement)
    # A hint or a base class is looked up, but not called.
    called = names.used(*statement.decorator_list) if isinstance(statement, Definition) else needs
    pending, seen = list(called), set(called)
    while pending:
        if definition := definitions.get(pending.pop()):
            more = names.used(definition) - seen
            seen |= more
            pending += more
    return needs | seen


def _above(file: SourceFile, node: ast.stmt, siblings: list[ast.stmt]) -> int:
    """The number of lines before the statement and its comments."""
    ends = [end for x in siblings if (end := names.last_line(x)) < node.lineno]
    return layout.lines_above(file.lines, node, max(ends, default=0))


def _encode(file: SourceFile, text: str) -> SourceFile:
    new = file.with_text(text)
    try:
        with warnings.catch_warnings(action="ignore"):
            # Only compiling finds a stray `await`, `break` or `nonlocal`. Nothing is run.
            compile(parsable(text), file.path, "exec", dont_inherit=True)
        faithful = new.text == text or names.shape(new.tree) == names.shape(parse(text))
    except SyntaxError as error:
        raise InvalidCandidate(f"It has a syntax error: {error.msg}.") from None
    except CoderefineError:
        faithful = False
    if not faithful:
        raise InvalidCandidate(f"It has characters that {file.encoding}, the file's codec, lacks.")
    return new
