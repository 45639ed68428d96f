"""Rows a second from text bodies, counted once they are readable."""

import math
import os
import time
from collections.abc import Sequence
from pathlib import Path

from fleetbench.errors import WrongAnswerError
from fleetbench.measures.read_back import Sample
from fleetbench.plan import Plan
from fleetbench.results import OURS, AtLeast, Row, TimesBestPeer, attempt
from fleetbench.sets.bodies import Format, cached, rows_in
from fleetbench.sets.dataset import Dataset
from fleetbench.systems.base import Writer
from fleetbench.systems.groundtrack import Groundtrack
from fleetbench.waiting import within

TARGETS = {
    "fleet": TimesBestPeer(3),
    "late": TimesBestPeer(2),
    "million": TimesBestPeer(2),
    "wide": TimesBestPeer(2),
    "sparse": None,
    "busy": None,
}
NDJSON_SHARE_TARGET = AtLeast(0.7)
ROUNDS = 2
PEER_SECONDS_MAX = 30
SLOW_PEER_SECONDS_MAX = 3


def measure(plan: Plan, dataset: Dataset) -> list[Row]:
    """Run the systems in turn, and then again, so that a noisy spell does not fall on one alone."""
    row = Row(f"ingest, {dataset.name}", "rows/s", TARGETS[dataset.name])
    ndjson = Row(f"ingest as NDJSON, {dataset.name}", "rows/s")
    runs = [(s, s.best_format(dataset), row) for s in plan.systems if issubclass(s, Writer)]
    with_ndjson = dataset.name == "fleet" and Groundtrack in plan.systems
    if with_ndjson:
        runs.append((Groundtrack, Format.NDJSON, ndjson))

    sample = Sample(dataset)
    repeats = [] if plan.is_smoke_run else [run for run in runs if not run[0].is_slow]
    for system, form, its_row in runs + repeats * (ROUNDS - 1):
        with attempt(system.name, its_row), system(plan.workspace, dataset) as writer:
            rows, seconds = _ingest(plan, writer, form)
            if (held := writer.count_rows()) != rows:
                raise WrongAnswerError(f"it holds {held:,} rows, not {rows:,}")
            if isinstance(writer, Groundtrack):
                sample.check_tracks(writer)
                sample.check_states(writer)
            its_row.record(system.name, rows / seconds, rows / dataset.shape.rows)
    return [row, ndjson, _share(ndjson, row)] if with_ndjson else [row]


def level_the_field(bodies: Sequence[Path]) -> None:
    """Keep a run from paying to read its bodies, or for the last run's writes."""
    for body in bodies:
        body.read_bytes()
    os.sync()


def _ingest(plan: Plan, writer: Writer, form: Format) -> tuple[int, float]:
    """Return the rows sent, and the seconds until all of them were readable."""
    bodies = cached(writer.dataset, form)
    if writer.warm_up_seconds and not plan.is_smoke_run:
        writer.prepare_to_write()
        _send(writer, form, bodies, writer.warm_up_seconds)
    writer.prepare_to_write()
    level_the_field(bodies)

    seconds_max = plan.seconds(SLOW_PEER_SECONDS_MAX) if writer.is_slow else PEER_SECONDS_MAX
    start = time.perf_counter()
    rows = _send(writer, form, bodies, math.inf if isinstance(writer, Groundtrack) else seconds_max)
    return rows, time.perf_counter() - start


def _send(writer: Writer, form: Format, bodies: Sequence[Path], seconds_max: float) -> int:
    rows = rows_in(writer.dataset, writer.write(form, within(seconds_max, bodies)))
    writer.wait_until_readable(rows)
    return rows


def _share(ndjson: Row, line_protocol: Row) -> Row:
    row = Row("NDJSON against line protocol", "share", NDJSON_SHARE_TARGET)
    if OURS in ndjson.figures and OURS in line_protocol.figures:
        row.record(OURS, ndjson.figures[OURS].value / line_protocol.figures[OURS].value)
    return row
