"""Every fork finds PostgreSQL, and its connections, as the first one did."""

import shutil
import sys
from pathlib import Path

import pytest

import coderefine
from coderefine.errors import CoderefineError
from coderefine.judge.trees import postgres
from coderefine.judge.trees.workspace import Workspace
from coderefine.options import Options

PROGRAM = """
import types, psycopg
from copied.guest import forks, project
from copied.guest.effects.postgres import checkpoint

project.setup = types.SimpleNamespace(postgres_port=5432)
checkpoint.install()
db, other = psycopg.connect(), psycopg.connect(autocommit=True)
db.execute("CREATE TABLE t (id serial, word text); INSERT INTO t (word) VALUES ('kept')")
db.execute("SET TimeZone = 'Asia/Tokyo'")
db.commit()
other.execute("CREATE TEMP TABLE mine AS SELECT 1 AS n")
other.execute("UPDATE mine SET n = 2")
db.execute("CREATE TABLE unborn (n int)")
db.execute("INSERT INTO t (word) VALUES (%s)", ["it's\\\\"])
db.execute("SAVEPOINT middle")
db.execute("CREATE INDEX ON unborn (n)")
db.execute("INSERT INTO t (word) VALUES (NULL)")

def rows(connection, query="SELECT * FROM t"):
    return connection.execute(query).fetchall()

def spoil(statement):
    def work():
        seen = [rows(db), rows(db, "TABLE unborn"), rows(other), rows(other, "TABLE mine")]
        db.execute("ROLLBACK TO middle")
        seen += [rows(db), rows(db, "SHOW TimeZone"), rows(db, "SELECT nextval('t_id_seq')")]
        seen.append(rows(db, "SELECT FROM pg_database WHERE datname = 'more'"))
        print(seen, checkpoint.troubles, flush=True)
        db.commit()
        other.execute(statement)
    forks.Fork(work).wait(60)

for each in ("DELETE FROM t", "ALTER TABLE t ADD n int", "CREATE DATABASE more", "SELECT 1"):
    spoil(each)
"""


def test_rows_schemas_savepoints_and_settings_are_put_back(workdir):
    try:
        postgres.installed()
    except CoderefineError as error:
        pytest.skip(str(error))
    for package in ("guest", "wire"):
        source = Path(coderefine.__file__).with_name(package)
        shutil.copytree(source, workdir.root / "copied" / package)
    with Workspace(workdir.root, Options(python=sys.executable, service=("postgres",))) as space:
        done = space.run_python(["-c", PROGRAM], services=True)
    first, second, third = (1, "kept"), (2, "it's\\"), (3, None)
    seen = [[first, second, third], [], [first], [(2,)]]
    seen += [[first, second], [("Asia/Tokyo",)], [(4,)], []]
    assert done.stdout.decode().splitlines() == [f"{seen} []"] * 4, done.stderr
