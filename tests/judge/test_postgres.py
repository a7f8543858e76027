"""Patches to code that uses a real PostgreSQL: writes must match, reads may shrink."""

import sys

import pytest

from coderefine.errors import CoderefineError
from coderefine.judge.judge import Judge
from coderefine.judge.session import Session
from coderefine.judge.trees import postgres
from coderefine.options import Options
from coderefine.source.patch import Patch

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


def serving(root):
    try:
        postgres.installed()
    except CoderefineError as error:
        pytest.skip(str(error))
    return Session(root, Options(python=sys.executable, same=True, service=("postgres",)))


def edited(session, path, old, new):
    """One round of a search, which tries fewer inputs than a final verdict does."""
    text = session.workspace.read(path).text
    assert old in text
    return Judge(session).judge(Patch({path: text.replace(old, new).encode()}), final=False)


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    root = tmp_path_factory.mktemp("library")
    files = {"library.py": LIBRARY, "schema.sql": SCHEMA, "test_library.py": TESTS}
    for name, text in files.items():
        (root / name).write_text(text)
    with serving(root) as session:
        yield lambda old, new: edited(session, "library.py", old, new)


@pytest.mark.slow
def test_a_join_is_kept_only_if_it_keeps_childless_parents(library):
    assert library(LOOP, JOINED.format("LEFT JOIN")).name == "same"
    assert library(LOOP, JOINED.format("JOIN")).name == "differs"


@pytest.mark.slow
def test_a_lost_commit_and_a_dropped_write_are_refused(library):
    uncommitted, unlogged = library("    db.commit()\n", ""), library(LOG, "")
    assert (uncommitted.name, unlogged.name) == ("differs", "differs")
    assert "the transaction" in uncommitted.reason
    assert "the database: log" in unlogged.reason
