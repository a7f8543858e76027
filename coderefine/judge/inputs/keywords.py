"""Optional arguments that no test gives, with values that their own signatures suggest."""

import ast
from collections.abc import Iterable, Iterator, Mapping, Sequence

from coderefine.judge.inputs.trials import Trial
from coderefine.source import names
from coderefine.source.files import SourceFile
from coderefine.source.patch import functions_of
from coderefine.source.target import Target

Keywords = Mapping[str, Sequence[ast.keyword]]  # by the name of a function, or of a class


def keywords_near(changed: Iterable[Target], others: Iterable[SourceFile]) -> Keywords:
    """Of the functions in their files, and in the others. Those that the changed code may be
    steered by come first."""
    changed = list(changed)
    read = {x for each in changed for x in names.used(each.node) | names.attributes(each.node)}
    read = {each.lstrip("_") for each in read}
    found: dict[str, list[ast.keyword]] = {}
    for file in {x.path: x for x in (*(each.file for each in changed), *others)}.values():
        for function in functions_of(file):
            is_constructor = function.node.name == "__init__" and function.classes
            name = function.classes[-1].name if is_constructor else function.node.name
            found.setdefault(name, []).extend(_optional(function.node))
    return {x: sorted(each, key=lambda y: y.arg not in read) for x, each in found.items() if each}


def _optional(function: names.Function) -> Iterator[ast.keyword]:
    given = function.args
    pairs = zip(reversed(given.args), reversed(given.defaults), strict=False)
    for parameter, default in (*pairs, *zip(given.kwonlyargs, given.kw_defaults, strict=True)):
        if isinstance(default, ast.Constant) and not parameter.arg.startswith("_"):
            for value in _other_values(parameter, default.value):
                yield ast.keyword(parameter.arg, ast.Constant(value))


def _other_values(parameter: ast.arg, default: object) -> list[bool | int]:
    if type(default) is bool:
        return [not default]
    if type(default) is int:
        return [default + 1]
    hinted = names.used(parameter.annotation) if parameter.annotation and default is None else ()
    return [True, False] if "bool" in hinted else [1] if "int" in hinted else []


def with_keywords(trial: Trial, steps: int, offered: Keywords) -> Iterator[tuple[str, Trial]]:
    """With one more keyword in one call of its first so many steps; and what was added."""
    for at, step in reversed(list(enumerate(trial.steps[:steps]))):
        tree = ast.parse(step.text)
        for call in [each for each in ast.walk(tree) if isinstance(each, ast.Call)]:
            _, _, name = ast.unparse(call.func).rpartition(".")
            keywords = call.keywords
            for option in offered.get(name, ()):
                if all(each.arg != option.arg for each in keywords):
                    call.keywords = [*keywords, option]
                    varied = trial.with_text(at, ast.unparse(tree))
                    yield f"{name}({ast.unparse(option)})", varied
            call.keywords = keywords
