"""Makes a reply's edits to a tree, mending slips that change nothing it meant."""

import ast
import posixpath
import textwrap
from collections.abc import Sequence

from coderefine.errors import CoderefineError, InvalidCandidate
from coderefine.refine import extract, screen
from coderefine.refine.answers import Edit
from coderefine.refine.tree import Tree
from coderefine.source import layout, names
from coderefine.source.files import parse, split_lines
from coderefine.source.merge import merge
from coderefine.source.parts import Files, Parts


def apply(tree: Tree, edits: Sequence[Edit], home: str) -> Tree:
    """`home` is the file meant where the reply names none. Raises InvalidCandidate."""
    for edit in edits:
        path = _path(tree, edit, home)
        file = tree.file(path)
        try:
            if edit.old is not None:
                text = _replaced(file.text, edit.old, edit.new, path)
            else:
                text = _merged(file.text, edit) if file.data else edit.new
        except SyntaxError as error:
            raise InvalidCandidate(
                f"Its code for {path} has a syntax error ({error.msg}, at "
                f"`{(error.text or '').strip()}`)."
            ) from None
        except CoderefineError as error:
            raise InvalidCandidate(str(error)) from None
        tree = tree.with_files({path: file.with_text(text).data})
    return tree


def with_forgotten_imports(tree: Tree, files: Files) -> Files:
    """Such as `Counter`, which models use without a thought."""
    mended = dict(files)
    for path in filter(files.get, files):
        old, new = tree.file(path), tree.with_files(files).file(path)
        known = names.bound(*new.tree.body) | names.used(old.tree)
        known |= names.bound(*(x for x in ast.walk(new.tree) if isinstance(x, ast.comprehension)))
        if "*" not in known and (lines := extract.usual_imports(names.used(new.tree) - known)):
            mended[path] = new.with_text(merge(new.text, "\n".join(lines))).data
    return mended


def reverted(tree: Tree, files: Files, unwanted: Sequence[str]) -> Files:
    """The patch without its changes to these functions or files, and what only they needed."""
    if not unwanted:
        return files
    parts = Parts(tree.read, files)
    split = (each.partition("::") for each in unwanted)
    unwanted = [(tree.resolve(path) or path) + mark + name for path, mark, name in split]
    named = [x for x in parts.all if not {"all", x.id, x.path, x.name}.isdisjoint(unwanted)]
    return parts.files([x for x in parts.changes if x not in named], without=named)


def _path(tree: Tree, edit: Edit, home: str) -> str:
    if edit.path is None:
        holders = [x for x in tree.paths if edit.old and edit.old in _text_or_nothing(tree, x)]
        return holders[0] if len(holders) == 1 else home
    if path := tree.resolve(edit.path):
        return path
    if edit.old is not None:
        raise InvalidCandidate(f"There is no Python file {edit.path} in the project.")
    return posixpath.normpath(edit.path)


def _text_or_nothing(tree: Tree, path: str) -> str:
    try:
        return tree.file(path).text
    except CoderefineError:
        return ""


def _merged(text: str, edit: Edit) -> str:
    code = extract.straightened(edit.new)
    functions = (x for x in ast.walk(parse(code)) if isinstance(x, names.Function))
    for function in filter(screen.is_stub, functions):
        if textwrap.dedent(ast.get_source_segment(code, function) or "") not in text:
            raise InvalidCandidate(
                f"Its `{function.name}` is a placeholder; write the whole body, or leave it out."
            )
    return merge(text, code, holder=edit.name.rpartition(".")[0])


def _shifted(line: str, given: str, real: str) -> str:
    """By the difference between the two margins. It may stand further out than the first."""
    outdent = max(0, len(given) - len(layout.indentation(line)))
    return real[: max(0, len(real) - outdent)] + line[len(given) - outdent :]


def _replaced(text: str, old: str, new: str, path: str) -> str:
    """Whole lines match first, then regardless of indentation and blank lines, then any text."""
    lines, wanted = split_lines(text), split_lines(old)
    starts = [at for at in range(len(lines)) if lines[at : at + len(wanted)] == wanted]
    if len(starts) == 1:
        [start] = starts
        return "".join([*lines[:start], new, *lines[start + len(wanted) :]])
    rows = [at for at, line in enumerate(lines) if line.strip()]
    bare, sought = [lines[at].strip() for at in rows], [x.strip() for x in wanted if x.strip()]
    starts = [at for at in range(len(bare)) if bare[at : at + len(sought)] == sought]
    if len(starts) == 1:
        first, last = rows[starts[0]], rows[starts[0] + len(sought) - 1]
        given = layout.indentation(next(x for x in wanted if x.strip()))
        real = layout.indentation(lines[first])
        moved = (_shifted(x, given, real) if x.strip() else x for x in split_lines(new))
        return "".join([*lines[:first], *moved, *lines[last + 1 :]])
    if not starts and text.count(old.strip()) == 1:
        return text.replace(old.strip(), new.strip())
    opening = sought[0] if sought else ""
    if starts:
        raise InvalidCandidate(
            f"The lines that start `{opening}` stand {len(starts)} times in {path}; give more of "
            "the lines around them."
        )
    raise InvalidCandidate(
        f"The lines that start `{opening}` are not in {path}; copy them exactly."
    )
