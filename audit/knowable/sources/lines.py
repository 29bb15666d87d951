"""Where statements begin and end in text that Python's own tokenizer may reject."""

import re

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


def top_level_statements(text: str) -> list[str]:
    """The text cut before each unindented statement. Joined, the pieces are the text again."""
    cuts, start, decorated = [0], 0, False
    while start < len(text):
        if _NEW_STATEMENT.match(text, start):
            if start and not decorated:
                cuts.append(start)
            decorated = text[start] == "@"
        start = end_of_logical_line(text, start)
    return [text[begin:end] for begin, end in zip(cuts, [*cuts[1:], len(text)], strict=True)]


def comments(text: str) -> list[re.Match[str]]:
    return [piece for piece in _PIECE.finditer(text) if text[piece.start()] == "#"]


def size_of_code(text: str) -> int:
    """In characters, without comments and strings: exported notebooks keep whole images in those."""
    return len(text) - sum(len(piece[0]) - 1 for piece in _PIECE.finditer(text))
