"""A set as text request bodies."""

import enum
from collections.abc import Iterable, Iterator
from itertools import count
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from fleetbench.sets.dataset import Dataset
from fleetbench.workspace import progress

BODY_LINES = 10_000
TIME_DIGITS = 13  # of epoch milliseconds, from 2001 to 2286

Body = Path | bytes


class Format(enum.Enum):
    """A text format, with its media type. Times are in milliseconds, and CSV has no header."""

    LINE_PROTOCOL = "text/plain"
    NDJSON = "application/x-ndjson"
    CSV = "text/csv"


def render(dataset: Dataset, form: Format) -> Iterator[bytes]:
    """Make the bodies one at a time, for a load that is not timed."""
    for batch in pq.ParquetFile(dataset.parquet).iter_batches(BODY_LINES):
        yield as_bytes(_lines(batch, dataset.shape.decimals, form))


def cached(dataset: Dataset, form: Format) -> list[Path]:
    """Return the bodies as files, which cost the sender next to nothing."""
    folder = dataset.cache / form.name.lower()
    if not folder.exists():
        progress(f"writing {dataset.name} as {folder.name}")
        partial = folder.with_suffix(".partial")
        partial.mkdir(exist_ok=True)
        for index, body in enumerate(render(dataset, form)):
            (partial / f"{index:06}").write_bytes(body)
        partial.rename(folder)
    return sorted(folder.iterdir())


def rows_in(dataset: Dataset, body_count: int) -> int:
    """Count the rows in a set's first bodies."""
    return min(body_count * BODY_LINES, dataset.shape.rows)


def sequel(dataset: Dataset) -> Iterator[bytes]:
    """Continue a set without end, as line protocol, by replaying it at ever later times."""
    paths = cached(dataset, Format.LINE_PROTOCOL)
    span_ms = dataset.shape.seconds * 1000
    return (_shift(path, by_ms) for by_ms in count(span_ms, span_ms) for path in paths)


def join(parts: Iterable[pa.Array | str], separator: str = "") -> pa.Array:
    """Join text row by row, leaving out absent parts."""
    return pc.binary_join_element_wise(*parts, separator, null_handling="skip")


def as_bytes(lines: pa.Array) -> bytes:
    """Return lines as one text, with a newline after each."""
    ended = join([lines, "\n"])
    _, offsets, text = ended.buffers()
    return bytes(text[: np.frombuffer(offsets, np.int32)[len(ended)]])


def _lines(batch: pa.RecordBatch, decimals: dict[str, int], form: Format) -> pa.Array:
    vehicle = batch["vehicle_id"]
    time = batch["timestamp"].cast(pa.int64()).cast(pa.string())
    values = {name: _fixed_point(batch[name], places) for name, places in decimals.items()}

    def field(prefix: str, name: str, suffix: str = "") -> pa.Array:
        return pc.binary_join_element_wise(prefix, values[name], suffix, "")  # absent stays absent

    match form:
        case Format.LINE_PROTOCOL:
            fields = [field(f"{name}=", name, "" if decimals[name] else "i") for name in values]
            return join(["readings,vehicle_id=", vehicle, " ", join(fields, ","), " ", time])
        case Format.NDJSON:
            fields = [field(f',"{name}":', name) for name in values]
            return join(['{"vehicle_id":"', vehicle, '","timestamp":', time, *fields, "}"])
        case Format.CSV:
            return join([vehicle, time, *(text.fill_null("") for text in values.values())], ",")


def _fixed_point(column: pa.Array, places: int) -> pa.Array:
    """Print numbers with all their decimals, trailing zeros included, as devices do."""
    scaled = pc.round(pc.multiply(column, 10.0**places)).cast(pa.int64())
    return scaled.view(pa.decimal64(18, places)).cast(pa.string())


def _shift(path: Path, by_ms: int) -> bytes:
    """Rewrite the time that ends each line. Several times faster than rendering again."""
    text = np.fromfile(path, np.uint8)
    at = np.flatnonzero(text == ord("\n"))[:, None] + np.arange(-TIME_DIGITS, 0)
    powers = 10 ** np.arange(TIME_DIGITS, dtype=np.int64)[::-1]
    # A body holds few distinct times, so only those are converted.
    times, index = np.unique((text[at] - ord("0")) @ powers, return_inverse=True)
    text[at] = ((times + by_ms)[:, None] // powers % 10 + ord("0")).astype(np.uint8)[index]
    return text.tobytes()
