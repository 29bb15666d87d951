"""Highlighted source, as runs of text with class names. The template does the escaping."""

from itertools import groupby
from typing import NamedTuple

from pygments.lexers.python import PythonLexer
from pygments.token import Comment, Keyword, Name, Number, String, is_token_subtype

from knowable.flows import Place
from knowable.render.plain import printable
from knowable.render.view import View
from knowable.report.secrets import blanked

LONGEST_LINE = 400
_CLASSES = (
    (Comment, "comment"),
    (String, "string"),
    (Number, "number"),
    (Keyword, "keyword"),
    (Name.Builtin, "keyword"),
)
_LEXER = PythonLexer()


class Run(NamedTuple):
    text: str
    style: str


class Line(NamedTuple):
    number: int
    before: list[Run]
    marked: list[Run]
    after: list[Run]


def excerpt(view: View, place: Place, context: int = 0) -> list[Line]:
    """The place's line with its span marked, among its neighbours, without their common indentation."""
    texts = {
        n: view.line(place._replace(line=n)) for n in range(max(1, place.line - context), place.line + context + 1)
    }
    written = [number for number, text in texts.items() if text.strip()]
    indent = min((len(texts[number]) - len(texts[number].lstrip()) for number in written), default=0)
    lines = []
    for number in range(written[0], written[-1] + 1) if written else ():
        text = blanked(texts[number][:LONGEST_LINE]) + "\N{HORIZONTAL ELLIPSIS}" * (len(texts[number]) > LONGEST_LINE)
        start, end = view.columns(place) if number == place.line else (indent, indent)
        styled = _styled(text)
        lines.append(Line(number, _runs(styled[indent:start]), _runs(styled[start:end]), _runs(styled[end:])))
    return lines


def _styled(text: str) -> list[Run]:
    """Each character, with its style."""
    return [
        Run(character, next((name for kind, name in _CLASSES if is_token_subtype(token, kind)), ""))
        for _, token, value in _LEXER.get_tokens_unprocessed(text)
        for character in value
    ]


def _runs(characters: list[Run]) -> list[Run]:
    return [
        Run(printable("".join(each.text for each in run).replace("\t", "    ")), style)
        for style, run in groupby(characters, key=lambda each: each.style)
    ]
