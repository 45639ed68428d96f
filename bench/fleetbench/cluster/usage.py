"""What groups of processes use of the machine."""

import time
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from fleetbench.cluster.services import Services
from fleetbench.processes import cpu_seconds, memory_mib

SERVER_PREFIXES = {
    "Kafka": ("broker",),
    "HBase": ("master", "regionserver", "zookeeper"),
    "HDFS": ("namenode", "datanode"),
}


class Usage(NamedTuple):
    """Of one group, over a stretch of time."""

    cores: float
    """CPU seconds a second."""
    resident_mib: float
    """At the end of the stretch."""


def server_groups(services: Services) -> dict[str, list[int]]:
    """Sort the servers' processes by the system that they belong to."""
    pids = services.pids()
    return {
        group: [pid for name, pid in pids.items() if name.startswith(prefixes)]
        for group, prefixes in SERVER_PREFIXES.items()
    }


class Meter:
    """Runs from when it is made."""

    def __init__(self, groups: Mapping[str, Sequence[int]]) -> None:
        self._groups, self._start = groups, time.perf_counter()
        self._used_before = {name: sum(map(cpu_seconds, pids)) for name, pids in groups.items()}

    @property
    def seconds(self) -> float:
        """How long it has run."""
        return time.perf_counter() - self._start

    def read(self) -> dict[str, Usage]:
        """Return each group's usage so far."""
        return {
            name: Usage(
                (sum(map(cpu_seconds, pids)) - self._used_before[name]) / self.seconds,
                sum(memory_mib(pid, "VmRSS") for pid in pids),
            )
            for name, pids in self._groups.items()
        }
