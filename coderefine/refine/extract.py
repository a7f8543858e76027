"""Takes a candidate out of a model's reply, mending slips that change nothing it meant."""

import ast
import re
import textwrap

from coderefine.model import replies
from coderefine.source import names
from coderefine.source.files import parse
from coderefine.source.target import Target

_CODE_START = re.compile(
    r"[ \t]*((async )?def \w+|class \w+[(:]|import \w|from [\w.]+ import |@\w|[A-Z_]\w* = )"
)
_MODULES = ("bisect", "collections", "functools", "heapq", "itertools", "math", "operator", "re")
_MEMBERS = {
    "bisect": ("bisect_left", "bisect_right", "insort"),
    "collections": ("Counter", "defaultdict", "deque"),
    "functools": ("lru_cache", "reduce"),
    "heapq": ("heapify", "heappop", "heappush", "nlargest", "nsmallest"),
    "itertools": ("accumulate", "chain", "islice"),
    "operator": ("attrgetter", "itemgetter"),
}
_IMPORTS = {module: f"import {module}" for module in _MODULES} | {
    name: f"from {module} import {name}" for module, group in _MEMBERS.items() for name in group
}
_MOST_BLOCKS = 50
_MOST_TRIES = 50


def extract(target: Target, reply: str) -> tuple[str, str]:
    """The candidate ("" if there is none) and the prose around it."""
    prose, blocks = replies.split(reply)
    if not blocks:
        prose, blocks = "", [_unfenced(prose)]
    blocks = [straightened(block) for block in blocks[-_MOST_BLOCKS:] if block.strip()]
    name = target.node.name
    offered = [x for x in blocks if re.search(rf"\bdef\s+{re.escape(name)}\b", x)]
    offered = offered or [renamed for x in blocks if (renamed := _renamed(x, name))]
    if not offered:
        return (blocks[-1] if blocks else ""), prose
    # The last word counts, unless it only quotes the original or cannot be read.
    code = max(reversed(offered), key=lambda x: (not _quotes(target, x), _tree(x) is not None))
    return _completed(target, code, [x for x in blocks if x not in offered]), prose


def unfenced(target: Target, text: str) -> str:
    """A candidate file as it is, unless it was pasted from a chat with its fences."""
    is_code = _tree(text) or _tree(f"if True:\n{text}")  # a bare method keeps its indentation
    if is_code or not replies.split(text)[1]:
        return text
    return extract(target, text)[0] or text


def script(reply: str, cut: bool) -> str:
    """The code of a reply that is not a candidate. The first calls of a cut one still help."""
    prose, blocks = replies.split(reply)
    lines = (blocks[-1] if blocks else prose).split("\n")
    for end in range(len(lines) - 1, 0, -1)[:_MOST_TRIES] if cut else [len(lines)]:
        code = straightened("\n".join(lines[:end]))
        if _tree(code):
            return code
    return ""


def _tree(code: str) -> ast.Module | None:
    try:
        return parse(code)
    except SyntaxError:
        return None


def straightened(block: str) -> str:
    """At the left margin, if any way of getting it there can be read."""
    block = block.strip("\n").rstrip() + "\n"
    first, _, rest = block.partition("\n")
    ways = (
        block,
        _shifted(block, first),
        # A server that strips the reply leaves only its first line at the margin.
        f"{first.lstrip()}\n{_shifted(rest, rest)}",
        f"{first.lstrip()}\n{rest}",
        textwrap.dedent(block.expandtabs(4)),
        f"{first.lstrip()}\n{textwrap.indent(rest, '    ')}",
    )
    return next((way for way in ways if _tree(way)), block)


def _shifted(code: str, sample: str) -> str:
    """Moved left by the indentation of the first line of `sample`."""
    sample = sample.lstrip("\n")
    margin = sample[: len(sample) - len(sample.lstrip(" \t"))]
    moved = "\n".join(line.removeprefix(margin) for line in code.split("\n"))
    # If it reads as it stands, moving it could only change its multi-line strings.
    standing = _tree(f"if 1:\n{code}") if margin else None
    if standing and (tree := _tree(moved)) and isinstance(standing.body[0], ast.If):
        inner = ast.Module(standing.body[0].body + standing.body[1:], [])
        if names.shape(inner) != names.shape(tree):
            return ast.unparse(inner) + "\n"
    return moved


def _unfenced(text: str) -> str:
    """From the first line that looks like code, up to where prose resumes."""
    lines = text.split("\n")
    start = next((i for i, line in enumerate(lines) if _CODE_START.match(line)), len(lines))
    lines = lines[start:]
    ends = [i for i, line in enumerate(lines) if i and line[:1].strip()]
    ends = ends[: min(_MOST_TRIES, replies.LONGEST // (len(text) + 1))]
    for end in [len(lines), *reversed(ends)]:
        code = straightened("\n".join(lines[:end]))
        if "def " in code and _tree(code):
            return code
    return "\n".join(lines)


def _renamed(code: str, name: str) -> str | None:
    """Models like to call the new version `dedupe_fast`."""
    defined = set(re.findall(r"^(?:async )?def (\w+)", code, re.M))
    similar = [x for x in defined if re.search(rf"(^|_){re.escape(name)}(_|\d|$)", x)]
    if len(similar) != 1 or similar[0].startswith("test"):
        return None
    return re.sub(rf"\b{similar[0]}\b", name, code)


def _quotes(target: Target, code: str) -> bool:
    tree = _tree(code)
    found = [
        x
        for x in (ast.walk(tree) if tree else ())
        if isinstance(x, names.Function) and x.name == target.node.name
    ]
    return bool(found) and all(names.shape(x) == names.shape(target.node) for x in found)


def _completed(target: Target, code: str, others: list[str]) -> str:
    """With the helpers and imports that stand in another block, or were forgotten."""
    for other in reversed(others):
        tree = _tree(other)
        if tree and names.bound(*tree.body) & _missing(target, code):
            code = f"{other}\n\n{code}"
    imports = usual_imports(_missing(target, code))
    return "\n".join([*imports, "", "", code]) if imports else code


def usual_imports(missing: set[str]) -> list[str]:
    return [_IMPORTS[name] for name in sorted(missing) if name in _IMPORTS]


def _missing(target: Target, code: str) -> set[str]:
    if not (tree := _tree(code)):
        return set()
    known = names.bound(*target.file.tree.body)
    if "*" in known:
        known |= names.used(target.file.tree)
    stored = {x.id for x in ast.walk(tree) if isinstance(x, ast.Name) and names.bound(x)}
    return names.used(tree) - names.bound(*tree.body) - stored - known
