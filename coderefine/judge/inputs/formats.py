"""The less usual spellings of well-known formats, which hand-written parsing tends to forget."""

import re
from collections.abc import Iterator

# What shows a format, and what may stand in its place.
_SPELLINGS = {
    r"\d{4}-\d\d-\d\d": ("2024-02-29", "2023-12-31", "2024-1-5"),
    r"\d\d:\d\d:\d\d": ("23:30:00-05:00", "00:00:00.250"),
    r"(?<![\d.])\d+\.\d+(?![\d.])": ("-0.50", "1e3", ".5", "1,000.50"),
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
    # A message's last header, and its body.
    r"(?s)(?<=\n)([\w-]+: [^\n]*)\n\n(.+)": (
        r"\1\n more\n\n\2",
        r"\1\nContent-Transfer-Encoding: quoted-printable\n\n=41\2",
        r"\1\nContent-Type: multipart/mixed; boundary=B\n\n--B\n\n\2\n--B--\n",
    ),
}
_JSON_TEXT = re.compile(r'(?<=": ")[a-zA-Z]')


def respellings(text: str) -> Iterator[str]:
    for pattern, others in _SPELLINGS.items():
        if re.search(pattern, text):
            yield from (re.sub(pattern, other, text, count=1) for other in others)
    if _JSON_TEXT.search(text):  # it means the same, but no longer contains the word
        yield _JSON_TEXT.sub(lambda found: f"\\u{ord(found.group()):04x}", text)
