"""Rows a second from one vehicle's 30 days, decoded to numbers."""

import time
from statistics import median

import numpy as np
import pyarrow.parquet as pq

from fleetbench.cluster.plan import Plan
from fleetbench.cluster.stores import TEXTBOOKS, Ours, Textbook
from fleetbench.errors import WrongAnswerError
from fleetbench.load import http
from fleetbench.results import OURS, Row, TimesBestPeer, attempt
from fleetbench.sets.dataset import Dataset, vehicle_id

TARGET = TimesBestPeer(10)
VEHICLE = vehicle_id(1)
# The first, and then the warm ones.
RUNS = 8
NOTE = (
    "both designs are read by one thread through the native client, from compacted tables. "
    "Opening the store is not timed. The text from HTTP is received but not parsed."
)


def measure(plan: Plan) -> list[Row]:
    """Store one vehicle's month in each design in turn, and read it several times."""
    dataset = plan.dataset("month", vehicles=1)
    rows = warm, first, as_text = [
        Row("scan, warm", "rows/s", TARGET),
        Row("scan, first", "rows/s"),
        Row("scan through HTTP, as NDJSON", "rows/s"),
    ]
    for textbook in TEXTBOOKS:
        with attempt(textbook.name, warm, first), textbook(plan, dataset) as table:
            table.load()
            _scan(table, first, warm)
    with attempt(OURS, *rows), Ours(plan, dataset) as store:
        store.load()
        store.server.stop()
        _scan(store, first, warm)
        store.serve()
        as_text.record(OURS, median(_download(store) for _ in range(RUNS)))
    return rows


def _scan(store: Ours | Textbook, first: Row, warm: Row) -> None:
    runs = store.namespace.helper("scan", store.design, VEHICLE, f"--runs={RUNS}")
    right = _digest(store.dataset)
    if wrong := [run["digest"] for run in runs if run["digest"] != right]:
        raise WrongAnswerError(f"a scan gave {wrong[0]}, not {right}")
    rates = [right["rows"] / run["seconds"] for run in runs]
    first.record(store.name, rates[0])
    warm.record(store.name, median(rates[1:]))


def _download(store: Ours) -> float:
    shape = store.dataset.shape
    path = f"/v1/vehicles/{VEHICLE}/track?format=ndjson&signals={','.join(shape.decimals)}"
    start = time.perf_counter()
    text = http.fetch(store.port, path)
    seconds = time.perf_counter() - start
    if (lines := text.count(b"\n")) != shape.rows:
        raise WrongAnswerError(f"the track has {lines:,} rows, not {shape.rows:,}")
    return shape.rows / seconds


def _digest(dataset: Dataset) -> dict[str, int]:
    """Work out from the set what `Digest` in `crates/baseline` must come to."""
    table = pq.read_table(dataset.parquet)
    bits = table["timestamp"].to_numpy().astype(np.uint64)
    for name in dataset.shape.decimals:
        bits += table[name].to_numpy().astype(np.float64).view(np.uint64)
    numbers = np.arange(1, len(table) + 1, dtype=np.uint64)
    return {"rows": len(table), "checksum": int((bits * numbers).sum())}
