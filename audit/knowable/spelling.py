"""Suggestions for misspelt names."""

from collections.abc import Iterable


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """The end of an error message: the closest known name, or else all of them."""
    from difflib import get_close_matches

    choices = sorted(known)
    close = get_close_matches(name.lower(), choices, n=1) or [choice for choice in choices if name.lower() in choice]
    return f"did you mean `{close[0]}`?" if close else f"expected one of: {', '.join(choices)}"
