"""The last counterexample to a patch, which the next patch meets before anything else.

Its reproducer is known to pass on the original. So if the new patch shows the very same wrong
values, one short run settles the verdict.
"""

import json
from dataclasses import asdict

from coderefine.judge.criteria import Code
from coderefine.judge.explain import reasons
from coderefine.judge.explain.reproducers import Symptom, failures
from coderefine.judge.scope import Scope
from coderefine.judge.session import Session
from coderefine.judge.suite import Run
from coderefine.judge.trees.tree import Watched
from coderefine.judge.verdict import Counterexample, Evidence, Reproducer, Verdict
from coderefine.wire.messages import RunTests

_PATIENCE = 20.0  # seconds; a patch that takes longer goes the usual way
_LAST = "last"


def remember(session: Session, verdict: Verdict, symptom: Symptom) -> None:
    assert verdict.counterexample and verdict.reproducer
    known = {
        "counterexample": asdict(verdict.counterexample),
        "reproducer": asdict(verdict.reproducer),
        "symptom": symptom,
        "functions": verdict.functions,
    }
    session.refutations.put(lambda: [json.dumps(known)], _LAST)


def still_standing(session: Session, scope: Scope) -> Verdict | None:
    known = next(map(json.loads, session.refutations.get(_LAST)), None)
    # Edited tests could change what the reproducer's fixtures do.
    if not known or scope.tests or known["reproducer"]["path"] in scope.files:
        return None
    reproducer, symptom = Reproducer(**known["reproducer"]), Symptom(*known["symptom"])
    draft = reproducer.path.removesuffix(".py") + "_draft_test.py"
    tests = {draft: symptom.draft.encode(), reproducer.path: reproducer.source.encode()}
    with session.patched(scope.files | tests, Watched(scope.paths)) as tree:
        reply = tree.runner().ask(RunTests(tuple(tests)), _PATIENCE)
    run = Run.of(reply)
    if failures(run, draft) != symptom.failures or not failures(run, reproducer.path):
        return None
    example, options = Counterexample(**known["counterexample"]), session.options
    return Verdict(
        Code.DIFFERS.verdict,
        reasons.differs_as_before(example),
        files={path: data for path, data in scope.patch.files.items() if data is not None},
        counterexample=example,
        evidence=Evidence(
            assumed=options.assume,
            allowed=options.allow,
            seed=options.seed,
            sandbox=session.workspace.sandbox_name,
        ),
        reason_code=Code.DIFFERS.text,
        reproducer=reproducer,
        functions=tuple(known["functions"]),
    )
