import text


def test_word_counts():
    assert text.word_counts("The cat saw the dog") == {"the": 2, "cat": 1, "saw": 1, "dog": 1}


def test_anagram_groups():
    words = ["stop", "tea", "pots", "eat", "mug"]
    assert text.anagram_groups(words) == [["stop", "pots"], ["tea", "eat"], ["mug"]]


def test_squeeze_spaces():
    assert text.squeeze_spaces("  too   many spaces ") == " too many spaces "


def test_line_numbers():
    assert text.line_numbers("one\ntwo\nthree\n", [0, 3, 4, 9]) == [1, 1, 2, 3]


def test_redact():
    assert text.redact(["my", "PIN", "is", "here"], ["Pin", "key"]) == ["my", "***", "is", "here"]


def test_common_prefix():
    assert text.common_prefix(["/srv/app/a.py", "/srv/api/b.py", "/srv/apt"]) == "/srv/ap"
    assert text.common_prefix([]) == ""


def test_unique_headers():
    assert text.unique_headers(["id", "name", "id", "id"]) == ["id", "name", "id.1", "id.2"]


def test_longest_run():
    assert text.longest_run("aabbbbcaa") == 4
