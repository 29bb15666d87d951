"""A report is made to be mailed, so passwords and keys in the lines that it quotes are blanked."""

import re

_NAME = r"(?:passw(?:or)?d|pwd|secret|token|api[-_]?key|access[-_]?key|auth)(?![a-z])\w*"
_SECRET = re.compile(
    "|".join(
        [
            rf"""{_NAME}["']?\]?\s*[:=(]\s*[rbf]?["']([^"']+)""",  # an assignment, a keyword or a dictionary's entry
            rf"""[?&;]\w*{_NAME}=([^&;\s"']+)""",  # in a URL or a connection string
            r"""://[^/:\s"']+:([^@\s"']+)@""",
            rf"--[\w-]*{_NAME}[= ]('[^']*'|\S+)",  # on a command line
        ]
    ),
    re.IGNORECASE,
)


def blanked(line: str) -> str:
    """Every character keeps its column."""

    def blank(found: re.Match[str]) -> str:
        start, end = found.span(found.lastindex or 0)
        return line[found.start() : start] + "*" * (end - start) + line[end : found.end()]

    return _SECRET.sub(blank, line)
