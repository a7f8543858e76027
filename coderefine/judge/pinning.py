"""Writes a pytest file that pins the original's behaviour on a few covering inputs."""

import keyword
import re

from coderefine.judge import compare
from coderefine.judge.domain import Domain
from coderefine.judge.inputs import recipes
from coderefine.judge.inputs.recipes import Recipe, bare, fields_of, tag_of
from coderefine.judge.spelling import Speller, spell_call, variable_for
from coderefine.judge.subject import Skipped, Trial
from coderefine.judge.survey import warm_up

MAX_TESTS = 12
MIN_TESTS = 4
MAX_CHARACTERS = 1200  # of one test
_COMPARED_BY_VALUE = {*recipes.SEQUENCES[:5], "dict", "pair", "bytes", "text", "name", "range"}
_COMPARED_BY_VALUE |= {"none", "bool", "int", "float", "str", "bigint", "label", "bytearray"}


def pinning_tests(domain: Domain) -> str:
    warm_up(domain)
    module = domain.subject.modules[0] if domain.subject.modules else ""
    if not module or domain.guessed:
        raise Skipped("nothing says what it is given; add type hints, --call or --workload.")
    trials = [each for each in (*domain.seeds, *domain.pool) if each.history is None]
    trials = [each for each in trials if domain.subject.site_of(each.call) == 0]
    trials = _steady(domain, sorted(trials, key=lambda each: len(each.key))[:300])
    tests = {each: test for each in trials if (test := _Test(domain, each)).is_usable}
    chosen = _covering(domain, list(tests))
    if not chosen:
        raise Skipped("no call of it can be written as plain code.")
    lines = [line for each in chosen for line in tests[each].speller.lines]
    imports = sorted({line for line in lines if line.startswith("import ")})
    own = (
        {domain.target.name.partition(".")[0]}
        if domain.binding in ("function", "static")
        else set()
    )
    own = own.union(*(tests[each].speller.own_names for each in chosen))
    stem = re.sub(r"\W+", "_", domain.target.name).strip("_").lower()
    head = [
        f'"""Written by coderefine: pins what `{domain.target.name}` does, right or wrong."""',
        "",
    ]
    head += [*imports, *[""] * bool(imports), f"from {module} import {', '.join(sorted(own))}"]
    bodies = [tests[each].text(f"test_{stem}_{at}") for at, each in enumerate(chosen, 1)]
    return "\n\n\n".join(["\n".join(head), *bodies]) + "\n"


def _steady(domain: Domain, trials: list[Trial]) -> list[Trial]:
    """Those whose outcome depends on neither the hash seed, the clock nor `random`."""
    for number, worker in enumerate(domain.subject.workers(4), 1):
        others = [Trial(each.call, each.origin, each.budget, salt=number) for each in trials]
        again = domain.observe_again(others, worker=worker)
        same = (
            recipes.key(a.steps) == recipes.key(domain.outcome(t).steps)
            for t, a in zip(trials, again, strict=True)
        )
        trials = [each for each, steady in zip(trials, list(same), strict=True) if steady]
    return trials


def _covering(domain: Domain, trials: list[Trial]) -> list[Trial]:
    """Real calls first, then the shortest inputs that reach or raise something new."""
    chosen: list[Trial] = []
    covered: set[object] = set()
    for trial in sorted(trials, key=lambda each: each.origin != "recorded"):
        seen = domain.outcome(trial)
        features = {
            *seen.reached,
            min(trial.size, 2) - 3,
            seen.returned or seen.outcome()[2][0][1][0],
        }
        if features - covered:
            covered |= features
            chosen.append(trial)
    rest = [each for each in trials if each not in chosen and domain.outcome(each).returned]
    return (chosen + rest[len(rest) // 2 :][: max(0, MIN_TESTS - len(chosen))])[:MAX_TESTS]


class _Test:
    def __init__(self, domain: Domain, trial: Trial) -> None:
        self.speller = speller = Speller()
        self._lines = speller.lines
        step = domain.outcome(trial).steps[0]
        self._shared, fields = compare.labels(step), compare.fields(step)
        given = {}
        for name, value in fields_of(trial.call).items():
            given[name] = speller.spell(value)
            if type(value) is list and not given[name].isidentifier():
                self._lines.append(f"{variable_for(name)} = {given[name]}")
                given[name] = variable_for(name)
        call = spell_call(domain.target.name, domain.binding, domain.parameters, given)
        if type(domain.target.node).__name__ == "AsyncFunctionDef":
            speller.is_exact = speller.is_exact and "yielded" not in fields
            call = f"{speller.name('asyncio:run')}({call})"
        self._pin_outcome(f"list({call})" if "yielded" in fields else call, fields, trial)
        for name, value in fields_of(trial.call).items():
            after = fields[f"arg:{name}"][2][0]
            if (
                (tag_of(bare(value)) in ("list", "dict", "set") or name == "self")
                and self._plain(after) != self._plain(value)
                and given[name].isidentifier()
            ):
                self._expect(given[name], after)
        self.is_usable = speller.is_exact and len("".join(self._lines)) < MAX_CHARACTERS

    def _pin_outcome(self, call: str, fields: dict[str, Recipe], trial: Trial) -> None:
        speller = self.speller
        if "raised" in fields:
            _, (kind, on_purpose), (message, *_) = fields["raised"][2][0]
            raises = f"with {speller.name('pytest:raises')}({speller.name(kind)})"
            self._lines += [f"{raises}{' as caught' * bool(on_purpose)}:", f"    {call}"]
            self._lines += [f"assert str(caught.value) == {message!r}"] if on_purpose else []
            return
        self._lines.append(f"result = {call}")
        if "yielded" in fields:
            speller.is_exact = speller.is_exact and len(fields["yielded"][2]) < trial.yields
            self._expect("result", ["list", None, fields["yielded"][2]])
        else:
            self._expect("result", fields["result"][2][0])

    def _plain(self, recipe: Recipe, depth: int = 0) -> Recipe:
        """With shared objects written out."""
        if depth > 12:
            return ["seen", "…", []]
        if tag_of(recipe) in ("label", "ref"):
            inner = recipe[2][0] if recipe[2] else self._shared.get(recipe[1], ["seen", "…", []])
            return self._plain(inner, depth + 1)
        if type(recipe) is not list:
            return recipe
        return [recipe[0], recipe[1], [self._plain(each, depth + 1) for each in recipe[2]]]

    def _expect(self, place: str, recipe: Recipe) -> None:
        recipe = self._plain(recipe)
        tag, parts = tag_of(recipe), list(recipes.walk(recipe))
        if all(tag_of(each) in _COMPARED_BY_VALUE and each == each for each in parts):
            operator = "is" if tag in ("none", "bool") else "=="
            self._lines.append(f"assert {place} {operator} {self.speller.spell(recipe)}")
        elif tag == "object":
            for kind, name, (value,) in recipe[2]:
                if kind == "base":
                    self._expect(f"{tag_of(value)}({place})", value)
                elif name.isidentifier() and not keyword.iskeyword(name) and name[0] != "_":
                    self._expect(f"{place}.{name}", value)
        elif tag in ("list", "tuple", "dict"):
            self._lines.append(f"assert len({place}) == {len(recipe[2])}")
            for at, item in enumerate(recipe[2]):
                key, value = item[2] if tag == "dict" else (at, item)
                self._expect(f"{place}[{self.speller.spell(key)}]", value)
        elif tag in ("array", "series", "frame"):
            check = (
                "numpy.testing:assert_array_equal"
                if tag == "array"
                else f"pandas.testing:assert_{tag}_equal"
            )
            self._lines.append(f"{self.speller.name(check)}({place}, {self.speller.spell(recipe)})")
        elif tag in ("scalar", "reduced"):
            self._lines.append(f"assert {place} == {self.speller.spell(recipe)}")
        else:
            self.speller.is_exact = False

    def text(self, name: str) -> str:
        body = [line for line in self._lines if not line.startswith("import ")]
        return "\n    ".join([f"def {name}():", *body])
