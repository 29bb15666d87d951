"""The table of library behaviour, which both analyses read. `knowable.behaviour` describes its keys and fields."""

from knowable.behaviour import Table
from knowable_rules.library import (
    arrays,
    estimators,
    frames,
    frameworks,
    learners,
    own_api,
    polars_frames,
    python,
    science,
)

TABLE: Table = (
    python.TABLE
    | arrays.TABLE
    | frames.TABLE
    | science.TABLE
    | polars_frames.TABLE
    | estimators.TABLE
    | frameworks.TABLE
    | learners.TABLE
    | own_api.TABLE
)
