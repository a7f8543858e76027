"""Runs a data set's code with none of coderefine, as a check on the judge.

Reads a request on stdin and prints the answer, both as JSON. There is no sandbox here: only a
memory limit, an empty environment and a scratch folder.
"""

import ast
import contextlib
import copy
import inspect
import io
import json
import random
import resource
import sys
import time
from collections.abc import Iterator
from itertools import islice
from typing import Any

Namespace = dict[str, Any]


def describe(value: Any, seen: list[Any]) -> Any:
    """Plain data that shows exact types, dict order, and which mutable objects are the same."""
    if isinstance(value, list | dict | set):
        for number, other in enumerate(seen[:1000]):
            if other is value:
                return f"object {number}"
        seen.append(value)
    kind = type(value).__name__
    if isinstance(value, dict):
        return [kind, [describe(item, seen) for item in value.items()]]
    if isinstance(value, set | frozenset):
        return [kind, sorted(map(repr, value))]
    if isinstance(value, list | tuple):
        return [kind, [describe(item, seen) for item in value]]
    if isinstance(value, Iterator):
        return ["iterator", [describe(item, seen) for item in islice(value, 100_000)]]
    if hasattr(value, "__dict__") and " object at 0x" in repr(value):
        return [kind, describe(vars(value), seen)]
    if type(value) is int:
        return hex(value)  # `repr` refuses very long ones
    return kind if " at 0x" in repr(value) else repr(value)


def replay(namespace: Namespace, name: str, call: str, precondition: str | None) -> Namespace:
    """Run `call`, whose last line gives the result, and describe all that a caller could see."""
    function, arguments, within = namespace[name], [], []

    def spy(*args: Any, **kwargs: Any) -> Any:
        arguments.append((args, kwargs))
        bound = inspect.signature(function).bind(*args, **kwargs).arguments
        try:
            within.append(bool(eval(precondition or "True", dict(bound))))
        except Exception:
            within.append(False)
        return function(*args, **kwargs)

    *steps, last = ast.parse(call).body
    assert isinstance(last, ast.Expr | ast.Assign)
    scope, seen, printed = namespace | {name: spy}, list[Any](), io.StringIO()
    random.seed(0)
    try:
        with contextlib.redirect_stdout(printed):
            exec(compile(ast.Module(steps, []), "<call>", "exec"), scope)
            result = describe(eval(ast.unparse(last.value), scope), seen)
    except Exception as error:
        frames = inspect.getinnerframes(error.__traceback__) if error.__traceback__ else []
        lines = namespace["__source__"].splitlines()
        own = frames[-1].filename == "<module>" and "raise " in lines[frames[-1].lineno - 1]
        result = ["raises", type(error).__name__, str(error) if own else ""]
    outcome = [result, describe([arguments, scope.get("earlier")], seen), printed.getvalue()]
    outcome.append(random.random())
    return {"outcome": outcome, "within": all(within)}


def _recorded(namespace: Namespace, name: str, test: str) -> list[tuple[Any, ...]]:
    """The arguments of each call that a HumanEval test makes. Raises if the test fails."""
    found = []

    def spy(*args: Any) -> Any:
        found.append(copy.deepcopy(args))
        return namespace[name](*args)

    scope = dict(namespace)
    exec(test, scope)
    random.seed(0)
    scope["check"](spy)
    return found


def calls(namespace: Namespace, name: str, test: str) -> list[str]:
    recorded = _recorded(namespace, name, test)
    return [f"{name}({', '.join(map(repr, args))})" for args in recorded]


def literal(namespace: Namespace, name: str, call: str) -> str:
    """The call's result as source; a generator's as a list."""
    result = eval(call, namespace)
    return repr(list(result) if isinstance(result, Iterator) else result)


def best_of_five(namespace: Namespace, name: str, test: str) -> float:
    """Seconds for the calls that the test makes, timed as a simple tool would."""
    recorded, times = _recorded(namespace, name, test), []
    for _ in range(5):
        fresh, start = copy.deepcopy(recorded), time.perf_counter()
        for args in fresh:
            namespace[name](*args)
        times.append(time.perf_counter() - start)
    return min(times)


def main() -> None:
    resource.setrlimit(resource.RLIMIT_DATA, (2**31, 2**31))
    request = json.load(sys.stdin)
    actions: Namespace = {f.__name__: f for f in (replay, calls, literal, best_of_five)}
    namespace: Namespace = {"__name__": "solution", "__source__": request["module"]}
    with contextlib.redirect_stdout(io.StringIO()):
        exec(compile(request["module"], "<module>", "exec"), namespace)
        random.seed(0)
        answer = actions[request["action"]](namespace, request["name"], **request["details"])
    print(json.dumps(answer))


if __name__ == "__main__":
    main()
