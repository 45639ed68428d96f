"""Child processes: commands that end, and servers that are stopped."""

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


class Server:
    """A long-running process, with its output in a log file."""

    def __init__(self, *command: object, folder: Path) -> None:
        self._log = folder / "server.log"
        with self._log.open("wb") as log:
            self._process = subprocess.Popen(
                [str(word) for word in command],
                cwd=folder,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )

    def output(self) -> str:
        """Return all that it has printed."""
        return self._log.read_text(errors="replace")

    def wait_until(self, ready: Callable[[], T | None]) -> T:
        """Return the first true value of `ready`, failing at once if the process ends."""

        def probe() -> T | None:
            if self._process.poll() is not None:
                raise NotRunError(f"the server ended: {_tail(self.output())}")
            return ready()

        return wait_for("the server to start", probe)

    def peak_rss_mib(self) -> float:
        """Return the kernel's high-water mark of resident memory, mapped files included."""
        status = Path(f"/proc/{self._process.pid}/status").read_text()
        return int(re.findall(r"VmHWM:\s+(\d+) kB", status)[0]) / 1024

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


def _tail(output: str) -> str:
    return " ".join(output.split())[-300:]
