"""Runs the rules over a target or a whole file."""

import ast
from collections.abc import Iterator, Sequence

import libcst as cst

from coderefine.result import Finding
from coderefine.rules import (
    early_exit,
    growth,
    invariants,
    joins,
    membership,
    prefixes,
    queues,
    recursion,
    searches,
    sorting,
    surroundings,
)
from coderefine.rules.clues import clues
from coderefine.rules.function import Function
from coderefine.rules.surroundings import Surroundings
from coderefine.rules.waste import Rule, Waste
from coderefine.source.files import SourceFile
from coderefine.source.target import Target, list_targets

# Roughly by the gain to be had. Where two rules speak of one node, the earlier is heard.
RULES: tuple[Rule, ...] = (
    *recursion.RULES,
    *joins.RULES,
    *membership.RULES,
    *searches.RULES,
    *prefixes.RULES,
    *invariants.RULES,
    *sorting.RULES,
    *growth.RULES,
    *queues.RULES,
    *early_exit.RULES,
)

MAX_LINES = 1_000  # of one function; longer ones are generated code
_MAX_REWRITES = 12  # in one candidate
# libcst refuses some valid Python, such as a sum of 600 terms.
_UNREADABLE = (cst.ParserSyntaxError, cst.CSTValidationError, SyntaxError, RecursionError)


def findings(target: Target) -> list[Finding]:
    """What is wasteful in the target and what to do about it, major findings first."""
    return _findings(target, _around(target), RULES, unsure=True)


def candidates(target: Target) -> list[tuple[str, str]]:
    """Each applicable rule's name and candidate, best first. Several rules also act together."""
    around = _around(target)
    offers = [offer for rule in RULES if (offer := _rewritten(target.code, around, [rule]))]
    if len(offers) > 1 and (together := _rewritten(target.code, around, RULES)):
        offers.insert(0, together)
    if offers and (lean := _rewritten(target.code, around, RULES, lean=True)):
        offers.append(lean)
    names = {text: name for name, text in reversed(offers)}
    return [(names[text], text) for text in dict.fromkeys(text for _, text in offers)]


def scan_file(file: SourceFile) -> dict[str, list[Finding]]:
    """The findings of each target that has some, less those that hang on an unstated type."""
    found = {}
    scopes: dict[tuple[ast.ClassDef, ...], Surroundings] = {}
    for target in list_targets(file):
        if target.classes not in scopes:
            scopes[target.classes] = _around(target)
        around = scopes[target.classes]
        try:
            seen = clues(target.node, around)
        except RecursionError:
            continue
        rules = [rule for rule in RULES if seen.intersection(rule.clues)]
        if rules and (some := _findings(target, around, rules, unsure=False)):
            found[target.name] = some
    return found


def _around(target: Target) -> Surroundings:
    return surroundings.of(target.file.tree, target.classes[-1] if target.classes else None)


def _wastes(function: Function, rules: Sequence[Rule]) -> Iterator[tuple[Rule, Waste]]:
    heard = set()
    for rule in rules:
        for waste in rule.find(function):
            if waste.node not in heard:
                heard.add(waste.node)
                yield rule, waste


def _findings(
    target: Target, around: Surroundings, rules: Sequence[Rule], *, unsure: bool
) -> list[Finding]:
    if target.code.count("\n") > MAX_LINES:
        return []
    found: dict[str, Finding] = {}
    try:
        function = Function(target.code, around)
        for rule, waste in _wastes(function, rules):
            if waste.sure or unsure:
                line = target.first_line + function.line(waste.node) - 1
                advice = " ".join(waste.advice.split())
                severity = waste.severity if waste.sure else "minor"
                found.setdefault(advice, Finding(line, rule.name, severity, advice, measured=True))
    except _UNREADABLE:
        return []
    return sorted(found.values(), key=lambda finding: (finding.severity, finding.line))


def _rewritten(
    source: str, around: Surroundings, rules: Sequence[Rule], *, lean: bool = False
) -> tuple[str, str] | None:
    """Apply the rules' rewrites one by one until none is left. Returns their names and code."""
    names: list[str] = []
    imports: set[str] = set()
    if source.count("\n") > MAX_LINES:
        return None
    try:
        function = Function(source, around)
        for _ in range(_MAX_REWRITES):
            steps = (
                (rule.name, waste.lean if lean and waste.lean else waste.rewrite)
                for rule, waste in _wastes(function, rules)
                if waste.rewrite
            )
            if not (step := next(steps, None)):
                break
            name, rewrite = step
            function = Function(rewrite.applied_to(function), around)
            names.append(name)
            imports.update(rewrite.imports)
    except _UNREADABLE:
        pass  # the rewrites made so far still stand
    if not names:
        return None
    header = "".join(f"{line}\n" for line in sorted(imports)) + "\n\n" * bool(imports)
    return "+".join(dict.fromkeys(names)), header + function.module.code
