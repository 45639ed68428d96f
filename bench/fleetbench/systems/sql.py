"""The questions in the SQL that QuestDB, ClickHouse and DuckDB share."""

from collections.abc import Callable

import pyarrow as pa

from fleetbench.questions import Box, Last, Question, Track, format_time
from fleetbench.sets.dataset import Dataset


def columns(dataset: Dataset) -> str:
    """List a set's columns."""
    return ", ".join(["vehicle_id", "timestamp", *dataset.signal_types])


def signal_definitions(dataset: Dataset, type_name: Callable[[pa.DataType], str]) -> str:
    """Define a set's signals for `create table`."""
    return ", ".join(f"{name} {type_name(kind)}" for name, kind in dataset.signal_types.items())


def select(question: Question, dataset: Dataset, states: str) -> str:
    """Put a question to the table `readings`, or to `states`, which has a row for a vehicle."""
    head = f"select {columns(dataset)} from"
    match question:
        case Last(vehicle):
            return f"{head} {states} where vehicle_id = '{vehicle}'"
        case Box(west, south, east, north):
            return (
                f"{head} {states} where longitude >= {west} and longitude <= {east}"
                f" and latitude >= {south} and latitude <= {north}"
            )
        case Track(vehicle, start_ms, end_ms):
            start, end = (format_time(ms, "%Y-%m-%d %H:%M:%S") for ms in (start_ms, end_ms))
            return (
                f"{head} readings where vehicle_id = '{vehicle}'"
                f" and timestamp >= '{start}' and timestamp < '{end}' order by timestamp"
            )
    raise ValueError(f"{question} is not asked in SQL")


def literal(value: object) -> str:
    """Quote a value as text."""
    return "'" + str(value).replace("'", "''") + "'"
