"""The less usual spellings of well-known formats, which hand-written parsing tends to forget."""

import re
from collections.abc import Collection, Iterator

# Each pattern, and what may stand in the place of its first match.
Spellings = dict[str, tuple[str, ...]]

# Here the pattern itself shows the format.
_SPELLINGS: Spellings = {
    r"\d{4}-\d\d-\d\d": ("2024-02-29", "2023-12-31", "2024-1-5", "2024-12-30", "2021-01-01"),
    r"\d\d:\d\d:\d\d": ("23:30:00-05:00", "00:00:00.250"),
    r"(?<![\d.])\d+\.\d+(?![\d.])": ("-0.50", "1e3", ".5", "1,000.50"),
    r"^v?\d+(\.\d+){1,2}$": (r"\g<0>.0", r"\g<0>.10"),
    r"(?<=\w)/(?!/)": ("/../", "/./", "//"),
    r"(?<=://)[\w.-]+": ("[::1]", r"user:word@\g<0>", r"\g<0>:8080"),
    r"%[0-9A-F]{2}": ("%C3%A9", "%25", "+"),
    r"&\w+;": ("&#39;", "&#x27;"),
    r"(?<=,)[^,\s][^,\n]*": ('"a,b"', '"a""b"'),
    r"\([^()]*\)": (r"(a(b\g<0>))",),
    r"\[[^\[\]]*\]": (r"[[\g<0>]]",),
    r"(?<=\w) --?\w+": (r"\g<0> # note", r"\g<0>='a b'"),
    r"\b\d+(\.\d+){3}/\d+": ("0.0.0.0/0", "::/0"),
    r"\b\d+(\.\d+){3}\b": ("0.0.0.0", "255.255.255.255", "::1", r"::ffff:\g<0>"),
    r"[\w.]+@[\w.]+": (r'"b@c, d" <\g<0>>', r"\g<0> (note)"),
}
_JSON_TEXT = re.compile(r'(?<=": ")[a-zA-Z]')

_WHOLE, _LAST_LETTER, _LAST_WORD = r"(?s).+", r"[a-zA-Z](?=[^a-zA-Z]*$)", r"\w+(?=\W*$)"
_MARKUP: Spellings = {
    r"(?:^|(?<=>))[^<>]*\w[^<>]*": (r"\g<0> &amp; &#97;", r"<![CDATA[\g<0> <b>]]>"),
    r"(?s)<(\w+)\b.*?</\1>": (r"<!-- \g<0> -->", r"<script>\g<0></script>", r"<\1>\g<0></\1>"),
    r'(?s)(?<=\w)="([^"]*)"': (r"='\1'", r' = "\1"', r'="\1>"'),
    r"<\w+": (r'\g<0> xmlns="urn:a"', r"\g<0>\n"),
}
_WILDCARDS: Spellings = {_LAST_LETTER: (r"[\g<0>z]", "[!_]", "[a-z]", "?", "*")}
_SOURCE: Spellings = {
    r"(?m)^\w[^\n]*[^:,(\[{\\\n]$": (
        r"try:\n    pass\nexcept Exception:\n    \g<0>",
        r"try:\n    pass\nfinally:\n    \g<0>",
        r"for a in b:\n    pass\nelse:\n    \g<0>",
        r"match a:\n    case _:\n        \g<0>",
        r"class A:\n    async def b():\n        async with c:\n            \g<0>",
        r"a = [lambda: b(c) for d in e]; \g<0>",
        r"'''\n\g<0>\n'''",
    )
}
_PATHS: Spellings = {_LAST_WORD: (r"\g<0>/", r"\g<0>.tar.gz", r"\g<0>.", r"\g<0>/.hidden")}
# Any text may be in these formats, which only the library that the original uses gives away.
_BY_LIBRARY: dict[str, Spellings] = {
    **dict.fromkeys(("html", "xml", "lxml", "bs4"), _MARKUP),
    **dict.fromkeys(("fnmatch", "glob"), _WILDCARDS),
    **dict.fromkeys(("ast", "tokenize"), _SOURCE),
    **dict.fromkeys(("pathlib", "posixpath"), _PATHS),
    "base64": {r"[A-Za-z0-9+/]{4}": (r"\g<0>\n", "+/+/", "-_-_")},
    "configparser": {
        r"(?m)^(\w+) *= *(.*)": (r"\1: \2", r"\1 = \2\n  more", r"; \g<0>", r"\1 = \2%%"),
        r"(?m)^\[\w+\]": (r"[DEFAULT]\na = 1\n\g<0>",),
    },
    "csv": {r"\w+(?=[,;\t])": (r'"\g<0>"', r'"\g<0>\nb"', r" \g<0>")},
    "email": {
        r"(?s)([\w-]+: [^\n]*)\n\n(.+)": (
            r"\1\n more\n\n\2",
            r"\1 =?utf-8?q?=C3=A9?=\n\n\2",
            r"\1\nContent-Transfer-Encoding: quoted-printable\n\n=41\2",
            r"\1\nContent-Type: multipart/mixed; boundary=B\n\n--B\n\n\2\n--B--\n",
        )
    },
    "shlex": {_LAST_WORD: (r'"\g<0> b"', r"\g<0>\\ b", r"\g<0> ''", r"\g<0> #b")},
    "string": {r"\$(\w+)": (r"${\1}", r"$$\1"), r"\{(\w*)\}": (r"{{\1}}", r"{\1!r:>9}")},
    "textwrap": {_LAST_WORD: (r"\g<0>-and-more", r"\g<0>" * 40)},
    "unicodedata": {_LAST_LETTER: ("\\g<0>\u0301", "\ufb01", "\uff21", "ø")},
    "urllib": {
        _WHOLE: (r"\g<0>#a?b=c", r"\g<0>;a"),
        r"(?<![^?&])(\w+)=[^&#]*": (r"\g<0>&\1=b", r"\1=", r"\1", r"\g<0>+%26=", r"\1=&\g<0>"),
    },
    "uuid": {r"[0-9a-f]{8}-[0-9a-f-]{27}": (r"{\g<0>}", r"urn:uuid:\g<0>")},
}
LIBRARIES = frozenset(_BY_LIBRARY)


def respellings(text: str, libraries: Collection[str] = ()) -> Iterator[str]:
    """`libraries` are those that the code imports."""
    tables = [_BY_LIBRARY[each] for each in sorted(_BY_LIBRARY.keys() & libraries)]
    for pattern, others in (x for table in (*tables, _SPELLINGS) for x in table.items()):
        if re.search(pattern, text):
            yield from (re.sub(pattern, other, text, count=1) for other in others)
    if _JSON_TEXT.search(text):  # it means the same, but no longer contains the word
        yield _JSON_TEXT.sub(lambda found: f"\\u{ord(found.group()):04x}", text)
