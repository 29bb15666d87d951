"""Change the source's cells after a moment: no result that was said to be known by then may change."""

import json
import random
from collections import Counter

import numpy as np
import polars as pl
import pytest

from knowable.behaviour import Does
from knowable.probe import ticks
from knowable_rules.library.polars_frames import TABLE
from polars_steps import (
    AHEAD,
    AHEAD_EXPRESSIONS,
    CAUSAL,
    CAUSAL_EXPRESSIONS,
    OF_EAGER_FRAMES,
    OF_FRAMES,
    STATISTICS,
)
from traced import trace_script

DAYS = np.busday_offset("2021-01-04", np.arange(60))
MOMENT = DAYS[37]
# Groups follow `agg` without the table, polars 2 has no `melt`, and importing torch takes longer than all the rest.
NOT_LOOKED_UP = {"polars.Frame.agg", "polars.Frame.melt", "polars.Frame.to_torch", "polars.Expr.to_torch"}
NOT_ON_SERIES = ("neg", "cum_count")

# Run by `exec`, so that the tracer does not follow it.
READER = """
import json, sys
probe = next(name for name in sys.modules if name.endswith(".shadows")).rpartition(".")[0]
shadows, lanes, lineage, calls = (sys.modules[f"{probe}.{name}"] for name in ("shadows", "lanes", "lineage", "calls"))
cases = {}

def read(name, result):
    frame = result.to_frame() if len(result.shape) == 1 else result
    parts = shadows.parts_of((result, None)) or [lanes.BLANK] * frame.width
    cases[name] = [
        {
            "values": [f"{value:.6g}" if isinstance(value, float) else str(value) for value in column],
            "rows": lanes.spread(part[lanes.ROW], (len(frame),)).tolist(),
            "known": lanes.spread(part[lanes.KNOWN], (len(frame),)).tolist(),
            "unknown": "unknown" in lineage.step_kinds(lanes.whole_mark(part[lanes.MARK])),
        }
        for column, part in zip(frame, parts)
    ]

def save(path):
    with open(path, "w") as file:
        json.dump({"cases": cases, "entries": list(calls._specs)}, file)
"""


def panel(changed):
    original, other = np.random.default_rng(5), np.random.default_rng(6)
    dates = np.tile(DAYS, 3)

    def column(mean, spread):
        values = original.normal(mean, spread, len(dates))
        return np.where(changed & (dates > MOMENT), other.normal(mean * 1.2, spread * 2, len(dates)), values)

    gaps = np.isin(np.arange(len(dates)) % len(DAYS), [9, 20, 36, 37, 50])
    x = pl.Series(np.where(gaps, np.nan, column(30, 5)), nan_to_null=True)
    tickers = np.repeat(["ASH", "ELM", "FIR"], len(DAYS))
    return pl.DataFrame({"date": dates, "ticker": tickers, "x": x, "y": column(50, 20)}).write_csv()


def chain(steps, start):
    for step in steps:
        start = step.format(f"{start}.cast(pl.Float64)")
    return start


def in_panel(expression):
    return f"d.with_columns(z={expression}.over('ticker'))"


def lazily(case):
    return f"d.lazy(){case[1:]}.collect()"


def cases():
    draw = random.Random(3)
    causal, ahead = CAUSAL + CAUSAL_EXPRESSIONS, AHEAD + AHEAD_EXPRESSIONS
    # Where a value is missing is not information, so steps that make gaps out of values end a chain.
    chainable = [step for step in causal if not any(name in step for name in ("pl.rolling", "is_", "cum_count"))]
    safe = [in_panel(step.format("pl.col('x')")) for step in causal]
    safe += [in_panel(chain(draw.sample(chainable, 3), "pl.col('x')")) for _ in range(25)]
    safe += [step.format("one['x']") for step in CAUSAL if not any(name in step for name in NOT_ON_SERIES)]
    safe += [lazily(case) for case in draw.sample(safe[: len(causal)], 15)]
    others = [in_panel(step.format("pl.col('x')")) for step in ahead]
    others += [f"one.select(z={step.format('pl.col.x')})" for step in ahead]
    others += [step.format("one['x']") for step in AHEAD]
    others += [
        f"one['y'] + float({step.format('one[' + repr('x') + ']')})" for step in STATISTICS[:-5] + STATISTICS[-3:]
    ]
    for _ in range(40):
        steps = [draw.choice(chainable), draw.choice(ahead), draw.choice(chainable)]
        others.append(draw.choice([str, lazily])(in_panel(chain(steps, "pl.col('x')"))))
    others += [step.format("d", schema="") for step in OF_FRAMES]
    others += [f"{step.format('d.lazy()', schema=', d.schema')}.collect()" for step in OF_FRAMES]
    return safe, others + OF_EAGER_FRAMES


SAFE, OTHERS = cases()


def run(changed, path):
    lines = [
        "import numpy as np, polars as pl, polars.selectors as cs",
        "d = pl.read_csv('panel.csv', try_parse_dates=True)",
        "one = d.filter(pl.col('ticker') == 'ELM')",
        f"reader = {{}}; exec({READER!r}, reader)",
        *(f"reader['read']({case!r}, {case})" for case in SAFE + OTHERS),
        f"reader['save']({str(path)!r})",
    ]
    result = trace_script("\n".join(lines), files={"panel.csv": panel(changed)})
    assert result.failure is None
    return json.loads(path.read_text())


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("soundness")
    return run(False, folder / "before.json"), run(True, folder / "after.json")


def changed_cells(before, after):
    """The cells that were said to be known in time, and are not there after the change."""
    limit = int(ticks.period_ends(np.array([MOMENT]), ticks.DAY)[0])
    cells = zip(before["rows"], before["values"], before["known"], strict=True)
    early = Counter((row, value) for row, value, known in cells if known <= limit and value not in ("None", "nan"))
    return early - Counter(zip(after["rows"], after["values"], strict=True))


def test_no_cell_known_in_time_changes(runs):
    before, after = (run["cases"] for run in runs)
    unsound = [
        case
        for case in before
        # The first columns of a panel only name its rows.
        if any(changed_cells(*pair) for pair in zip(before[case], after[case], strict=True) if holds_numbers(pair[0]))
    ]
    assert unsound == []


def holds_numbers(column):
    return not all(value[:4] in ("2020", "2021", "None") or value.isalpha() for value in column["values"])


def test_the_change_reaches_most_results(runs):
    before, after = (run["cases"] for run in runs)
    assert sum(before[case] != after[case] for case in before) > 0.9 * len(before)


def test_every_step_is_followed(runs):
    assert [case for case, columns in runs[0]["cases"].items() if any(c["unknown"] for c in columns)] == []


def test_causal_steps_know_nothing_after_their_row(runs):
    results = {case: runs[0]["cases"][case][-1] for case in SAFE}
    assert [case for case, z in results.items() if np.any(np.array(z["known"]) > z["rows"]) and "is_" not in case] == []


def test_every_entry_is_exercised(runs):
    moves_no_cells = (Does.LOAD, Does.SAVE, Does.META, Does.DISPLAY)
    wanted = {key for key, call in TABLE.items() if call.does not in moves_no_cells}
    assert wanted - set(runs[0]["entries"]) == NOT_LOOKED_UP
