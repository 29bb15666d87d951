"""Whether a batch of decisions is in time at all."""

from typing import TYPE_CHECKING

import numpy as np

from knowable.probe.columns import in_order
from knowable.probe.lanes import marks_in
from knowable.probe.ticks import FIRST_DATE, NEVER
from knowable.tracing.batches import Batch
from knowable.tracing.recording import Source

if TYPE_CHECKING:
    from knowable.tracing.judge import Judge


def is_timed(judge: "Judge", batch: Batch) -> bool:
    columns = 0
    for mark in batch.marks + ([] if batch.outcomes is None else marks_in(batch.outcomes.mark)):
        columns |= judge.trace.marks[mark].columns
    sources = judge.trace.sources_in(columns)
    dated = [source for source in sources if source.time_column]
    sources = dated if batch.rows.max() >= FIRST_DATE and dated else sources
    if not any(source.is_clock for source in sources) and _runs_in_order(judge, batch, dated):
        for source in sources:
            source.is_clock = True
    return any(source.is_clock for source in sources)


def _runs_in_order(judge: "Judge", batch: Batch, dated: list[Source]) -> bool:
    """Whether rows are scored against later rows, or a table in date order is used without being shuffled."""
    if (
        batch.outcomes is not None
        and np.mean((batch.outcomes.identity > batch.identities) & (batch.identities != NEVER)) > 0.9
    ):
        return True
    shuffled = any(
        step.does == "shuffle" for mark in batch.marks for step in judge.trace.steps_in(judge.trace.reach(mark))
    )
    return not shuffled and any(source.times is not None and in_order(source.times) for source in dated)
