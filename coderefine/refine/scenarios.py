"""Asks a model for scripts that would tell a patch from the original. The judge runs them."""

import ast
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import PurePosixPath

from coderefine.model import replies
from coderefine.model.protocol import (
    Model,
    PromptTooLong,
    Request,
    RequestFailed,
    count_tokens,
)
from coderefine.options import Options
from coderefine.progress import Event, Progress
from coderefine.project.paths import is_excluded, is_source
from coderefine.refine import extract, templates
from coderefine.refine.listing import Listing
from coderefine.refine.tree import Tree
from coderefine.source import names
from coderefine.source.modules import Modules, stem_of
from coderefine.source.parts import Files, Parts
from coderefine.source.patch import functions_of
from coderefine.source.surface import Surface

MOST = 5  # scripts taken from one reply
_REPLY_TOKENS = 1000
_SURFACE_TOKENS = 2500
_CODE_TOKENS = 8000


def ask(
    model: Model, tree: Tree, files: Files, options: Options, progress: Progress
) -> tuple[str, ...]:
    """A request that is lost costs only its scripts. Raises as a model's `ask` does otherwise."""
    progress(Event(step="asking for scenarios"))
    files = {path: data for path, data in files.items() if is_source(path)}
    if not files:
        return ()
    template = templates.load("scenarios", False, options)
    values = {"candidate": templates.fenced(tree.diff(files), "diff")}

    def request() -> Request:
        messages = templates.fill(template, values)
        return Request(messages, "patch", "scenarios", expected_tokens=_REPLY_TOKENS)

    def spare() -> int:
        room = model.traits.context_tokens - (options.reply_tokens or _REPLY_TOKENS)
        return room - count_tokens(request().text())

    values["context"] = surface_near(tree, files, options, spare() // 2)
    changed = [each.id for each in Parts(tree.read, files).changes]
    values["code"] = Listing(tree).of(changed, min(spare() * 9 // 10, _CODE_TOKENS))
    if spare() < 0:
        values["code"] = ""
    try:
        if spare() < 0:
            raise PromptTooLong(f"The patch does not fit in the context of {model.traits.name}.")
        reply = model.ask(request())
    except (PromptTooLong, RequestFailed) as error:
        progress(Event(note=f"{error} It is judged without the model's scenarios."))
        return ()
    _, blocks = replies.split(reply.text)
    if not (found := scripts(blocks)):
        progress(Event(note=f"{model.traits.name} wrote no scenario."))
    return found


def scripts(texts: Sequence[object], most: int | None = None) -> tuple[str, ...]:
    """Those that are code, fenced or not. One that imports nothing cannot reach the patch."""
    found = []
    for text in (each for each in texts if isinstance(each, str)):
        with suppress(ValueError, RecursionError):
            found.append(extract.script(text, cut=False))
    return tuple(dict.fromkeys(each for each in found if "import" in each))[: most or MOST]


def surface_near(tree: Tree, files: Files, options: Options, tokens: int = _SURFACE_TOKENS) -> str:
    """What a script may import: from the changed modules, then from those that use them."""
    modules = Modules(tree.paths, tree.read)
    surface = Surface(modules, lambda name: is_excluded(name, options.private))
    changed = [path for path in files if path in modules.paths]
    others = (file.path for file in modules.mentioning(set(map(stem_of, changed)) - {""}))
    users = (x for x in others if is_source(x) and not modules.imported_by(x).isdisjoint(changed))
    lines, tokens = list[str](), min(tokens, _SURFACE_TOKENS)
    for path in dict.fromkeys([*changed, *users]):
        for line in _offered(path, modules, surface):
            if (tokens := tokens - count_tokens(line)) < 0:
                return templates.fenced("\n".join(lines))
            lines.append(line)
    return templates.fenced("\n".join(lines))


def _offered(path: str, modules: Modules, surface: Surface) -> Iterator[str]:
    file = modules.file(path)
    offered = sorted(x for x in names.bound(*file.tree.body) - {"*"} if surface.has(path, x))
    offered = [each for each in offered if not each.startswith("_")]
    if offered and surface.has_module(path):
        yield f"from {_module_name(path, modules)} import {', '.join(offered)}"
    for function in functions_of(file):
        if surface.has(path, function.name):
            yield f"# {function.name}({ast.unparse(function.node.args)})"


def _module_name(path: str, modules: Modules) -> str:
    """It starts at the outermost package, which leaves out a folder such as `src`."""
    parts = path.removesuffix(".py").removesuffix("/__init__").split("/")
    folders = PurePosixPath(path).parents[:-1]
    depths = [len(each.parts) for each in folders if f"{each}/__init__.py" in modules.paths]
    return ".".join(parts[min(depths) - 1 if depths else path.startswith("src/") :])
