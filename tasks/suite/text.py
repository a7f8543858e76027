"""Words, lines and documents."""


def word_counts(document: str) -> dict[str, int]:
    words = document.lower().split()
    return {word: words.count(word) for word in words}


def anagram_groups(words: list[str]) -> list[list[str]]:
    groups: list[list[str]] = []
    for word in words:
        for group in groups:
            if sorted(group[0]) == sorted(word):
                group.append(word)
                break
        else:
            groups.append([word])
    return groups


def squeeze_spaces(line: str) -> str:
    result = ""
    for i in range(len(line)):
        if line[i] == " " and result.endswith(" "):
            continue
        result += line[i]
    return result


def line_numbers(document: str, offsets: list[int]) -> list[int]:
    """The line, counted from 1, on which each offset falls."""
    return [len(document[: max(offset, 0)].split("\n")) for offset in offsets]


def redact(words: list[str], banned: list[str]) -> list[str]:
    result = []
    for word in words:
        if word.lower() in [entry.lower() for entry in banned]:
            result.append("*" * len(word))
        else:
            result.append(word)
    return result


def common_prefix(paths: list[str]) -> str:
    if not paths:
        return ""
    prefix = ""
    for length in range(1, len(paths[0]) + 1):
        if all([path.startswith(paths[0][:length]) for path in paths]):
            prefix = paths[0][:length]
    return prefix


def unique_headers(headers: list[str]) -> list[str]:
    """Number the second and later uses of a column's name."""
    result = []
    for position, header in enumerate(headers):
        earlier = headers[:position].count(header)
        result.append(f"{header}.{earlier}" if earlier else header)
    return result


def longest_run(signal: str) -> int:
    """The length of the longest stretch of one character."""
    best = 0
    for start in range(len(signal)):
        end = start
        while end < len(signal) and len(set(signal[start : end + 1])) == 1:
            end += 1
        best = max(best, end - start)
    return best
