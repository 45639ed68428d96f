"""Many small HTTP requests through wrk, at rates that Python cannot reach."""

import json
import tempfile
from collections.abc import Iterable
from pathlib import Path

from fleetbench.errors import NotRunError
from fleetbench.load.timing import Timing
from fleetbench.processes import run

SCRIPT = Path(__file__).with_suffix(".lua")


def get(port: int, paths: Iterable[str], clients: int, seconds: int) -> Timing:
    """Request the paths in turn."""
    return _run(port, paths, clients, seconds)


def post_readings(
    port: int, path: str, lines: Iterable[str], start_ms: int, clients: int, seconds: int
) -> Timing:
    """Post one line of line protocol to a request. The lines have no times; each gets a new one."""
    return _run(port, lines, clients, seconds, path, start_ms)


def _run(port: int, lines: Iterable[str], clients: int, seconds: int, *more: object) -> Timing:
    with tempfile.NamedTemporaryFile("w") as file:
        print(*lines, sep="\n", file=file, flush=True)
        options = ["--threads=1", f"--connections={clients}", f"--duration={seconds}"]
        options += ["--timeout=30", f"--script={SCRIPT}"]
        output = run("wrk", *options, f"http://127.0.0.1:{port}", "--", file.name, *more)
    summary = json.loads(output.splitlines()[-1])
    if failures := summary.pop("failures"):
        raise NotRunError(f"{failures:,} requests failed")
    if not summary["requests"]:
        raise NotRunError(f"no reply came in {seconds} s")
    return Timing(**summary)
