import numpy as np

from knowable.probe import ticks


def times(*dates):
    return np.array(dates, "datetime64[us]")


def test_month_ends_labelled_by_their_months_keep_their_origins():
    ends = ticks.of_stamps(times("2023-03-31", "2023-04-28", "2023-05-31"))
    assert (ticks.relabelled(ends, times("2023-03", "2023-04", "2023-05")) == ends).all()


def test_other_days_labelled_by_their_months_stand_for_the_month():
    days, months = (
        ticks.of_stamps(times("2023-03-15", "2023-04-15", "2023-05-31")),
        times("2023-03", "2023-04", "2023-05"),
    )
    assert (ticks.relabelled(days, months) == ticks.of_stamps(months)).all()
