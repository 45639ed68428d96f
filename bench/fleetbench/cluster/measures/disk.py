"""Bytes a reading in HDFS, once all is merged, flushed and major-compacted."""

from fleetbench.cluster.plan import Plan
from fleetbench.cluster.stores import Ours, PackedTextbook
from fleetbench.measures.read_back import Sample
from fleetbench.results import Row, TimesBestPeer, attempt

TARGET = TimesBestPeer(5)
NOTE = "every file in the tables' folders counts, once. Groundtrack has three tables."


def measure(plan: Plan) -> list[Row]:
    """Store the whole `fleet` set in each design."""
    dataset = plan.dataset("fleet")
    row = Row("disk", "bytes/row", TARGET, less_is_better=True)
    sample = Sample(dataset)
    for store in (PackedTextbook(plan, dataset), Ours(plan, dataset)):
        with attempt(store.name, row), store:
            size = store.stored_bytes()
            sample.check_tracks(store)
            row.record(store.name, size / dataset.shape.rows)
    return [row]
