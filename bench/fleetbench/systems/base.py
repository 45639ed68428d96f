"""The roles that a system can play. A measure runs on every system that has the role it needs."""

import tempfile
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import ClassVar, Self

import pyarrow as pa
from typing_extensions import override

from fleetbench.load import http
from fleetbench.load.timing import Timing
from fleetbench.processes import Server, is_listening
from fleetbench.questions import Question
from fleetbench.sets.bodies import Body, Format
from fleetbench.sets.dataset import Dataset
from fleetbench.workspace import Workspace


class System(ABC):
    """One run of a system for one set. It starts empty on entry, and leaves nothing on exit."""

    name: ClassVar[str]
    folder: Path
    """This run's own folder."""

    def __init__(self, workspace: Workspace, dataset: Dataset) -> None:
        self.workspace = workspace
        self.dataset = dataset
        self.cleanup = ExitStack()

    def __enter__(self) -> Self:
        with ExitStack() as self.cleanup:  # unwinds at once if the start fails
            scratch = tempfile.TemporaryDirectory(dir=self.workspace.folder("scratch"))
            self.folder = Path(self.cleanup.enter_context(scratch))
            self.start()
            self.cleanup = self.cleanup.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self.cleanup.close()

    @classmethod
    @abstractmethod
    def install(cls, workspace: Workspace) -> str:
        """Fetch the system unless it is there already, and return its version."""

    @abstractmethod
    def start(self) -> None:
        """Start it, and leave with `cleanup` whatever stops it."""

    def spawn(self, *command: object, port: int | None = None) -> Server:
        """Start a server that stops on exit, and wait for its port if that is known."""
        server = Server(*command, folder=self.folder)
        self.cleanup.callback(server.stop)
        if port:
            server.wait_until(lambda: is_listening(port))
        return server


class Writer(System):
    """Takes a stream of text bodies."""

    is_slow: ClassVar[bool] = False
    """A slow system gets one run, on the first part of a set."""
    warm_up_seconds: ClassVar[float] = 0
    """How long it must ingest before it is at full speed."""

    @classmethod
    def best_format(cls, dataset: Dataset) -> Format:
        """Return the text format that it takes fastest."""
        return Format.LINE_PROTOCOL

    def prepare_to_write(self) -> None:
        """Make a place for the readings. A system that warms up must drop what it holds."""

    @abstractmethod
    def write(self, form: Format, bodies: Iterable[Body]) -> int:
        """Send bodies until they are acknowledged, and return their number."""

    def wait_until_readable(self, rows: int) -> None:
        """Wait for acknowledged rows, in a system that shows them only later. This is timed."""

    @abstractmethod
    def count_rows(self) -> int:
        """Count the rows that it holds."""


class HttpWriter(Writer):
    """Takes line protocol over HTTP."""

    port: int
    write_path: ClassVar[str] = "/write?precision=ms"

    @override
    def write(self, form: Format, bodies: Iterable[Body]) -> int:
        return http.post_all(self.port, self.write_path, form, bodies)


class Reader(System):
    """Answers questions about a whole set."""

    questions: ClassVar[frozenset[str]] = frozenset({"last", "box", "hour", "export"})
    warm_up_requests_seconds: ClassVar[int] = 1

    @abstractmethod
    def load(self) -> None:
        """Take in the set by any means, and merge it fully."""

    @abstractmethod
    def answer(self, question: Question) -> pa.Table:
        """Ask once. This comes before `time`, and may prepare for it."""

    @abstractmethod
    def time(self, questions: Sequence[Question], clients: int, seconds: int) -> Timing:
        """Ask again and again, with each answer serialised as it would be for a client."""


class Archive(System):
    """Keeps a whole set on disk, compressed."""

    @abstractmethod
    def stored_bytes(self) -> int:
        """Take in the set, merge it fully, and return the space that it takes."""
