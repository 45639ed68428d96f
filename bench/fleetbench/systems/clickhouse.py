"""ClickHouse, embedded in this process as chdb. Its figures include no HTTP."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from functools import cache, partial
from pathlib import Path
from types import ModuleType
from typing import Any

import pyarrow as pa
from typing_extensions import override

from fleetbench.errors import NotRunError
from fleetbench.load.http import CONNECTIONS
from fleetbench.load.threads import share_out, time_calls
from fleetbench.load.timing import Timing
from fleetbench.questions import Question
from fleetbench.sets.bodies import Body, Format
from fleetbench.sets.dataset import Dataset, vehicle_id
from fleetbench.systems import sql
from fleetbench.systems.base import Archive, Reader, Writer
from fleetbench.systems.install import python_package
from fleetbench.workspace import Workspace

TEXT = "LowCardinality(String)"
TYPES = {
    pa.int8(): "Int8",
    pa.int16(): "Int16",
    pa.int32(): "Int32",
    pa.float64(): "Float64",
    pa.string(): TEXT,
}
FORMATS = {Format.CSV: "CSV", Format.NDJSON: "JSONEachRow"}
INSERT_SETTINGS = [
    "async_insert = 0",
    "input_format_parallel_parsing = 0",  # the connections already fill the cores
    "date_time_input_format = 'basic'",
    "input_format_read_datetime_number_as_raw_value = 1",  # or JSON times are read as seconds
]


@cache
def _chdb() -> ModuleType:
    return python_package("chdb", "chdb==4.6.0", "chdb-core==26.12.0")


class ClickHouse(Writer, Reader, Archive):
    """A MergeTree in order of vehicle and time, and a table of the latest states."""

    name = "ClickHouse"
    warm_up_seconds = 0.5

    @classmethod
    @override
    def install(cls, workspace: Workspace) -> str:
        return str(_chdb().engine_version)

    @override
    def start(self) -> None:
        self._connection = self._connect()

    @classmethod
    @override
    def best_format(cls, dataset: Dataset) -> Format:
        return Format.NDJSON if dataset.is_sparse else Format.CSV

    @override
    def prepare_to_write(self) -> None:
        # A fixed-width id and LZ4 are much faster to write than the defaults.
        width = len(vehicle_id(self.dataset.shape.vehicles))
        is_fixed = width == len(vehicle_id(1))
        self._create_table(f"FixedString({width})" if is_fixed else "String", "codec(LZ4)")
        self._writers = [self._connect() for _ in range(CONNECTIONS)]
        for connection in self._writers:
            connection.query(f"set {', '.join(INSERT_SETTINGS)}")

    @override
    def write(self, form: Format, bodies: Iterable[Body]) -> int:
        idle = list(self._writers)

        def insert_share(share: Iterator[Body]) -> None:
            connection = idle.pop()
            for body in share:
                with connection.send_insert("insert into readings", FORMATS[form]) as insert:
                    insert.append(body.read_bytes() if isinstance(body, Path) else body)
                    insert.finish()

        try:
            return share_out(bodies, insert_share, CONNECTIONS)
        except RuntimeError as error:
            raise NotRunError(str(error)[:300]) from error

    @override
    def count_rows(self) -> int:
        return self._number("select count() from readings")

    @override
    def load(self) -> None:
        self._load_readings()
        self._connection.query(
            "create table states as readings engine ReplacingMergeTree(timestamp)"
            " order by vehicle_id settings index_granularity = 1024"
        )
        self._connection.query("insert into states select * from readings")
        self._connection.query("optimize table states final")

    @override
    def answer(self, question: Question) -> pa.Table:
        reply = self._connection.query(self._statement(question), "ArrowStream")
        return pa.ipc.open_stream(reply.bytes()).read_all()

    @override
    def time(self, questions: Sequence[Question], clients: int, seconds: int) -> Timing:
        calls = [partial(self._connect().query, format="JSONEachRow") for _ in range(clients)]
        return time_calls(calls, [self._statement(question) for question in questions], seconds)

    @override
    def stored_bytes(self) -> int:
        self._load_readings()
        return self._number(
            "select sum(bytes_on_disk) from system.parts where active and table = 'readings'"
        )

    def _statement(self, question: Question) -> str:
        return sql.select(question, self.dataset, "states final")

    def _load_readings(self) -> None:
        self._create_table(TEXT)
        source = f"file({sql.literal(self.dataset.parquet)})"
        self._connection.query(f"insert into readings select * from {source}")
        self._connection.query("optimize table readings final")

    def _create_table(self, id_type: str, codec: str = "") -> None:
        # Absent values become zeros. That loses the difference, but is faster than `Nullable`.
        signals = sql.signal_definitions(self.dataset, lambda kind: f"{TYPES[kind]} {codec}")
        # A file for each of hundreds of columns is slow, and runs out of file handles.
        compact = " settings min_bytes_for_wide_part = '1Ti'" if self.dataset.is_sparse else ""
        self._connection.query("drop table if exists readings sync")
        self._connection.query(
            f"create table readings (vehicle_id {id_type} {codec},"
            f" timestamp DateTime64(3, 'UTC') {codec}, {signals})"
            f" engine MergeTree order by (vehicle_id, timestamp){compact}"
        )

    def _number(self, statement: str) -> int:
        return int(self._connection.query(statement).bytes())

    def _connect(self) -> Any:
        connection = self.cleanup.enter_context(closing(_chdb().connect(str(self.folder))))
        connection.query("set session_timezone = 'UTC'")
        return connection
