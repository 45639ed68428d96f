"""What every system has: a folder, a lock, and servers that start and stop together."""

import shutil
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from signal import SIGCONT, SIGSTOP
from typing import ClassVar

from loopback import files
from loopback.errors import ServiceError
from loopback.progress import say
from loopback.server import Server, end


@dataclass(frozen=True)
class Sizes:
    """How many servers to run. `None` keeps a running system's size, or takes the default."""

    brokers: int | None
    region_servers: int | None


class System(ABC):
    """A group of servers. Hold `lock` around any call that changes them."""

    name: ClassVar[str]
    #: What the names of the servers that hold the data start with. `pause` stops these.
    worker_prefix: ClassVar[str]

    def __init__(self, root: Path) -> None:
        self.home = root / self.name
        self.conf = self.home / "conf"
        self.data = self.home / "data"

    @abstractmethod
    def start(self, sizes: Sizes) -> dict[str, str]:
        """Start what is not running, wait until it is usable, and return variables for clients."""

    def lock(self) -> AbstractContextManager[None]:
        """Wait for other commands on this system, and keep them out."""
        return files.locked(self.home / "lock")

    def server(self, name: str) -> Server:
        """Return a server by its name, which no other system may use."""
        return Server(self.home, name)

    def servers(self) -> list[Server]:
        """Return the servers that were started and not stopped, dead ones included."""
        return [self.server(path.stem) for path in sorted(self.home.glob("run/*.json"))]

    def worker(self, number: int) -> Server:
        """Return a worker by its number, from 1."""
        return self.server(f"{self.worker_prefix}{number}")

    def workers(self) -> dict[int, Server]:
        """Return the workers among `servers`, by number."""
        return {
            int(server.name.removeprefix(self.worker_prefix)): server
            for server in self.servers()
            if server.name.startswith(self.worker_prefix)
        }

    def stop(self, servers: Sequence[Server], *, gracefully: bool = True) -> None:
        """Stop some of the servers, and keep their data."""
        if servers:
            say(f"stopping {', '.join(server.name for server in servers)}")
        end(servers, gracefully=gracefully)
        for server in servers:
            server.forget()

    def wipe(self) -> None:
        """Stop every server at once and delete the data. Downloads and logs stay."""
        self.stop(self.servers(), gracefully=False)
        if self.data.exists():
            shutil.rmtree(self.data)

    def kill(self, server: Server) -> None:
        """Crash a server."""
        if not server.running():
            raise ServiceError(f"{server.name} is not running; `start` revives it")
        end([server], gracefully=False)

    def pause(self) -> None:
        """Freeze the workers. Their connections stay open, and nothing answers."""
        records = [record for server in self.workers().values() if (record := server.running())]
        if not records:
            raise ServiceError(f"{self.name} is not running; start it first")
        for record in records:
            record.process.send(SIGSTOP)

    def resume(self) -> None:
        """Undo `pause`."""
        for server in self.workers().values():
            if record := server.running():
                record.process.send(SIGCONT)
