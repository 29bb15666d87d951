"""Proof by experiment: change the cells that were unavailable at an origin, and see whether its decision changes."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from knowable import tracing
from knowable.confirm.experiments import Experiment, of_unknown_calls, of_violations
from knowable.confirm.replays import NoReplay, Replays, replay_settings
from knowable.confirm.witnesses import Observations
from knowable.findings import Result
from knowable.flows import Breach, Cause, Evidence, Flow
from knowable.tracing.evidence import flow_of
from knowable.tracing.judge import Judge
from knowable.tracing.recording import Trace
from knowable.tracing.verdict import result_from

MOST_EXPERIMENTS = 12


def confirmed(script: str, args: Sequence[str] = (), **options: Any) -> tuple[Trace, Result]:
    """Trace the script, and replay it for each finding and each unknown call. The options are `tracing.record`'s."""
    with tempfile.TemporaryDirectory(prefix="knowable-") as folder:
        settings = {**(options.pop("settings", None) or {}), **replay_settings(Path(folder))}
        trace = tracing.record(script, args, settings=settings, **options)
        judge = Judge(trace)
        causes = judge.by_cause()
        flows = [flow_of(judge, violations) for violations in causes]
        try:
            replays = Replays(trace, args, Path(folder), options.get("python"), options.get("ledger"))
            _experiment(replays, flows, [of_violations(judge, each) for each in causes], of_unknown_calls(judge))
        except NoReplay as reason:
            trace.assumptions.append(f"Nothing was confirmed by replay: {reason}.")
    return trace, result_from(judge, flows)


def _experiment(replays: Replays, flows: list[Flow], known: list[Experiment], unknown: list[Experiment]) -> None:
    if not known and not unknown:
        return
    if replays.trace.failure:
        raise NoReplay("the script did not finish")
    baseline = Observations(replays.run({}))
    if not baseline.repeats(Observations(replays.run({}))):
        raise NoReplay("two runs on the same data gave different results. Seed the script's random numbers")

    def witness(experiment: Experiment) -> str | None:
        # A long position stays long when the future is made better still, so both ways are tried.
        changed = (Observations(replays.run(experiment.changes, direction)) for direction in (1, -1))
        return next(filter(None, (baseline.witness(each, experiment) for each in changed)), None)

    for number, experiment in enumerate(known[:MOST_EXPERIMENTS]):
        try:
            sentence = witness(experiment) or f"{experiment.change} showed no change. The finding stands on the trace."
        except NoReplay as reason:
            sentence = f"no witness, because {reason}."
        evidence = flows[number].evidence
        assert evidence is not None
        flows[number] = flows[number]._replace(
            evidence=evidence._replace(details=(*evidence.details, f"Replay: {sentence}"))
        )
    for experiment in unknown[:MOST_EXPERIMENTS]:
        step, batch = experiment.step, experiment.batch
        if all(flow.place.line != step.place.line for flow in flows) and (found := witness(experiment)):
            evidence = Evidence(
                1, len(batch.call), batch.noun, details=(f"Replay: {found}", "Only this origin was tried.")
            )
            decided = batch.step.place._replace(note="this decision changes")
            flows.append(Flow(Cause.FORWARD_OFFSET, Breach.FUTURE, step.label, step.place, (decided,), evidence))
