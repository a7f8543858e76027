"""Reads a reply about a whole program: its edits, its actions, and the prose around them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from coderefine.model import replies
from coderefine.model.protocol import Tool

TOOLS = (
    Tool("read", "Show FILE.py, FILE.py::NAME or FILE.py:FIRST-LAST of the project.", "what"),
    Tool("search", "List the lines of the project's Python files that hold this text.", "text"),
    Tool("focus", "Move on to a better place to work on, FILE.py::NAME.", "place"),
    Tool("revert", "Undo the last attempt's change to FILE.py::NAME or FILE.py, or `all`.", "what"),
    Tool("decline", "Say why there is nothing worth gaining at this place.", "reason"),
    Tool("done", "Say why there is nothing worth gaining in the whole program.", "reason"),
)
DRAFTING_TOOLS = (
    Tool("measure", "Run and profile this reply's edits as a draft, before any verdict.", "when"),
    Tool("submit", "Hand the drafts to the judge, and say why the patch is faster.", "reason"),
)
_NAMES = "|".join(each.name for each in (*TOOLS, *DRAFTING_TOOLS))
_ACTION = re.compile(rf"[-*>`\s]*({_NAMES})[*`]*:[*\s]*(.*)", re.I)
_SCENARIO = re.compile(r"[-*>#`\s]*scenarios?(?: \d+)?[*`]*(?::.*|\s*)", re.I)
_PATH = re.compile(r"(?<![\w./-])([\w./-]+\.py)(?:::([\w.]+))?(?!\w)")
_FENCE = re.compile(r"[ \t]*(`{3,}|~{3,})[^`]*")
_SEARCH = re.compile(r"\s*<{4,} ?SEARCH\s*", re.I)
_DIVIDER = re.compile(r"\s*={4,}\s*")
_REPLACE = re.compile(r"\s*>{4,} ?REPLACE\s*", re.I)
_DIFF = re.compile(r"^(--- \S.*\n\+\+\+ \S|@@ .*@@|@@$)", re.M)
_IN_DIFF = re.compile(r"[ +\\@-]|$|diff ")
GAP = "# Not shown: "
# What a listing adds, and a reply may copy.
_ADDED = re.compile(rf"  # \[\d+%(, [\d,]+ times)?\]$|^[ \t]*{GAP}.*\n", re.M)


@dataclass(frozen=True)
class Edit:
    """Replaces `old` with `new`. With no `old`, `new` holds whole definitions."""

    path: str | None  # as the reply has it
    new: str
    old: str | None = None
    name: str = ""  # the function or class that the reply says it is about


@dataclass(frozen=True)
class Action:
    name: str
    argument: str


@dataclass
class Answer:
    prose: str = ""
    edits: list[Edit] = field(default_factory=list)
    actions: list[Action] = field(default_factory=list)
    scenarios: list[str] = field(default_factory=list)

    def arguments(self, action: str) -> list[str]:
        return [x.argument for x in self.actions if x.name == action]


def read(reply: str) -> Answer:
    text = _ADDED.sub("", replies.without_reasoning(reply))
    answer, prose = Answer(), []
    path, name, is_scenario = None, "", False
    for is_block, part in _parts(text.split("\n")):
        first, _, rest = part.partition("\n")
        if is_block and _SCENARIO.fullmatch(first):
            answer.scenarios.append(rest)
        elif is_block and is_scenario and "import" in part and not _is_edit(part):
            answer.scenarios.append(part)
        elif not is_block and _SCENARIO.fullmatch(part):
            is_scenario = True
        elif not is_block:
            if action := _action(part):
                answer.actions.append(action)
            elif named := _PATH.findall(part):
                (path, name), is_scenario = named[-1], False
            prose += [] if action or _PATH.fullmatch(part.strip(" `*#:")) else [part]
        elif all(actions := [_action(x) for x in part.split("\n") if x.strip()]):
            answer.actions += filter(None, actions)
        else:
            edits = list(_edits(part, path, name))
            answer.edits += edits
            path, name = edits[-1].path if edits else path, ""
    answer.prose = "\n".join(prose).strip()
    return answer


def _is_edit(block: str) -> bool:
    """Whether its form alone shows it to be one."""
    return any(x.path or x.old for x in _edits(block, None, ""))


def _action(line: str) -> Action | None:
    found = _ACTION.fullmatch(line)
    return Action(found[1].lower(), found[2].strip().strip("`")) if found else None


def _parts(lines: list[str]) -> Iterator[tuple[bool, str]]:
    """Each line of prose, and each block: fenced, or between SEARCH and REPLACE, or a bare diff."""
    at = 0
    while at < len(lines):
        rest = range(at + 1, len(lines))
        if opening := _FENCE.fullmatch(lines[at]):
            # A fence that stands deeper than the block's own belongs to a docstring.
            closing = re.compile(rf"[ \t]{{0,{opening.start(1) + 3}}}{opening[1]}+\s*")
            end = next((x for x in rest if closing.fullmatch(lines[x])), len(lines))
            yield True, "\n".join(lines[at + 1 : end])
        elif _SEARCH.fullmatch(lines[at]):
            end = next((x for x in rest if _REPLACE.fullmatch(lines[x])), len(lines))
            yield True, "\n".join(lines[at : end + 1])
        elif _DIFF.match("\n".join(lines[at : at + 2])):
            end = next((x for x in rest if _is_past_diff(lines[x - 1], lines[x])), len(lines)) - 1
            yield True, "\n".join(lines[at : end + 1])
        else:
            end = at
            yield False, lines[at]
        at = end + 1


def _is_past_diff(above: str, line: str) -> bool:
    """Prose after an empty line, or the mark with which `git format-patch` signs off."""
    return line == "-- " or not (above or _IN_DIFF.match(line))


def _edits(block: str, path: str | None, name: str) -> Iterator[Edit]:
    lines = block.split("\n")
    if any(map(_SEARCH.fullmatch, lines)):
        yield from _replacements(lines, path, name)
    elif _DIFF.search(block):
        yield from _hunks(lines, path)
    else:
        code: list[str] = []
        for line in lines:  # a block may name its file, or several, in comments
            label = re.fullmatch(rf"(?:#+ *(?:file: *)?)?{_PATH.pattern}\s*", line, re.I)
            if not label:
                code.append(line)
                continue
            if "".join(code).strip():
                yield Edit(path, _joined(code), name=name)
            code, path, name = [], label[1], label[2] or ""
        if "".join(code).strip():
            yield Edit(path, _joined(code), name=name)


def _joined(lines: list[str]) -> str:
    return "".join(f"{line}\n" for line in lines)


def _replacements(lines: list[str], path: str | None, name: str) -> Iterator[Edit]:
    sides: list[list[str]] = []
    for line in lines:
        if _SEARCH.fullmatch(line):
            sides = [[]]
        elif not sides:
            path, name = (_PATH.findall(line) or [(path, name)])[-1]
        elif len(sides) == 1 and _DIVIDER.fullmatch(line):
            sides.append([])
        elif len(sides) > 1 and _REPLACE.fullmatch(line):
            old, new = map(_joined, sides)
            yield Edit(path, new, old if old.strip() else None, name)
            sides = []
        else:
            sides[-1].append(line)
    if len(sides) > 1:  # the last marker was forgotten
        old, new = map(_joined, sides)
        yield Edit(path, new, old, name)


def _hunks(lines: list[str], path: str | None) -> Iterator[Edit]:
    """A unified diff is matched by its text, because models count lines badly."""
    old: list[str] = []
    new: list[str] = []
    inside = False
    for line, following in zip([*lines, "@@"], [*lines[1:], "", ""], strict=True):
        is_heading = line.startswith("--- ") and following.startswith("+++ ")
        if is_heading or line.startswith(("@@", "diff ")):
            while old and new and not old[-1] and not new[-1]:
                del old[-1], new[-1]
            if old != new:
                yield Edit(path, _joined(new), _joined(old) if old else None)
            old, new, inside = [], [], line.startswith("@@")
            if is_heading:
                side = line if following.startswith("+++ /dev/null") else following
                path = re.sub(r"^[ab]/", "", side[4:].partition("\t")[0].strip())
        elif inside and line[:1] in ("", " ", "-", "+"):
            old += [] if line.startswith("+") else [line[1:]]
            new += [] if line.startswith("-") else [line[1:]]
