"""Row numbers that are not known until the script runs, as sums of symbols."""

from __future__ import annotations

from math import inf
from typing import Literal, NamedTuple

# What an unknown amount, such as a `horizon` parameter, is taken for. Only its sign and what cancels it matter.
NOMINAL = 1000


class Symbol:
    """A number that is not negative: a table's length, the steps that a loop has taken, or anything else."""

    __slots__ = ("finished", "kind")

    def __init__(self, kind: Literal["size", "step", "other"]) -> None:
        self.kind = kind
        self.finished = False  # of a loop


class Linear(NamedTuple):
    constant: float = 0
    terms: frozenset[tuple[Symbol, float]] = frozenset()

    @staticmethod
    def of(symbol: Symbol) -> Linear:
        return Linear(0, frozenset(((symbol, 1),)))

    def plus(self, other: Linear, times: float = 1) -> Linear:
        constant = self.constant + times * other.constant
        if not other.terms:
            return Linear(constant, self.terms)
        terms = dict(self.terms)
        for symbol, weight in other.terms:
            terms[symbol] = round(terms.get(symbol, 0) + times * weight, 9)
        return Linear(constant, frozenset(term for term in terms.items() if term[1]))

    def minus(self, other: Linear) -> Linear:
        return self.plus(other, -1)

    def moved(self, by: float) -> Linear:
        return Linear(self.constant + by, self.terms)

    def times(self, factor: float) -> Linear:
        return ZERO.plus(self, factor)

    def has(self, kind: str) -> bool:
        return any(symbol.kind == kind for symbol, _ in self.terms)

    def steps(self) -> frozenset[Symbol]:
        return frozenset(symbol for symbol, _ in self.terms if symbol.kind == "step")

    def without(self, symbol: Symbol) -> Linear:
        return Linear(self.constant, frozenset(term for term in self.terms if term[0] is not symbol))

    def extent(self) -> float | None:
        """The value if it is constant, else an infinity of its sign, or None when even the sign is open."""
        if not self.terms:
            return self.constant
        length = sum(weight for symbol, weight in self.terms if symbol.kind == "size")
        if abs(length) >= 1:  # a whole table is longer than anything that indexes it
            return inf if length > 0 else -inf
        signs = {weight > 0 for _, weight in self.terms}
        if len(signs) > 1:
            return None
        positive = signs.pop()
        opposed = self.constant and (self.constant > 0) != positive
        if opposed and not length and (abs(self.constant) > 1 or self.has("step")):
            return None
        return inf if positive else -inf

    def nominal(self) -> float | None:
        """The value as a distance between rows, or None if it grows with the table or with a loop."""
        if any(symbol.kind != "other" for symbol, _ in self.terms):
            return None
        return self.constant + NOMINAL * sum(weight for _, weight in self.terms)


ZERO = Linear()
