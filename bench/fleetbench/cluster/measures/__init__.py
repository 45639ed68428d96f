"""The measures. Each module holds its own method and its own targets."""

from collections.abc import Callable
from typing import NamedTuple

from fleetbench.cluster.measures import cost, disk, ingest, live, scan
from fleetbench.cluster.plan import Plan
from fleetbench.results import Row


class Measure(NamedTuple):
    """A measure, and what the report says of it."""

    run: Callable[[Plan], list[Row]]
    note: str


MEASURES = {
    "ingest": Measure(ingest.measure, ingest.NOTE),
    "scan": Measure(scan.measure, scan.NOTE),
    "disk": Measure(disk.measure, disk.NOTE),
    "live": Measure(live.measure, live.NOTE),
    "cost": Measure(cost.measure, cost.NOTE),
}
