"""A process that is not our child, watched through `/proc`."""

import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from signal import Signals
from typing import Self

# Places in `/proc/PID/stat`, counted from the field after the command's name.
STATE, THREADS, START_TICKS, RESIDENT_PAGES = 0, 17, 19, 21


@dataclass(frozen=True)
class Process:
    """A pid and its start time, so that a later process with that pid is never signalled."""

    pid: int
    start_ticks: int

    @classmethod
    def of(cls, pid: int) -> Self:
        """Identify a process that exists."""
        return cls(pid, int(_stat(pid)[START_TICKS]))

    def is_alive(self) -> bool:
        """Tell whether it may still hold ports and files."""
        stat = self._own_stat()
        # The main thread becomes a zombie first, and the sockets close with the last thread.
        return bool(stat) and not (stat[STATE] == "Z" and stat[THREADS] == "1")

    def is_paused(self) -> bool:
        """Tell whether SIGSTOP holds it."""
        stat = self._own_stat()
        return bool(stat) and stat[STATE] == "T"

    def resident_bytes(self) -> int:
        """Return the memory that it occupies."""
        stat = self._own_stat()
        return int(stat[RESIDENT_PAGES]) * os.sysconf("SC_PAGE_SIZE") if stat else 0

    def send(self, signal: Signals) -> None:
        """Signal it, unless it has ended."""
        if self.is_alive():
            with suppress(ProcessLookupError):
                os.kill(self.pid, signal)

    def _own_stat(self) -> list[str]:
        stat = _stat(self.pid)
        return stat if stat and int(stat[START_TICKS]) == self.start_ticks else []


def _stat(pid: int) -> list[str]:
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    except (FileNotFoundError, ProcessLookupError):
        return []
