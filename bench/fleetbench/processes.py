"""Child processes: commands that end, and servers that are stopped."""

import os
import re
import socket
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from fleetbench.errors import NotRunError
from fleetbench.waiting import wait_for

T = TypeVar("T")

STOP_SECONDS_MAX = 60


def run(*command: object, stdin: bytes = b"", cwd: Path | None = None) -> str:
    """Run a command to its end, and return its standard output."""
    words = [str(word) for word in command]
    try:
        done = subprocess.run(words, input=stdin, cwd=cwd, capture_output=True, check=False)
    except OSError as error:
        raise NotRunError(f"cannot run {words[0]}: {error.strerror}") from error
    if done.returncode:
        cause = _tail((done.stderr or done.stdout).decode(errors="replace"))
        raise NotRunError(f"{Path(words[0]).name} exited with {done.returncode}: {cause}")
    return done.stdout.decode()


def free_port() -> int:
    """Find a loopback port for a server that cannot pick its own."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def is_listening(port: int) -> bool:
    """Say whether a loopback port takes connections."""
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def memory_mib(pid: int, field: str) -> float:
    """Return one of the sizes in a process's status, such as `VmRSS`."""
    if not (found := re.search(rf"{field}:\s+(\d+) kB", _about(pid, "status"))):
        raise NotRunError(f"process {pid} has ended")
    return int(found[1]) / 1024


def cpu_seconds(pid: int) -> float:
    """Return the time that a process's threads have run, in user space and in the kernel."""
    user_ticks, kernel_ticks = _about(pid, "stat").rpartition(")")[2].split()[11:13]
    return (int(user_ticks) + int(kernel_ticks)) / os.sysconf("SC_CLK_TCK")


class Server:
    """A long-running process, with its output in a log file."""

    def __init__(self, *command: object, folder: Path, takes_input: bool = False) -> None:
        words = [str(word) for word in command]
        self._name = " ".join([Path(words[0]).name, *words[1:2]])
        self._log = folder / "server.log"
        with self._log.open("wb") as log:
            self._process = subprocess.Popen(
                words,
                cwd=folder,
                bufsize=0,
                stdin=subprocess.PIPE if takes_input else subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        self.pid = self._process.pid

    def send(self, line: str) -> None:
        """Write a line to a process that takes input."""
        assert self._process.stdin, "it was started without `takes_input`"
        try:
            self._process.stdin.write(f"{line}\n".encode())
        except BrokenPipeError as error:
            raise self._ended() from error

    def finish(self) -> str:
        """Wait for it to succeed by itself, and return all that it has printed."""
        if self._process.wait():
            raise self._ended()
        return self.output()

    def output(self) -> str:
        """Return all that it has printed."""
        return self._log.read_text(errors="replace")

    def wait_until(self, ready: Callable[[], T | None]) -> T:
        """Return the first true value of `ready`, failing at once if the process ends."""

        def probe() -> T | None:
            if self._process.poll() is not None:
                raise self._ended()
            return ready()

        return wait_for("the server to start", probe)

    def peak_rss_mib(self) -> float:
        """Return the kernel's high-water mark of resident memory, mapped files included."""
        return memory_mib(self.pid, "VmHWM")

    def stop(self) -> None:
        """Send SIGTERM and wait. Does nothing to a process that has ended."""
        self._process.terminate()
        try:
            self._process.wait(STOP_SECONDS_MAX)
        except subprocess.TimeoutExpired:
            self.kill()

    def kill(self) -> None:
        """Send SIGKILL and wait."""
        self._process.kill()
        self._process.wait()

    def _ended(self) -> NotRunError:
        return NotRunError(f"`{self._name}` ended: {_tail(self.output())}")


def _about(pid: int, file: str) -> str:
    try:
        return Path(f"/proc/{pid}/{file}").read_text()
    except OSError as error:
        raise NotRunError(f"process {pid} has ended") from error


def _tail(output: str) -> str:
    return " ".join(output.split())[-300:]
