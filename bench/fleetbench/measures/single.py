"""Rows a second when each request holds one reading, as from devices that report directly."""

import math
import time

from fleetbench.errors import WrongAnswerError
from fleetbench.load import wrk
from fleetbench.plan import Plan
from fleetbench.results import Row, attempt
from fleetbench.sets.bodies import Format, render
from fleetbench.sets.dataset import Dataset
from fleetbench.systems.base import HttpWriter

CONNECTIONS = 64
SECONDS = 3


def measure(plan: Plan, dataset: Dataset) -> list[Row]:
    """Post the set's first readings over and over, each time with a new time."""
    row = Row("ingest, single", "rows/s")
    body = next(render(dataset, Format.LINE_PROTOCOL)).decode()
    lines = [line.rpartition(" ")[0] for line in body.splitlines()]
    for system in plan.systems:
        if issubclass(system, HttpWriter):
            with attempt(system.name, row), system(plan.workspace, dataset) as writer:
                if writer.warm_up_seconds and not plan.is_smoke_run:
                    _rate(writer, lines, math.ceil(writer.warm_up_seconds))
                row.record(system.name, _rate(writer, lines, plan.seconds(SECONDS)))
    return [row]


def _rate(writer: HttpWriter, lines: list[str], seconds: int) -> float:
    writer.prepare_to_write()
    start_ms = writer.dataset.shape.start_ms
    sent = wrk.post_readings(writer.port, writer.write_path, lines, start_ms, CONNECTIONS, seconds)
    acknowledged = time.perf_counter()
    writer.wait_until_readable(sent.requests)
    lag_seconds = time.perf_counter() - acknowledged
    # It may hold more: wrk does not count the requests that were under way when it stopped.
    if (held := writer.count_rows()) < sent.requests:
        raise WrongAnswerError(f"it holds {held:,} rows, but acknowledged {sent.requests:,}")
    return sent.requests / (sent.seconds + lag_seconds)
