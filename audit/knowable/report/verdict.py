"""The verdict, for a reader who does not program."""

from collections.abc import Iterator, Sequence

from knowable.findings import Result
from knowable.render.plain import counted
from knowable.report.model import Leak


def headline(result: Result) -> str:
    if result.errors and result.coverage is None:
        return f"{counted(len(result.errors), 'leak')} found by reading the code"
    if result.errors:
        return f"{counted(len(result.errors), 'leak')} found: these results should not be relied on"
    if result.coverage is None:
        return "The audit is incomplete" if result.failure else "No leak found by reading the code"
    if result.verdict == "clean":
        return "No leak: every decision used only what was available"
    return (
        "Not verified: the run did not finish" if result.failure else "No leak found, but not everything was verified"
    )


def summary(result: Result, leaks: Sequence[Leak]) -> tuple[str, ...]:
    return (*_of_leaks(result), *_of_coverage(result), *_of_the_rest(result, leaks))


def _of_leaks(result: Result) -> Iterator[str]:
    if not result.errors:
        return
    yield (
        "A leak is information that reaches a forecast or a trade although it could not have been known when that "
        "decision was made. Results that rest on one could not have been achieved in practice."
    )
    measured = [finding.evidence for finding in result.errors if finding.evidence and finding.evidence.decisions]
    if measured:
        widest = max(measured, key=lambda evidence: evidence.affected / evidence.decisions)
        which = "The leak" if len(result.errors) == 1 else "The widest leak"
        least = "" if widest.record else "at least "  # a replay tries only one origin
        yield f"{which} reaches {least}{widest.affected:,} of {widest.decisions:,} {widest.noun}."


def _of_coverage(result: Result) -> Iterator[str]:
    coverage = result.coverage
    if coverage is None:
        yield (
            f"The code of {counted(result.files, 'file')} was read, and nothing was run. "
            "Reading can find leaks, but only a traced run can show that there are none."
        )
    elif not coverage.decisions:
        yield "The run reached no forecast, position or trade that could be checked."
    elif coverage.verified == coverage.decisions:
        yield "The script was run unmodified, and each decision that was seen could be followed back to the data."
    else:
        yield (
            f"The script was run unmodified. Of {counted(coverage.decisions, 'decision')}, {coverage.verified:,} could "
            "be followed back to the data. The rest are neither cleared nor accused."
        )
    if result.verdict == "clean":
        yield "This holds under the assumptions below. It says nothing of whether the results are good."
    if result.failure:
        yield f"The audit could not be finished: {result.failure}. What was found until then is reported."


def _of_the_rest(result: Result, leaks: Sequence[Leak]) -> Iterator[str]:
    if contradicted := sum(leak.basis == "contradicted" for leak in leaks):
        yield f"The run contradicts {counted(contradicted, 'finding')} from reading the code."
    if warnings := len(result.findings) - len(result.errors) - contradicted:
        yield f"The audit also gives {counted(warnings, 'warning')}. Warnings do not change the verdict."
    if result.suppressed:
        yield f"Comments in the code suppress {counted(result.suppressed, 'finding')}, which this report leaves out."
