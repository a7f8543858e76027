"""Patches to code that uses SQLite: writes must match, reads may shrink."""

import pytest

STOCK = """\
def restock(db, names):
    for name in names:
        db.execute("INSERT INTO parts VALUES (?)", [name])
    db.execute("INSERT INTO log VALUES ('restocked')")
    db.commit()
"""
TESTS = """\
import sqlite3
import stock

def test_restock():
    db = sqlite3.connect(":memory:")
    db.executescript("CREATE TABLE parts (name TEXT); CREATE TABLE log (entry TEXT)")
    stock.restock(db, ["nut", "bolt"])
    assert db.execute("SELECT count(*) FROM parts").fetchone() == (2,)
"""
LOOP = """for name in names:
        db.execute("INSERT INTO parts VALUES (?)", [name])"""
BATCH = """db.executemany("INSERT INTO parts VALUES (?)", ([name] for name in names))"""
LOG = """    db.execute("INSERT INTO log VALUES ('restocked')")\n"""
FILES = {"stock.py": STOCK, "test_stock.py": TESTS}


def test_a_batch_that_leaves_the_same_rows_is_kept(judged):
    assert judged(FILES, {"stock.py": STOCK.replace(LOOP, BATCH)}).name == "same"


@pytest.mark.parametrize(("line", "named"), [("    db.commit()\n", "transaction"), (LOG, "log")])
def test_a_lost_commit_or_write_is_refused(judged, line, named):
    verdict = judged(FILES, {"stock.py": STOCK.replace(line, "")})
    assert verdict.name == "differs"
    assert named in verdict.reason


def test_calls_that_only_miss_their_tables_are_no_evidence(judged):
    module = """\
        import sqlite3
        DB = sqlite3.connect(":memory:")
        def over(least: int):
            return [n for (n,) in DB.execute("SELECT n FROM t ORDER BY n") if n > least]
        """
    tests = """\
        import m
        def test():
            m.DB.executescript("CREATE TABLE t (n INT); INSERT INTO t VALUES (1), (5)")
            assert m.over(2) == [5]
        """
    patched = module.replace("n > least", "least < n")
    evidence = judged({"m.py": module, "test_m.py": tests}, {"m.py": patched}).evidence
    assert evidence.inputs == evidence.scenarios > 0


def test_the_rows_that_a_workload_leaves_must_match(judged):
    program = """\
        import sqlite3, stock
        db = sqlite3.connect("stock.db")
        db.executescript("CREATE TABLE parts (name TEXT); CREATE TABLE log (entry TEXT)")
        stock.restock(db, ["nut"])
        """
    files = {"stock.py": STOCK, "main.py": program}
    verdict = judged(files, {"stock.py": STOCK.replace(LOG, "")}, workload="main.py")
    assert verdict.name == "differs"
    assert "log" in verdict.reason


@pytest.mark.slow
def test_a_row_is_varied_through_an_async_session(judged):
    counts = """\
        from sqlalchemy import text

        async def counts(session):
            query = "SELECT count(s.band) FROM bands b LEFT JOIN songs s ON s.band = b.id"
            return list(await session.scalars(text(query + " GROUP BY b.id")))
        """
    tests = """\
        import asyncio, pytest
        from sqlalchemy import text
        from sqlalchemy.ext.asyncio import AsyncSession, create_async_engine
        import music

        async def filled():
            session = AsyncSession(create_async_engine("sqlite+aiosqlite://"))
            await session.execute(text("CREATE TABLE bands (id INTEGER PRIMARY KEY)"))
            await session.execute(text("CREATE TABLE songs AS SELECT 1 AS band"))
            await session.execute(text("INSERT INTO bands VALUES (1)"))
            await session.commit()
            return session

        @pytest.fixture(scope="module")
        def session():
            return asyncio.run(filled())

        def test_counts(session):
            assert asyncio.run(music.counts(session)) == [1]
        """
    files = {"music.py": counts, "test_music.py": tests}
    assert judged(files, {"music.py": counts.replace("LEFT JOIN", "JOIN")}).name == "differs"


def test_a_workload_that_cannot_run_under_pytest_is_reproduced_in_a_process_of_its_own(judged):
    module = "def paid(db):\n    return db.execute('SELECT n FROM bill WHERE n > 0').fetchall()\n"
    program = """\
        import sqlite3, m
        db = sqlite3.connect(":memory:")
        db.executescript("CREATE TABLE bill (n INTEGER); INSERT INTO bill VALUES (4), (9)")
        print(m.paid(db))
        """
    guard = """\
        import pytest

        @pytest.fixture(autouse=True)
        def no_database(monkeypatch):
            monkeypatch.delattr("sqlite3.connect")
        """
    files = {"m.py": module, "main.py": program, "conftest.py": guard}
    verdict = judged(files, {"m.py": module.replace(" WHERE n > 0", "")}, workload="main.py")
    assert verdict.name == "differs" and "subprocess" in verdict.reproducer.source


ORM = """\
import enum
from sqlalchemy import create_engine, delete, select, update
from sqlalchemy.orm import DeclarativeBase, Mapped, Session, mapped_column

class Base(DeclarativeBase): ...

class Job(Base):
    __tablename__ = "jobs"
    id: Mapped[int] = mapped_column(primary_key=True)
    state: Mapped[str]

def opened():
    Base.metadata.create_all(engine := create_engine("sqlite://"))
    return Session(engine)

def tidy(session, state):
    {}
"""
ORM_TESTS = """\
from m import Job, opened, tidy

def test():
    session, job = opened(), Job(state="done")
    session.add_all([job, Job(state="new")])
    session.commit()
    tidy(session, "done")
    session.close()
"""
EACH = "for job in session.scalars(select(Job).filter_by(state=state)).all():\n        "


@pytest.mark.slow
@pytest.mark.parametrize(
    ("old", "new"),
    [
        (
            "session.delete(job)\n    session.commit()",
            "session.execute(delete(Job).filter_by(state=state))\n    session.commit()",
        ),
        (
            "job.state += '!'\n    session.flush()",
            "session.execute(update(Job).filter_by(state=state).values(state=state + '!'))",
        ),
        ("return job.id", "return session.scalar(select(Job.id).filter_by(state=state))"),
    ],
    ids=["what a deleted object still answers", "an update that meets no row", "nothing is loaded"],
)
def test_one_statement_for_a_loop_is_kept(judged, old, new):
    files = {"m.py": ORM.format(EACH + old), "test_m.py": ORM_TESTS}
    assert judged(files, {"m.py": ORM.format(new)}).name == "same"
