"""polars, eager and lazy. Imported only once the script itself has shown a polars object."""

from .kinds import kind_for
from .methods import handler_for

__all__ = ["handler_for", "kind_for"]
