"""How CPU and memory grow with vehicles and with nodes, and what that suggests for a million."""

from collections.abc import Sequence
from statistics import linear_regression
from typing import NamedTuple

from fleetbench.cluster.plan import Plan
from fleetbench.cluster.traffic import Load, Outcome, drive, node_name, warm_up
from fleetbench.results import OURS, Row, attempt, ours

# Vehicles and nodes.
RUNS = [(25_000, 1), (50_000, 1), (100_000, 1), (200_000, 1), (100_000, 2), (100_000, 3)]
SMOKE_RUNS = [(25_000, 1), (200_000, 1)]
SECONDS_MAX = 40
SLOPE_VEHICLES = 100_000
EXTRAPOLATED_VEHICLES = 1_000_000
NOTE = (
    "the figures for a million vehicles are not measured. They extend straight lines through the "
    "runs with one node, which are too short for the larger merges and compactions. HBase includes "
    "HDFS. The JVMs' memory follows their heap settings and earlier runs, so it is not fitted."
)


class Point(NamedTuple):
    """What one run used."""

    vehicles: int
    taken_per_second: float
    cores: dict[str, float]
    resident_mib: dict[str, float]


def measure(plan: Plan) -> list[Row]:
    """Run each load briefly through one broker, and fit the runs that have one node."""
    seconds = min(plan.live_seconds, SECONDS_MAX)
    runs = SMOKE_RUNS if plan.is_smoke_run else RUNS
    loads = [Load(plan.vehicles(vehicles), seconds, 1, nodes) for vehicles, nodes in runs]
    rows, points = [], []
    for load in loads:
        title = f"cost, {load.vehicles:,} vehicles, cluster of {load.nodes}"
        rows.append(taken := Row(f"{title}: taken", "readings/s"))
        with attempt(OURS, taken):
            if load is loads[0]:
                warm_up(plan, load)
            with drive(plan, load) as outcome:
                point = _point(load, outcome)
            taken.record(OURS, point.taken_per_second)
            for group, cores in point.cores.items():
                rows.append(ours(f"{title}: CPU of {group}", cores, "cores"))
                rows.append(ours(f"{title}: memory of {group}", point.resident_mib[group], "MiB"))
            if load.nodes == 1:
                points.append(point)
    return rows + _fits(points)


def _point(load: Load, outcome: Outcome) -> Point:
    groups = {
        "the nodes": [outcome.usage[node_name(index)] for index in range(load.nodes)],
        "Kafka": [outcome.usage["Kafka"]],
        "HBase": [outcome.usage["HBase"], outcome.usage["HDFS"]],
    }
    cores = {name: sum(part.cores for part in parts) for name, parts in groups.items()}
    memory = {name: sum(part.resident_mib for part in parts) for name, parts in groups.items()}
    return Point(load.vehicles, outcome.taken_per_second, cores, memory)


def _fits(points: Sequence[Point]) -> list[Row]:
    # CPU is fitted to the readings that were really taken, or a run that lagged would seem cheap.
    rates, sizes = [p.taken_per_second for p in points], [p.vehicles for p in points]
    if len(set(rates)) < 2 or len(set(sizes)) < 2:
        return []
    rows = []
    for group in points[0].cores:
        rows += _fit(f"CPU of {group}", "cores", rates, [p.cores[group] for p in points])
    memory = [point.resident_mib["the nodes"] for point in points]
    return rows + _fit("memory of a node", "MiB", sizes, memory)


def _fit(what: str, unit: str, vehicles: Sequence[float], used: Sequence[float]) -> list[Row]:
    slope, intercept = linear_regression(vehicles, used)
    extrapolated = intercept + slope * EXTRAPOLATED_VEHICLES
    return [
        ours(f"fit, {what}: with no vehicles", intercept, unit),
        ours(f"fit, {what}: for each {SLOPE_VEHICLES:,}", slope * SLOPE_VEHICLES, unit),
        ours(f"extrapolation, {what}: {EXTRAPOLATED_VEHICLES:,} vehicles", extrapolated, unit),
    ]
