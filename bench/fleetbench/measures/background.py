"""Ingest that goes on while something else is measured."""

import threading
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from itertools import takewhile

from fleetbench.sets.bodies import Body, Format
from fleetbench.systems.base import Writer


@contextmanager
def writing(writer: Writer, bodies: Iterable[Body]) -> Iterator[Future[int]]:
    """Send line protocol until the block ends. The future then holds the count, or the failure."""
    ended = threading.Event()
    until_ended = takewhile(lambda _: not ended.is_set(), bodies)
    with ThreadPoolExecutor(1) as pool:
        try:
            yield pool.submit(writer.write, Format.LINE_PROTOCOL, until_ended)
        finally:
            ended.set()
