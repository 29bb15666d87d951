"""Telling from its text that code cannot matter, which is far cheaper than interpreting it."""

import ast
import re
import sys
from enum import Enum, auto
from functools import cached_property

from knowable.behaviour import Does, Table
from knowable_rules.library.python import DISPLAY_PACKAGES

CALLED = re.compile(r"(\.?\b\w++)\(")
IMPORTED = re.compile(r"import[ \t]+(\w+)|from[ \t]+([\w.]+)[ \t]+import")
# Signs of data in a module that imports no library for it.
TELLING = re.compile(r"\.(?:fit|predict|score|shift\(|diff\(|pct_change|rolling)|['\"][Cc]lose['\"]\]|Strategy")
EFFECTS = ("inplace", "yield", ":=", "@", "_score_", "cv_results_", "grid_scores_")
DECIDING = {
    *(Does.FIT, Does.FIT_TRANSFORM, Does.PREDICT, Does.FORECAST, Does.EVALUATE, Does.CROSS_VALIDATE),
    *(Does.SCORE, Does.TRADE, Does.SAVE, Does.APPLY, Does.SHIFT, Does.WINDOW, Does.PERIOD),
}
CHANGING = (
    "append extend insert add update pop remove setdefault shuffle exit "
    "backward run eval set_params load_state_dict optimize dot"
)
HARMLESS = {"print", "display", "len", "str", "round", "list", "range", "type", "int", "float", "format", "get_ipython"}


class Relevance(Enum):
    NONE = auto()
    IMPORTED = auto()  # it handles no data itself, but may run the project's modules that do
    OWN = auto()


class Vocabulary:
    """The names in a library table."""

    def __init__(self, table: Table) -> None:
        self.table = table
        self.libraries = frozenset(key.partition(".")[0] for key in table) - sys.stdlib_module_names
        self.packages = self.libraries | DISPLAY_PACKAGES | sys.stdlib_module_names  # never the project's own

    @cached_property
    def active(self) -> frozenset[str]:
        """The methods that matter even when their result is thrown away."""
        listed = (key for key, call in self.table.items() if call.does in DECIDING or call.yields == "total")
        return frozenset("." + key.rpartition(".")[2] for key in (*listed, *CHANGING.split()))

    def relevance(self, text: str) -> Relevance:
        own_modules = False
        for found in IMPORTED.finditer(text):
            package = (found[1] or found[2]).partition(".")[0]
            if package in self.libraries or package == "csv":
                return Relevance.OWN
            own_modules = own_modules or package not in self.packages
        if TELLING.search(text):
            return Relevance.OWN
        return Relevance.IMPORTED if own_modules else Relevance.NONE

    def only_shows(self, text: str, own_methods: set[str]) -> bool:
        """Whether an expression whose value is discarded leaves everything as it was."""
        for name in CALLED.findall(text):
            if name in self.active or name in own_methods if name[0] == "." else name not in HARMLESS:
                return False
        return not any(word in text for word in EFFECTS)


_VOCABULARIES: dict[int, Vocabulary] = {}


def vocabulary(table: Table) -> Vocabulary:
    if id(table) not in _VOCABULARIES:
        _VOCABULARIES[id(table)] = Vocabulary(table)  # which keeps the table alive, and so its id unique
    return _VOCABULARIES[id(table)]


def text_of(node: ast.stmt, lines: list[str]) -> str:
    return (
        lines[node.lineno - 1] if node.end_lineno == node.lineno else "".join(lines[node.lineno - 1 : node.end_lineno])
    )
