"""A large fleet that sends once a second, and how soon its readings can be read on every node."""

import numpy as np

from fleetbench.cluster import nodes
from fleetbench.cluster.plan import Plan
from fleetbench.cluster.traffic import Load, Outcome, drive, node_name, warm_up
from fleetbench.results import OURS, AtLeast, AtMost, Row, attempt, ours

VEHICLES_BY_BROKERS = {1: 250_000, 3: 100_000}
TARGET_SECONDS = AtMost(5)
PERCENTILES = {"p50": 50, "p99": 99, "maximum": 100}
# The simulator's time includes its start, and its last upload from the vehicles in an outage.
PACE_SHARE_MIN = 0.95
NOTE = (
    "a delay lasts until the slowest node shows a probe. The delays hold for the stated fleet only "
    "if the simulator kept its pace. Readings that it repeats on purpose must be stored once."
)


def measure(plan: Plan) -> list[Row]:
    """Hold each load, and then count all that is stored."""
    rows = []
    for brokers, vehicles in VEHICLES_BY_BROKERS.items():
        load = Load(plan.vehicles(vehicles), plan.live_seconds, brokers, plan.live_nodes)
        title = f"live, {load.vehicles:,} vehicles, Kafka of {brokers}"
        stored = Row(f"{title}: sent and stored in {load.seconds} s", "readings")
        with attempt(OURS, stored):
            warm_up(plan, load)
            with drive(plan, load) as outcome:
                rows += _rows(title, load, outcome)
                nodes.compact(outcome.nodes[0])
                nodes.check_count(outcome.nodes[0], outcome.readings)
                stored.record(OURS, outcome.readings)
        rows.append(stored)
    return rows


def _rows(title: str, load: Load, outcome: Outcome) -> list[Row]:
    pace = AtLeast(PACE_SHARE_MIN * load.vehicles)
    rows = [ours(f"{title}: simulator's pace", outcome.sent_per_second, "readings/s", pace)]
    for view, delays in outcome.delays.items():
        for name, percent in PERCENTILES.items():
            delay = float(np.percentile(delays, percent))
            rows.append(ours(f"{title}: {name} delay of {view}", delay, "s", TARGET_SECONDS))
    for index, node in enumerate(outcome.nodes):
        rows.append(ours(f"{title}: peak memory of {node_name(index)}", node.peak_rss_mib(), "MiB"))
    for group, usage in outcome.usage.items():
        rows.append(ours(f"{title}: CPU of {group}", usage.cores, "cores"))
    return rows
