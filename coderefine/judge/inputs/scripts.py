"""Scenarios as they were written: tests with their fixtures, doctests and the workload."""

import ast
import re
import unittest
from collections.abc import Callable, Iterator, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum, auto

from coderefine.judge.inputs.flatten import Flattener
from coderefine.judge.inputs.observed import SEEN, calls_any
from coderefine.judge.inputs.trials import Origin, Role, Source, Step, Trial, names_in
from coderefine.judge.inputs.walk import renamed
from coderefine.project.paths import is_source
from coderefine.source import names
from coderefine.source.files import SourceFile
from coderefine.source.modules import Modules
from coderefine.source.patch import functions_of
from coderefine.source.surface import is_only_imported, is_private
from coderefine.source.target import Target
from coderefine.wire.messages import CLASS_SET_UPS, Collected, Definition, Fixture
from coderefine.wire.observation import Site
from coderefine.wire.values import record

WRITTEN_BUDGET = 3.0  # seconds of processor time for one step
MAX_STEPS, MAX_HELPER_LINES = 120, 40
# A helper of the test's class may assert for itself, and then what it compares is the outcome.
_LISTEN = (
    "for _name in [each for each in dir(__import__('unittest').TestCase) if each[:6] == 'assert' "
    "and not each[6:].startswith(('Raises', 'Warns', 'Logs'))]:\n"
    f"    setattr(self, _name, lambda *values, **_: {SEEN}.append(values[:2]))"
)

_THREADS = re.compile(r"Thread|Executor|multiprocessing|to_thread|\bPool\(")
_FAKE = re.compile("Fake|Stub|Dummy|Mock|Spy|InMemory")
_CONSTRUCTOR = re.compile(r"\b([A-Z]\w+|date|datetime|timedelta)$")
_DISPLAYS = ast.List | ast.Tuple | ast.Dict

_HAS_A_RESOURCE = re.compile(r"yield|super\(|patch|Thread|Server|Popen|connect|[cC]leanup|request")

IsPublic = Callable[[str, str], bool]  # of a path and a name


class Inline(Enum):
    """Whose steps a test takes for its own, so that their data can vary. The best first."""

    SHARED = auto()  # also of the fixtures that make data once for several tests
    OWN = auto()  # of the fixtures that are made anew for it
    NONE = auto()


@dataclass(eq=False, kw_only=True)
class Script(Source):
    file: SourceFile  # whose names its steps see
    test: Collected | None = None
    body: Target | None = None
    ending: tuple[str, ...] = ()
    own: frozenset[str] = frozenset()  # the names whose data is the test's, and not the project's
    steps: tuple[Step, ...] = ()  # as they were written
    remakes_shared: bool = False  # whether it has the steps of a shared fixture
    is_scenario: bool = True


def definitions_needed(file: SourceFile, wanted: set[str]) -> list[ast.stmt]:
    """The file's top-level statements that give these names their meaning."""
    kept: dict[int, ast.stmt] = {}
    while more := {
        at: node
        for at, node in enumerate(file.tree.body)
        if at not in kept and (names.bound(node) | names.altered(node)) & {*wanted, "*"}
    }:
        kept |= more
        wanted = wanted | names.used(*more.values())
    return [kept[at] for at in sorted(kept)]


class Writer:
    def __init__(
        self, modules: Modules, is_public: IsPublic, subjects: Sequence[Target] = ()
    ) -> None:
        self._modules, self._is_public = modules, is_public
        self._callees = {
            "await " * isinstance(each.node, ast.AsyncFunctionDef) + each.node.name
            for each in subjects
        }

    def _function(self, definition: Definition) -> Target | None:
        functions = functions_of(self._modules.file(definition.path)) if definition.path else ()
        return next((each for each in functions if each.first_line == definition.line), None)

    def of_test(self, test: Collected, inline: Inline) -> Trial | None:
        body = self._function(test.body)
        if body is None:
            return None
        # Threads would leave their results in no fixed order.
        callees = set() if _THREADS.search(ast.unparse(body.node)) else self._callees
        flattener = Flattener(callees | _aliases(body.file, callees))
        fixtures = list(self._inlinable(test, body.file, inline))
        functions = [function for _, function in fixtures] + [body]
        self._add_surroundings(flattener, functions, body.file)
        for fixture, function in fixtures:
            flattener.add(_statements(function), yields_to=fixture.definition.name)
        ending = tuple(flattener.ending)
        flattener.add(_statements(body))
        site = Site(test.test, tuple(fixture.definition.name for fixture, _ in fixtures))
        script = Script(test.test, site=site, file=body.file, test=test, body=body, ending=ending)
        script.own = frozenset(self._own_names(body))
        script.remakes_shared = any(fixture.is_shared for fixture, _ in fixtures)
        return self._trial(script, flattener)

    def _own_names(self, test: Target) -> Iterator[str]:
        yield from (each.arg for each in names.parameters(test.node))
        yield from _defined(test.file)
        for node, file in self._imports_of_tests(test.file):
            taken = {each.name for each in node.names if not each.asname}
            yield from _defined(file) if "*" in taken else _defined(file) & taken

    def _imports_of_tests(self, home: SourceFile) -> Iterator[tuple[ast.ImportFrom, SourceFile]]:
        for node in (each for each in home.tree.body if isinstance(each, ast.ImportFrom)):
            paths = self._modules.find(node.module or "", home.path, node.level)
            yield from ((node, self._modules.file(x)) for x in paths[:1] if not is_source(x))

    def _add_surroundings(
        self, flattener: Flattener, functions: list[Target], home: SourceFile
    ) -> None:
        for function in functions:
            own = names.bound(*function.node.body) | {
                x.arg for x in names.parameters(function.node)
            }
            used = names.used(*function.node.body) - own
            needed = definitions_needed(function.file, used)
            if function.file.path == home.path:  # only so that their data can vary
                needed = [*self._imported_helpers(home, used), *filter(_is_worth_repeating, needed)]
            flattener.add(needed)
        if any(map(_calls_own_helper, functions)):
            flattener.need_seen(_LISTEN)
            flattener.steps.append(_LISTEN)

    def _imported_helpers(self, home: SourceFile, used: set[str]) -> Iterator[ast.stmt]:
        """Those of other test files that call changed code, with all that they need."""
        for node, file in self._imports_of_tests(home):
            wanted = used.intersection(x.name for x in node.names if not x.asname)
            needed = definitions_needed(file, wanted)
            is_simple = all(_is_helper(x) or _is_absolute_import(x) for x in needed)
            if is_simple and calls_any(self._callees, *needed):
                yield from needed

    def _inlinable(
        self, test: Collected, home: SourceFile, inline: Inline
    ) -> Iterator[tuple[Fixture, Target]]:
        """Fixtures whose steps can be the scenario's own, each after those that it needs."""
        found: dict[str, tuple[Fixture, Target]] = {}
        fixtures = () if inline is Inline.NONE else test.fixtures
        for fixture in (each for each in fixtures if each.is_simple):
            function = self._function(fixture.definition)
            if fixture.is_shared and not (inline is Inline.SHARED and _makes_data(function)):
                continue
            is_new = all(function != each for _, each in found.values())  # pytest wraps set-ups
            if function and is_new and _is_straight(function) and _can_move(function, home):
                others = {x.definition.name for x in test.fixtures} - {fixture.definition.name}
                if not others.isdisjoint(names.bound(*function.node.body)):
                    continue  # all steps share one scope
                found[fixture.definition.name] = fixture, function
        yield from _in_order(found, test.fixtures)

    def of_doctests(self, function: Target) -> Iterator[Trial]:
        documented = [x.node for x in functions_of(function.file)] + [*function.classes]
        for node in (function.file.tree, *documented):
            text = ast.get_docstring(node) or ""
            if ">>>" in text and function.node.name in text:
                import doctest  # slow to import, and most projects have none

                with suppress(ValueError, SyntaxError):
                    source = "".join(x.source for x in doctest.DocTestParser().get_examples(text))
                    name = f"doctest::{function.file.path}::{getattr(node, 'name', 'module')}"
                    trial = self.of_code(name, source, function.file)
                    trial.source.is_public &= not any(self._private_globals(function.file, source))
                    yield trial

    def _private_globals(self, file: SourceFile, code: str) -> Iterator[str]:
        """A doctest sees its module's names without importing them."""
        body = ast.parse(code).body
        for name in (names.used(*body) - names.bound(*body)) & names.bound(*file.tree.body):
            if not is_only_imported(file, name) and not self._is_public(file.path, name):
                yield name

    def of_code(self, name: str, code: str, home: SourceFile) -> Trial:
        flattener = Flattener(self._callees)
        flattener.add(ast.parse(code).body)
        return self._trial(Script(name, home.path, file=home), flattener)

    def of_workload(self, file: SourceFile) -> Trial:
        flattener = Flattener(is_workload=True)
        flattener.add(x for x in file.tree.body if "sys.path" not in ast.unparse(x)[:20])
        return self._trial(Script(file.path, file=file), flattener)

    def _trial(self, script: Script, flattener: Flattener) -> Trial:
        texts = [text for text in flattener.steps if not self._peeks(text)][:MAX_STEPS]
        used = frozenset[str]().union(*map(names_in, texts))
        trees = [script.file.tree] * (not script.home) + list(map(ast.parse, texts))
        script.is_public = not any(self._private_imports(script.file.path, trees, used))
        data = record("data", None, {x: each for x, each in flattener.data.items() if x in used})
        steps = tuple(Step(text, Role.WRITTEN) for text in texts)
        return Trial(script, data, steps, Origin.REAL, WRITTEN_BUDGET, is_surveyed=True)

    def _peeks(self, text: str) -> bool:
        """Private state is not behaviour, and changes only through the surface."""
        if re.search(r"(?<![\w.])(vars|dir)\(", text):  # these list private names too
            return True
        nodes = (each for each in ast.walk(ast.parse(text)) if isinstance(each, ast.Attribute))
        foreign = (each for each in nodes if ast.unparse(each.value) not in ("self", "cls"))
        hidden = (x for x in foreign if is_private(x.attr) or x.attr == "__dict__")
        return any(
            not self._is_public("", x.attr) and x.attr not in _PUBLIC_ALL_THE_SAME for x in hidden
        )

    def _private_imports(
        self, path: str, trees: Sequence[ast.AST], used: frozenset[str]
    ) -> Iterator[str]:
        for node in (x for tree in trees for x in ast.walk(tree) if isinstance(x, names.Import)):
            module, level = getattr(node, "module", None) or "", getattr(node, "level", 0)
            for alias in (each for each in node.names if (each.asname or each.name) in used):
                inner = self._modules.find(f"{module}.{alias.name}".lstrip("."), path, level)
                for home in inner or self._modules.find(module, path, level):
                    if not self._is_public(home, "" if inner else alias.name):
                        yield alias.name


_PUBLIC_ALL_THE_SAME = ("_replace", "_asdict", "_fields", "_make", "_mapping", "_tuple", "_meta")


def _in_order(
    found: dict[str, tuple[Fixture, Target]], every: Sequence[Fixture]
) -> Iterator[tuple[Fixture, Target]]:
    """Without those that are needed by one that pytest still makes."""
    while needed := {
        name
        for each in every
        if each.definition.name not in found
        for name in found.keys() & each.needs
    }:
        found = {name: each for name, each in found.items() if name not in needed}
    while ready := [x for x, (each, _) in found.items() if not found.keys() & each.needs]:
        yield from map(found.pop, ready)


def _is_helper(node: ast.stmt) -> bool:
    """A function; or a class that is a fake, or stands alone as one does."""
    is_short = names.last_line(node) - node.lineno < MAX_HELPER_LINES
    is_plain = isinstance(node, names.Definition) and not node.decorator_list
    is_fake = not getattr(node, "bases", ()) or _FAKE.search(getattr(node, "name", ""))
    return bool(is_short and is_plain and is_fake)


def _is_worth_repeating(node: ast.stmt) -> bool:
    """A helper; or a constant that holds objects, made of literals by their classes."""
    if not isinstance(node, ast.Assign):
        return _is_helper(node)
    calls = [each for each in ast.walk(node.value) if isinstance(each, ast.Call)]
    is_literal = all(_CONSTRUCTOR.search(x) for x in names.used(node.value))
    is_data = isinstance(node.value, _DISPLAYS) or bool(getattr(node.value, "keywords", ()))
    made = (_CONSTRUCTOR.search(ast.unparse(each.func)) for each in calls)
    return is_data and is_literal and bool(calls) and all(made)


def _defined(file: SourceFile) -> set[str]:
    return names.bound(*(x for x in file.tree.body if not isinstance(x, names.Import)))


def _is_absolute_import(node: ast.stmt) -> bool:
    return isinstance(node, names.Import) and not getattr(node, "level", 0)


def _aliases(file: SourceFile, callees: Set[str]) -> set[str]:
    aliases = (x for x in ast.walk(file.tree) if isinstance(x, ast.alias) and x.asname)
    return {
        f"{way}{x.asname}" for x in aliases for way in ("", "await ") if way + x.name in callees
    }


def _statements(function: Target) -> list[ast.stmt]:
    """Its body, as it can run outside its class."""
    text = "\n".join(map(ast.unparse, function.node.body))
    if function.node.name in CLASS_SET_UPS:
        return ast.parse(renamed(text, {"cls": "self"})).body
    if not function.classes or "super()" not in text:
        return function.node.body
    owner, _, _ = function.name.rpartition(".")
    return ast.parse(re.sub(r"(?m)^super\(\)", f"super({owner}, self)", text)).body


def _can_move(fixture: Target, home: SourceFile) -> bool:
    """Whether its statements mean the same in the body of a test in that file."""
    text = "\n".join(map(ast.unparse, fixture.node.body))
    takes_request = any(each.arg == "request" for each in names.parameters(fixture.node))
    if takes_request and re.search(r"\brequest\b(?!\.addfinalizer)", text):
        return False
    at_home = fixture.file.path == home.path
    return "super(" not in (re.sub(r"(?m)^super\(", "", text) if at_home else text)


def _makes_data(fixture: Target | None) -> bool:
    """And nothing that would have to be put away afterwards."""
    text = "\n".join(map(ast.unparse, fixture.node.body)) if fixture else ""
    return bool(re.search(r"(?m)^(return |cls\.)", text)) and not _HAS_A_RESOURCE.search(text)


def _calls_own_helper(function: Target) -> bool:
    called = re.findall(r"\bself\.(\w+)\(", ast.unparse(function.node))
    return bool(function.classes) and any(not hasattr(unittest.TestCase, x) for x in called)


def _is_straight(function: Target) -> bool:
    """Whether it gives its value in one place, which nothing but `with` and `try` encloses."""

    def is_bent(body: list[ast.stmt]) -> bool:
        blocks = [each for each in body if isinstance(each, ast.With | ast.AsyncWith | ast.Try)]
        others = [x for x in body if isinstance(x, ast.If | ast.For | ast.While | ast.Match)]
        gives = any(isinstance(x, ast.Return | ast.Yield) for y in others for x in ast.walk(y))
        return gives or any(is_bent(each.body) for each in blocks)

    return not is_bent(function.node.body)
