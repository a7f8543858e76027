from contextlib import nullcontext

import pytest

from coderefine.errors import CoderefineError
from coderefine.jobs.workload import check_module
from coderefine.judge.trees.workspace import Workspace
from coderefine.options import Options


@pytest.mark.parametrize(
    ("module", "is_there"),
    [("app.main", True), ("json.tool", True), ("email", False), ("json.gone", False)],
)
def test_a_module_may_be_the_projects_or_installed(workdir, module, is_there):
    workdir.write({"src/app/main.py": ""})
    refusal = nullcontext() if is_there else pytest.raises(CoderefineError, match=f"-m {module},")
    with Workspace(workdir.root, Options(workload=f"-m {module} 3")) as workspace, refusal:
        check_module(workspace)
