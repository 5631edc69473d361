"""Measures runs on all cores, in order, with only a few of them in memory at a time."""

import os
import signal
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import chain, islice

from tokenthrift._core import count_tokens
from tokenthrift.replay.figures import RunReport, measure
from tokenthrift.replay.logs.run import Run
from tokenthrift.replay.settings import DEFAULT_MODEL, Settings

_QUEUED_PER_WORKER = 4
_MOST_WORKERS = 61  # Windows can wait on no more


def usable_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return cores or 1


def measure_all(
    runs: Iterable[Run], settings: Settings, *, jobs: int, keep_detail: bool = False
) -> Iterator[RunReport]:
    runs = iter(runs)
    first = deque(islice(runs, min(jobs, _MOST_WORKERS)))
    workers = len(first)
    runs = chain((first.popleft() for _ in range(workers)), runs)
    if workers <= 1:
        yield from (measure(run, settings, keep_detail) for run in runs)
        return

    from concurrent.futures import Future, ProcessPoolExecutor

    # Loads the vocabulary and the prices once, for forked workers to share.
    count_tokens("")
    settings.facts(DEFAULT_MODEL)
    # Ctrl-C reaches the whole process group, and only the parent should report it.
    pool = ProcessPoolExecutor(
        workers, initializer=signal.signal, initargs=(signal.SIGINT, signal.SIG_IGN)
    )
    queued: deque[Future[RunReport]] = deque()
    try:
        for run in runs:
            queued.append(pool.submit(measure, run, settings, keep_detail))
            if len(queued) >= workers * _QUEUED_PER_WORKER:
                yield queued.popleft().result()
        while queued:
            yield queued.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
