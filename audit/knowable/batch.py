"""Running the static analyzer over many files: in parallel when that pays, and without one file stopping the rest."""

import gc
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import NamedTuple

from knowable.errors import KnowableError
from knowable.findings import Skipped
from knowable.flows import Flow
from knowable.sources import Project, Source
from knowable.static import analyse

# Starting a process costs about as much as analysing this much code.
_BYTES_PER_PROCESS = 250_000
_FILES_PER_TASK = 8

_worker_project: Project


class Outcome(NamedTuple):
    flows: list[Flow]
    skipped: tuple[Skipped, ...]
    failed: bool  # the file as a whole was not analysed


def analyse_all(sources: Sequence[Source], project: Project, jobs: int = 1) -> list[Outcome]:
    paths = [source.path for source in sources]
    tasks = [paths[start : start + _FILES_PER_TASK] for start in range(0, len(paths), _FILES_PER_TASK)]
    if (processes := min(jobs, len(tasks))) > 1:
        processes = min(processes, _size(sources) // _BYTES_PER_PROCESS)
    if processes > 1:
        with suppress(OSError, NotImplementedError):  # a sandbox may have no semaphores or spare processes
            return _in_parallel(tasks, project, processes)
    return [outcome for task in tasks for outcome in _run(task, project)]


def _size(sources: Sequence[Source]) -> int:
    return sum(os.path.getsize(source.file) for source in sources if os.path.isfile(source.file))


def _run(paths: list[str], project: Project) -> list[Outcome]:
    outcomes = [_outcome(project.source(path), project) for path in paths]
    if not gc.isenabled():
        gc.collect(0)  # cheap now that the trees are gone, and it bounds the memory of a long run
    return outcomes


def _outcome(source: Source, project: Project) -> Outcome:
    try:
        return Outcome(analyse(source, project) if source.cells else [], source.skipped, source.unreadable)
    except KnowableError:
        raise
    except (RecursionError, MemoryError):
        reason = "the code is too deeply nested or too large to analyse"
    except Exception as error:
        reason = f"a bug in knowable stopped the analysis; please report it ({type(error).__name__}: {error})"
    finally:
        source.forget_trees()
    return Outcome([], (Skipped(source.path, reason),), True)


def _in_parallel(tasks: list[list[str]], project: Project, processes: int) -> list[Outcome]:
    import multiprocessing
    import sys
    from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor

    context = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
    pool = ProcessPoolExecutor(processes, context, _start_worker, (project,))
    try:
        with _interrupts_held():
            results = pool.map(_run_in_worker, tasks)
        return [outcome for outcomes in results for outcome in outcomes]
    except BrokenProcessPool:
        raise KnowableError("a worker process was killed, perhaps for lack of memory; try --jobs 1") from None
    except BaseException:
        for worker in multiprocessing.active_children():
            worker.terminate()
        raise
    finally:
        pool.shutdown(cancel_futures=True)


@contextmanager
def _interrupts_held() -> Iterator[None]:
    """A worker that Ctrl-C reaches before it has learnt to ignore it would print a traceback."""
    import signal

    held: list[int] = []
    previous = signal.signal(signal.SIGINT, lambda number, _: held.append(number))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous)
    if held:
        raise KeyboardInterrupt


def _start_worker(project: Project) -> None:
    import multiprocessing
    import signal
    import threading

    def leave_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    global _worker_project
    _worker_project = project
    gc.disable()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent alone answers Ctrl-C
    threading.Thread(target=leave_with_parent, daemon=True).start()


def _run_in_worker(paths: list[str]) -> list[Outcome]:
    return _run(paths, _worker_project)
