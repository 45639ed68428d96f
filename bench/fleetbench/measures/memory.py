"""Groundtrack's peak memory, and whether it grows with the history."""

from itertools import islice

from fleetbench.measures.read_back import Sample
from fleetbench.plan import Plan
from fleetbench.results import OURS, AtMost, Row, attempt
from fleetbench.sets.bodies import Format, cached, sequel
from fleetbench.sets.dataset import Dataset
from fleetbench.systems.groundtrack import Groundtrack

TARGET_MIB = AtMost(1024)
GROWTH_TARGET = AtMost(1.2)
HISTORY_FACTOR = 10


def measure(plan: Plan, dataset: Dataset) -> list[Row]:
    """Send the set at full speed, and then nine times as much again."""
    if Groundtrack not in plan.systems:
        return []
    longer = f"{HISTORY_FACTOR} times the history"
    rows = first, last, growth = [
        Row(f"peak memory, {dataset.name}", "MiB", TARGET_MIB, less_is_better=True),
        Row(f"peak memory, {longer}", "MiB", TARGET_MIB, less_is_better=True),
        Row(f"growth of memory, {longer}", "factor", GROWTH_TARGET, less_is_better=True),
    ]
    bodies = cached(dataset, Format.LINE_PROTOCOL)
    with attempt(OURS, *rows), Groundtrack(plan.workspace, dataset) as store:
        store.write(Format.LINE_PROTOCOL, bodies)
        first_mib = store.server.peak_rss_mib()
        store.write(
            Format.LINE_PROTOCOL, islice(sequel(dataset), (HISTORY_FACTOR - 1) * len(bodies))
        )
        last_mib = store.server.peak_rss_mib()
        Sample(dataset).check_tracks(store)
        first.record(OURS, first_mib)
        last.record(OURS, last_mib)
        growth.record(OURS, last_mib / first_mib)
    return rows
