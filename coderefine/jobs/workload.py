"""The module that `--workload '-m NAME'` runs: where it may be, and whether it is there."""

from coderefine.errors import CoderefineError
from coderefine.judge.trees.workspace import Workspace
from coderefine.project.workload import workload_argv

_MISSING = 17  # an exit status that the interpreter itself never gives
# Any other failure to import its package is left to the workload's first run, which says more.
_PROBE = f"""
import importlib.util, sys
name = sys.argv[1]
try:
    spec = importlib.util.find_spec(name)
    if spec and spec.submodule_search_locations is not None:
        spec = importlib.util.find_spec(name + ".__main__")
except ModuleNotFoundError as error:
    spec = not (name + ".").startswith(f"{{error.name}}.")
sys.exit(0 if spec else {_MISSING})
"""


def module_endings(name: str) -> tuple[str, str]:
    """How its file's path may end, since the folder that it is imported from is not known."""
    path = name.replace(".", "/")
    return f"/{path}.py", f"/{path}/__main__.py"


def check_module(workspace: Workspace) -> None:
    """A script is checked with the options, but only the project's Python knows its modules."""
    command = workspace.options.workload
    if not command:
        return
    first, *rest = workload_argv(workspace.copy.folder, command)
    if first != "-m":
        return
    name, *_ = rest
    endings = module_endings(name)
    if any(f"/{path}".endswith(endings) for path in workspace.paths):
        return
    if workspace.run_python(["-c", _PROBE, name]).status == _MISSING:
        raise CoderefineError(
            f"--workload names -m {name}, which is not a module that the project's Python can "
            "run; check the name, or install it."
        )
