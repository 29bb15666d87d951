"""Work in threads is followed. Work in other processes runs as it would, and is never called clean."""

import pytest

from traced import check_twins, trace_script, twin

SCRIPT = """
import multiprocessing, os, queue, threading
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing.pool import ThreadPool
import joblib, numpy as np, pandas as pd
bars = pd.read_csv("data/bars.csv", parse_dates=["Date"], index_col="Date")
close, days = bars.Close.values, range(20, 60)
limits = (close[0] / 2, close[0] * 2)

def strength(day):
    assert limits[0] < limits[1]
    return close[day + 1] - close[day - 5]  #leaky
    return close[day] - close[day - 5]  #clean

if __name__ == "__main__":
    {}
    returns = bars.Close.pct_change().shift(-1).values[20:60]
    print((np.sign(np.array(found)) * returns).sum())
"""
JOBLIB = "found = joblib.Parallel({})(joblib.delayed(strength)(day) for day in days)"


@pytest.mark.parametrize(
    "work",
    [
        "found = list(ThreadPoolExecutor(2).map(strength, days))",
        "pool = ThreadPoolExecutor(2); found = [job.result() for job in [pool.submit(strength, d) for d in days]]",
        "found = ThreadPool(2).map(strength, days)",
        "found = []; t = threading.Thread(target=lambda: found.extend([*map(strength, days)])); t.start(); t.join()",
        "line = queue.Queue(); [line.put(strength(d)) for d in days]; found = [line.get() for _ in days]",
        JOBLIB.format("n_jobs=1"),
        JOBLIB.format("n_jobs=2, prefer='threads'"),
    ],
)
def test_threads_are_followed(work):
    check_twins(SCRIPT.format(work))


@pytest.mark.parametrize(
    "work",
    [
        "found = multiprocessing.get_context('fork').Pool(1).map(strength, days)",
        "found = multiprocessing.get_context('spawn').Pool(1).map(strength, days)",
        "found = list(ProcessPoolExecutor(1).map(strength, days))",
        "found = [strength(day) for day in days]; os.fork() or os._exit(0); os.wait()",
        JOBLIB.format("n_jobs=2"),
    ],
)
def test_other_processes_leave_a_gap_at_their_line(work):
    result = trace_script(twin(SCRIPT.format(work), "clean")[0])
    assert (result.verdict, result.failure) == ("unverified", None)
    assert 15 in {gap.place.line for gap in result.coverage.gaps if "other processes" in gap.reason}


def test_numba_compiles_a_function_of_the_script():
    pytest.importorskip("numba")
    result = trace_script("""
        import numba, numpy as np
        def summing(start):
            def total(values):
                found = start
                for value in values:
                    found += value
                return found
            return total
        assert numba.njit(summing(1.0))(np.ones(3)) == 4
        assert numba.vectorize(lambda x: x + 1)(np.ones(1))[0] == 2
    """)
    assert result.failure is None
