"""Comparing a system's answer with the right one, value by value."""

from collections.abc import Mapping, Sequence
from typing import Any

import pyarrow as pa

from fleetbench.errors import WrongAnswerError

ORDER = [("vehicle_id", "ascending"), ("timestamp", "ascending")]


def from_records(records: Sequence[Mapping[str, Any]]) -> pa.Table:
    """Make a table of JSON objects, whose keys may differ."""
    return pa.Table.from_struct_array(pa.array(records)) if records else pa.table({})


def check(what: str, answer: pa.Table, right: pa.Table) -> None:
    """Require the same rows, with exactly the same values. Further columns are let be.

    The vehicles may come in any order, but each one's readings must be in time order.
    """
    if len(answer) != len(right):
        raise WrongAnswerError(f"{what}: {len(answer):,} rows, not {len(right):,}")
    answer = pa.table({field.name: _column(answer, field) for field in right.schema})
    answer, right = answer.sort_by("vehicle_id"), right.sort_by(ORDER)  # the sort is stable
    for name in right.column_names:
        if not answer[name].equals(right[name]):
            pairs = enumerate(zip(answer[name].to_pylist(), right[name].to_pylist(), strict=True))
            row, (got, wanted) = next((row, pair) for row, pair in pairs if pair[0] != pair[1])
            raise WrongAnswerError(f"{what}: {name} in row {row} is {got}, not {wanted}")


def _column(answer: pa.Table, field: pa.Field) -> pa.Array:
    """Return a column in the set's type, whichever way the system spelt it."""
    if field.name not in answer.column_names:
        return pa.nulls(len(answer), field.type)
    column = answer[field.name]
    try:
        if pa.types.is_timestamp(field.type) and pa.types.is_string(column.type):
            column = column.cast(pa.timestamp("ns", "UTC"))
        return column.cast(field.type)
    except pa.ArrowInvalid as error:
        raise WrongAnswerError(f"{field.name}: {error}") from error
