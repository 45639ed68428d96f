"""Clients as threads. Sockets and the embedded peers release the interpreter while they work."""

import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from itertools import cycle
from typing import TypeVar

import numpy as np

from fleetbench.load.timing import Timing
from fleetbench.waiting import within

T = TypeVar("T")


def share_out(items: Iterable[T], work: Callable[[Iterator[T]], None], threads: int) -> int:
    """Run `work` on several threads that draw on the same items. Return how many they took."""
    source, lock, ended = iter(items), threading.Lock(), threading.Event()
    taken = 0

    def take() -> T | None:
        nonlocal taken
        with lock:
            item = None if ended.is_set() else next(source, None)
            taken += item is not None
            return item

    with ThreadPoolExecutor(threads) as pool:
        try:
            for job in as_completed([pool.submit(work, iter(take, None)) for _ in range(threads)]):
                job.result()
        finally:
            ended.set()  # a failure or an interrupt stops the other threads
    return taken


def time_calls(
    clients: Sequence[Callable[[str], object]], statements: Sequence[str], seconds: int
) -> Timing:
    """Have each client run statements on a thread of its own."""
    idle = list(clients)
    latencies: list[float] = []

    def work(share: Iterator[str]) -> None:
        client = idle.pop()
        for statement in share:
            sent = time.perf_counter()
            client(statement)
            latencies.append(time.perf_counter() - sent)

    start = time.perf_counter()
    requests = share_out(within(seconds, cycle(statements)), work, len(clients))
    elapsed = time.perf_counter() - start
    p50_ms, p99_ms = np.percentile(latencies, [50, 99]) * 1000
    return Timing(requests, elapsed, p50_ms, p99_ms)
