"""DuckDB, embedded in this process. Its figures include no HTTP."""

from collections.abc import Sequence
from functools import cache, partial
from types import ModuleType
from typing import Any

import pyarrow as pa
from typing_extensions import override

from fleetbench.load.threads import time_calls
from fleetbench.load.timing import Timing
from fleetbench.questions import Question
from fleetbench.systems import sql
from fleetbench.systems.base import Archive, Reader
from fleetbench.systems.install import python_package
from fleetbench.workspace import Workspace

FILE = "fleet.duckdb"
SETTINGS = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "storage_compatibility_version": "latest",  # for its newest compression
}


@cache
def _duckdb() -> ModuleType:
    return python_package("duckdb", "duckdb==2.0.1")


class DuckDb(Reader, Archive):
    """A table in order of vehicle and time, and an indexed table of states that is built once."""

    name = "DuckDB"

    @classmethod
    @override
    def install(cls, workspace: Workspace) -> str:
        return str(_duckdb().__version__)

    @override
    def start(self) -> None:
        database = _duckdb().connect(self.folder / FILE, config=SETTINGS)
        self._database = self.cleanup.enter_context(database)
        self._database.execute("set enable_progress_bar = false")

    @override
    def load(self) -> None:
        self._load_readings()
        self._database.execute("""
            create table states as
                from readings semi join
                (select vehicle_id, max(timestamp) as timestamp from readings group by all)
                using (vehicle_id, timestamp)
                order by vehicle_id;
            create unique index states_by_vehicle on states (vehicle_id);
            checkpoint
        """)

    @override
    def answer(self, question: Question) -> pa.Table:
        return self._database.sql(self._statement(question)).to_arrow_table()

    @override
    def time(self, questions: Sequence[Question], clients: int, seconds: int) -> Timing:
        calls = [partial(_as_json, self._database.cursor()) for _ in range(clients)]
        return time_calls(calls, [self._statement(question) for question in questions], seconds)

    @override
    def stored_bytes(self) -> int:
        self._load_readings()
        return (self.folder / FILE).stat().st_size

    def _statement(self, question: Question) -> str:
        return sql.select(question, self.dataset, "states")

    def _load_readings(self) -> None:
        self._database.execute(
            f"create table readings as from {sql.literal(self.dataset.parquet)}"
            " order by vehicle_id, timestamp; checkpoint"
        )


def _as_json(cursor: Any, statement: str) -> pa.Table:
    """Serialise each row, and hand the text over without making Python objects of it."""
    return cursor.sql(f"select to_json(answer) from ({statement}) answer").to_arrow_table()
