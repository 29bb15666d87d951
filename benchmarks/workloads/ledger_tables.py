"""Writes a ledger, a panel of a million rows as a.csv, and its 100,000 vintages as b.csv. The argument is the scale."""

import sys
from pathlib import Path

import numpy as np
import polars as pl

ENTITIES, DAYS = 1_000 * int(sys.argv[1]), 1_000
LEDGER = """
[sources.panel]
path = "a.csv"
time = "day"
entity = "id"
lag = "2bd"
columns.revised = { vintages = "releases" }

[sources.releases]
path = "b.csv"
time = "day"
entity = "id"
available_at = "published"
"""

values = np.random.default_rng(0).integers(1000, size=ENTITIES * DAYS)
days = np.tile(np.datetime64("2010-01-01") + np.arange(DAYS), ENTITIES)
panel = pl.DataFrame({"id": np.repeat(np.arange(ENTITIES), DAYS), "day": days, "lagged": values})
panel = panel.with_columns(revised=pl.when(pl.int_range(pl.len()) % 20 == 0).then("lagged"))
panel.write_csv("a.csv")
final = panel.drop("lagged").drop_nulls()
first = final.with_columns(pl.col("revised") + 1, published=pl.col("day") + pl.duration(days=30))
pl.concat([first, final.with_columns(published=pl.col("day") + pl.duration(days=60))]).write_csv("b.csv")
Path("knowable.toml").write_text(LEDGER)
