"""The availability ledger: when each source value could first be read, and when production forecasts and retrains.

Importing this package loads neither numpy nor polars.
"""

from knowable.ledger.entry import TIME, SourceEntry
from knowable.ledger.ledger import Ledger
from knowable.ledger.schedule import Schedule

__all__ = ["TIME", "Ledger", "Schedule", "SourceEntry"]
