"""The ZooKeeper under HBase, and enough of its protocol to delete a znode.

ZooKeeper's own shell would add the start of a JVM to every measured recovery.
"""

import socket
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedRWPair, BytesIO

from loopback import files
from loopback.errors import ServiceError
from loopback.java import LIGHT, Jvm
from loopback.ports import HOST, Port
from loopback.system import System

#: How long HBase's servers may be silent and still count as alive. It outlasts a minute's pause.
SESSION_MS = 120_000

REPLY_SECONDS_MAX = 10
DELETE, GET_CHILDREN, CLOSE_SESSION = 2, 8, -11
NO_NODE = -101
ANY_VERSION = -1


def launch(system: System, jvm: Jvm) -> None:
    """Launch the server as one of `system`'s, unless it runs."""

    def prepare() -> list[str]:
        path = system.conf / "zoo.cfg"
        settings = {
            "dataDir": system.data / "zookeeper",
            "clientPortAddress": HOST,
            "clientPort": Port.ZOOKEEPER.of(),
            "maxSessionTimeout": SESSION_MS,
            "admin.enableServer": "false",
        }
        files.write_properties(path, settings)
        main_class = "org.apache.zookeeper.server.ZooKeeperServerMain"
        return jvm.command([*LIGHT, "-Xmx128m"], main_class, str(path))

    system.server("zookeeper").ensure(Port.ZOOKEEPER.of(), prepare)


def wait(system: System) -> None:
    """Wait until the server takes sessions."""
    # The last line of its start. It logs the binding of its port before it has loaded its data.
    system.server("zookeeper").wait_for("ZooKeeper audit is")


class Session:
    """Requests on one connection. Each message is a length and then big-endian fields."""

    def __init__(self, stream: BufferedRWPair) -> None:
        self._stream = stream
        # Protocol version, last transaction seen, timeout, no earlier session, empty password.
        self._exchange(struct.pack(">iqiqi16x", 0, 0, REPLY_SECONDS_MAX * 1000, 0, 16))

    def children(self, path: str) -> list[str]:
        """Return the names under a znode, or none if it is absent."""
        reply = self._call(GET_CHILDREN, _string(path) + struct.pack("?", False))  # No watch.
        return [reply.read(_integer(reply)).decode() for _ in range(_integer(reply))]

    def delete(self, path: str) -> None:
        """Delete a znode if it exists."""
        self._call(DELETE, _string(path) + struct.pack(">i", ANY_VERSION))

    def close(self) -> None:
        """End the session now rather than at its timeout."""
        self._call(CLOSE_SESSION, b"")

    def _call(self, operation: int, body: bytes) -> BytesIO:
        reply = self._exchange(struct.pack(">ii", 1, operation) + body)
        _request, _transaction, error = struct.unpack(">iqi", reply.read(16))
        if error not in (0, NO_NODE):
            raise ServiceError(f"ZooKeeper answered operation {operation} with error {error}")
        return reply

    def _exchange(self, message: bytes) -> BytesIO:
        self._stream.write(struct.pack(">i", len(message)) + message)
        self._stream.flush()
        reply = self._stream.read(_integer(self._stream))
        if not reply:
            raise ServiceError("ZooKeeper closed the connection; see its log")
        return BytesIO(reply)


@contextmanager
def connect(port: int) -> Iterator[Session]:
    """Open a session for the length of a block."""
    with (
        socket.create_connection((HOST, port), REPLY_SECONDS_MAX) as connection,
        connection.makefile("rwb") as stream,
    ):
        session = Session(stream)
        yield session
        session.close()


def _string(text: str) -> bytes:
    data = text.encode()
    return struct.pack(">i", len(data)) + data


def _integer(stream: BytesIO | BufferedRWPair) -> int:
    """Read a 32-bit integer, or 0 at the end of the stream."""
    return int.from_bytes(stream.read(4), "big", signed=True)
