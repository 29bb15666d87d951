"""CPU time to resolve a ledger over 10 million rows, with 1 million vintages. Usage: python benchmarks/ledger.py"""

import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl

from knowable import Ledger

ENTITIES, DAYS, RELEASES = 2_500, 4_000, 1_000_000


def timed(name: str, job: Callable[[], object]) -> None:
    start = time.process_time()
    job()
    print(f"{name}: {time.process_time() - start:.1f} s")


def main(folder: Path) -> None:
    rng = np.random.default_rng(0)
    day = np.timedelta64(1, "D")
    table = {
        "id": np.repeat(np.arange(ENTITIES), DAYS),
        "day": np.tile(np.datetime64("2010-01-01", "us") + np.arange(DAYS) * day, ENTITIES),
        "revised": np.full(ENTITIES * DAYS, np.nan),
        "lagged": np.zeros(ENTITIES * DAYS, np.float32),
    }
    reported = rng.choice(ENTITIES * DAYS, RELEASES // 2, replace=False)
    table["revised"][reported] = rng.random(len(reported))
    final = pl.DataFrame({name: table[name][reported] for name in ("id", "day", "revised")})
    first = final.with_columns(pl.col("revised") + 1, at=pl.col("day") + pl.duration(days=30))
    pl.concat([first, final.with_columns(at=pl.col("day") + pl.duration(days=60))]).write_parquet(folder / "v.parquet")

    keys = {"time": "day", "entity": "id"}
    sources = {
        "panel": keys | {"lag": "2bd", "columns": {"revised": {"vintages": "releases"}}},
        "releases": keys | {"path": "v.parquet", "available_at": "at"},
    }
    ledger = Ledger({"sources": sources}, folder)
    timed("resolve", lambda: ledger.source("panel").resolve(table, list(table)))
    timed("as_of", lambda: ledger.as_of("panel", "2015-06-01", pl.DataFrame(table)))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
