"""Bytes a row on disk, once all is merged."""

from fleetbench.plan import Plan
from fleetbench.results import AtMost, Row, attempt
from fleetbench.sets.dataset import Dataset
from fleetbench.systems.base import Archive

TARGETS = {"fleet": AtMost(2.2), "wide": AtMost(9.6), "austin": AtMost(6.5)}


def measure(plan: Plan, dataset: Dataset) -> list[Row]:
    """Store the set in each system, with its default compression."""
    row = Row(f"size, {dataset.name}", "bytes/row", TARGETS[dataset.name], less_is_better=True)
    for system in plan.systems:
        if issubclass(system, Archive):
            with attempt(system.name, row), system(plan.workspace, dataset) as archive:
                row.record(system.name, archive.stored_bytes() / dataset.shape.rows)
    return [row]
