"""Finding the name that the user meant."""

from collections.abc import Iterable
from difflib import get_close_matches
from unicodedata import normalize


def fold(name: str) -> str:
    return " ".join(normalize("NFKC", name.removeprefix("\ufeff")).split()).casefold()


def find_name(name: str, names: Iterable[str]) -> str | None:
    """`name` as `names` spells it: exactly, or else apart from letter case and spacing."""
    alike = [other for other in names if fold(other) == fold(name)]
    return name if name in alike else next(iter(alike), None)


def closest(name: str, names: Iterable[str], cutoff: float = 0.6) -> str | None:
    spellings = {fold(other): other for other in names}
    return next((spellings[match] for match in get_close_matches(fold(name), spellings, 1, cutoff)), None)


def suggestion(name: str, names: Iterable[str]) -> str:
    """The sentence that follows an error about a name that does not exist."""
    choices = list(names)
    if meant := closest(name, choices):
        return f"Did you mean `{meant}`?"
    listed = ", ".join(f"`{choice}`" for choice in choices[:20])
    return f"Choose from {listed}{', ...' if choices[20:] else '.'}" if choices else "There are none."
