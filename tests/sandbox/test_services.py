"""`--service`, with a real PostgreSQL, in both sandboxes."""

import json

import pytest

from coderefine.errors import CoderefineError
from coderefine.judge.trees import postgres, services
from coderefine.judge.trees.workspace import Workspace
from coderefine.options import Options

WEB = "python3 -m http.server 8000"
MIGRATE = """
import os, psycopg
with psycopg.connect(os.environ["DATABASE_URL"]) as connection:
    connection.execute("create table orders (id serial)")
"""
USE = """
import psycopg, urllib.request
with psycopg.connect(autocommit=True) as connection:
    print(connection.execute("insert into orders default values returning id").fetchone())
    connection.execute("create database spare")
print(urllib.request.urlopen("http://127.0.0.1:8000/page.txt").read())
"""


@pytest.fixture(params=["native", "docker"])
def serving(request, workdir):
    if request.param == "docker":
        where = {"image": request.getfixturevalue("base_image")}
    else:
        where = {}
        with request.getfixturevalue("open_box")("native") as box:
            if not box.sandbox.loopback:
                pytest.skip("no network namespace here")

    def open_workspace(*service, env=()):
        if "postgres" in service and request.param == "native":
            try:
                postgres.installed()
            except CoderefineError as error:
                pytest.skip(str(error))
        options = Options(sandbox=request.param, service=service, env=env, **where)
        return Workspace(workdir.root, options)

    return open_workspace


@pytest.mark.slow
def test_each_guest_has_fresh_servers_of_its_own(workdir, serving):
    workdir.write({"migrate.py": MIGRATE, "page.txt": "served"})
    mine = ("DATABASE_URL=postgresql://127.0.0.1:1/mine",)
    with serving("python3 migrate.py", WEB, "postgres", env=mine) as workspace:
        guest = workspace.spawn_guest(0)  # holds the same ports meanwhile
        for _ in range(2):
            done = workspace.run_python(["-c", USE], services=True)
            assert done.stdout == b"(1,)\nb'served'\n", done.stderr
        guest.kill()
        guest.kill()
        assert guest.wait(0) == -9
        assert len(list(workspace.scratch.glob("postgres-*"))) == 1  # the template


def test_a_service_that_fails_is_one_sentence_without_secrets(serving):
    with (
        serving("echo bad key $KEY; exit 3", env=("KEY=a long secret",)) as workspace,
        pytest.raises(CoderefineError, match=r"status 3 \(bad key \$KEY\)"),
    ):
        workspace.spawn_guest(0)


def test_a_service_that_never_listens_is_given_up(serving, monkeypatch):
    monkeypatch.setattr(services, "START_SECONDS", 0)
    with serving("sleep 300") as workspace, pytest.raises(CoderefineError, match="no TCP port"):
        workspace.spawn_guest(0)


def test_no_service_starts_on_the_hosts_network(workdir):
    done = workdir.run(
        "doctor", "--json", "--sandbox", "none", "--service", "true", "--model", "none"
    )
    network = next(x for x in json.loads(done.out)["checks"] if x["name"] == "network")
    assert (done.status, network["ok"]) == (2, False)
    assert "--sandbox docker" in network["detail"]
