"""Where the servers listen: every port, as an offset from one base."""

import os
from enum import IntEnum

from loopback.errors import ServiceError

HOST = "127.0.0.1"
BASE_DEFAULT = 22000
# Unprivileged, with room for every offset.
BASES = range(1024, 65536 - 200)


class Port(IntEnum):
    """An offset. Numbered servers count up from theirs."""

    ZOOKEEPER = 0
    NAMENODE = 1
    WEBHDFS = 2
    DATANODE = 3
    DATANODE_IPC = 4
    DATANODE_HTTP = 5
    MASTER = 10
    REGION_SERVER = 11
    BROKER = 101
    CONTROLLER = 111

    def of(self, number: int = 1) -> int:
        """Return the port of this kind's server `number`."""
        return _base() + self + number - 1

    def address(self, number: int = 1) -> str:
        """Return the same as `host:port`."""
        return f"{HOST}:{self.of(number)}"


def _base() -> int:
    text = os.environ.get("SERVICES_PORT") or str(BASE_DEFAULT)
    if not text.isdecimal() or int(text) not in BASES:
        raise ServiceError(f"SERVICES_PORT is {text!r}; use {BASES[0]} to {BASES[-1]}")
    return int(text)
