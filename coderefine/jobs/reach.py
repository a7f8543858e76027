"""Which of a project's files and functions a climb may change."""

import posixpath
from functools import cache

from coderefine.jobs.ranking import wanted
from coderefine.jobs.workload import module_endings
from coderefine.options import Options
from coderefine.project import git
from coderefine.project.paths import is_foreign, is_source
from coderefine.project.snapshot import File, Link, Snapshot
from coderefine.project.workload import workload_argv
from coderefine.refine.tree import Tree

_CONFIGURATION = ("manage.py", "settings.py", "settings", "conf.py", "sitecustomize.py")


def tree_of(snapshot: Snapshot, options: Options) -> Tree:
    root, entries = snapshot.source, snapshot.entries
    ignored = tuple(git.ignored(root))
    tests = [path.partition("::")[0] for path in options.tests]
    workload = _workload_files(snapshot, options)

    @cache
    def in_reach(path: str) -> bool:
        parts = path.split("/")
        holders = ["/".join(parts[:end]) for end in range(1, len(parts) + 1)]
        return (
            path == posixpath.normpath(path).lstrip("/")
            and is_source(path, options.exclude)
            and not any(part in _CONFIGURATION for part in parts)
            and not any(is_foreign(str(root), part) for part in parts)
            and not any(isinstance(entries.get(x), Link) for x in holders)
            and not path.startswith(ignored)
            and not any(path == x or (x in holders and _holds_no_source(x)) for x in tests)
            and not any(f"/{path}".endswith(x) if x[0] == "/" else x == path for x in workload)
        )

    def _holds_no_source(folder: str) -> bool:
        """`--tests` may name a package, for the tests that lie among its modules."""
        return "test" in posixpath.basename(folder) or f"{folder}/__init__.py" not in entries

    modules = (x for x, entry in entries.items() if x.endswith(".py") and isinstance(entry, File))
    return Tree(snapshot.read, frozenset(modules), in_reach, lambda x: bool(wanted([x], options)))


def _workload_files(snapshot: Snapshot, options: Options) -> list[str]:
    """A script's path, or the endings that a module's path may have."""
    if not options.workload:
        return []
    script, *arguments = workload_argv(snapshot.source, options.workload)
    if script != "-m":
        return [script]
    return list(module_endings(arguments[0]))
