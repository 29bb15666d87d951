"""Audit ML and backtest pipelines for data leakage.

Each name is imported on first use, so that a command does not pay for libraries that it does not need.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from knowable.api import Audit, check, trace
    from knowable.errors import KnowableError
    from knowable.findings import Finding
    from knowable.ledger import Ledger
    from knowable.ledger.joins import point_in_time_join
    from knowable.ledger.maturity import training_rows
    from knowable.ledger.splitting import Fold, RollingOrigin

__all__ = [
    "Audit",
    "Finding",
    "Fold",
    "KnowableError",
    "Ledger",
    "RollingOrigin",
    "check",
    "point_in_time_join",
    "trace",
    "training_rows",
]

_MODULES = {
    "Audit": "api",
    "Finding": "findings",
    "Fold": "ledger.splitting",
    "KnowableError": "errors",
    "Ledger": "ledger",
    "RollingOrigin": "ledger.splitting",
    "check": "api",
    "point_in_time_join": "ledger.joins",
    "trace": "api",
    "training_rows": "ledger.maturity",
}


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
