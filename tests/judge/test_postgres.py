"""Patches to code that uses a real PostgreSQL: writes must match, reads may shrink."""

import json

import pytest

from coderefine.errors import CoderefineError
from coderefine.judge.trees import postgres

SCHEMA = """
CREATE TABLE shelves (id serial PRIMARY KEY, label text NOT NULL);
CREATE TABLE books (
    id serial PRIMARY KEY, shelf int NOT NULL REFERENCES shelves, pages int NOT NULL,
    added timestamptz DEFAULT now()
);
CREATE TABLE log (shelf int, entry text);
INSERT INTO shelves (label) VALUES ('maps'), ('poems');
INSERT INTO books (shelf, pages) VALUES (1, 10), (1, 30), (2, 5);
"""
LIBRARY = """\
def pages_by_shelf(db):
    totals = []
    for shelf, label in db.execute("SELECT id, label FROM shelves ORDER BY id").fetchall():
        books = db.execute("SELECT pages FROM books WHERE shelf = %s", [shelf]).fetchall()
        totals.append((label, sum(pages for (pages,) in books)))
    return totals


def shelve(db, shelf, sizes):
    for pages in sizes:
        db.execute("INSERT INTO books (shelf, pages) VALUES (%s, %s)", [shelf, pages])
    db.execute("INSERT INTO log VALUES (%s, 'shelved')", [shelf])
    db.commit()
"""
TESTS = """\
import pathlib

import psycopg
import pytest

import library


@pytest.fixture(scope="session")
def db():
    with psycopg.connect() as connection:
        connection.execute(pathlib.Path("schema.sql").read_text())
        connection.commit()
        yield connection


def test_pages(db):
    assert library.pages_by_shelf(db) == [("maps", 40), ("poems", 5)]


def test_shelve(db):
    library.shelve(db, 2, [7, 8])
    assert db.execute("SELECT count(*) FROM books").fetchone() == (5,)
"""
LOOP = LIBRARY[LIBRARY.index("    totals = []") : LIBRARY.index("\n\ndef shelve")]
JOINED = """\
    return db.execute(
        "SELECT label, coalesce(sum(pages), 0) FROM shelves s {} books b ON b.shelf = s.id"
        " GROUP BY s.id ORDER BY s.id"
    ).fetchall()
"""
LOG = """    db.execute("INSERT INTO log VALUES (%s, 'shelved')", [shelf])\n"""


@pytest.fixture
def judged(workdir):
    """judged(files, path, old, new) is the verdict on that edit."""
    try:
        postgres.installed()
    except CoderefineError as error:
        pytest.skip(str(error))

    def judge(files, path, old, new):
        workdir.write(files).commit()
        assert old in workdir.read(path)
        workdir.write({path: workdir.read(path).replace(old, new).encode()})
        done = workdir.run("verify", "--same", "--service", "postgres", "--json")
        if "needs a private network" in done.err:
            pytest.skip("no network namespace here")
        assert done.out, done.err
        return json.loads(done.out)["patch"]

    return judge


@pytest.fixture
def library(judged):
    files = {"library.py": LIBRARY, "schema.sql": SCHEMA, "test_library.py": TESTS}
    return lambda old, new: judged(files, "library.py", old, new)


def test_a_join_that_keeps_every_parent_is_kept(library):
    verdict = library(LOOP, JOINED.format("LEFT JOIN"))
    assert verdict["verdict"] == "same", verdict


def test_a_join_that_drops_childless_parents_is_refused(library):
    verdict = library(LOOP, JOINED.format("JOIN"))
    assert verdict["verdict"] == "differs", verdict


def test_a_lost_commit_is_refused(library):
    verdict = library("    db.commit()\n", "")
    assert verdict["verdict"] == "differs", verdict
    assert "transaction" in verdict["reason"]


def test_a_dropped_write_is_refused(library):
    verdict = library(LOG, "")
    assert verdict["verdict"] == "differs", verdict
    assert "log" in verdict["reason"]
