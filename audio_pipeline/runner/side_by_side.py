"""Sharing out an experiment whose parts are too small to use more than one thread each."""

import multiprocessing
import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from typing import TypeVar

from audio_pipeline.device import free_memory, usable_cores

Item = TypeVar("Item")
Result = TypeVar("Result")

_EACH = 3 * 2**30  # bytes


def side_by_side(job: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """`job` on a few items, each in a process with one thread; in turn where there is one core or little memory."""
    count = 1 if usable_cores() == 1 else max(min(len(items), free_memory() // _EACH), 1)
    with ProcessPoolExecutor(count, multiprocessing.get_context("spawn"), _settle_in) as pool:
        return list(pool.map(job, items))


def _settle_in() -> None:
    from threadpoolctl import threadpool_limits

    def end_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
        os._exit(0)

    threading.Thread(target=end_with_parent, daemon=True).start()
    os.environ["OMP_NUM_THREADS"] = os.environ["MKL_NUM_THREADS"] = "1"  # for torch, which is yet to be imported
    threadpool_limits(1)
