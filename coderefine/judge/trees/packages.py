"""Which packages a patch may import: those that the project uses, and those that they require."""

import json
import re

from coderefine.judge.trees.workspace import Workspace
from coderefine.source.modules import Modules

# Prints the modules of the installed packages that require the one which provides argv[1].
_DEPENDANTS = """
import importlib.metadata as metadata, json, re, sys
def plain(name): return re.sub(r"[-_.]+", "-", re.match(r"[\\w.-]*", name)[0]).lower()
found = [(plain(x.metadata["Name"] or ""), {f.parts[0].partition(".")[0] for f in x.files or ()},
          {plain(r) for r in x.requires or () if "extra" not in r})
         for x in metadata.distributions()]
names = {name for name, modules, _ in found if sys.argv[1] in modules}
print(json.dumps([m for _, modules, needs in found if needs & names for m in modules]))
"""
_TOOLS = {"pytest", "_pytest", "py", "hypothesis"}  # what they need is not there in production


def may_import(name: str, workspace: Workspace, modules: Modules) -> bool:
    """Being installed is not enough: it may be there only as a tool's dependency."""
    top, _, _ = name.partition(".")
    if _is_used(top, workspace, modules):
        return True
    try:
        dependants = json.loads(workspace.run_python(["-I", "-c", _DEPENDANTS, top]).stdout)
        usable = {x for x in dependants if x.isidentifier() and x not in _TOOLS and x[:2] != "__"}
    except (ValueError, TypeError, AttributeError):
        return False
    return any(_is_used(each, workspace, modules) for each in sorted(usable))


def _is_used(module: str, workspace: Workspace, modules: Modules) -> bool:
    word = re.escape(module)
    imported = re.compile(rf"^\s*(import|from)\s+{word}\b", re.MULTILINE)
    if any(imported.search(file.text) for file in modules.mentioning([module])):
        return True
    declared = re.compile(rf"""(^|["']){word}\b""".encode(), re.MULTILINE | re.IGNORECASE)
    lists = (x for x in workspace.paths if re.fullmatch(r"requirements.*\.txt|pyproject\.toml", x))
    return any(declared.search(workspace.copy.pristine(path) or b"") for path in lists)
