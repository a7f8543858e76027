import csv
import email
import json

import pytest

from coderefine.judge.inputs.formats import respellings


@pytest.mark.parametrize(
    ("text", "other"),
    [
        ("due 2021-07-04", "due 2024-02-29"),
        ("10.0.0.0/8", "::/0"),
        ("12.75", "-0.50"),
        ("docs/a.txt", "docs/../a.txt"),
        ("https://example.org/a", "https://[::1]/a"),
        ("a%20b", "a%C3%A9b"),
        ("f(x)", "f(a(b(x)))"),
    ],
)
def test_a_format_is_spelled_another_way(text, other):
    assert other in respellings(text)


@pytest.mark.parametrize(
    ("library", "text", "other"),
    [
        ("html", "fish", "fish &amp; &#97;"),
        ("fnmatch", "*.pyc", "*.py[cz]"),
        ("ast", "import os", "try:\n    pass\nexcept Exception:\n    import os"),
        ("shlex", "ls a", 'ls "a b"'),
        ("urllib", "/?q=a", "/?q=a&q=b"),
    ],
)
def test_a_library_in_use_gives_the_format_away(library, text, other):
    assert other in respellings(text, {library}) and other not in respellings(text)


def test_a_message_stays_one():
    spellings = respellings("Subject: Hi\n\nHello", {"email"})
    messages = list(map(email.message_from_string, spellings))
    assert any(each.is_multipart() for each in messages)
    assert all(each["Subject"].startswith("Hi") and not each.defects for each in messages)


def test_a_row_keeps_its_fields():
    rows = list(csv.reader(respellings("nut,brass,4")))
    assert rows == [["nut", "a,b", "4"], ["nut", 'a"b', "4"]]


def test_json_means_the_same_without_the_word():
    (other,) = respellings('{"part": "nut"}')
    assert "nut" not in other and json.loads(other) == {"part": "nut"}


def test_plain_words_have_none_and_a_version_is_no_number():
    assert not list(respellings("two words, then more"))
    assert list(respellings("1.2.3")) == ["1.2.3.0", "1.2.3.10"]


def test_the_judge_tries_them(court):
    module = "import datetime\ndef f(day):\n    return datetime.date.fromisoformat(day).year\n"
    judge = court(module, call=("f('2021-07-14')",))
    wrong = "def f(day):\n    return datetime.date.fromisoformat(day).replace(year=1).day and "
    verdict = judge.judge(wrong + "datetime.date.fromisoformat(day).year")
    assert verdict.counterexample.call == "f('2024-02-29')"
