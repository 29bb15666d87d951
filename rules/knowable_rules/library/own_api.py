"""knowable's own Python API."""

from knowable.behaviour import Call, Does, Table

TABLE: Table = {
    # Which cells these return depends on the ledger. The tracer is told them; to `check` each is a new table.
    **{
        f"knowable.{name}": Call(Does.LOAD)
        for name in ("as_of", "join", "point_in_time_join", "training_rows", "folds")
    },
    **{f"knowable.{name}": Call(Does.META) for name in ("RollingOrigin", "get_n_splits", "Ledger", "find", "load")},
}
