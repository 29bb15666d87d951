"""Look-ahead that reached only a file or a table."""

from knowable.flows import Flow
from knowable.tracing.judge import Judge


def check(judge: Judge) -> list[Flow]:
    return []
