"""QuestDB: line protocol in, SQL over HTTP out."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

import pyarrow as pa
from typing_extensions import override

from fleetbench.load import http, wrk
from fleetbench.load.timing import Timing
from fleetbench.processes import free_port
from fleetbench.questions import Last, Question, Track
from fleetbench.systems import sql
from fleetbench.systems.base import HttpWriter, Reader
from fleetbench.systems.install import maven_jar, newest_java
from fleetbench.waiting import wait_for
from fleetbench.workspace import Workspace

VERSION = "9.3.4"
TYPES = {pa.int8(): "byte", pa.int16(): "short", pa.int32(): "int", pa.float64(): "double"}
NEWEST = "latest on timestamp partition by vehicle_id"
SCAN_VEHICLES_MAX = 10_000  # up to here, scanning back for a state beats the index

# By default it listens on every address, on several protocols, and reports its usage.
SERVER_CONF = """\
http.net.bind.to=127.0.0.1:{port}
http.min.enabled=false
line.tcp.enabled=false
line.udp.enabled=false
pg.enabled=false
telemetry.enabled=false
query.timeout=5m
cairo.sql.copy.root={imports}
config.validation.strict=true
"""
# By default it logs every query.
LOG_CONF = """\
writers=stdout
w.stdout.class=io.questdb.log.LogConsoleWriter
w.stdout.level=ERROR
"""


class QuestDb(HttpWriter, Reader):
    """Acknowledges a write once it is in the log, unsynced, and shows it later."""

    name = "QuestDB"
    warm_up_seconds = 3  # for the JIT compiler
    warm_up_requests_seconds = 5
    _is_indexed = False

    @classmethod
    @override
    def install(cls, workspace: Workspace) -> str:
        _jar(workspace)
        return f"{VERSION} on Java {newest_java()[0]}"

    @override
    def start(self) -> None:
        self.port = free_port()
        conf = self.folder / "conf"
        conf.mkdir()
        settings = SERVER_CONF.format(port=self.port, imports=self.dataset.folder)
        (conf / "server.conf").write_text(settings)
        (conf / "log.conf").write_text(LOG_CONF)
        java = [newest_java()[1], "-XX:+UseParallelGC", "-Dcontainerized=false"]
        main = ["-p", _jar(self.workspace), "-m", "io.questdb/io.questdb.ServerMain"]
        self.spawn(*java, *main, "-d", self.folder, port=self.port)

    @override
    def prepare_to_write(self) -> None:
        # Like Groundtrack, it then stores a repeated reading once, at no cost in speed on `fleet`.
        self._create_table("dedup upsert keys(timestamp, vehicle_id)")

    @override
    def wait_until_readable(self, rows: int) -> None:
        wait_for("rows to be readable", lambda: self.count_rows() >= rows)

    @override
    def count_rows(self) -> int:
        return int(self._run("select count() from readings")["dataset"][0][0])

    @override
    def load(self) -> None:
        self._create_table()
        signals = ", ".join(self.dataset.signal_types)
        self._run(
            f"insert into readings select vehicle_id, timestamp::timestamp, {signals}"
            f" from read_parquet({sql.literal(self.dataset.parquet.name)})"
        )
        self.wait_until_readable(self.dataset.shape.rows)

    @override
    def answer(self, question: Question) -> pa.Table:
        if isinstance(question, Track) or self.dataset.shape.vehicles > SCAN_VEHICLES_MAX:
            self._add_index()
        reply = self._run(self._statement(question))
        names = [column["name"] for column in reply["columns"]]
        rows = reply["dataset"]
        return pa.table({name: [row[at] for row in rows] for at, name in enumerate(names)})

    @override
    def time(self, questions: Sequence[Question], clients: int, seconds: int) -> Timing:
        paths = [_path(self._statement(question)) for question in questions]
        return wrk.get(self.port, paths, clients, seconds)

    def _statement(self, question: Question) -> str:
        if isinstance(question, Last):
            return f"{sql.select(question, self.dataset, 'readings')} {NEWEST}"
        return sql.select(question, self.dataset, f"(readings {NEWEST})")

    def _create_table(self, options: str = "") -> None:
        shape = self.dataset.shape
        self._run("drop table if exists readings")
        self._run(
            f"create table readings (vehicle_id symbol capacity {max(256, 2 * shape.vehicles)},"
            f" timestamp timestamp, {sql.signal_definitions(self.dataset, TYPES.__getitem__)})"
            f" timestamp(timestamp) partition by {'day' if shape.seconds > 86_400 else 'hour'}"
            f" wal {options}"
        )

    def _add_index(self) -> None:
        if self._is_indexed:
            return
        rows_per_block = min(256, max(4, self.dataset.shape.seconds))
        self._run(
            f"alter table readings alter column vehicle_id add index capacity {rows_per_block}"
        )
        applied = "select * from wal_tables() where name = 'readings' and writerTxn = sequencerTxn"
        wait_for("the index", lambda: self._run(applied)["dataset"])
        self._is_indexed = True

    def _run(self, statement: str) -> Any:
        return http.fetch_json(self.port, _path(statement))


def _path(statement: str) -> str:
    return f"/exec?query={quote(statement)}"


def _jar(workspace: Workspace) -> Path:
    return maven_jar(workspace, "org.questdb", "questdb", VERSION)
