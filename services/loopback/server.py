"""One named server: starting it, waiting for it and ending it."""

import json
import socket
import subprocess
import time
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from signal import SIGCONT, SIGKILL, SIGTERM

from loopback import files
from loopback.errors import ServiceError
from loopback.ports import HOST
from loopback.process import Process
from loopback.progress import say

POLL_SECONDS = 0.05
START_SECONDS_MAX = 240
STOP_SECONDS_MAX = 60
LOG_LINES_SHOWN = 15


@dataclass(frozen=True)
class Record:
    """What is kept of a launch. It outlives a crash or a kill; only a stop removes it."""

    process: Process
    port: int


@dataclass(frozen=True)
class Server:
    """A server of the system in `home`. It need not be running."""

    home: Path
    name: str

    @property
    def log(self) -> Path:
        """The output of its latest launch."""
        return self.home / "logs" / f"{self.name}.log"

    @property
    def _record_path(self) -> Path:
        return self.home / "run" / f"{self.name}.json"

    def running(self) -> Record | None:
        """Return its record if its process is alive, even if paused."""
        try:
            saved = json.loads(self._record_path.read_text())
        except FileNotFoundError:
            return None
        record = Record(Process(**saved["process"]), saved["port"])
        return record if record.process.is_alive() else None

    def ensure(self, port: int, prepare: Callable[[], Sequence[str]]) -> None:
        """Launch the command that `prepare` returns, unless the server runs already."""
        if record := self.running():
            if record.port != port:
                raise ServiceError(
                    f"{self.name} runs on port {record.port}, not {port}; "
                    "stop it, or give each SERVICES_PORT its own SERVICES_DIR"
                )
            return
        if _is_taken(port):
            raise ServiceError(f"{self.name}'s port {port} is taken; set another SERVICES_PORT")
        self._launch(port, prepare())

    def wait_for(self, text: str) -> None:
        """Wait until it has logged `text`. A port opens long before its server is usable."""
        deadline = time.monotonic() + START_SECONDS_MAX
        while self.running():
            with self.log.open(errors="replace") as lines:
                if any(text in line for line in lines):
                    return
            if time.monotonic() > deadline:
                raise failure(f"{self.name} is not ready after {START_SECONDS_MAX} s", self.log)
            time.sleep(POLL_SECONDS)
        raise failure(f"{self.name} has exited", self.log)

    def forget(self) -> None:
        """Remove its record, once it has ended."""
        self._record_path.unlink(missing_ok=True)

    def _launch(self, port: int, command: Sequence[str]) -> None:
        say(f"starting {self.name}")
        self.log.parent.mkdir(parents=True, exist_ok=True)
        if self.log.exists():
            self.log.replace(self.log.with_suffix(".previous.log"))
        # It shares no descriptor and no terminal with us, so it holds neither our locks nor our
        # caller's pipes, and Ctrl-C does not reach it.
        with self.log.open("w") as log:
            child = subprocess.Popen(
                command,
                cwd=self.home,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        files.write(self._record_path, json.dumps(asdict(Record(Process.of(child.pid), port))))


def end(servers: Sequence[Server], *, gracefully: bool) -> None:
    """End servers side by side, and return when their ports are free."""
    processes = [record.process for server in servers if (record := server.running())]
    if gracefully:
        for process in processes:
            process.send(SIGTERM)
            process.send(SIGCONT)  # A paused process cannot act on SIGTERM.
    deadline = time.monotonic() + (STOP_SECONDS_MAX if gracefully else 0)
    while processes := [process for process in processes if process.is_alive()]:
        if time.monotonic() >= deadline:
            for process in processes:
                process.send(SIGKILL)
        time.sleep(POLL_SECONDS)


def failure(what: str, log: Path) -> ServiceError:
    """Make an error that quotes the end of a log."""
    with log.open(errors="replace") as lines:
        tail = "".join(deque(lines, LOG_LINES_SHOWN))
    return ServiceError(f"{what}; {log} ends:\n{tail.rstrip()}")


def _is_taken(port: int) -> bool:
    try:
        socket.create_server((HOST, port)).close()
    except OSError:
        return True
    return False
