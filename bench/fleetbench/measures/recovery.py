"""The time from a kill under load until Groundtrack serves again."""

import time
from collections.abc import Iterator

from fleetbench.measures.background import writing
from fleetbench.measures.read_back import Sample
from fleetbench.plan import Plan
from fleetbench.results import OURS, AtMost, Row, attempt
from fleetbench.sets.bodies import Format, cached, sequel
from fleetbench.sets.dataset import Dataset
from fleetbench.systems.groundtrack import Groundtrack

TARGET_SECONDS = AtMost(2)
# The work of recovery depends on how much is not yet sealed, so the kills come at uneven times.
LOAD_SECONDS = [0.7, 1.3, 2.1]


def measure(plan: Plan, dataset: Dataset) -> list[Row]:
    """Send the set, kill the server several times as more arrives, and report the worst."""
    if Groundtrack not in plan.systems:
        return []
    row = Row(f"ready after a kill, {dataset.name}", "s", TARGET_SECONDS, less_is_better=True)
    bodies = sequel(dataset)
    with attempt(OURS, row), Groundtrack(plan.workspace, dataset) as store:
        store.write(Format.LINE_PROTOCOL, cached(dataset, Format.LINE_PROTOCOL))
        worst = max(_outage(store, bodies, load * plan.scale) for load in LOAD_SECONDS)
        Sample(dataset).check_tracks(store)
        row.record(OURS, worst)
    return [row]


def _outage(store: Groundtrack, bodies: Iterator[bytes], load_seconds: float) -> float:
    with writing(store, bodies) as sent:
        time.sleep(load_seconds)
        if sent.done():
            sent.result()  # the sender may fail because of the kill, but not before it
        killed = time.perf_counter()
        store.server.kill()
    store.start()
    return time.perf_counter() - killed
