"""The result of a trace: its findings, and how much of the run was verified."""

import numpy as np

from knowable.findings import Coverage, Gap, Result
from knowable.flows import Flow
from knowable.rule import claimed, one_per_cause
from knowable.sources import Project
from knowable.suppressions import Suppressions
from knowable.tracing import saved
from knowable.tracing.batches import Batch
from knowable.tracing.evidence import flow_of
from knowable.tracing.judge import Judge
from knowable.tracing.recording import Ints, Trace

NOTHING_TO_CHECK = (
    "The run made no forecast, score, position or trade that could be traced to a table. "
    'Name the columns or variables that are its decisions in knowable.toml: [schedule] decisions = ["signal"]'
)


def result_of(trace: Trace) -> Result:
    return result_from(Judge(trace))


def result_from(judge: Judge, flows: list[Flow] | None = None) -> Result:
    """`flows` stand in for the judge's own, where a replay has added to them."""
    trace = judge.trace
    if flows is None:
        flows = [flow_of(judge, violations) for violations in judge.by_cause()]
    flows = flows + saved.check(judge)
    problems = [*filter(None, [trace.failure]), *trace.ledger.near_misses(trace.sources)]
    project = Project()
    found = one_per_cause(claimed(flows, trace.config, project)) if flows else []
    kept = Suppressions(project).filter(found)
    return Result(kept, (), coverage_of(judge), "; ".join(problems) or None, suppressed=len(found) - len(kept))


def coverage_of(judge: Judge) -> Coverage:
    trace, gaps = judge.trace, dict.fromkeys(judge.trace.gaps)
    unknown = sum(1 << number for number, step in trace.steps.items() if step.does == "unknown")
    predicted = any(batch.step.does == "predict" and counted.any() for batch, counted in judge.judged.items())
    decisions = verified = 0
    forecasts = set()
    for batch, counted in judge.judged.items():
        lost = np.zeros(len(counted), bool)
        for marks, owner in _marks_of(batch) if unknown else ():
            for mark in np.unique(marks[counted[owner]]).tolist():
                for step in trace.steps_in(trace.reach(mark) & unknown):
                    gaps[Gap(_reason(step.label), step.place if step.place.line else batch.step.place)] = None
                    lost[owner[marks == mark]] = True
        # A forecast that is then scored is still one decision.
        if not (predicted and batch.outcomes is not None and any(judge.blame.steps(m, "predict") for m in batch.marks)):
            # `predict` and `score` on the same rows make the same forecasts.
            made = tuple(message.get("model") for message in batch.messages), batch.identities[counted].tobytes()
            if batch.step.does != "predict" or made not in forecasts:
                forecasts.add(made)
                decisions += int(counted.sum())
                verified += int((counted & ~lost).sum())
    if not decisions and not gaps:
        gaps[Gap(NOTHING_TO_CHECK)] = None
    # A transformer that keeps its columns apart is recorded once more for each group of them.
    learned = (fit for fit in trace.fits.values() if fit.role in ("model", "transformer"))
    fits = len({(fit.step, fit.number if fit.role == "model" else fit.rows[:2]) for fit in learned})
    return Coverage(decisions, verified, fits, tuple(gaps), _assumptions(judge))


def _marks_of(batch: Batch) -> list[tuple[Ints, Ints]]:
    outcomes = [] if batch.outcomes is None else [(batch.outcomes.mark, batch.owner)]
    return [(batch.parts.mark, batch.owner), *outcomes]


def _reason(label: str) -> str:
    if label.startswith("when "):
        return f"The ledger has no record of {label}."
    advice = (
        " If it is pure Python, add its package to `follow`; or describe it in the library table."
        * label.endswith("()")
    )
    return f"The tracer could not follow {label}.{advice}"


def _assumptions(judge: Judge) -> tuple[str, ...]:
    trace, found = judge.trace, []
    declared = {(each.source, name) for each in trace.declared for name in each.rule.columns}
    for source in trace.sources:
        if not source.is_clock:
            found.append(f"{source.name} is not used as a time series, so only held-out rows are checked.")
        elif source.time_column is None:
            found.append(f"{source.name} has no dates, so its row order is taken as time.")
        elif any((source, name) not in declared for name in source.columns if name != source.time_column):
            which = "undeclared values" if source.entry else "values"
            found.append(f"The {which} of {source.name} are taken to be available at their own `{source.time_column}`.")
    if any(source.is_clock for source in trace.sources) and not any(
        d.rule.kind in ("arrival", "vintage") for d in trace.declared
    ):
        found.append("This run is a replay on today's snapshot: the ledger gives no vintages or arrival times.")
    return tuple(dict.fromkeys([*trace.assumptions, *found]))
