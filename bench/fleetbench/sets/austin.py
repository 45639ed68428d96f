"""Real positions of Capital Metro's buses in Austin, from the CapMetrics archive."""

from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from fleetbench.sets.dataset import TIME, Shape, save
from fleetbench.workspace import REPOSITORY

FOLDER = REPOSITORY.parent / "shared/data/tracks/capmetro-austin"

COLUMNS = {
    "vehicle_id": pa.string(),
    "timestamp": pa.timestamp("ms", "UTC"),
    "speed": pa.float64(),
    "route_id": pa.int32(),
    "trip_id": pa.int32(),
    "latitude": pa.float64(),
    "longitude": pa.float64(),
    "trip_headsign": pa.string(),
}


def files() -> tuple[Path, ...]:
    """List the archive's daily files, if it is beside the repository."""
    return tuple(sorted(FOLDER.glob("*.csv*")))


def convert(originals: Sequence[Path], folder: Path) -> None:
    """Write every row and column of the daily files as a set."""
    options = csv.ConvertOptions(column_types=COLUMNS, include_columns=list(COLUMNS))
    table = pa.concat_tables(csv.read_csv(path, convert_options=options) for path in originals)
    table = table.cast(pa.schema(COLUMNS | {"timestamp": TIME}))
    span_ms = pc.min_max(table["timestamp"].cast(pa.int64())).as_py()
    shape = Shape(
        rows=len(table),
        vehicles=len(table["vehicle_id"].unique()),
        seconds=(span_ms["max"] - span_ms["min"]) // 1000 + 1,
        start_ms=span_ms["min"],
        decimals={},
    )
    save(folder, [table], shape)
