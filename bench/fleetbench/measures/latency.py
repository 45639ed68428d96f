"""Groundtrack's slowest replies about live state while readings pour in."""

import time
from collections.abc import Iterator

from fleetbench.errors import NotRunError
from fleetbench.measures.background import writing
from fleetbench.measures.queries import CLIENTS
from fleetbench.plan import Plan
from fleetbench.questions import variants
from fleetbench.results import OURS, AtMost, Row, attempt
from fleetbench.sets.bodies import BODY_LINES, sequel
from fleetbench.sets.dataset import Dataset
from fleetbench.systems.groundtrack import Groundtrack
from fleetbench.waiting import paced

TARGET_MS = AtMost(10)
ROWS_PER_SECOND = 100_000
PACE_SHARE_MIN = 0.9
SECONDS = 10


def measure(plan: Plan, dataset: Dataset) -> list[Row]:
    """Fill a store with the set, and ask as fast as it answers while the set's sequel arrives."""
    if Groundtrack not in plan.systems:
        return []
    rows = {
        name: Row(
            f"p99 of {name} under ingest, {dataset.name}", "ms", TARGET_MS, less_is_better=True
        )
        for name in ("last", "box")
    }
    bodies = sequel(dataset)
    with attempt(OURS, *rows.values()), Groundtrack(plan.workspace, dataset) as store:
        store.ingest()
        for name, row in rows.items():
            row.record(OURS, _p99_ms(store, name, bodies, plan.seconds(SECONDS)))
    return list(rows.values())


def _p99_ms(store: Groundtrack, question: str, bodies: Iterator[bytes], seconds: int) -> float:
    questions = variants(question, store.dataset.shape)
    start = time.perf_counter()
    with writing(store, paced(ROWS_PER_SECOND / BODY_LINES, bodies)) as sent:
        timing = store.time(questions, CLIENTS, seconds)
        elapsed = time.perf_counter() - start
    if (rate := sent.result() * BODY_LINES / elapsed) < PACE_SHARE_MIN * ROWS_PER_SECOND:
        raise NotRunError(f"ingest fell to {rate:,.0f} rows a second")
    return timing.p99_ms
