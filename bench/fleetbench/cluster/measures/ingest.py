"""Rows a second of the `fleet` set, until HBase has them."""

import os
import time

from fleetbench.cluster import nodes
from fleetbench.cluster.plan import Plan
from fleetbench.cluster.stores import TEXTBOOKS, Ours
from fleetbench.measures.ingest import level_the_field
from fleetbench.measures.read_back import Sample
from fleetbench.results import OURS, Row, TimesBestPeer, attempt
from fleetbench.sets.bodies import Format, cached
from fleetbench.sets.dataset import Dataset

TARGET = TimesBestPeer(10)
# Three million rows.
TEXTBOOK_SECONDS = 750
# The best round counts, so the first serves to warm the servers up.
ROUNDS = 3
NOTE = (
    "the textbook design writes puts that were made beforehand, with HBase's default SYNC_WAL. "
    "Groundtrack parses text from HTTP, and writes with FSYNC_WAL."
)


def measure(plan: Plan) -> list[Row]:
    """Run the designs in turn, and then again, so that a noisy spell does not fall on one alone."""
    whole, prefix = plan.dataset("fleet"), plan.dataset("fleet", seconds=TEXTBOOK_SECONDS)
    rows = stored, merged, acknowledged, sealed = [
        Row("ingest, until HBase has it", "rows/s", TARGET),
        Row("ingest, until merged and compacted", "rows/s"),
        Row("ingest with Kafka, until acknowledged", "rows/s"),
        Row("ingest with Kafka, until HBase has it", "rows/s"),
    ]
    for _ in range(1 if plan.is_smoke_run else ROUNDS):
        for textbook in TEXTBOOKS:
            with attempt(textbook.name, stored), textbook(plan, prefix) as table:
                os.sync()
                rate = prefix.shape.rows / table.ingest()
                Sample(prefix).check_tracks(table)
                stored.record(table.name, rate, prefix.shape.rows / whole.shape.rows)
        _run_ours(plan, whole, 0, stored, merged)
        _run_ours(plan, whole, 1, acknowledged, sealed)
    sealed.figures |= {peer: figure for peer, figure in stored.figures.items() if peer != OURS}
    return rows


def _run_ours(plan: Plan, dataset: Dataset, brokers: int, acknowledged: Row, done: Row) -> None:
    """`done` ends with the last seal if Kafka holds the log, and otherwise with a compaction."""
    bodies, rows = cached(dataset, Format.LINE_PROTOCOL), dataset.shape.rows
    with attempt(OURS, acknowledged, done), Ours(plan, dataset, brokers) as store:
        level_the_field(bodies)
        start = time.perf_counter()
        store.write(Format.LINE_PROTOCOL, bodies)
        acknowledged_at = time.perf_counter()
        sealed_at = nodes.end_of_sealing(store.server) if brokers else None
        store.compact()
        done_at = sealed_at or time.perf_counter()

        nodes.check_count(store.server, rows)
        sample = Sample(dataset)
        sample.check_tracks(store)
        sample.check_states(store)
        acknowledged.record(OURS, rows / (acknowledged_at - start))
        done.record(OURS, rows / (done_at - start))
