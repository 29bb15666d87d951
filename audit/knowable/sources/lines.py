"""Where statements begin and end in text that Python's own tokenizer may reject."""

import re
from collections.abc import Iterator

_PIECE = re.compile(
    r"""
      \#[^\n]*+
    | '''(?:[^'\\]++|\\.|'(?!''))*+''' | \"\"\"(?:[^"\\]++|\\.|"(?!""))*+\"\"\"
    | '(?:[^'\\\n]++|\\.)*+' | "(?:[^"\\\n]++|\\.)*+"
    | \\\n | [()\[\]{}\n]
    """,
    re.VERBOSE | re.DOTALL,
)
_NEW_STATEMENT = re.compile(r"(?!(?:else|elif|except|finally)\b)[^\s#]")


def end_of_logical_line(text: str, start: int) -> int:
    """The offset just past the line at `start` and every line that continues it."""
    depth = 0
    for piece in _PIECE.finditer(text, start):
        first = text[piece.start()]
        if first in "([{":
            depth += 1
        elif first in ")]}":
            depth -= 1
        elif first == "\n" and depth <= 0:
            return piece.end()
    return len(text)


def logical_lines(text: str) -> Iterator[str]:
    start = 0
    while start < len(text):
        yield text[start : (start := end_of_logical_line(text, start))]


def top_level_statements(text: str) -> list[str]:
    """The text cut before each unindented statement. Joined, the pieces are the text again."""
    statements: list[list[str]] = [[]]
    decorated = False
    for line in logical_lines(text):
        if _NEW_STATEMENT.match(line):
            if not decorated:
                statements.append([])
            decorated = line[0] == "@"
        statements[-1].append(line)
    return ["".join(lines) for lines in statements]


def comments(text: str) -> list[re.Match[str]]:
    return [piece for piece in _PIECE.finditer(text) if text[piece.start()] == "#"]


def size_of_code(text: str) -> int:
    """In characters, without comments and strings: exported notebooks keep whole images in those."""
    return len(text) - sum(len(piece[0]) - 1 for piece in _PIECE.finditer(text))
