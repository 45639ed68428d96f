"""Groundtrack: the release binary, with its default settings."""

import re
from collections.abc import Iterable, Sequence

import pyarrow as pa
from typing_extensions import override

from fleetbench.answers import from_records
from fleetbench.load import http, wrk
from fleetbench.load.timing import Timing
from fleetbench.processes import Server, run
from fleetbench.questions import Batch, Box, Last, Question, Track, format_time
from fleetbench.sets.bodies import Body, Format, render
from fleetbench.systems.base import Archive, HttpWriter, Reader
from fleetbench.systems.install import version_in
from fleetbench.workspace import Workspace

DATA = "data"
STATES_MAX = 100_000


class Groundtrack(HttpWriter, Reader, Archive):
    """A write is durable and readable by the time it is acknowledged."""

    name = "Groundtrack"
    questions = Reader.questions | {"batch"}
    server: Server

    @classmethod
    @override
    def install(cls, workspace: Workspace) -> str:
        return version_in(run(workspace.binary, "--version"))

    @override
    def start(self) -> None:
        options = ["--data", self.folder / DATA, "--listen", "127.0.0.1:0"]
        self.server = self.spawn(self.workspace.binary, "serve", *options)
        ready = re.compile(r"^listening on http://.*:(\d+)\n", re.MULTILINE)
        self.port = int(self.server.wait_until(lambda: ready.search(self.server.output()))[1])

    @override
    def write(self, form: Format, bodies: Iterable[Body]) -> int:
        path = self.write_path if form is Format.LINE_PROTOCOL else "/v1/telemetry"
        return http.post_all(self.port, path, form, bodies)

    @override
    def count_rows(self) -> int:
        return http.metric(self.port, "groundtrack_readings_accepted_total")

    def ingest(self) -> None:
        """Take in the whole set as a user would, and leave merging to the server."""
        if self.dataset.originals:
            self._command("import", *self.dataset.originals)
        else:
            self.write(Format.LINE_PROTOCOL, render(self.dataset, Format.LINE_PROTOCOL))

    def compact(self) -> None:
        """Seal and merge all that it holds."""
        self._command("compact")

    @override
    def load(self) -> None:
        self.ingest()
        self.compact()

    @override
    def answer(self, question: Question) -> pa.Table:
        reply = http.fetch_json(self.port, self._path(question))
        match question:
            case Last():
                return from_records([reply])
            case Batch() | Box():
                return from_records(reply["vehicles"])
            case Track(vehicle):
                return from_records([{"vehicle_id": vehicle} | row for row in reply["readings"]])

    @override
    def time(self, questions: Sequence[Question], clients: int, seconds: int) -> Timing:
        return wrk.get(self.port, map(self._path, questions), clients, seconds)

    @override
    def stored_bytes(self) -> int:
        empty = self._bytes_at_rest()
        self.start()
        self.ingest()
        return self._bytes_at_rest() - empty

    def _bytes_at_rest(self) -> int:
        self.compact()
        self.server.stop()
        files = [path for path in (self.folder / DATA).rglob("*") if path.is_file()]
        return sum(path.stat().st_size for path in files)

    def _command(self, *words: object) -> None:
        run(self.workspace.binary, *words, "--data", self.folder / DATA)

    def _path(self, question: Question) -> str:
        match question:
            case Last(vehicle):
                return f"/v1/vehicles/{vehicle}"
            case Batch(vehicles):
                return f"/v1/vehicles?ids={','.join(vehicles)}"
            case Box(west, south, east, north):
                return f"/v1/vehicles?bbox={west},{south},{east},{north}&limit={STATES_MAX}"
            case Track(vehicle, start_ms, end_ms):
                path = f"/v1/vehicles/{vehicle}/track"
                path += f"?from={format_time(start_ms)}&to={format_time(end_ms)}"
                if self.dataset.is_sparse:
                    return path
                # The same columns as the peers give, without line protocol's `measurement`.
                return f"{path}&signals={','.join(self.dataset.signal_types)}"
