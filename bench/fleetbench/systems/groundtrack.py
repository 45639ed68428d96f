"""Groundtrack: the release binary, with its default settings."""

import re
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path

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


class Node(Server):
    """One `groundtrack serve`, with a folder of its own."""

    def __init__(self, binary: Path, folder: Path, flags: Sequence[str]) -> None:
        options = ["--data", folder / DATA, "--listen", "127.0.0.1:0", *flags]
        super().__init__(binary, "serve", *options, folder=folder)

    @cached_property
    def port(self) -> int:
        """Where it listens. The first use waits until it does."""
        ready = re.compile(r"^listening on http://.*:(\d+)\n", re.MULTILINE)
        return int(self.wait_until(lambda: ready.search(self.output()))[1])

    def metric(self, name: str) -> int:
        """Return one of its metrics, named without the common prefix."""
        return http.metric(self.port, f"groundtrack_{name} ")


class Groundtrack(HttpWriter, Reader, Archive):
    """A write is durable and readable by the time it is acknowledged."""

    name = "Groundtrack"
    questions = Reader.questions | {"batch"}
    flags: Sequence[str] = ()
    server: Node

    @classmethod
    @override
    def install(cls, workspace: Workspace) -> str:
        return version_in(run(workspace.binary, "--version"))

    @override
    def start(self) -> None:
        self.serve()

    def serve(self) -> None:
        """Start a server on what is stored."""
        self.server = Node(self.workspace.binary, self.folder, self.flags)
        self.cleanup.callback(self.server.stop)
        self.port = self.server.port

    @override
    def write(self, form: Format, bodies: Iterable[Body]) -> int:
        path = self.write_path if form is Format.LINE_PROTOCOL else "/v1/telemetry"
        return http.post_all(self.port, path, form, bodies)

    @override
    def count_rows(self) -> int:
        return self.server.metric("readings_accepted_total")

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
