"""A set on disk: `readings.parquet` in order of arrival, and `fleet.json` with its shape."""

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

READINGS_FILE = "readings.parquet"
SHAPE_FILE = "fleet.json"
TIME = pa.timestamp("ms")


def vehicle_id(number: int) -> str:
    """Name a generated vehicle. Numbers start at 1."""
    return f"VID-{number:06}"


@dataclass(frozen=True)
class Shape:
    """The contents of `fleet.json`."""

    rows: int
    vehicles: int
    seconds: int
    start_ms: int
    decimals: dict[str, int]
    """For each signal; 0 for an integer."""

    @property
    def end_ms(self) -> int:
        """A time just after the last reading."""
        return self.start_ms + self.seconds * 1000


def save(folder: Path, tables: Iterable[pa.Table], shape: Shape) -> None:
    """Write a set. The shape goes last, so an interrupted set is not taken for a whole one."""
    rest = iter(tables)
    first = next(rest)
    with pq.ParquetWriter(folder / READINGS_FILE, first.schema) as writer:
        for table in chain([first], rest):
            writer.write_table(table)
    (folder / SHAPE_FILE).write_text(json.dumps(asdict(shape)))


def is_set(folder: Path) -> bool:
    """Say whether a folder holds a whole set."""
    return (folder / READINGS_FILE).exists() and (folder / SHAPE_FILE).exists()


@dataclass(frozen=True)
class Dataset:
    """A set of readings. Every system's answers are checked against it."""

    name: str
    folder: Path
    cache: Path
    """Where its request bodies are kept. `folder` may be read-only."""
    originals: tuple[Path, ...] = ()
    """The files that a real set came from."""

    @property
    def parquet(self) -> Path:
        """The file of readings."""
        return self.folder / READINGS_FILE

    @cached_property
    def shape(self) -> Shape:
        """Its size, its span and its signals."""
        return Shape(**json.loads((self.folder / SHAPE_FILE).read_text()))

    @cached_property
    def signal_types(self) -> dict[str, pa.DataType]:
        """The narrowest type for each signal, which favours the peers that need a schema."""
        types = {field.name: field.type for field in pq.read_schema(self.parquet)}
        del types["vehicle_id"], types["timestamp"]
        for name in [name for name, kind in types.items() if pa.types.is_integer(kind)]:
            bounds = [(s.min, s.max) for s in self._statistics[name] if s.has_min_max]
            largest = int(np.abs(bounds).max(initial=0))
            types[name] = pa.from_numpy_dtype(np.min_scalar_type(-largest - 1))
        return types

    @cached_property
    def is_sparse(self) -> bool:
        """Whether most values are absent."""
        absent = sum(s.null_count for column in self._statistics.values() for s in column)
        return bool(absent > self.shape.rows * len(self._statistics) / 2)

    @cached_property
    def latest(self) -> pa.Table:
        """Each vehicle's last reading, in a set whose vehicles report once a second."""
        return self.select(pc.field("timestamp") >= pa.scalar(self.shape.end_ms - 1000, TIME))

    def select(self, condition: pc.Expression) -> pa.Table:
        """Return the readings that meet a condition."""
        return pq.read_table(self.parquet, filters=condition)

    @cached_property
    def _statistics(self) -> dict[str, list[pq.Statistics]]:
        metadata = pq.read_metadata(self.parquet)
        groups = [metadata.row_group(index) for index in range(metadata.num_row_groups)]
        return {
            name: [group.column(index).statistics for group in groups]
            for index, name in enumerate(metadata.schema.names)
        }
