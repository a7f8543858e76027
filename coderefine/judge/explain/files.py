"""Writes an input as a pytest file that needs nothing of coderefine."""

import ast
import copy
from collections.abc import Sequence
from pathlib import PurePosixPath

from coderefine.judge.inputs.scripts import Script, definitions_needed
from coderefine.judge.inputs.trials import Source
from coderefine.source import names
from coderefine.source.files import SourceFile
from coderefine.source.modules import Modules
from coderefine.wire.messages import CLASS_SET_UPS, SET_UPS

HEADING = '"""Written by coderefine: passes on the original, and fails on the patch."""'
TEST = "test_difference"
_NOTED = """
@functools.cache
def noted(function):
    number = noted.cache_info().currsize
    def callback(*args, **kwargs):
        getattr(noted, "calls", []).append(repr(args))
        getattr(noted, "given", []).append((number, args))
        return function(*args, **kwargs)
    return callback
"""
_IMPORTED = ("asyncio", "contextlib", "functools", "pytest")
_ONE_CASE = """
@pytest.fixture(autouse=True)
def only_this_case(request):
    if request.node.name.partition("[")[2] != {!r}:
        pytest.skip("another case")
"""


def new_path(source: Source, paths: Sequence[str]) -> str:
    """Beside its test, so that the same conftest applies."""
    test = source.test if isinstance(source, Script) else None
    has_tests = any(each.startswith("tests/") for each in paths)
    folder = PurePosixPath(test.path).parent if test else PurePosixPath("tests" * has_tests)
    options = (str(folder / f"{TEST}{f'_{n}' * (n > 1)}.py") for n in range(1, len(paths) + 2))
    return next(each for each in options if each not in paths)


def pytest_file(source: Source, body: Sequence[str], modules: Modules, home: str) -> str:
    """`home` is the name of the module whose names the statements see, if they are no test's."""
    statements = ast.parse("\n".join(body)).body
    imports = [each for each in statements if isinstance(each, ast.Import)]
    statements = [each for each in statements if each not in imports]
    if isinstance(source, Script) and source.test:
        before, test = _in_its_test(source, statements, modules)
    else:
        test = _function(statements, ["tmp_path"] * ("tmp_path" in names.used(*statements)))
        own = names.used(test) & names.bound(*modules.file(source.home).tree.body)
        own -= names.bound(*imports)  # as `datetime` may be the class there, and the module here
        before = ast.parse(f"from {home} import {', '.join(sorted(own))}").body if own else []
    used = names.used(test, *before)
    helpers = ast.parse(_NOTED).body if "noted" in used else []
    used |= names.used(*helpers)
    imports += [ast.Import([ast.alias(x)]) for x in _IMPORTED if x in used]
    return _laid_out([*before, *imports, *helpers, test])


def _laid_out(statements: Sequence[ast.stmt]) -> str:
    texts = {ast.unparse(ast.fix_missing_locations(each)): each for each in statements}
    is_plain = all(isinstance(x, names.Import | names.Definition | ast.Assign) for x in statements)
    imports = [text for text, each in texts.items() if isinstance(each, names.Import) and is_plain]
    imports.sort(key=lambda text: ("__future__" not in text, text.startswith("from")))
    rest = [text for text in texts if text not in imports]
    return (
        "\n\n".join(filter(None, [HEADING, "\n".join(imports)]))
        + "".join(f"\n\n\n{x}" for x in rest)
        + "\n"
    )


def _is_async(statements: Sequence[ast.stmt]) -> bool:
    pending: list[ast.AST] = list(statements)
    for node in pending:
        pending += () if isinstance(node, names.Function) else ast.iter_child_nodes(node)
    return any(isinstance(each, ast.Await | ast.AsyncWith | ast.AsyncFor) for each in pending)


def _function(statements: list[ast.stmt], parameters: Sequence[str]) -> ast.FunctionDef:
    (function,) = ast.parse(f"def {TEST}({', '.join(parameters)}):\n    pass").body
    assert isinstance(function, ast.FunctionDef)
    function.body = statements
    if _is_async(statements):
        inner = ast.AsyncFunctionDef(
            "steps", ast.arguments([], [], None, [], [], None, []), statements, []
        )
        function.body = [inner, *ast.parse("asyncio.run(steps())").body]
    return function


def _in_its_test(
    script: Script, statements: list[ast.stmt], modules: Modules
) -> tuple[list[ast.stmt], ast.stmt]:
    """What the test's own files must supply, and the test with these statements as its body."""
    assert script.test and script.body and script.site
    test = copy.copy(script.body.node)
    test.name, test.returns = TEST, None
    test.body = (
        statements if isinstance(test, ast.AsyncFunctionDef) else _function(statements, []).body
    )
    inlined = set(script.site.inlined)
    fixtures = {each.definition.name for each in script.test.fixtures} - inlined
    fixtures -= {*SET_UPS, *CLASS_SET_UPS}
    needs = {
        x for each in script.test.fixtures if each.definition.name in inlined for x in each.needs
    }
    given = [each.arg for each in names.parameters(test) if each.arg not in inlined]
    folders = names.used(*statements) & {"tmp_path", "tmp_path_factory"}
    wanted = (needs | folders) - inlined - {"self", *given}
    test.args = ast.arguments(
        [], [ast.arg(x) for x in (*given, *sorted(wanted))], None, [], [], None, []
    )
    _, has_case, case = script.test.test.partition("[")
    before = ast.parse(_ONE_CASE.format(case)).body if has_case else []
    top: ast.stmt = (
        _in_its_class(script, test, modules.file(script.test.path), inlined)
        if script.test.owner
        else test
    )
    for file in dict.fromkeys([modules.file(script.test.path), script.file]):
        needed = definitions_needed(
            file, {*names.used(top), *fixtures, "pytestmark", "annotations"}
        )
        before[:0] = [_trimmed(each) for each in needed]
    return before, top


def _in_its_class(script: Script, test: ast.stmt, file: SourceFile, inlined: set[str]) -> ast.stmt:
    assert script.test
    *_, name = script.test.owner.split(".")
    found = (x for x in ast.walk(file.tree) if isinstance(x, ast.ClassDef) and x.name == name)
    owner = _without_tests(next(found, ast.ClassDef(name, [], [], [], [])))
    owner.body = [
        x
        for x in owner.body
        if getattr(x, "name", "") not in inlined.difference(CLASS_SET_UPS)
        and not isinstance(x, ast.Pass)
    ]
    # The statements do what the set-up did.
    for each in inlined.intersection(SET_UPS) if owner.bases else ():
        kind = "async def" if each.startswith("async") else "def"
        owner.body += ast.parse(f"{kind} {each}(self, *_): pass").body
    owner.body.append(test)
    return owner


def _without_tests(cls: ast.ClassDef) -> ast.ClassDef:
    cls = copy.copy(cls)
    kept = (
        x
        for x in cls.body
        if not getattr(x, "name", "").startswith("test") and not names.is_text(x)
    )
    cls.body = list(kept) or [ast.Pass()]
    return cls


def _trimmed(node: ast.stmt) -> ast.stmt:
    return _without_tests(node) if isinstance(node, ast.ClassDef) else node
