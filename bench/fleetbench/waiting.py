"""Waiting for a condition, and stopping at a deadline."""

import time
from collections.abc import Callable, Iterable, Iterator
from itertools import takewhile
from typing import TypeVar

from fleetbench.errors import NotRunError

T = TypeVar("T")

POLL_SECONDS = 0.01
WAIT_SECONDS_MAX = 120


def wait_for(what: str, probe: Callable[[], T | None], poll_seconds: float = POLL_SECONDS) -> T:
    """Return the first true value of `probe`."""
    deadline = time.monotonic() + WAIT_SECONDS_MAX
    while not (found := probe()):
        if time.monotonic() > deadline:
            raise NotRunError(f"waited {WAIT_SECONDS_MAX} s for {what}")
        time.sleep(poll_seconds)
    return found


def last_change(probe: Callable[[], object], quiet_seconds: float, poll_seconds: float) -> float:
    """Wait until `probe` has given one value for `quiet_seconds`, and return when that began."""
    value, since = probe(), time.perf_counter()
    while time.perf_counter() - since < quiet_seconds:
        time.sleep(poll_seconds)
        if (latest := probe()) != value:
            value, since = latest, time.perf_counter()
    return since


def within(seconds: float, items: Iterable[T]) -> Iterator[T]:
    """Yield the items that are asked for in the next `seconds`."""
    deadline = time.monotonic() + seconds
    return takewhile(lambda _: time.monotonic() < deadline, items)


def paced(per_second: float, items: Iterable[T]) -> Iterator[T]:
    """Yield items on a fixed schedule, catching up after a delay."""
    start = time.monotonic()
    for index, item in enumerate(items):
        time.sleep(max(0.0, start + index / per_second - time.monotonic()))
        yield item
